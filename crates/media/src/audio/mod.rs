//! Decodes a file's audio to mono at 16 kHz, in bounded memory and with no shift in time.

mod built_in;
mod limits;
mod output;
mod packets;
mod with_ffmpeg;

use std::path::Path;

use alive_files::{has_extension, is_lfs_pointer, read_start};

use crate::MediaErrorKind::{
    self, Cut, Damaged, Joined, LfsPointer, NeedsFfmpeg, NoAudio, NoWavHeader,
};
use crate::mp4::Movie;
use crate::parts::{Fault, Part, find_parts};
use crate::{MediaError, ffmpeg, video_seconds};
use output::Output;
use packets::Failure;

pub use limits::MAX_HOURS;

/// The sample rate of all audio inside the program, in hertz.
pub const SAMPLE_RATE: u32 = 16_000;

/// Audio in a file, or mono samples at [`SAMPLE_RATE`] in memory.
#[derive(Clone, Copy)]
pub enum Audio<'a> {
    File(&'a Path),
    Samples(&'a [f32]),
}

impl Audio<'_> {
    /// Passes the samples to `sink` in order, and returns their duration in seconds.
    pub fn stream(self, sink: &mut dyn FnMut(&[f32])) -> Result<f64, MediaError> {
        match self {
            Self::File(path) => stream_audio(path, sink),
            Self::Samples(samples) => {
                samples.chunks(1 << 16).for_each(sink);
                Ok(samples.len() as f64 / f64::from(SAMPLE_RATE))
            }
        }
    }
}

/// Passes a file's samples to `sink` in order, and returns their duration in seconds.
/// The format is detected from the content, not from the extension.
pub fn stream_audio(path: &Path, sink: &mut dyn FnMut(&[f32])) -> Result<f64, MediaError> {
    stream_at_rate(path, SAMPLE_RATE, sink)
}

/// Returns the time from an MP4's first frame to the start of its audio, as its edit list gives it.
pub fn audio_delay_seconds(path: &Path) -> f64 {
    Movie::read(path).map_or(0.0, |movie| movie.audio_delay_seconds(0))
}

pub fn audio_track_count(path: &Path) -> usize {
    find_parts(path).map_or(0, |parts| track_count_and_default(path, &parts[0]).0)
}

fn track_count_and_default(path: &Path, part: &Part) -> (usize, usize) {
    built_in::track_count_and_default(path, part)
        .unwrap_or_else(|| (with_ffmpeg::track_count(path), 0))
}

pub(crate) fn stream_at_rate(
    path: &Path,
    rate: u32,
    sink: &mut dyn FnMut(&[f32]),
) -> Result<f64, MediaError> {
    if is_lfs_pointer(path) {
        return Err(LfsPointer.in_file(path));
    }
    let (parts, mut output) = (find_parts(path)?, Output::new(rate, Some(sink)));
    let track = choose_track(path, &parts[0]);
    let result = parts.iter().try_for_each(|part| decode_part(path, part, track, &mut output));
    let failure = result.err().or_else(|| output.error());
    failure.map_or(Ok(output.seconds()), |kind| Err(kind.in_file(path)))
}

/// Takes the track that players use, unless it is silent and another is not.
fn choose_track(path: &Path, part: &Part) -> usize {
    let (count, default) = track_count_and_default(path, part);
    let is_audible = |&track: &usize| {
        let mut output = Output::new(SAMPLE_RATE, None);
        drop(decode_part(path, part, track, &mut output));
        output.is_audible
    };
    let mut candidates = [default].into_iter().chain(0..count).filter(|_| count > 1);
    candidates.find(is_audible).unwrap_or(default)
}

fn decode_part(
    path: &Path,
    part: &Part,
    track: usize,
    output: &mut Output,
) -> Result<(), MediaErrorKind> {
    let before = output.samples;
    let result = match built_in::decode(path, part, track, output) {
        Ok(()) => Ok(()),
        Err(Failure::Refused(kind)) => return Err(kind),
        Err(Failure::Unsupported(cause)) => match with_ffmpeg::decode(path, part, track, output) {
            Some(()) => Ok(()),
            // A stream that was stopped ends in a partial packet, and loses nothing before it.
            None if output.samples > before && reaches_the_end(path, output.seconds()) => Ok(()),
            None if output.samples > before => Err(Damaged { seconds: output.seconds() }),
            None if lacks_wav_header(path) => Err(NoWavHeader),
            None if ffmpeg::has_ffmpeg() => Err(NoAudio(cause)),
            None => Err(NeedsFfmpeg(cause)),
        },
    };
    let seconds = output.seconds();
    match part.fault {
        Some(Fault::Cut) => Err(Cut {
            stated: video_seconds(path).filter(|&stated| stated > seconds),
            found: seconds,
        }),
        Some(Fault::Damaged) => Err(Damaged { seconds }),
        Some(Fault::Joined) => Err(Joined { seconds }),
        None => result,
    }
}

fn reaches_the_end(path: &Path, seconds: f64) -> bool {
    video_seconds(path).is_some_and(|stated| stated - seconds <= limits::MAX_MISSING_SECONDS)
}

/// Speech services can send bare samples, which people then save as a `.wav`.
fn lacks_wav_header(path: &Path) -> bool {
    let is_binary =
        |start: Vec<u8>| start.iter().any(|&byte| byte < b'\t') && !start.starts_with(b"RIFF");
    ["wav", "pcm", "raw"].iter().any(|kind| has_extension(path, kind))
        && read_start(path).is_ok_and(is_binary)
}

#[cfg(test)]
mod fault_tests;
#[cfg(test)]
mod tests;
