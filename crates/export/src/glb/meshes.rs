//! Converts a rig's meshes to glTF primitives.

use std::collections::BTreeSet;

use alive_math::{vertex_normals, weld};
use alive_rig::{BodyRig, Materials, Rig, Surface};
use glam::Vec3;
use serde_json::{Value, json};

use super::file::Buffer;
use super::morphs::Morph;

pub(super) struct Meshes<'a> {
    rig: &'a Rig,
    materials: Option<&'a Materials>,
    normals: Vec<Vec3>,
    keeps_joints: bool,
    body_rig: Option<&'a BodyRig>,
}

impl<'a> Meshes<'a> {
    pub fn new(
        rig: &'a Rig,
        materials: Option<&'a Materials>,
        keeps_joints: bool,
        body_rig: Option<&'a BodyRig>,
    ) -> Self {
        // Welding hides texture seams. The open-jaw pose keeps the two lips from being welded.
        let welded = weld(&[rig.rest(), &rig.pose(&rig.arkit_values(&[("jawOpen", 0.3)]))], 2e-6);
        let triangles =
            rig.parts().triangles.iter().map(|t| t.map(|corner| welded[corner as usize]));
        let normals = vertex_normals(rig.rest(), &Vec::from_iter(triangles));
        let normals =
            welded.iter().map(|&vertex| normals[vertex as usize].normalize_or(Vec3::Z)).collect();
        Self { rig, materials, normals, keeps_joints, body_rig }
    }

