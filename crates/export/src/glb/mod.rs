//! Their rig with its extra shapes and a performance, as one glTF binary.

mod file;
mod meshes;
mod morphs;
mod residual;

use std::io::{self, Write};

use alive_rig::{JOINT_CHANNELS, Look};
use file::{Arrays, Use, push};
use glam::Mat4;
use meshes::Meshes;
use rayon::prelude::*;
use serde_json::{Value, json};

use crate::Performance;

/// Keys beyond this many would not fit the memory of what opens them.
const MOST_KEYS: usize = 100_000_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GlbForm {
    /// With its joints and every skin weight.
    Rigged,
    /// With what the joints do baked into morph targets.
    MorphsOnly,
}

#[derive(Debug)]
pub struct TooLarge {
    pub most_frames: usize,
}

pub struct Glb {
    document: Value,
    arrays: Arrays,
    /// The furthest that a vertex is from our own point, in any frame.
    pub worst_mm: f32,
    pub morph_targets: usize,
}

/// The scene's nodes, and the one animation on them.
struct Scene {
    arrays: Arrays,
    nodes: Vec<Value>,
    times: usize,
    samplers: Vec<Value>,
    channels: Vec<Value>,
}

impl Glb {
    /// `sound` names a file beside it. `progress` is called with the number of frames done.
    pub fn of(
        performance: Performance,
        (form, look): (GlbForm, Option<&Look>),
        sound: &str,
        progress: impl Fn(usize),
    ) -> Result<Self, TooLarge> {
        let (rig, frames) = (performance.face.rig(), performance.controls.len());
        let parts = rig.parts();
        let is_skinned = form == GlbForm::Rigged && !parts.joints.is_empty();
        let of_joints = JOINT_CHANNELS * parts.joints.len() + parts.products.len();
        let most_frames =
            MOST_KEYS / (parts.controls.len() + if is_skinned { of_joints } else { 0 });
        if frames > most_frames {
            return Err(TooLarge { most_frames });
        }

        let mut arrays = Arrays::default();
        let times =
            arrays.times(&Vec::from_iter((0..frames).map(|n| (n as f64 / performance.fps) as f32)));
        let mut scene = Scene { arrays, times, nodes: vec![], samplers: vec![], channels: vec![] };
        let skins = Vec::from_iter(is_skinned.then(|| scene.add_joints(performance)));
        let mut roots = Vec::from_iter(is_skinned.then_some(0));
        let (morphs, worst_metres) = morphs::morphs(performance, form, progress);
        let (builder, mut meshes) = (Meshes::new(rig, look, is_skinned), Vec::new());
        for (mesh, own) in builder.add(&mut scene.arrays, &morphs) {
            let mut node = json!({"name": mesh["name"], "mesh": meshes.len()});
            if is_skinned {
                node["skin"] = 0.into();
            }
            let node = push(&mut scene.nodes, node);
            if !own.is_empty() {
                let weights =
                    (0..frames).flat_map(|f| own.iter().map(move |morph| morph.weights[f]));
                scene.animate(node, "weights", weights, 1);
            }
            roots.push(node);
            meshes.push(mesh);
        }

        let Scene { mut arrays, nodes, samplers, channels, .. } = scene;
        let mut document =
            look.map_or_else(|| json!({"materials": builder.plain_materials()}), |l| json!(l.gltf));
        let images = look.iter().flat_map(|look| &look.images).map(|image| {
            let view = arrays.view(image.bytes.iter().copied(), Use::Other);
            json!({"name": image.name.as_deref().unwrap_or_default(), "mimeType": image.mime_type, "bufferView": view})
        });
        let about = json!({"fps": performance.fps, "frames": frames, "sound": sound});
        let rest = [
            ("images", images.collect()),
            ("asset", json!({"version": "2.0", "generator": "alive", "extras": about})),
            ("scene", 0.into()),
            ("scenes", json!([{"nodes": roots}])),
            ("nodes", nodes.into()),
            ("meshes", meshes.into()),
            ("skins", skins.into()),
            ("animations", json!([{"name": "speech", "samplers": samplers, "channels": channels}])),
        ];
        rest.into_iter().for_each(|(key, value)| document[key] = value);
        let morph_targets = morphs.iter().filter(|morph| !morph.offsets.is_empty()).count();
        Ok(Self { document, arrays, worst_mm: 1000.0 * worst_metres, morph_targets })
    }

    pub fn write(&self, to: impl Write) -> io::Result<()> {
        self.arrays.write(self.document.clone(), to)
    }
}

impl Scene {
    fn animate(
        &mut self,
        node: usize,
        path: &str,
        values: impl Iterator<Item = f32>,
        width: usize,
    ) {
        let output = self.arrays.floats(values, width, Use::Other);
        let sampler = push(&mut self.samplers, json!({"input": self.times, "output": output}));
        self.channels.push(json!({"sampler": sampler, "target": {"node": node, "path": path}}));
    }

    /// A root and then the rig's joints, as the first nodes. Returns their skin.
    fn add_joints(&mut self, Performance { face, controls, .. }: Performance) -> Value {
        let (rig, joints) = (face.rig(), &face.rig().parts().joints);
        let changes: Vec<_> = controls.par_iter().map(|frame| rig.joint_changes(frame)).collect();
        self.nodes.push(json!({"name": "root"}));
        for (number, joint) in joints.iter().enumerate() {
            let (translation, rotation) = (joint.translation.to_array(), joint.rotation.to_array());
            let node =
                json!({"name": joint.name, "translation": translation, "rotation": rotation});
            let node = push(&mut self.nodes, node);
            let children = &mut self.nodes[joint.parent.map_or(0, |p| p as usize + 1)]["children"];
            *children =
                children.as_array().into_iter().flatten().cloned().chain([node.into()]).collect();

            let own =
                || changes.iter().map(|all| &all[JOINT_CHANNELS * number..][..JOINT_CHANNELS]);
            let moves = |first: usize| own().any(|change| change[first..first + 3] != [0.0; 3]);
            let each = || own().map(|change| joint.changed(change));
            if moves(0) {
                self.animate(node, "translation", each().flat_map(|now| now.0.to_array()), 3);
            }
            if moves(3) {
                self.animate(node, "rotation", each().flat_map(|now| now.1.to_array()), 4);
            }
            if moves(6) {
                self.animate(node, "scale", each().flat_map(|now| now.2.to_array()), 3);
            }
        }
        let unbinds = rig.joint_places().into_iter().map(|place| Mat4::from(place.inverse()));
        let unbinds = [Mat4::IDENTITY].into_iter().chain(unbinds).flat_map(|m| m.to_cols_array());
        let all = Vec::from_iter(0..self.nodes.len());
        json!({"joints": all, "skeleton": 0, "inverseBindMatrices": self.arrays.floats(unbinds, 16, Use::Other)})
    }
}
