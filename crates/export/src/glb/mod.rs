//! Writes a creator's rig, its extra shapes and a performance as one binary glTF file.

mod file;
mod meshes;
mod morphs;
mod residual;
mod scene;

use std::io::{self, Write};

use alive_rig::{JOINT_CHANNELS, Materials};
use serde_json::{Value, json};

use crate::Performance;
use file::{Buffer, push};
use meshes::Meshes;
use scene::Scene;

pub use morphs::GlbForm;

/// Programs that open the file would run out of memory with more keyframe values than this.
const MAX_KEYFRAME_VALUES: usize = 100_000_000;

#[derive(Debug)]
pub struct TooLarge {
    pub max_frames: usize,
}

pub struct Glb {
    document: Value,
    buffer: Buffer,
    /// The largest distance, in any frame, between a vertex in the file and its exact position.
    pub max_error_mm: f32,
    pub morph_targets: usize,
}

impl Glb {
    /// `colour_tints` animates base colours as well as glow. `progress` gets the number of frames done.
    pub fn new(
        performance: Performance,
        form: GlbForm,
        materials: Option<&Materials>,
        colour_tints: bool,
        progress: impl Fn(usize),
    ) -> Result<Self, TooLarge> {
        let (rig, frames) = (performance.face.rig(), performance.controls.len());
        let parts = rig.parts();
        let keeps_joints = form == GlbForm::Rigged && !parts.joints.is_empty();
        let body_rig = performance.idle_motion.map(|idle| idle.body_rig);
        let is_skinned = keeps_joints || body_rig.is_some();
        let joint_values = JOINT_CHANNELS * parts.joints.len() + parts.products.len();
        let values_per_frame = parts.controls.len() + if keeps_joints { joint_values } else { 0 };
        let max_frames = MAX_KEYFRAME_VALUES / values_per_frame;
        if frames > max_frames {
            return Err(TooLarge { max_frames });
        }

        let mut buffer = Buffer::default();
        let times =
            buffer.times(&Vec::from_iter((0..frames).map(|n| (n as f64 / performance.fps) as f32)));
        let mut scene = Scene { buffer, times, nodes: vec![], samplers: vec![], channels: vec![] };
        let skins =
            Vec::from_iter(is_skinned.then(|| scene.add_skeleton(performance, keeps_joints)));
        let mut roots = Vec::from_iter(is_skinned.then_some(0));
        let (morphs, max_error) = morphs::build_morphs(performance, form, progress);
        let (builder, mut meshes) =
            (Meshes::new(rig, materials, keeps_joints, body_rig), Vec::new());
        for (mesh, targets) in builder.add(&mut scene.buffer, &morphs) {
            let mut node = json!({"name": mesh["name"], "mesh": meshes.len()});
            if is_skinned {
                node["skin"] = 0.into();
            }
            let node = push(&mut scene.nodes, node);
            if !targets.is_empty() {
                let weights =
                    (0..frames).flat_map(|f| targets.iter().map(move |morph| morph.weights[f]));
                scene.animate(node, "weights", weights, 1);
            }
            roots.push(node);
            meshes.push(mesh);
        }

        let mut document = materials
            .map_or_else(|| json!({"materials": builder.plain_materials()}), |m| json!(m.gltf));
        performance
            .idle_motion
            .into_iter()
            .for_each(|idle| scene.add_tints(idle, colour_tints, &mut document));
        let Scene { mut buffer, nodes, samplers, channels, .. } = scene;
        let images = materials.iter().flat_map(|m| &m.images).map(|image| {
            let view = buffer.view(image.bytes.iter().copied(), None);
            json!({"name": image.name.as_deref().unwrap_or_default(), "mimeType": image.mime_type, "bufferView": view})
        });
        let extras = json!({"fps": performance.fps, "frames": frames});
        let entries = [
            ("images", images.collect()),
            ("asset", json!({"version": "2.0", "generator": "alive", "extras": extras})),
            ("scene", 0.into()),
            ("scenes", json!([{"nodes": roots}])),
            ("nodes", nodes.into()),
            ("meshes", meshes.into()),
            ("skins", skins.into()),
            ("animations", json!([{"name": "speech", "samplers": samplers, "channels": channels}])),
        ];
        entries.into_iter().for_each(|(key, value)| document[key] = value);
        let morph_targets = morphs.iter().filter(|morph| !morph.offsets.is_empty()).count();
        Ok(Self { document, buffer, max_error_mm: 1000.0 * max_error, morph_targets })
    }

    /// Names the audio file next to the GLB.
    pub fn set_sound(&mut self, name: &str) {
        self.document["asset"]["extras"]["sound"] = name.into();
    }

    pub fn write(&self, out: impl Write) -> io::Result<()> {
        self.buffer.write(self.document.clone(), out)
    }
}