    /// Adds each mesh that has triangles, and returns it with the morphs that move it.
    pub fn add<'m>(
        &self,
        buffer: &mut Buffer,
        morphs: &'m [Morph],
    ) -> Vec<(Value, Vec<&'m Morph>)> {
        let (parts, mut first) = (self.rig.parts(), 0);
        let mut all = Vec::new();
        for (index, mesh) in parts.meshes.iter().enumerate() {
            let points = first..first + mesh.points;
            first = points.end;
            let moves =
                |morph: &&Morph| morph.offsets.iter().any(|(point, _)| points.contains(point));
            let targets = Vec::from_iter(morphs.iter().filter(moves));
            let whole_mesh = [Surface {
                triangles: parts.triangles.len(),
                material: Some(index),
                ..Default::default()
            }];
            let (mut triangles, mut primitives) = (0..parts.triangles.len(), Vec::new());
            for surface in self.materials.map_or(&whole_mesh[..], |materials| &materials.surfaces) {
                let run = triangles.by_ref().take(surface.triangles);
                let run = Vec::from_iter(run.filter(|&t| points.contains(&parts.triangles[t][0])));
                primitives.extend(
                    (!run.is_empty()).then(|| self.primitive(buffer, surface, &run, &targets)),
                );
            }
            let mut entry = json!({"name": mesh.name, "primitives": primitives});
            if !targets.is_empty() {
                entry["weights"] = targets.iter().map(|morph| morph.weights[0]).collect();
                entry["extras"]["targetNames"] =
                    targets.iter().map(|morph| morph.name.as_str()).collect();
            }
            all.extend((!primitives.is_empty()).then_some((entry, targets)));
        }
        all
    }

    /// Makes one material for each mesh of a rig that has none. Vertex colours supply the colour.
    pub fn plain_materials(&self) -> Value {
        let surface = json!({"metallicFactor": 0, "roughnessFactor": 0.6});
        let meshes = self.rig.parts().meshes.iter();
        meshes.map(|mesh| json!({"name": mesh.name, "pbrMetallicRoughness": surface})).collect()
    }

    fn primitive(
        &self,
        buffer: &mut Buffer,
        surface: &Surface,
        triangles: &[usize],
        morphs: &[&Morph],
    ) -> Value {
        let parts = self.rig.parts();
        // A glTF vertex is one of the rig's points paired with one of its UVs.
        let corners = Vec::from_iter(triangles.iter().flat_map(|&triangle| {
            let uvs = parts.uvs.triangles.get(triangle).copied().unwrap_or_default();
            parts.triangles[triangle].into_iter().zip(uvs).map(|(p, uv)| (p as usize, uv as usize))
        }));
        let vertices = Vec::from_iter(BTreeSet::from_iter(corners.iter().copied()));
        let points = Vec::from_iter(vertices.iter().map(|vertex| vertex.0));
        let pick = |all: &[Vec3]| Vec::from_iter(points.iter().map(|&point| all[point]));

        let mut attributes = json!({
            "POSITION": buffer.vectors(&pick(&parts.positions)),
            "NORMAL": buffer.vectors(&pick(&self.normals)),
        });
        if !parts.uvs.triangles.is_empty() {
            let uvs = vertices.iter().flat_map(|vertex| parts.uvs.coordinates[vertex.1].to_array());
            attributes["TEXCOORD_0"] = buffer.attribute(uvs, 2).into();
        }
        for (name, rows) in &surface.attributes {
            let values =
                points.iter().flat_map(|point| &rows[point - surface.first_point as usize]);
            attributes[name] = buffer.attribute(values.copied(), rows[0].len()).into();
        }
        if self.materials.is_none() {
            let colours = points.iter().flat_map(|&p| parts.colours[p]);
            let linear = colours.map(|v| (f32::from(v) / 255.0).powf(2.2));
            attributes["COLOR_0"] = buffer.attribute(linear, 3).into();
        }
        if self.keeps_joints || self.body_rig.is_some() {
            self.add_skin(buffer, &points, &mut attributes);
        }
        let indices = corners.iter().map(|corner| vertices.partition_point(|v| v < corner) as u32);
        let mut primitive = json!({"attributes": attributes, "indices": buffer.indices(indices)});
        surface.material.into_iter().for_each(|material| primitive["material"] = material.into());
        let target = |morph: &&Morph| {
            let mut dense = vec![Vec3::ZERO; parts.positions.len()];
            morph.offsets.iter().for_each(|&(point, offset)| dense[point as usize] += offset);
            json!({"POSITION": buffer.vectors(&pick(&dense))})
        };
        if !morphs.is_empty() {
            primitive["targets"] = morphs.iter().map(target).collect();
        }
        primitive
    }

    /// Adds joint indices and weights. The rig's joints are numbered after the root, or after the
    /// root, body and head. A vertex with no joint follows the last of those nodes.
    fn add_skin(&self, buffer: &mut Buffer, points: &[usize], attributes: &mut Value) {
        const BODY: u16 = 1;
        let parent = if self.body_rig.is_some() { BODY + 1 } else { 0 };
        let strongest_first = |&point: &usize| {
            let skin = if self.keeps_joints { &self.rig.parts().skin[point][..] } else { &[] };
            let total: f32 = skin.iter().map(|influence| influence.weight).sum();
            let mut list = Vec::<(u16, f32)>::new();
            for influence in skin.iter().filter(|influence| influence.weight > 0.0) {
                let (joint, weight) =
                    (influence.joint as u16 + parent + 1, influence.weight / total);
                match list.iter_mut().find(|known| known.0 == joint) {
                    Some(known) => known.1 += weight,
                    None => list.push((joint, weight)),
                }
            }
            list.extend(list.is_empty().then_some((parent, 1.0)));
            let head_weight = self.body_rig.map_or(1.0, |body_rig| body_rig.head_weights[point]);
            list.iter_mut().for_each(|entry| entry.1 *= head_weight);
            list.push((BODY, 1.0 - head_weight));
            list.retain(|entry| entry.1 > 0.0);
            list.sort_by(|a, b| b.1.total_cmp(&a.1));
            list
        };
        let lists = Vec::from_iter(points.iter().map(strongest_first));
        for set in 0..lists.iter().map(Vec::len).max().unwrap_or(0).div_ceil(4) {
            let four = |list: &Vec<(u16, f32)>| {
                [0, 1, 2, 3].map(|n| list.get(4 * set + n).copied().unwrap_or_default())
            };
            let (joints, weights): (Vec<_>, Vec<_>) = lists.iter().flat_map(four).unzip();
            attributes[format!("JOINTS_{set}")] = buffer.joints(joints).into();
            attributes[format!("WEIGHTS_{set}")] = buffer.attribute(weights, 4).into();
        }
    }
}
