//! Decodes a file's audio to mono at 16 kHz, in bounded memory and with no shift in time.

use std::fs::File;
use std::io::{ErrorKind, Read};
use std::path::Path;

use symphonia::core::codecs::audio::AudioDecoderOptions;
use symphonia::core::codecs::audio::well_known::{CODEC_ID_AAC, CODEC_ID_MP2, CODEC_ID_MP3};
use symphonia::core::errors::Error;
use symphonia::core::formats::TrackType;
use symphonia::core::formats::probe::Hint;
use symphonia::core::io::MediaSourceStream;

use crate::MediaErrorKind::{self, ChannelsCancel, NeedsFfmpeg, NoAudio, NotFinite, Open, TooLong};
use crate::mix::Mixer;
use crate::mp4::Movie;
use crate::resample::Resampler;
use crate::{MediaError, ffmpeg};

/// The sample rate of all audio inside the program, in hertz.
pub const SAMPLE_RATE: u32 = 16_000;

/// The maximum duration of an audio or video file.
pub const MAX_HOURS: u32 = 6;
const MAX_SECONDS: f64 = MAX_HOURS as f64 * 3600.0;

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

/// Returns the time from a video's first frame to the start of its audio. Decoding fills this gap
/// with silence.
pub fn audio_delay_seconds(path: &Path) -> f64 {
    Movie::read(path).map_or(0.0, |movie| movie.audio_delay_seconds())
}

pub(crate) fn stream_at_rate(
    path: &Path,
    rate: u32,
    sink: &mut dyn FnMut(&[f32]),
) -> Result<f64, MediaError> {
    let file = File::open(path).map_err(|error| Open(error).in_file(path))?;
    let mut output = Output { sink, rate, mixer: Mixer::default(), samples: 0, all_finite: true };
    let failure = match decode(file, path, &mut output) {
        Ok(()) => None,
        Err(Error::LimitError(TOO_LONG)) => Some(TooLong),
        Err(cause) if output.samples > 0 => Some(NoAudio(cause.to_string())),
        Err(cause) if !ffmpeg::has_ffmpeg() => Some(NeedsFfmpeg(cause.to_string())),
        Err(cause) => {
            decode_with_ffmpeg(path, &mut output).is_none().then(|| NoAudio(cause.to_string()))
        }
    };
    failure.or_else(|| output.error()).map_or(Ok(output.seconds()), |kind| Err(kind.in_file(path)))
}

struct Output<'a> {
    sink: &'a mut dyn FnMut(&[f32]),
    rate: u32,
    mixer: Mixer,
    samples: usize,
    all_finite: bool,
}

impl Output<'_> {
    fn push(&mut self, chunk: &[f32]) {
        self.samples += chunk.len();
        self.all_finite &= chunk.iter().all(|sample| sample.is_finite());
        (self.sink)(chunk);
    }

    fn seconds(&self) -> f64 {
        self.samples as f64 / f64::from(self.rate)
    }

    fn is_too_long(&self) -> bool {
        self.seconds() > MAX_SECONDS
    }

    fn error(&self) -> Option<MediaErrorKind> {
        let checks = [
            (self.samples == 0, NoAudio("it is empty".into())),
            (self.is_too_long(), TooLong),
            (!self.all_finite, NotFinite),
            (self.mixer.cancels(), ChannelsCancel),
        ];
        checks.into_iter().find_map(|(applies, kind)| applies.then_some(kind))
    }
}

const TOO_LONG: &str = "its length";

