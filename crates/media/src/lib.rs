//! Sound and video files: samples at 16 kHz, frame rates and single frames.
//!
//! ffmpeg is optional. It reads video, and the few sound codecs that symphonia does not.

mod ffmpeg;
mod mp4;
mod resample;
mod sound;
mod video;

use std::path::PathBuf;

pub use ffmpeg::has_ffmpeg;
pub use sound::{SAMPLE_RATE, Sound, stream_sound, write_wav};
pub use video::{frame_rate, video_frame};

/// A sound or video file could not be read or written.
#[derive(Debug, thiserror::Error)]
#[error("{}: {fault}", path.display())]
pub struct MediaError {
    pub path: PathBuf,
    pub fault: Fault,
}

#[derive(Debug, thiserror::Error)]
pub enum Fault {
    #[error("cannot be opened ({0}). Check the path and its permissions")]
    Open(std::io::Error),
    #[error("cannot be written ({0}). Check the folder's permissions and the free disk space")]
    Write(String),
    #[error("holds no sound that can be read ({0}). Convert it to WAV, or name another file")]
    NoSound(String),
    #[error(
        "holds no sound that can be read without ffmpeg ({0}). Install ffmpeg, or convert it to WAV"
    )]
    NeedsFfmpeg(String),
    #[error("holds samples that are not finite numbers. Export the sound again")]
    NotFinite,
    #[error("gave no picture for frame {0}. Check that it is the video that was tracked")]
    NoFrame(u32),
}
