//! Stores a release (a promoted model), and lip-syncs audio with it.
//!
//! A release holds all that inference needs, so this crate does not use profiles or footage.

mod avatar;
mod character;
pub mod checkpoint;
mod driver;
mod error;
mod event;
mod habits;
mod inference;
mod model;
mod perform;

pub use avatar::save_avatar;
pub use character::ExplainRequest;
pub use error::{ReleaseError, Result};
pub use event::{Event, Observer};
pub use habits::{read_habits, write_habits};
pub use inference::{Inference, SpeechAnimation};
pub use model::{DriverPaths, LoadedModel, Origin};
pub use perform::exporter::{BatchExporter, ExportResult, StandIn};
pub use perform::line::{Line, has_audio_extension};
pub use perform::options::{Format, IdleOptions, Panel, PerformOptions, refuse_overwriting};
pub use perform::output::write_arrays;
pub use perform::writer::WriteReport;
