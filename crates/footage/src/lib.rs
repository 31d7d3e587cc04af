//! Tracked clips on their recording's clock. It knows nothing of rigs or training.

mod clip;
mod error;
mod listing;
mod mediapipe;
mod rate;

pub use clip::{Clip, Track, overlap};
pub use error::{Fault, FootageError};
pub use listing::{FirstFrames, check_point_counts, list_clips, read_faces, track_files};
pub use mediapipe::{is_mediapipe, triangulate_mediapipe};
pub use rate::FrameRate;
