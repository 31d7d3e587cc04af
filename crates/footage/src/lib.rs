//! Tracked clips on their recording's clock. It knows nothing of rigs or training.

mod clip;
mod cutter;
mod error;
mod even;
mod flame;
mod harvest;
mod listing;
mod live_link;
mod mediapipe;
mod source;
pub mod tracking;

use std::path::Path;

pub use clip::{Clip, Track, overlap};
pub use cutter::Cutter;
pub use error::{Fault, FootageError};
pub use even::{EvenClock, usual_rate};
pub use flame::FlameModel;
pub use listing::{FirstFrames, check_point_counts, list_clips, read_faces, track_files};
pub use live_link::LiveLinkTake;
pub use mediapipe::{facing, is_mediapipe, triangulate_mediapipe};
pub use source::{Source, has_extension, vertex_sequence_size};

/// Called with how much of a job is done, and how much there is in all.
pub type Progress<'a> = &'a dyn Fn(usize, usize);

/// Of a file that is held whole: three hours of Live Link Face, or ten times FLAME's model.
const MAX_MEGABYTES: u64 = 600;

fn read_bytes(path: &Path) -> Result<Vec<u8>, FootageError> {
    if path.metadata().is_ok_and(|own| own.len() > MAX_MEGABYTES << 20) {
        return Err(Fault::TooManyBytes(MAX_MEGABYTES).in_file(path));
    }
    std::fs::read(path).map_err(|error| Fault::Open(error).in_file(path))
}

fn read_text(path: &Path) -> Result<String, FootageError> {
    read_bytes(path).map(|bytes| alive_files::text::decode_loosely(&bytes))
}
