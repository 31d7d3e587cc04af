//! Writes a creator's rig, its extra shapes and a performance as one binary glTF file.

mod avatar;
mod file;
mod meshes;
mod morphs;
mod rebuilt;
mod residual;
mod scene;
mod skin;

use std::io::{self, Write};

use alive_rig::{JOINT_CHANNELS, Materials, SkinTexture};
use alive_rig_import::gltf_file::{Avatar, entries};
use serde_json::{Value, json};

use crate::Performance;
use file::Buffer;
use scene::{Animated, Scene};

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
    /// About the largest distance between a vertex in the file and its exact position.
    pub max_error_mm: f32,
    pub morph_targets: usize,
}

/// Where a GLB's meshes and materials come from.
#[derive(Clone, Copy)]
pub enum GlbSource<'a> {
    Avatar(&'a Avatar),
    /// The rig alone. A release of format 2 keeps a glTF rig's materials, but not its file.
    Rig(GlbForm, Option<&'a Materials>),
}

impl Glb {
    /// `colour_tints` animates base colours as well as glow. `progress` gets the number of frames done.
    pub fn new(
        performance: Performance,
        source: GlbSource,
        skin: Option<&SkinTexture>,
        colour_tints: bool,
        progress: impl Fn(usize),
    ) -> Result<Self, TooLarge> {
        let (parts, frames) = (performance.face.rig().parts(), performance.controls.len());
        let values_per_frame = parts.controls.len()
            + match source {
                GlbSource::Avatar(avatar) => avatar.model.morphs.len(),
                GlbSource::Rig(GlbForm::Rigged, _) => {
                    JOINT_CHANNELS * parts.joints.len() + parts.products.len()
                }
                GlbSource::Rig(GlbForm::MorphsOnly, _) => 0,
            };
        let max_frames = MAX_KEYFRAME_VALUES / values_per_frame;
        if frames > max_frames {
            return Err(TooLarge { max_frames });
        }
        let Animated { mut scene, mut document, morph_targets, max_error_metres } = match source {
            GlbSource::Avatar(avatar) => avatar::animate(avatar, performance, skin),
            GlbSource::Rig(form, materials) => {
                rebuilt::animate(performance, form, materials, skin, progress)
            }
        };
        performance
            .idle_motion
            .into_iter()
            .for_each(|idle| scene.add_tints(idle, colour_tints, &mut document));

        // Ours comes first, as that is the one that viewers play.
        let (Scene { buffer, nodes, samplers, channels, .. }, others) =
            (scene, entries(&document["animations"]));
        let names = (1..).map(|n| if n == 1 { "speech".into() } else { format!("speech{n}") });
        let name = names
            .into_iter()
            .find(|name: &String| others.iter().all(|other| other["name"] != *name));
        let ours = json!({"name": name, "samplers": samplers, "channels": channels});
        (document["animations"], document["nodes"]) =
            ([&[ours], others].concat().into(), nodes.into());
        let asset = &mut document["asset"];
        asset["generator"] = "alive".into();
        if !asset["extras"].is_object() {
            asset["extras"] = json!({});
        }
        (asset["extras"]["fps"], asset["extras"]["frames"]) =
            (performance.fps.into(), frames.into());
        Ok(Self { document, buffer, max_error_mm: 1000.0 * max_error_metres, morph_targets })
    }

    /// Names the audio file next to the GLB.
    pub fn set_sound(&mut self, name: &str) {
        self.document["asset"]["extras"]["sound"] = name.into();
    }

    pub fn write(&self, out: impl Write) -> io::Result<()> {
        self.buffer.write(self.document.clone(), out)
    }
}
