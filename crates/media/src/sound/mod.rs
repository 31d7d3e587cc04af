//! Decoding a file's sound to mono at 16 kHz, in bounded memory and with no shift in time.

use std::fs::File;
use std::io::{ErrorKind, Read};
use std::path::Path;

use symphonia::core::codecs::audio::AudioDecoderOptions;
use symphonia::core::codecs::audio::well_known::{CODEC_ID_AAC, CODEC_ID_MP2, CODEC_ID_MP3};
use symphonia::core::errors::Error;
use symphonia::core::formats::TrackType;
use symphonia::core::formats::probe::Hint;
use symphonia::core::io::MediaSourceStream;

use crate::mix::Mixer;
use crate::mp4::Movie;
use crate::resample::Resampler;
use crate::{Fault, MediaError, ffmpeg};

/// Samples a second of all sound inside the program.
pub const SAMPLE_RATE: u32 = 16_000;

/// Of a sound or a video.
pub const MAX_HOURS: u32 = 6;
const MAX_SECONDS: f64 = MAX_HOURS as f64 * 3600.0;

/// Sound in a file, or mono samples at [`SAMPLE_RATE`] in memory.
#[derive(Clone, Copy)]
pub enum Sound<'a> {
    File(&'a Path),
    Samples(&'a [f32]),
}

impl Sound<'_> {
    /// As [`stream_sound`].
    pub fn stream(self, sink: &mut dyn FnMut(&[f32])) -> Result<f64, MediaError> {
        match self {
            Self::File(path) => stream_sound(path, sink),
            Self::Samples(samples) => {
                samples.chunks(1 << 16).for_each(sink);
                Ok(samples.len() as f64 / f64::from(SAMPLE_RATE))
            }
        }
    }
}

/// Feeds `sink` a file's sound in order, and returns how many seconds there were.
///
/// The format is told by content, not by extension.
pub fn stream_sound(path: &Path, sink: &mut dyn FnMut(&[f32])) -> Result<f64, MediaError> {
    stream_at(path, SAMPLE_RATE, sink)
}

/// The silence that stands before a video's sound, whose clock starts with the first picture.
pub fn sound_delay_seconds(path: &Path) -> f64 {
    Movie::read(path).map_or(0.0, |movie| movie.sound_delay_seconds())
}

pub(crate) fn stream_at(
    path: &Path,
    rate: u32,
    sink: &mut dyn FnMut(&[f32]),
) -> Result<f64, MediaError> {
    let file = File::open(path).map_err(|error| Fault::Open(error).in_file(path))?;
    let mut output = Output { sink, rate, mixer: Mixer::default(), samples: 0, finite: true };
    let fault = match decode(file, path, &mut output) {
        Err(Error::LimitError(TOO_LONG)) => Some(Fault::TooLong),
        Err(cause) if output.samples > 0 => Some(Fault::NoSound(cause.to_string())),
        Err(cause) if !ffmpeg::has_ffmpeg() => Some(Fault::NeedsFfmpeg(cause.to_string())),
        Err(cause) if decode_with_ffmpeg(path, &mut output).is_none() => {
            Some(Fault::NoSound(cause.to_string()))
        }
        _ => None,
    };
    fault.or_else(|| output.fault()).map_or(Ok(output.seconds()), |fault| Err(fault.in_file(path)))
}

struct Output<'a> {
    sink: &'a mut dyn FnMut(&[f32]),
    rate: u32,
    mixer: Mixer,
    samples: usize,
    finite: bool,
}

impl Output<'_> {
    fn give(&mut self, piece: &[f32]) {
        self.samples += piece.len();
        self.finite &= piece.iter().all(|sample| sample.is_finite());
        (self.sink)(piece);
    }

    fn seconds(&self) -> f64 {
        self.samples as f64 / f64::from(self.rate)
    }

    fn is_full(&self) -> bool {
        self.seconds() > MAX_SECONDS
    }

    fn fault(&self) -> Option<Fault> {
        let faults = [
            (self.samples == 0, Fault::NoSound("it is empty".into())),
            (self.is_full(), Fault::TooLong),
            (!self.finite, Fault::NotFinite),
            (self.mixer.cancels(), Fault::ChannelsCancel),
        ];
        faults.into_iter().find_map(|(applies, fault)| applies.then_some(fault))
    }
}

const TOO_LONG: &str = "its length";

