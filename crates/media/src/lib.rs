//! Sound and video files: samples at 16 kHz, pictures with their times, and films.
//!
//! ffmpeg is optional. It reads and writes video, and the few sound codecs that symphonia does not.

mod ffmpeg;
mod film;
mod mix;
mod mp4;
mod pictures;
mod rate;
mod resample;
mod sound;
mod video;
mod wav;

use std::path::{Path, PathBuf};

pub use ffmpeg::{ffmpeg_version, has_ffmpeg};
pub use film::{MAX_GIF_FPS, write_gif, write_mp4};
pub use pictures::Pictures;
pub use rate::FrameRate;
pub use sound::{MAX_HOURS, SAMPLE_RATE, Sound, sound_delay_seconds, stream_sound};
pub use video::{frame_rate, video_frame, video_seconds};
pub use wav::{copy_as_wav, is_a_copy, write_wav};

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
    #[error("holds no video that ffmpeg can read. Name the video itself, or convert it to MP4")]
    NoVideo,
    #[error("needs ffmpeg, which is not on PATH. Install it; `alive doctor` says how")]
    NoFfmpeg,
    #[error(
        "its channels cancel each other, as when one is wired the wrong way round. Export one \
         channel alone"
    )]
    ChannelsCancel,
    #[error("lasts more than {MAX_HOURS} hours. Cut it into parts")]
    TooLong,
}

impl Fault {
    pub fn in_file(self, path: &Path) -> MediaError {
        MediaError { path: path.into(), fault: self }
    }
}
