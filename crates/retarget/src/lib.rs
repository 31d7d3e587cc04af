//! Finds a rig's lips and eyes, and solves for the controls that reproduce a movement.
//!
//! Lengths are in metres unless a name says otherwise.

mod anatomy;
mod correspondence;
mod error;
mod refit;
mod region;
mod solver;
mod store;

pub use anatomy::{
    Contour, Lip, MouthShape, Outline, PARTED, RigAnatomy, STATIONS, Seam, Skin, parted,
};
pub use correspondence::{Correspondence, Motion, SampledFace};
pub use error::AnatomyError;
pub use refit::{ControlSet, LipError, refit};
pub use region::Region;
pub use solver::{CeilingSettings, Solver};
pub use store::{read_outline, write_outline};

/// One value a control, for each frame of each clip.
pub type ControlRuns = Vec<Vec<Vec<f32>>>;

/// Called with how much of a job is done, and how much there is in all.
pub type Progress<'a> = &'a (dyn Fn(usize, usize) + Sync);
