//! The steps that turn a creator's footage into a model, with their reviews and promotion.

mod build;
mod ceiling_bench;
mod clips;
mod compare;
mod error;
mod model;
mod perform_clips;
mod pictures;
mod promote;
mod record;
mod released_footage;
mod report;
mod review;
mod status;
mod steps;
mod sweep;
mod viewing;

pub use build::{BuildOptions, Outcome, build};
pub use ceiling_bench::{CeilingFigures, time_ceiling};
pub use clips::read_take;
pub use compare::figures::{Comparison, OnClips};
pub use compare::side::Figures;
pub use compare::{compare, usual_pair};
pub use error::{MotionError, Result};
pub use model::CreatorModel;
pub use perform_clips::{ClipsRequest, PerformedClips};
pub use promote::{Promoted, promote};
pub use record::ReviewRecord;
pub use review::{Review, ReviewState, SignOffRequest, sign_off};
pub use status::{JobStatus, LagStatus, Next, ReviewStatus, Status, planned, status};
pub use steps::mouth::Results;
pub use steps::runs::Runs;
pub use steps::worst::WorstClip;
pub use sweep::ranking::{Luck, Standing, Sweep, Trial, TrialFigures};
pub use sweep::sweep;
pub use viewing::{pack_reviews, write_review_page};
