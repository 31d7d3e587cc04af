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
pub use life::Life;
pub use live_link::{TimecodeBase, write_live_link};
pub use metahuman::{is_metahuman, metahuman_from_arkit, write_metahuman};
pub use npz::write_controls;
pub use vizij::VizijClip;

// Each import script is copied beside the exported file, and finds it from the script's own name.
pub const BLENDER_SCRIPT: &str = include_str!("../python/import_blender.py");
pub const UNREAL_SCRIPT: &str = include_str!("../python/import_unreal.py");

/// A face and its controls in one or more frames. Frame `n` shows the time `n / fps`.
#[derive(Clone, Copy)]
pub struct Performance<'a> {
    pub face: &'a Face,
    pub controls: &'a [Vec<f32>],
    pub fps: f64,
    /// The idle motion. Without it, the head stays still.
    pub life: Option<Life<'a>>,
}
