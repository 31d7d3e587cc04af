//! Runs a trained correction: speech features go in, and a rig's controls come out.
//!
//! It does not depend on burn, which only training needs.

mod correction;
mod curves;
mod infer;
mod network;

pub use correction::{
    CORRECTION_FILES, Correction, Layout, Output, baseline_controls, clamp_row, curve_at,
    curve_for, read_weights, rows_around, write_weights,
};
pub use curves::{retarget_curves, retarget_features};
pub use infer::Blend;
pub use network::{NetworkSettings, RMS_EPSILON};
