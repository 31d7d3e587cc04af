//! A creator's project: their profile, decisions, releases and build jobs.
//!
//! This crate schedules the jobs and stores their results. The `motion` crate does their work.

mod activity;
mod clean;
mod decisions;
mod error;
mod event;
mod exclusions;
mod found_sections;
mod hash_cache;
mod job;
mod plan;
mod profile;
mod project;
mod recording;
mod releases;
mod runner;
mod settings;
mod signed_face;
mod sources;
mod workspace;

pub use activity::{Activity, ActivityWriter};
pub use clean::clean;
pub use decisions::{Decisions, SignOff, Verdict, now};
pub use error::{ProjectError, Result};
pub use event::{Event, Observer, driver_observer};
pub use exclusions::Exclusion;
pub use job::{Job, Step, Task, VIDEO};
pub use plan::Plan;
pub use profile::rig::check_mapped_controls;
pub use profile::times::{format_time, format_time_range};
pub use profile::{Profile, RecordingFiles};
pub use project::{ClipEntry, Project};
pub use recording::Recording;
pub use releases::{ModelLocation, Release, RolledBack, releases, roll_back};
pub use runner::JobState;
pub use settings::Settings;
pub use signed_face::{SinceSigning, copy_fitted_rig};
pub use sources::{CONTACT_SHEET, ClipSource, ClipsSummary, Sources};
pub use workspace::{Creator, Lock, Root};
