//! Runs the base model and a trained correction: speech features go in, and a rig's controls come out.

mod base;
mod correction;
mod curves;
mod infer;
mod mouth;
mod network;
mod rows;

pub use base::{BASE_FILE, Base, BaseCard, BaseOutput, BaseScores, RigLips, Shipped};
pub use correction::{
    CORRECTION_FILES, Correction, Layout, Output, baseline_controls, curve_at, curve_for,
    read_weights, write_weights,
};
pub use curves::{retarget_curves, retarget_features};
pub use infer::Blend;
pub use mouth::{LengthBlend, MouthBlend, smoothed_features};
pub use network::{NetworkSettings, RMS_EPSILON};
pub use rows::{clamp_row, rows_around};
