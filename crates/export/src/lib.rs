//! Writes a performance in other programs' formats. This crate does not depend on the pipeline.

mod arkit_frame;
mod glb;
mod life;
mod live_link;
mod metahuman;
mod npz;
mod vizij;
mod vmc;
pub mod web;

use alive_rig::Face;
pub use arkit_frame::ArkitFrame;
pub use glb::{Glb, GlbForm, GlbSource, TooLarge};
pub use life::IdleMotion;
pub use live_link::{TimecodeBase, live_link_packet, write_live_link};
pub use metahuman::{is_metahuman, metahuman_from_arkit, write_metahuman};
pub use npz::write_controls;
pub use vizij::VizijClip;
pub use vmc::{Expressions, VmcAvatar};

// Each import script is saved next to an export, and uses its own file name to find that export.
pub const BLENDER_SCRIPT: &str = include_str!("../python/import_blender.py");
pub const UNREAL_SCRIPT: &str = include_str!("../python/import_unreal.py");

/// A face and its control values in each frame (at least one). Frame `n` is at `n / fps` seconds.
#[derive(Clone, Copy)]
pub struct Performance<'a> {
    pub face: &'a Face,
    pub controls: &'a [Vec<f32>],
    pub fps: f64,
    /// The head stays still if this is `None`.
    pub idle_motion: Option<IdleMotion<'a>>,
}
