//! Retargets a face's movement onto a rig, by solving for the controls that reproduce it.
//!
//! Lengths are in metres unless a name says otherwise.

mod anatomy;
mod correspondence;
mod error;
mod jaw;
mod refit;
mod region;
mod solver;
mod store;

pub use anatomy::{
    DrawnMouth, Lip, LipSeam, Lips, MouthShape, Outline, PosedOutline, RigAnatomy, STATIONS, Skin,
    part_lips, trace_eyes,
};
pub use correspondence::{Correspondence, Motion, SampledFace};
pub use error::AnatomyError;
pub use jaw::JawFloor;
pub use refit::{ControlSet, LipError, Refitter};
pub use region::Region;
pub use solver::{CeilingSettings, Floor, Solver};
pub use store::{read_outline, write_outline};

/// Control values, indexed by run of consecutive frames, then by frame, then by control.
pub type ControlRuns = Vec<Vec<Vec<f32>>>;

/// A callback that takes the amount of work done and the total.
pub type Progress<'a> = &'a (dyn Fn(usize, usize) + Sync);
