//! Decoding a file's sound to mono at 16 kHz, in bounded memory and with no shift in time.

use std::fs::File;
use std::io::{ErrorKind, Read};
use std::path::Path;

use symphonia::core::codecs::audio::AudioDecoderOptions;
use symphonia::core::codecs::audio::well_known::CODEC_ID_AAC;
use symphonia::core::errors::Error;
use symphonia::core::formats::TrackType;
use symphonia::core::formats::probe::Hint;
use symphonia::core::io::MediaSourceStream;

use crate::mp4::Movie;
use crate::resample::Resampler;
use crate::{Fault, MediaError, ffmpeg};

/// Samples a second of all sound inside the program.
pub const SAMPLE_RATE: u32 = 16_000;

/// No AAC encoder starts sooner than one frame, so this is the delay when a file states none.
const LEAST_AAC_DELAY_SAMPLES: usize = 1024;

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
    let fail = |fault| MediaError { path: path.into(), fault };
    let file = File::open(path).map_err(|error| fail(Fault::Open(error)))?;
    let (mut samples, mut finite) = (0, true);
    let mut counted = |piece: &[f32], samples: &mut usize| {
        *samples += piece.len();
        finite &= piece.iter().all(|sample| sample.is_finite());
        sink(piece);
    };
    match decode(file, path, &mut |piece| counted(piece, &mut samples)) {
        Ok(()) => {}
        Err(cause) if samples > 0 => return Err(fail(Fault::NoSound(cause.to_string()))),
        Err(cause) if !ffmpeg::has_ffmpeg() => {
            return Err(fail(Fault::NeedsFfmpeg(cause.to_string())));
        }
        Err(cause) => decode_with_ffmpeg(path, &mut |piece| counted(piece, &mut samples))
            .ok_or_else(|| fail(Fault::NoSound(cause.to_string())))?,
    }
    match (samples, finite) {
        (0, _) => Err(fail(Fault::NoSound("it is empty".into()))),
        (_, false) => Err(fail(Fault::NotFinite)),
        _ => Ok(samples as f64 / f64::from(SAMPLE_RATE)),
    }
}

fn decode(file: File, path: &Path, sink: &mut dyn FnMut(&[f32])) -> Result<(), Error> {
    let stream = MediaSourceStream::new(Box::new(file), Default::default());
    let probe = symphonia::default::get_probe();
    let mut format = probe.probe(&Hint::new(), stream, Default::default(), Default::default())?;
    let no_track = || Error::Unsupported("it has no sound track");
    let track = format.default_track(TrackType::Audio).ok_or_else(no_track)?;
    let codec = track.codec_params.as_ref().and_then(|codec| codec.audio()).ok_or_else(no_track)?;
    let (track_id, is_aac) = (track.id, codec.codec == CODEC_ID_AAC);
    let mut decoder = symphonia::default::get_codecs()
        .make_audio_decoder(codec, &AudioDecoderOptions::default())?;
    let stated_skip = Movie::read(path).and_then(|movie| movie.sound_skip_seconds());

    let mut started: Option<(Resampler, usize)> = None;
    let (mut interleaved, mut mono) = (Vec::<f32>::new(), Vec::new());
    loop {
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
                    let resampler =
                        Resampler::new(rate).ok_or(Error::Unsupported("its sample rate"))?;
                    let unstated = if is_aac { LEAST_AAC_DELAY_SAMPLES } else { 0 };
                    let skip =
                        stated_skip.map_or(unstated, |s| (s * f64::from(rate)).round() as usize);
                    started = Some((resampler, skip));
                }
                let channels = decoded.num_planes().max(1);
                decoded.copy_to_vec_interleaved(&mut interleaved);
                mono.clear();
                mono.extend(
                    interleaved.chunks(channels).map(|c| c.iter().sum::<f32>() / channels as f32),
                );
            }
            // Silence as long as the packet before keeps all that follows on time.
            Err(Error::DecodeError(_)) if started.is_some() => mono.fill(0.0),
            Err(error) => return Err(error),
        }
        if let Some((resampler, skip)) = &mut started {
            let skipped = mono.len().min(*skip);
            *skip -= skipped;
            resampler.push(&mono[skipped..], sink);
        }
    }
    let (resampler, _) = started.ok_or(Error::Unsupported("it is empty"))?;
    resampler.finish(sink);
    Ok(())
}

