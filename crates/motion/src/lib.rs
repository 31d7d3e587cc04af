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
pub use ceiling_bench::{CeilingMetrics, time_ceiling};
pub use clips::read_take;
pub use compare::figures::{Comparison, SubsetMetrics};
pub use compare::side::Metrics;
pub use compare::{compare, default_pair};
pub use error::{MotionError, Result};
pub use model::CreatorModel;
pub use perform_clips::{ClipsRequest, PerformedClips};
pub use promote::{Promoted, Promotion, promote};
pub use record::{Imported, ReviewRecord};
pub use review::{Review, ReviewState, SignOffRequest, sign_off};
pub use status::{JobStatus, LagStatus, Next, ReviewStatus, Status, planned_jobs, status};
pub use steps::mouth::Results;
pub use steps::runs::Runs;
pub use steps::worst::WorstClip;
pub use sweep::ranking::{SeedNoise, Standing, Sweep, Trial, TrialMetrics};
pub use sweep::sweep;
pub use viewing::{pack_reviews, write_review_page};
