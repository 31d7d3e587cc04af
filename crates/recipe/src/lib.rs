//! The motion stage as a recipe: steps, fingerprints, decisions and checkpoints.
//!
//! It says what runs when and where the results go. How a step computes is in other crates.

mod activity;
mod build;
mod cache;
mod ceiling_bench;
mod checkpoint;
mod clean;
mod clips;
mod compare;
mod decisions;
mod disk;
mod error;
mod exclusions;
mod hashes;
mod inspect;
mod materials;
mod name;
mod perform;
mod pictures;
mod plan;
mod profile;
mod project;
mod promote;
mod record;
mod recording;
mod released_footage;
mod releases;
mod report;
mod review;
mod rig_file;
mod settings;
mod signed_face;
mod status;
mod steps;
mod sweep;
mod viewing;
mod workspace;

pub use activity::Activity;
pub use alive_export::TimecodeBase;
use alive_files::text::keys;
pub use alive_fit::{Part, Section};
pub use alive_retarget::Region;
pub use alive_train::{ComputeDevice, DeviceChoice};
pub use build::{BuildOptions, Event, Observer, Outcome, build};
pub use cache::JobState;
pub use ceiling_bench::{CeilingFigures, time_ceiling};
pub use checkpoint::Compared;
pub use clean::clean;
pub use clips::MadeClips;
pub use compare::{Comparison, Figures, OnClips, compare, usual_pair};
pub use decisions::Verdict;
pub use error::{Error, Result};
pub use inspect::{Findings, inspect};
pub use name::Name;
pub use perform::{
    BatchExporter, ClipsRequest, DriverPlace, ExplainRequest, Format, Inference, LifeOptions, Line,
    LoadedModel, Origin, Panel, PerformOptions, Performed, PerformedClips, SpeechAnimation,
    Written,
};
pub use plan::Step;
pub use promote::{Promoted, promote};
pub use record::ReviewRecord;
pub use releases::{Release, releases, roll_back};
pub use review::{Review, ReviewState, SignOffRequest, sign_off};
pub use signed_face::SinceSigning;
pub use status::{JobStatus, LagStatus, Next, ReviewStatus, Status, planned, status};
pub use steps::{Results, Runs, WorstClip};
pub use sweep::{Luck, Standing, Sweep, Trial, TrialFigures, sweep};
pub use viewing::{pack_reviews, write_review_page};
pub use workspace::{Creator, Lock, Root};
