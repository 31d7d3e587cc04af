//! Their rig with its extra shapes and a performance, as one glTF binary.

mod file;
mod meshes;
mod morphs;
mod residual;
mod scene;

use std::io::{self, Write};

use alive_rig::{JOINT_CHANNELS, Materials};
use serde_json::{Value, json};

use crate::Performance;
use file::{Arrays, Use, push};
use meshes::Meshes;
use scene::Scene;

/// Keys beyond this many would not fit the memory of what opens them.
const MAX_KEYS: usize = 100_000_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GlbForm {
    /// With its joints and every skin weight.
    Rigged,
    /// With what the rig's joints do baked into morph targets.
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

impl Glb {
    /// `sound` names a file beside it. `progress` is called with the number of frames done.
    pub fn of(
        performance: Performance,
        (form, look): (GlbForm, Option<&Materials>),
        sound: &str,
        progress: impl Fn(usize),
    ) -> Result<Self, TooLarge> {
        let (rig, frames) = (performance.face.rig(), performance.controls.len());
        let parts = rig.parts();
        let keeps_joints = form == GlbForm::Rigged && !parts.joints.is_empty();
        let figure = performance.life.map(|life| life.figure);
        let is_skinned = keeps_joints || figure.is_some();
        let of_joints = JOINT_CHANNELS * parts.joints.len() + parts.products.len();
        let most_frames =
            MAX_KEYS / (parts.controls.len() + if keeps_joints { of_joints } else { 0 });
        if frames > most_frames {
            return Err(TooLarge { most_frames });
        }

        let mut arrays = Arrays::default();
        let times =
            arrays.times(&Vec::from_iter((0..frames).map(|n| (n as f64 / performance.fps) as f32)));
        let mut scene = Scene { arrays, times, nodes: vec![], samplers: vec![], channels: vec![] };
        let skins =
            Vec::from_iter(is_skinned.then(|| scene.add_skeleton(performance, keeps_joints)));
        let mut roots = Vec::from_iter(is_skinned.then_some(0));
        let (morphs, worst_metres) = morphs::morphs(performance, form, progress);
        let (builder, mut meshes) = (Meshes::new(rig, look, keeps_joints, figure), Vec::new());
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

        let mut document =
            look.map_or_else(|| json!({"materials": builder.plain_materials()}), |l| json!(l.gltf));
        performance.life.into_iter().for_each(|life| scene.add_tints(life, &mut document));
        let Scene { mut arrays, nodes, samplers, channels, .. } = scene;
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
