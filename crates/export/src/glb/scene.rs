//! Builds the scene's nodes, and the single animation that moves them.

use alive_rig::{JOINT_CHANNELS, Tint};
use alive_rig_import::gltf_file::append;
use glam::{Affine3A, Mat4, Vec3, Vec4};
use rayon::prelude::*;
use serde_json::{Value, json};

use super::file::{Buffer, push};
use crate::{IdleMotion, Performance};

const EXTENSION: &str = "KHR_animation_pointer";

pub(super) struct Scene {
    pub buffer: Buffer,
    pub nodes: Vec<Value>,
    /// The accessor of the keyframe times, which all channels share.
    pub times: usize,
    pub samplers: Vec<Value>,
    pub channels: Vec<Value>,
}

/// A scene, and the rest of the file's JSON.
pub(super) struct Animated {
    pub scene: Scene,
    pub document: Value,
    pub morph_targets: usize,
    pub max_error_metres: f32,
}

impl Scene {
    pub fn new(mut buffer: Buffer, Performance { controls, fps, .. }: Performance) -> Self {
        let times =
            buffer.times(&Vec::from_iter((0..controls.len()).map(|n| (n as f64 / fps) as f32)));
        Self { buffer, times, nodes: Vec::new(), samplers: Vec::new(), channels: Vec::new() }
    }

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
        let output = self.buffer.floats(values, width);
        let sampler = push(&mut self.samplers, json!({"input": self.times, "output": output}));
        self.channels.push(json!({"sampler": sampler, "target": target}));
    }

    fn add_child(&mut self, parent: usize, node: Value) -> usize {
        let node = push(&mut self.nodes, node);
        append(&mut self.nodes[parent], "children", node.into());
        node
    }

    /// Adds the skeleton as the first nodes, and returns its glTF skin. The root comes first, then
    /// the body and head if there is idle motion, then the rig's joints if `keeps_joints` is set.
    pub fn add_skeleton(&mut self, performance: Performance, keeps_joints: bool) -> Value {
        self.nodes.push(json!({"name": "root"}));
        let mut binds = vec![Mat4::IDENTITY];
        binds.extend(
            performance.idle_motion.into_iter().flat_map(|idle| self.add_life_bones(idle, 1.0)),
        );
        let origin = binds[binds.len() - 1].w_axis.truncate();
        if keeps_joints {
            self.add_joints(performance, origin);
            let transforms = performance.face.rig().joint_rest_transforms();
            binds.extend(transforms.into_iter().map(Mat4::from));
        }
        let inverses = binds.iter().map(|bind| Mat4::from(Affine3A::from_mat4(*bind).inverse()));
        let inverses = self.buffer.floats(inverses.flat_map(|matrix| matrix.to_cols_array()), 16);
        let joints = Vec::from_iter(0..self.nodes.len());
        json!({"joints": joints, "skeleton": 0, "inverseBindMatrices": inverses})
    }

    /// Adds the body's and the head's bone under the last node, and returns their resting transforms.
    /// All are in that node's units.
    pub fn add_life_bones(
        &mut self,
        IdleMotion { body_rig, body_poses, .. }: IdleMotion,
        units_per_metre: f32,
    ) -> [Mat4; 2] {
        let mut origin = Vec3::ZERO;
        [("life_body", body_rig.body_pivot, false), ("life_head", body_rig.head_pivot, true)].map(
            |(name, pivot, is_head)| {
                let rest = pivot - std::mem::replace(&mut origin, pivot);
                let node = self.add_child(
                    self.nodes.len() - 1,
                    json!({"name": name, "translation": (units_per_metre * rest).to_array()}),
                );
                let poses =
                    body_poses.iter().map(|pose| if is_head { pose.head } else { pose.body });
                let translations = poses
                    .clone()
                    .flat_map(|key| (units_per_metre * (rest + key.metres)).to_array());
                self.animate(node, "translation", translations, 3);
                self.animate(node, "rotation", poses.flat_map(|key| key.rotation().to_array()), 4);
                Mat4::from_translation(units_per_metre * pivot)
            },
        )
    }

    /// Adds the rig's joints under the node that was added last. `origin` is that node's position.
    fn add_joints(&mut self, Performance { face, controls, .. }: Performance, origin: Vec3) {
        let (rig, first) = (face.rig(), self.nodes.len());
        let changes: Vec<_> = controls.par_iter().map(|frame| rig.joint_changes(frame)).collect();
        for (index, joint) in rig.parts().joints.iter().enumerate() {
            let (parent, base) =
                joint.parent.map_or((first - 1, origin), |n| (first + n as usize, Vec3::ZERO));
            let translation = (joint.translation - base).to_array();
            let rotation = joint.rotation.to_array();
            let node =
                json!({"name": joint.name, "translation": translation, "rotation": rotation});
            let node = self.add_child(parent, node);

            let deltas =
                || changes.iter().map(|row| &row[JOINT_CHANNELS * index..][..JOINT_CHANNELS]);
            let is_animated =
                |column: usize| deltas().any(|delta| delta[column..column + 3] != [0.0; 3]);
            let keyframes = || deltas().map(|delta| joint.local_transform(delta));
            if is_animated(0) {
                let translations = keyframes().flat_map(|key| (key.0 - base).to_array());
                self.animate(node, "translation", translations, 3);
            }
            if is_animated(3) {
                self.animate(node, "rotation", keyframes().flat_map(|key| key.1.to_array()), 4);
            }
            if is_animated(6) {
                self.animate(node, "scale", keyframes().flat_map(|key| key.2.to_array()), 3);
            }
        }
    }

    /// Animates each of the document's materials that is tinted in any frame.
    pub fn add_tints(&mut self, idle: IdleMotion, with_colours: bool, document: &mut Value) {
        let channels_before = self.channels.len();
        for index in 0..idle.body_rig.materials.len() {
            let material = &mut document["materials"][index];
            if !material.is_object() {
                continue;
            }
            let tints = || idle.body_poses.iter().map(|pose| pose.tints[index]);
            let target = |path: &str| {
                let pointer = format!("/materials/{index}/{path}");
                json!({"path": "pointer", "extensions": {EXTENSION: {"pointer": pointer}}})
            };
            let factor = |value: &Value, default: f32| {
                [0, 1, 2, 3].map(|n| value[n].as_f64().map_or(default, |number| number as f32))
            };
            if with_colours && tints().any(|tint| tint.colour != Tint::NONE.colour) {
                let base = factor(&material["pbrMetallicRoughness"]["baseColorFactor"], 1.0);
                material["pbrMetallicRoughness"]["baseColorFactor"] = json!(base);
                let colours = tints()
                    .flat_map(|tint| (tint.colour.extend(1.0) * Vec4::from(base)).to_array());
                self.add_channel(target("pbrMetallicRoughness/baseColorFactor"), colours, 4);
            }
            if tints().any(|tint| tint.glow != 0.0) {
                let base = Vec3::from_slice(&factor(&material["emissiveFactor"], 0.0));
                material["emissiveFactor"] = json!(base.to_array());
                let glows = tints().flat_map(|tint| (base + tint.glow).min(Vec3::ONE).to_array());
                self.add_channel(target("emissiveFactor"), glows, 3);
            }
        }
        if self.channels.len() > channels_before {
            let names = document["extensionsUsed"].as_array().into_iter().flatten();
            let others = names.filter(|name| *name != EXTENSION);
            document["extensionsUsed"] = others.cloned().chain([EXTENSION.into()]).collect();
        }
    }
}