fn decode(file: File, path: &Path, output: &mut Output) -> Result<(), Error> {
    let bytes = file.metadata()?.len();
    let stream = MediaSourceStream::new(Box::new(file), Default::default());
    let probe = symphonia::default::get_probe();
    let mut format = probe.probe(&Hint::new(), stream, Default::default(), Default::default())?;
    let no_track = || Error::Unsupported("it has no sound track");
    let track = format.default_track(TrackType::Audio).ok_or_else(no_track)?;
    let codec = track.codec_params.as_ref().and_then(|codec| codec.audio()).ok_or_else(no_track)?;
    // A WAV file that was written to a pipe claims the greatest length that it can.
    let is_wave = format.format_info().short_name == "wave";
    let frames = track.num_frames.filter(|&frames| !is_wave || frames <= bytes).unwrap_or(0);
    let delay = sound_delay_seconds(path);
    if frames as f64 / f64::from(codec.sample_rate.unwrap_or(u32::MAX)) + delay > MAX_SECONDS {
        return Err(Error::LimitError(TOO_LONG));
    }
    // The start-up delays of the usual encoders, in samples, for files that state none.
    let unstated = match codec.codec {
        _ if track.delay.is_some_and(|stated| stated > 0) => 0,
        CODEC_ID_AAC => 1024,
        CODEC_ID_MP3 => 1105,
        CODEC_ID_MP2 => 481,
        _ => 0,
    };
    let track_id = track.id;
    let mut decoder = symphonia::default::get_codecs()
        .make_audio_decoder(codec, &AudioDecoderOptions::default())?;
    let movie = Movie::read(path);
    if movie.as_ref().is_some_and(Movie::is_sound_spliced) {
        return Err(Error::Unsupported("parts of it are cut out"));
    }
    let stated_skip = movie.and_then(|movie| movie.sound_skip_seconds());

    let mut started: Option<(Resampler, Start)> = None;
    let (mut interleaved, mut mono) = (Vec::<f32>::new(), Vec::new());
    while !output.is_full() {
        let packet = match format.next_packet() {
            Ok(Some(packet)) if packet.track_id == track_id => packet,
            Ok(Some(_)) => continue,
            Ok(None) => break,
            Err(Error::IoError(error)) if error.kind() == ErrorKind::UnexpectedEof => break,
            Err(error) => return Err(error),
        };
        match decoder.decode(&packet) {
            Ok(decoded) => {
                if started.is_none() {
                    let rate = decoded.spec().rate();
                    let resampler = Resampler::new(rate, output.rate)
                        .ok_or(Error::Unsupported("its sample rate"))?;
                    let skip = stated_skip.unwrap_or(f64::from(unstated) / f64::from(rate));
                    started = Some((resampler, Start::new(skip, delay, rate)));
                }
                decoded.copy_to_vec_interleaved(&mut interleaved);
                output.mixer.mix(&interleaved, decoded.num_planes().max(1), &mut mono);
            }
            // Silence as long as the packet before keeps all that follows on time.
            Err(Error::DecodeError(_)) if started.is_some() => mono.fill(0.0),
            Err(error) => return Err(error),
        }
        if let Some((resampler, start)) = &mut started {
            start.pass(&mono, |piece| resampler.push(piece, &mut |piece| output.give(piece)));
        }
    }
    let (resampler, _) = started.ok_or(Error::Unsupported("it is empty"))?;
    resampler.finish(&mut |piece| output.give(piece));
    Ok(())
}

/// What is still to be added to, and taken from, the start of a sound, in samples.
struct Start {
    silence: usize,
    skip: usize,
}

impl Start {
    fn new(skip_seconds: f64, delay_seconds: f64, rate: u32) -> Self {
        let samples = |seconds: f64| (seconds * f64::from(rate)).round() as usize;
        Self {
            silence: samples(delay_seconds),
            skip: samples(skip_seconds - delay_seconds.min(0.0)),
        }
    }

    fn pass(&mut self, piece: &[f32], mut sink: impl FnMut(&[f32])) {
        while self.silence > 0 {
            let zeros = vec![0.0; self.silence.min(1 << 16)];
            self.silence -= zeros.len();
            sink(&zeros);
        }
        let skipped = piece.len().min(self.skip);
        self.skip -= skipped;
        sink(&piece[skipped..]);
    }
}

/// As Sun's AU, whose fixed header gives the number of channels.
fn decode_with_ffmpeg(path: &Path, output: &mut Output) -> Option<()> {
    let mut command = ffmpeg::reading("ffmpeg", &[], path);
    command.args(["-vn", "-ar", &output.rate.to_string(), "-c:a", "pcm_f32be", "-f", "au", "-"]);
    let mut child = command.spawn().ok()?;
    let mut start = Start::new(0.0, sound_delay_seconds(path).min(MAX_SECONDS), output.rate);
    let read = child.stdout.take().and_then(|mut pipe| {
        let (mut header, mut bytes, mut mono) = ([0; 24], Vec::new(), Vec::new());
        pipe.read_exact(&mut header).ok()?;
        let [offset, channels] = [1, 5].map(|word| u32::from_be_bytes(header.as_chunks().0[word]));
        let mut next = |count: u32, bytes: &mut Vec<u8>| {
            bytes.clear();
            (&mut pipe).take(count.into()).read_to_end(bytes).is_ok_and(|count| count > 0)
        };
        next(offset.checked_sub(24)?, &mut bytes);
        while !output.is_full() && next(channels << 16, &mut bytes) {
            let samples =
                Vec::from_iter(bytes.as_chunks().0.iter().map(|&s| f32::from_be_bytes(s)));
            output.mixer.mix(&samples, channels as usize, &mut mono);
            start.pass(&mono, |piece| output.give(piece));
        }
        Some(())
    });
    let succeeded = child.wait().ok()?.success();
    read.filter(|()| succeeded || output.is_full())
}

#[cfg(test)]
mod tests;
