//! Runs the base model and a trained correction: speech features go in, and a rig's controls come out.
//!
//! It does not depend on burn, which only training needs.

mod base;
mod correction;
mod curves;
mod infer;
mod mouth;
mod network;

pub use base::{BASE_FILE, Base, BaseCard, BaseOutput, BaseScores, RigLips, Shipped};
pub use correction::{
    CORRECTION_FILES, Correction, Layout, Output, baseline_controls, clamp_row, curve_at,
    curve_for, read_weights, rows_around, write_weights,
};
pub use curves::{retarget_curves, retarget_features};
pub use infer::Blend;
pub use mouth::{LengthBlend, MouthBlend, smoothed_features};
pub use network::{NetworkSettings, RMS_EPSILON};