fn decode_with_ffmpeg(path: &Path, sink: &mut dyn FnMut(&[f32])) -> Option<()> {
    let mut command = ffmpeg::reading("ffmpeg", &[], path);
    command.args(["-vn", "-ac", "1", "-ar", &SAMPLE_RATE.to_string(), "-f", "f32le", "-"]);
    let mut child = command.spawn().ok()?;
    let mut output = child.stdout.take()?;
    let mut bytes = Vec::new();
    while (&mut output).take(1 << 16).read_to_end(&mut bytes).is_ok_and(|count| count > 0) {
        sink(&Vec::from_iter(bytes.as_chunks().0.iter().map(|&sample| f32::from_le_bytes(sample))));
        bytes.clear();
    }
    drop(output);
    child.wait().ok()?.success().then_some(())
}

/// Writes mono samples at [`SAMPLE_RATE`] as a 16-bit WAV file.
pub fn write_wav(path: &Path, samples: &[f32]) -> Result<(), MediaError> {
    let spec = hound::WavSpec {
        channels: 1,
        sample_rate: SAMPLE_RATE,
        bits_per_sample: 16,
        sample_format: hound::SampleFormat::Int,
    };
    let write = || {
        let mut file = hound::WavWriter::create(path, spec)?;
        for sample in samples {
            file.write_sample((sample * 32767.0).round() as i16)?;
        }
        file.finalize()
    };
    write()
        .map_err(|error| MediaError { path: path.into(), fault: Fault::Write(error.to_string()) })
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use super::*;

    const CLICK_AT: usize = 8_000;

    fn click_in(path: &Path) -> (usize, f64) {
        let mut samples = Vec::new();
        let seconds = stream_sound(path, &mut |piece| samples.extend_from_slice(piece)).unwrap();
        let loudest = (0..samples.len()).max_by(|&a, &b| samples[a].total_cmp(&samples[b]));
        (loudest.unwrap(), seconds)
    }

    #[test]
    fn a_click_stays_in_place_at_any_rate() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("named-wrongly.mp3");
        for sample_rate in [8_000, 16_000, 22_050, 44_100, 48_000] {
            let sample_format = hound::SampleFormat::Int;
            let spec =
                hound::WavSpec { channels: 2, sample_rate, bits_per_sample: 24, sample_format };
            let mut file = hound::WavWriter::create(&path, spec).unwrap();
            for sample in 0..2 * sample_rate {
                file.write_sample(if sample / 2 == sample_rate / 2 { 1 << 22 } else { 0 }).unwrap();
            }
            file.finalize().unwrap();
            assert_eq!(click_in(&path), (CLICK_AT, 1.0), "{sample_rate} Hz");
        }
    }

    #[test]
    fn a_click_stays_in_place_in_compressed_sound() {
        if !ffmpeg::has_ffmpeg() {
            assert!(std::env::var_os("CI").is_none(), "this test encodes its files with ffmpeg");
            return eprintln!("skipped: this test encodes its files with ffmpeg");
        }
        let folder = tempfile::tempdir().unwrap();
        let source = folder.path().join("click.wav");
        let click = |i: usize| 0.8 * (-(i.abs_diff(CLICK_AT) as f32 / 3.0).powi(2)).exp();
        write_wav(&source, &Vec::from_iter((0..16_000).map(click))).unwrap();
        for (name, codec) in [
            ("a.m4a", "aac"),
            ("a.mov", "aac"),
            ("a.mkv", "aac"),
            ("a.aac", "aac"),
            ("a.flac", "flac"),
            ("a.opus", "libopus"),
        ] {
            let path = folder.path().join(name);
            let mut encode = Command::new("ffmpeg");
            encode.args(["-v", "error", "-i"]).arg(&source).args(["-ar", "48000", "-c:a", codec]);
            assert!(encode.arg(&path).status().unwrap().success());
            assert!(click_in(&path).0.abs_diff(CLICK_AT) <= 1, "{name}: {:?}", click_in(&path));
        }
    }

    #[test]
    fn a_file_without_sound_is_refused_by_name() {
        let folder = tempfile::tempdir().unwrap();
        let (text, empty) = (folder.path().join("text.wav"), folder.path().join("empty.wav"));
        std::fs::write(&text, "not sound").unwrap();
        write_wav(&empty, &[]).unwrap();
        for path in [text, empty] {
            let message = stream_sound(&path, &mut |_| ()).unwrap_err().to_string();
            assert!(message.contains(".wav: holds no sound"), "{message}");
        }
    }
}
