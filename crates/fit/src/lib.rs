//! Fitting a rig to a tracked person: reshaping, lag, targets, split, ceiling, shapes and scores.
//!
//! These are functions over data; nothing here knows of folders or prints. Lengths are in metres
//! unless a name says otherwise.

mod anatomy;
mod ceiling;
mod cover;
mod error;
mod faults;
mod identity;
mod lag;
mod moments;
mod mouth;
mod off_sound;
mod refit;
mod score;
mod shapes;
mod split;
mod statistics;
mod store;

pub use anatomy::{Footage, MouthShape, Outline, RigAnatomy, TrackedFace};
pub use ceiling::{CeilingSettings, Solver};
pub use cover::{Cover, Motion, Probe, Region};
pub use error::FitError;
pub use faults::{ClipFault, ClipFigures, Ranked, largest_jump, worst_first};
pub use identity::{Identity, IdentityReport, IdentitySettings, Shaping, reshape};
pub use lag::{Lag, LagMeter, LagReport, LagSettings, OpeningTrace, Peak, Section};
pub use moments::{Moment, telling_moments};
pub use mouth::{Agreement, MouthCheck, check_mouth};
pub use off_sound::{TrackedMouth, off_sound};
pub use refit::{Dialect, LipError, refit};
pub use score::{ControlRuns, Prediction, Score, face_score, score};
pub use shapes::{FittedShapes, ShapeSettings, fit_shapes};
pub use split::{Part, RecordingClips, Split, SplitClip, SplitSettings};

/// Called with how much of a job is done, and how much there is in all.
pub type Progress<'a> = &'a (dyn Fn(usize, usize) + Sync);

const MM: f32 = 0.001;
