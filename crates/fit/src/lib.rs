//! Fits a rig to a tracked person, and measures how well its motion matches theirs.
//!
//! Lengths are in metres unless a name says otherwise.

mod audio_mismatch;
mod correspondence;
mod error;
mod faults;
mod high_pass;
mod identity;
mod lag;
mod moments;
mod mouth;
mod parallax;
mod score;
mod shapes;
mod split;
mod stabilise;
mod store;
mod tracked_face;

pub use audio_mismatch::{TrackedMouth, audio_mismatch};
pub use correspondence::displacements;
pub use error::FitError;
pub use faults::{ClipFault, ClipMetrics, RankedClip, largest_jump, rank_clips};
pub use identity::{Identity, IdentityReport, IdentitySettings, Shaping, posed_vertices, reshape};
pub use lag::{Lag, LagMeter, LagReport, LagSettings, OpeningTrace, Peak, Section};
pub use moments::{SyncFrame, pick_sync_frames};
pub use mouth::{Agreement, MouthCheck, check_mouth};
pub use score::{Prediction, Score, face_score, score};
pub use shapes::{FittedShapes, ShapeSettings, fit_shapes};
pub use split::{RecordingClips, Split, SplitClip, SplitSettings, Subset};
pub use tracked_face::{Footage, TrackedFace};
