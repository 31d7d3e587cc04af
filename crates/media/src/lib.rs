//! Reads and writes audio and video: mono samples at 16 kHz, timed frames, and MP4 and GIF files.
//!
//! ffmpeg is needed only for video, and for the few audio codecs that symphonia cannot decode.

mod audio;
mod ffmpeg;
pub mod fft;
mod frame_reader;
mod mix;
mod mp4;
mod parts;
mod pcm;
mod pcm_rate;
mod rate;
mod resample;
mod video;
mod video_writer;
mod wav;

use std::path::{Path, PathBuf};

pub use audio::{
    Audio, MAX_HOURS, SAMPLE_RATE, audio_delay_seconds, audio_track_count, stream_audio,
};
pub use ffmpeg::{ffmpeg_version, has_ffmpeg};
pub use frame_reader::FrameReader;
pub use pcm::{PcmDecoder, PcmError, starts_like_a_file};
pub use pcm_rate::PcmRate;
pub use rate::FrameRate;
pub use resample::Resampler;
pub use video::{
    VideoStills, check_video, frame_rate, frame_times, has_video_extension, nominal_frame_rate,
    video_frame, video_seconds,
};
pub use video_writer::{MAX_GIF_FPS, is_our_mp4, write_gif, write_mp4};
pub use wav::{copy_as_wav, is_wav_copy, write_wav};

#[derive(Debug, thiserror::Error)]
#[error("{}: {kind}", path.display())]
pub struct MediaError {
    pub path: PathBuf,
    pub kind: MediaErrorKind,
}

#[derive(Debug, thiserror::Error)]
pub enum MediaErrorKind {
    #[error("cannot be opened ({0}). Check the path and its permissions")]
    Open(std::io::Error),
    #[error("cannot be written ({0}). Check the folder's permissions and the free disk space")]
    Write(String),
    #[error("holds no sound that can be read ({0}). Convert it to WAV, or name another file")]
    NoAudio(String),
    #[error(
        "holds no sound that can be read without ffmpeg ({0}). Install ffmpeg, or convert it to WAV"
    )]
    NeedsFfmpeg(String),
    #[error(
        "has no WAV header, so its sample rate is not known. If it holds raw 16-bit samples, add one \
         with `ffmpeg -f s16le -ar RATE -ac 1 -i FILE out.wav`"
    )]
    NoWavHeader,
    #[error(
        "is cut short: its sound ends at {found:.1} s{}. Copy or download it again, or re-encode it if it was trimmed on purpose",
        stated.map(|seconds| format!(", but it states a length of {seconds:.1} s")).unwrap_or_default()
    )]
    Cut { stated: Option<f64>, found: f64 },
    #[error("its sound is damaged from about {seconds:.1} s. Copy it again from its source")]
    Damaged { seconds: f64 },
    #[error(
        "a second file, or more sound than its header states, follows the first {seconds:.1} s. Join \
         the files with an audio editor, or give each by itself"
    )]
    Joined { seconds: f64 },
    #[error("{0}")]
    BrokenVideo(&'static str),
    #[error("{}", alive_files::LFS_POINTER)]
    LfsPointer,
    #[error("holds samples that are not finite numbers. Export the audio again")]
    NotFinite,
    #[error("has no frame {0}. Check that it is the video that was tracked")]
    NoFrame(u32),
    #[error("holds no video that ffmpeg can read. Name the video itself, or convert it to MP4")]
    NoVideo,
    #[error("needs ffmpeg, which is not on PATH. Install it; `alive doctor` says how")]
    NoFfmpeg,
    #[error("its channels cancel each other, as if one is inverted. Export one channel alone")]
    ChannelsCancel,
    #[error("lasts more than {MAX_HOURS} hours. Cut it into parts")]
    TooLong,
}

impl MediaErrorKind {
    pub fn in_file(self, path: &Path) -> MediaError {
        MediaError { path: path.into(), kind: self }
    }
}

fn write_error(path: &Path, cause: impl ToString) -> MediaError {
    MediaErrorKind::Write(cause.to_string()).in_file(path)
}
