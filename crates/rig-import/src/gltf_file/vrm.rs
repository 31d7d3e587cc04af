//! Reads what VRM 0.x and 1.0 say about a face: its expressions, its bones and its range of gaze.

use serde_json::Value;

use super::avatar::{Drive, MorphWeight};
use super::document::{entries, index};
use super::model::Model;

/// VRM 0.x's preset names, and 1.0's for them.
const RENAMED: [(&str, &str); 11] = [
    ("a", "aa"),
    ("i", "ih"),
    ("u", "ou"),
    ("e", "ee"),
    ("o", "oh"),
    ("blink_l", "blinkLeft"),
    ("blink_r", "blinkRight"),
    ("lookup", "lookUp"),
    ("lookdown", "lookDown"),
    ("lookleft", "lookLeft"),
    ("lookright", "lookRight"),
];

pub struct Vrm<'a> {
    model: &'a Model,
    json: &'a Value,
    pub is_version_0: bool,
}

impl Model {
    pub fn vrm(&self) -> Option<Vrm<'_>> {
        let extensions = &self.document.json["extensions"];
        let (json, is_version_0) = match extensions.get("VRMC_vrm") {
            Some(json) => (json, false),
            None => (extensions.get("VRM")?, true),
        };
        Some(Vrm { model: self, json, is_version_0 })
    }
}

impl Vrm<'_> {
    /// Finds a humanoid bone, such as `head` or `leftEye`, if it is in the scene.
    pub fn bone(&self, name: &str) -> Option<usize> {
        let bones = &self.json["humanoid"]["humanBones"];
        let bone =
            bones.get(name).or_else(|| entries(bones).iter().find(|bone| bone["bone"] == name))?;
        index(&bone["node"])
            .filter(|&node| self.model.nodes.world.get(node).is_some_and(Option::is_some))
    }

    /// Returns the expressions that move a morph target, under VRM 1.0's names.
    pub fn expressions(&self) -> Vec<(String, Drive)> {
        let old = entries(&self.json["blendShapeMaster"]["blendShapeGroups"]).iter().filter_map(
            |group| {
                let preset =
                    group["presetName"].as_str().filter(|&name| !["", "unknown"].contains(&name));
                let name = preset.or(group["name"].as_str())?;
                let name = RENAMED
                    .iter()
                    .find(|(old, _)| old.eq_ignore_ascii_case(name))
                    .map_or(name, |pair| pair.1);
                Some((name.into(), self.drive(&group["binds"])))
            },
        );
        let kinds = ["preset", "custom"].map(|kind| self.json["expressions"][kind].as_object());
        let new = kinds.into_iter().flatten().flatten();
        let new = new
            .map(|(name, expression)| (name.clone(), self.drive(&expression["morphTargetBinds"])));
        old.chain(new).filter(|(_, drive)| !drive.morphs.is_empty()).collect()
    }

    /// Version 0.x names a mesh and gives percentages, where 1.0 names a node.
    fn drive(&self, binds: &Value) -> Drive {
        let (nodes, mut morphs) = (&self.model.document.json["nodes"], Vec::new());
        for bind in entries(binds) {
            let weight = bind["weight"].as_f64().unwrap_or(0.0) as f32
                / if self.is_version_0 { 100.0 } else { 1.0 };
            let bound = self.model.morphs.iter().filter(|morph| {
                let is_owner = if self.is_version_0 {
                    bind["mesh"] == nodes[morph.node]["mesh"]
                } else {
                    bind["node"] == morph.node
                };
                is_owner && bind["index"] == morph.target
            });
            morphs.extend(bound.map(|morph| MorphWeight {
                node: morph.node,
                target: morph.target,
                weight,
            }));
        }
        morphs.dedup();
        Drive { morphs, turns: Vec::new() }
    }

    /// Returns how many degrees the eye bones may turn inward, outward, up and down.
    pub fn gaze_degrees(&self) -> Option<[f32; 4]> {
        let ranges =
            ["HorizontalInner", "HorizontalOuter", "VerticalUp", "VerticalDown"].map(|name| {
                match self.is_version_0 {
                    true => self.json["firstPerson"][format!("lookAt{name}")]["yRange"].as_f64(),
                    false => self.json["lookAt"][format!("rangeMap{name}")]["outputScale"].as_f64(),
                }
            });
        ranges
            .iter()
            .all(Option::is_some)
            .then(|| ranges.map(|degrees| degrees.unwrap_or_default() as f32))
    }
}
