//! The motion stage as a recipe: steps, fingerprints, decisions and checkpoints.
//!
//! It says what runs when and where the results go. How a step computes is in other crates.

mod build;
mod cache;
mod ceiling_bench;
mod checkpoint;
mod decisions;
mod disk;
mod error;
mod hashes;
mod inspect;
mod keys;
mod name;
mod perform;
mod pictures;
mod plan;
mod profile;
mod project;
mod promote;
mod report;
mod review;
mod rig_file;
mod settings;
mod status;
mod steps;
mod sweep;
mod workspace;

pub use alive_correction::{DeviceChoice, Processor};
pub use build::{BuildOptions, Event, Observer, Outcome, build};
pub use cache::JobState;
pub use ceiling_bench::{CeilingFigures, time_ceiling};
pub use decisions::Verdict;
pub use error::{Error, Result};
pub use inspect::{Findings, inspect};
pub use name::Name;
pub use perform::{Origin, PerformRequest, Performed, Performer};
pub use plan::Step;
pub use promote::promote;
pub use review::{Review, ReviewState, SignOffRequest, sign_off};
pub use status::{JobStatus, Next, ReviewStatus, Status, planned, status};
pub use steps::{Results, Runs};
pub use sweep::{Luck, Standing, Sweep, Trial, TrialFigures, sweep};
pub use workspace::{Creator, Lock, Root};
