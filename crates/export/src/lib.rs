//! A performance written in outside formats. It knows nothing of the pipeline.

mod glb;
mod life;
mod live_link;
mod metahuman;
mod npz;
mod vizij;
pub mod web;

use alive_rig::Face;
pub use glb::{Glb, GlbForm, TooLarge};
pub use life::Life;
pub use live_link::{TimecodeBase, write_live_link};
pub use metahuman::{is_metahuman, metahuman_from_arkit, write_metahuman};
pub use npz::write_controls;
pub use vizij::VizijClip;

/// Each is copied beside its file, and finds that by its own name.
pub const BLENDER_SCRIPT: &str = include_str!("../python/import_blender.py");
pub const UNREAL_SCRIPT: &str = include_str!("../python/import_unreal.py");

/// A face and its controls in each frame, at least one. Frame `n` shows the time `n / fps`.
#[derive(Clone, Copy)]
pub struct Performance<'a> {
    pub face: &'a Face,
    pub controls: &'a [Vec<f32>],
    pub fps: f64,
    /// Without it the head is still.
    pub life: Option<Life<'a>>,
}
