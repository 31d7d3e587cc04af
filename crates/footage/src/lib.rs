//! Turns a tracker's files, or a video, into clips of tracked points, numbered by recording frame.

mod clip;
mod cutter;
mod error;
mod flame;
mod input;
mod listing;
mod live_link;
mod mediapipe;
mod posed;
mod posed_files;
mod resample;
mod sequences;
mod source;
pub mod tracking;

pub use clip::{Axes, Clip, Track, overlap};
pub use cutter::Cutter;
pub use error::{FileErrorKind, FootageError};
pub use flame::{FlameModel, check_flame_edition};
pub use listing::{FirstFrames, check_point_counts, list_clips, read_faces, track_files};
pub use live_link::LiveLinkTake;
pub use mediapipe::{facing_direction, is_mediapipe, mediapipe_lip_gap, triangulate_mediapipe};
pub use posed_files::{list_posed_clips, write_posed_clips};
pub use resample::{Resampler, typical_rate};
pub use source::{Source, vertex_sequence_size};

/// A callback that receives the amount of work done, and the total.
pub type Progress<'a> = &'a dyn Fn(usize, usize);