fn decode(file: File, path: &Path, output: &mut Output) -> Result<(), Error> {
    let file_bytes = file.metadata()?.len();
    let stream = MediaSourceStream::new(Box::new(file), Default::default());
    let probe = symphonia::default::get_probe();
    let mut format = probe.probe(&Hint::new(), stream, Default::default(), Default::default())?;
    let no_track = || Error::Unsupported("it has no sound track");
    let track = format.default_track(TrackType::Audio).ok_or_else(no_track)?;
    let codec = track.codec_params.as_ref().and_then(|codec| codec.audio()).ok_or_else(no_track)?;
    // A WAV file that was written to a pipe has a placeholder length, so that length is ignored.
    let is_wave = format.format_info().short_name == "wave";
    let frames = track.num_frames.filter(|&frames| !is_wave || frames <= file_bytes).unwrap_or(0);
    let delay = audio_delay_seconds(path);
    if frames as f64 / f64::from(codec.sample_rate.unwrap_or(u32::MAX)) + delay > MAX_SECONDS {
        return Err(Error::LimitError(TOO_LONG));
    }
    // Encoders add priming samples at the start. If the file does not say how many, assume the
    // number that the codec's usual encoder adds.
    let default_priming = match codec.codec {
        _ if track.delay.is_some_and(|delay| delay > 0) => 0,
        CODEC_ID_AAC => 1024,
        CODEC_ID_MP3 => 1105,
        CODEC_ID_MP2 => 481,
        _ => 0,
    };
    let track_id = track.id;
    let mut decoder = symphonia::default::get_codecs()
        .make_audio_decoder(codec, &AudioDecoderOptions::default())?;
    let movie = Movie::read(path);
    if movie.as_ref().is_some_and(Movie::is_audio_spliced) {
        return Err(Error::Unsupported("parts of it are cut out"));
    }
    let stated_skip = movie.and_then(|movie| movie.audio_skip_seconds());

    let mut state: Option<(Resampler, StartOffset)> = None;
    let (mut interleaved, mut mono) = (Vec::<f32>::new(), Vec::new());
    while !output.is_too_long() {
        let packet = match format.next_packet() {
            Ok(Some(packet)) if packet.track_id == track_id => packet,
            Ok(Some(_)) => continue,
            Ok(None) => break,
            Err(Error::IoError(error)) if error.kind() == ErrorKind::UnexpectedEof => break,
            Err(error) => return Err(error),
        };
        match decoder.decode(&packet) {
            Ok(decoded) => {
                if state.is_none() {
                    let rate = decoded.spec().rate();
                    let resampler = Resampler::new(rate, output.rate)
                        .ok_or(Error::Unsupported("its sample rate"))?;
                    let skip = stated_skip.unwrap_or(f64::from(default_priming) / f64::from(rate));
                    state = Some((resampler, StartOffset::new(skip, delay, rate)));
                }
                decoded.copy_to_vec_interleaved(&mut interleaved);
                output.mixer.mix(&interleaved, decoded.num_planes().max(1), &mut mono);
            }
            // A damaged packet becomes silence of the previous packet's length, to keep sync.
            Err(Error::DecodeError(_)) if state.is_some() => mono.fill(0.0),
            Err(error) => return Err(error),
        }
        if let Some((resampler, start)) = &mut state {
            start.apply(&mono, |chunk| resampler.push(chunk, &mut |chunk| output.push(chunk)));
        }
    }
    let (resampler, _) = state.ok_or(Error::Unsupported("it is empty"))?;
    resampler.finish(&mut |chunk| output.push(chunk));
    Ok(())
}

/// Aligns the start of the audio. The fields count the samples left to insert and to drop.
struct StartOffset {
    silence: usize,
    skip: usize,
}

impl StartOffset {
    fn new(skip_seconds: f64, delay_seconds: f64, rate: u32) -> Self {
        let samples = |seconds: f64| (seconds * f64::from(rate)).round() as usize;
        Self {
            silence: samples(delay_seconds),
            skip: samples(skip_seconds - delay_seconds.min(0.0)),
        }
    }

    fn apply(&mut self, chunk: &[f32], mut sink: impl FnMut(&[f32])) {
        while self.silence > 0 {
            let zeros = vec![0.0; self.silence.min(1 << 16)];
            self.silence -= zeros.len();
            sink(&zeros);
        }
        let skipped = chunk.len().min(self.skip);
        self.skip -= skipped;
        sink(&chunk[skipped..]);
    }
}

/// Uses ffmpeg to convert the file to Sun's AU format, whose fixed header gives the channel count.
fn decode_with_ffmpeg(path: &Path, output: &mut Output) -> Option<()> {
    let mut command = ffmpeg::input_command("ffmpeg", &[], path);
    command.args(["-vn", "-ar", &output.rate.to_string(), "-c:a", "pcm_f32be", "-f", "au", "-"]);
    let mut child = command.spawn().ok()?;
    let mut start = StartOffset::new(0.0, audio_delay_seconds(path).min(MAX_SECONDS), output.rate);
    let result = child.stdout.take().and_then(|mut pipe| {
        let (mut header, mut bytes, mut mono) = ([0; 24], Vec::new(), Vec::new());
        pipe.read_exact(&mut header).ok()?;
        let [offset, channels] = [1, 5].map(|word| u32::from_be_bytes(header.as_chunks().0[word]));
        let mut read_bytes = |count: u32, bytes: &mut Vec<u8>| {
            bytes.clear();
            (&mut pipe).take(count.into()).read_to_end(bytes).is_ok_and(|count| count > 0)
        };
        read_bytes(offset.checked_sub(24)?, &mut bytes);
        while !output.is_too_long() && read_bytes(channels << 16, &mut bytes) {
            let samples =
                Vec::from_iter(bytes.as_chunks().0.iter().map(|&s| f32::from_be_bytes(s)));
            output.mixer.mix(&samples, channels as usize, &mut mono);
            start.apply(&mono, |chunk| output.push(chunk));
        }
        Some(())
    });
    let succeeded = child.wait().ok()?.success();
    result.filter(|()| succeeded || output.is_too_long())
}

#[cfg(test)]
mod tests;
