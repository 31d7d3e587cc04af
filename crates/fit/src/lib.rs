//! Fitting a rig to a tracked person: reshaping, lag, targets, split, ceiling, shapes and scores.
//!
//! These are functions over data; nothing here knows of folders or prints. Lengths are in metres
//! unless a name says otherwise.

mod correspondence;
mod error;
mod faults;
mod identity;
mod lag;
mod moments;
mod mouth;
mod off_sound;
mod score;
mod shapes;
mod split;
mod stabilise;
mod store;
mod tracked_face;

pub use correspondence::displacements;
pub use error::FitError;
pub use faults::{ClipFault, ClipFigures, Ranked, largest_jump, worst_first};
pub use identity::{Identity, IdentityReport, IdentitySettings, Shaping, reshape};
pub use lag::{Lag, LagMeter, LagReport, LagSettings, OpeningTrace, Peak, Section};
pub use moments::{Moment, telling_moments};
pub use mouth::{Agreement, MouthCheck, check_mouth};
pub use off_sound::{TrackedMouth, off_sound};
pub use score::{Prediction, Score, face_score, score};
pub use shapes::{FittedShapes, ShapeSettings, fit_shapes};
pub use split::{Part, RecordingClips, Split, SplitClip, SplitSettings};
pub use tracked_face::{Footage, TrackedFace};
