//! Writes a performance in other programs' formats. This crate does not depend on the pipeline.

mod glb;
mod life;
mod live_link;
mod metahuman;
mod npz;
mod vizij;
pub mod web;

use alive_rig::Face;
pub use glb::{Glb, GlbForm, TooLarge};
pub use life::IdleMotion;
pub use live_link::{TimecodeBase, write_live_link};
pub use metahuman::{is_metahuman, metahuman_from_arkit, write_metahuman};
pub use npz::write_controls;
pub use vizij::VizijClip;

// An import script is copied next to the export, and derives the export's name from its file name.
pub const BLENDER_SCRIPT: &str = include_str!("../python/import_blender.py");
pub const UNREAL_SCRIPT: &str = include_str!("../python/import_unreal.py");

/// A face and its controls in one or more frames. Frame `n` shows the time `n / fps`.
#[derive(Clone, Copy)]
pub struct Performance<'a> {
    pub face: &'a Face,
    pub controls: &'a [Vec<f32>],
    pub fps: f64,
    /// The head stays still if this is `None`.
    pub idle_motion: Option<IdleMotion<'a>>,
}
