//! The scene's nodes, and the one animation on them.

use alive_rig::{JOINT_CHANNELS, Tint};
use glam::{Mat4, Vec3};
use rayon::prelude::*;
use serde_json::{Value, json};

use super::file::{Arrays, Use, push};
use crate::{Life, Performance};

const POINTER: &str = "KHR_animation_pointer";

pub(super) struct Scene {
    pub arrays: Arrays,
    pub nodes: Vec<Value>,
    pub times: usize,
    pub samplers: Vec<Value>,
    pub channels: Vec<Value>,
}

impl Scene {
    pub fn animate(
        &mut self,
        node: usize,
        path: &str,
        values: impl Iterator<Item = f32>,
        width: usize,
    ) {
        self.add_channel(json!({"node": node, "path": path}), values, width);
    }

    fn add_channel(&mut self, target: Value, values: impl Iterator<Item = f32>, width: usize) {
        let output = self.arrays.floats(values, width, Use::Other);
        let sampler = push(&mut self.samplers, json!({"input": self.times, "output": output}));
        self.channels.push(json!({"sampler": sampler, "target": target}));
    }

    fn add_child(&mut self, parent: usize, node: Value) -> usize {
        let node = push(&mut self.nodes, node);
        let children = &mut self.nodes[parent]["children"];
        *children =
            children.as_array().into_iter().flatten().cloned().chain([node.into()]).collect();
        node
    }

    /// The first nodes: a root, then with life the body and the head, then the rig's joints if they
    /// are kept. Returns their skin.
    pub fn add_skeleton(&mut self, performance: Performance, keeps_joints: bool) -> Value {
        self.nodes.push(json!({"name": "root"}));
        let mut places = vec![Mat4::IDENTITY];
        let mut origin = Vec3::ZERO;
        if let Some(Life { figure, bearings, .. }) = performance.life {
            let parts =
                [("life_body", figure.body_pivot, false), ("life_head", figure.head_pivot, true)];
            for (name, pivot, is_head) in parts {
                let (place, each) = (pivot - origin, || {
                    bearings.iter().map(|own| if is_head { own.head } else { own.body })
                });
                let node = self.add_child(
                    self.nodes.len() - 1,
                    json!({"name": name, "translation": place.to_array()}),
                );
                self.animate(
                    node,
                    "translation",
                    each().flat_map(|own| (place + own.metres).to_array()),
                    3,
                );
                self.animate(node, "rotation", each().flat_map(|own| own.rotation().to_array()), 4);
                places.push(Mat4::from_translation(pivot));
                origin = pivot;
            }
        }
        if keeps_joints {
            self.add_joints(performance, origin);
            places.extend(performance.face.rig().joint_places().into_iter().map(Mat4::from));
        }
        let unbinds =
            places.iter().map(|place| Mat4::from(glam::Affine3A::from_mat4(*place).inverse()));
        let unbinds =
            self.arrays.floats(unbinds.flat_map(|own| own.to_cols_array()), 16, Use::Other);
        json!({"joints": Vec::from_iter(0..self.nodes.len()), "skeleton": 0, "inverseBindMatrices": unbinds})
    }

    /// Under the last node so far, which rests at `origin`.
    fn add_joints(&mut self, Performance { face, controls, .. }: Performance, origin: Vec3) {
        let (rig, first) = (face.rig(), self.nodes.len());
        let changes: Vec<_> = controls.par_iter().map(|frame| rig.joint_changes(frame)).collect();
        for (number, joint) in rig.parts().joints.iter().enumerate() {
            let (parent, from) =
                joint.parent.map_or((first - 1, origin), |own| (first + own as usize, Vec3::ZERO));
            let (translation, rotation) =
                ((joint.translation - from).to_array(), joint.rotation.to_array());
            let node = self.add_child(
                parent,
                json!({"name": joint.name, "translation": translation, "rotation": rotation}),
            );

            let own =
                || changes.iter().map(|all| &all[JOINT_CHANNELS * number..][..JOINT_CHANNELS]);
            let moves = |first: usize| own().any(|change| change[first..first + 3] != [0.0; 3]);
            let each = || own().map(|change| joint.changed(change));
            if moves(0) {
                self.animate(
                    node,
                    "translation",
                    each().flat_map(|now| (now.0 - from).to_array()),
                    3,
                );
            }
            if moves(3) {
                self.animate(node, "rotation", each().flat_map(|now| now.1.to_array()), 4);
            }
            if moves(6) {
                self.animate(node, "scale", each().flat_map(|now| now.2.to_array()), 3);
            }
        }
    }

    /// Animates those of the document's materials that are ever tinted.
    pub fn add_tints(&mut self, life: Life, document: &mut Value) {
        let before = self.channels.len();
        for number in 0..life.figure.materials.len() {
            let (material, each) = (&mut document["materials"][number], || {
                life.bearings.iter().map(|own| own.tints[number])
            });
            let target = |path: &str| json!({"path": "pointer", "extensions": {POINTER: {"pointer": format!("/materials/{number}/{path}")}}});
            let numbers = |value: &Value, usual: f32| {
                [0, 1, 2, 3].map(|place| value[place].as_f64().map_or(usual, |own| own as f32))
            };
            if each().any(|tint| tint.colour != Tint::NONE.colour) {
                let own = numbers(&material["pbrMetallicRoughness"]["baseColorFactor"], 1.0);
                material["pbrMetallicRoughness"]["baseColorFactor"] = json!(own);
                let colours = each()
                    .flat_map(|tint| (tint.colour.extend(1.0) * glam::Vec4::from(own)).to_array());
                self.add_channel(target("pbrMetallicRoughness/baseColorFactor"), colours, 4);
            }
            if each().any(|tint| tint.glow != 0.0) {
                let own = Vec3::from_slice(&numbers(&material["emissiveFactor"], 0.0));
                material["emissiveFactor"] = json!(own.to_array());
                self.add_channel(
                    target("emissiveFactor"),
                    each().flat_map(|tint| (own + tint.glow).min(Vec3::ONE).to_array()),
                    3,
                );
            }
        }
        if self.channels.len() > before {
            let used = document["extensionsUsed"]
                .as_array()
                .into_iter()
                .flatten()
                .filter(|own| *own != POINTER);
            document["extensionsUsed"] = used.cloned().chain([POINTER.into()]).collect();
        }
    }
}
