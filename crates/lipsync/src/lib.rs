//! Runs the base model and a trained correction: speech features go in, and a rig's controls come out.
//!
//! It does not depend on burn, which only training needs.

mod base;
mod correction;
mod curves;
mod infer;
mod network;
mod opening;

pub use base::{BASE_FILE, Base, BaseCard, BaseOutput, BaseScores, RigLips, Shipped};
pub use correction::{
    CORRECTION_FILES, Correction, Layout, Output, baseline_controls, clamp_row, curve_at,
    curve_for, read_weights, rows_around, write_weights,
};
pub use curves::{retarget_curves, retarget_features};
pub use infer::Blend;
pub use network::{NetworkSettings, RMS_EPSILON};
pub use opening::Opening;
