//! Decodes one part of a file with symphonia.

use std::io::ErrorKind;
use std::path::Path;

use symphonia::core::codecs::audio::well_known::{CODEC_ID_AAC, CODEC_ID_MP2, CODEC_ID_MP3};
use symphonia::core::codecs::audio::{AudioCodecParameters, AudioDecoderOptions};
use symphonia::core::errors::Error;
use symphonia::core::formats::probe::Hint;
use symphonia::core::formats::{FormatReader, Track, TrackType};
use symphonia::core::io::MediaSourceStream;
use symphonia::core::packet::Packet;

use super::limits::{MAX_MISSING_SECONDS, MAX_SECONDS};
use super::output::Output;
use super::packets::{Failure, PacketDecoder, Start};
use crate::MediaErrorKind::{Cut, Damaged, TooLong};
use crate::mp4::Movie;
use crate::parts::{Fault, Part, PartReader};

/// The first packets of a file's picture and sound come within this many packets.
const LEADING_PACKETS: usize = 5000;

fn open(path: &Path, part: &Part) -> Result<Box<dyn FormatReader>, Error> {
    let stream =
        MediaSourceStream::new(Box::new(PartReader::open(path, part)?), Default::default());
    let probe = symphonia::default::get_probe();
    let unknown = || Error::Unsupported("its format is not known");
    let format = probe.probe(&Hint::new(), stream, Default::default(), Default::default());
    let format = format
        .map_err(|error| if let Error::Unsupported(_) = error { unknown() } else { error })?;
    // The probe finds such frames inside other containers too, and in raw samples by chance.
    let is_bare = ["mp1", "mp2", "mp3", "aac"].contains(&format.format_info().short_name);
    if is_bare && part.bare_frames_state_length.is_none() {
        return Err(unknown());
    }
    Ok(format)
}

fn tracks(format: &dyn FormatReader, kind: TrackType) -> impl Iterator<Item = &Track> {
    format.tracks().iter().filter(move |track| track.track_type() == Some(kind))
}

/// Returns the number of sound tracks, and the index among them of the one that players use.
pub(super) fn track_count_and_default(path: &Path, part: &Part) -> Option<(usize, usize)> {
    let format = open(path, part).ok()?;
    let default = format.default_track(TrackType::Audio)?.id;
    let ids = Vec::from_iter(tracks(&*format, TrackType::Audio).map(|track| track.id));
    Some((ids.len(), ids.iter().position(|&id| id == default)?))
}

fn packet_seconds(track: &Track, packet: &Packet) -> Option<f64> {
    Some(track.time_base?.calc_time(packet.pts)?.as_secs_f64())
}

/// Returns the time from a Matroska file's first frame to the first packet of `audio`.
fn matroska_delay_seconds(path: &Path, part: &Part, audio: &Track) -> Option<f64> {
    let mut format = open(path, part).ok()?;
    let (video, mut starts) = (tracks(&*format, TrackType::Video).next()?.clone(), [None; 2]);
    for packet in std::iter::from_fn(|| format.next_packet().ok()?).take(LEADING_PACKETS) {
        for (start, track) in starts.iter_mut().zip([&video, audio]) {
            *start =
                start.or(packet_seconds(track, &packet).filter(|_| track.id == packet.track_id));
        }
        if let [Some(video), Some(audio)] = starts {
            return Some(audio - video);
        }
    }
    None
}

fn stated_seconds(track: &Track, codec: &AudioCodecParameters) -> Option<f64> {
    match track.time_base.zip(track.duration) {
        Some((base, ticks)) => Some(base.calc_duration(ticks)?.as_secs_f64()),
        None => Some(track.num_frames? as f64 / f64::from(codec.sample_rate?)),
    }
}

/// Encoders add priming samples at the start. If the file does not say how many, this assumes the
/// number that the codec's usual encoder adds.
fn usual_priming(track: &Track, codec: &AudioCodecParameters) -> u32 {
    match codec.codec {
        _ if track.delay.is_some_and(|delay| delay > 0) => 0,
        CODEC_ID_AAC => 1024,
        CODEC_ID_MP3 => 1105,
        CODEC_ID_MP2 => 481,
        _ => 0,
    }
}

/// `index` counts sound tracks.
pub(super) fn decode(
    path: &Path,
    part: &Part,
    index: usize,
    output: &mut Output,
) -> Result<(), Failure> {
    let mut format = open(path, part)?;
    let no_track = || Error::Unsupported("it has no sound track");
    let track = tracks(&*format, TrackType::Audio).nth(index).ok_or_else(no_track)?.clone();
    let codec = track.codec_params.as_ref().and_then(|codec| codec.audio()).ok_or_else(no_track)?;
    let (container, movie) = (format.format_info().short_name, Movie::read(path));
    if movie.as_ref().is_some_and(|movie| movie.is_audio_spliced(index)) {
        return Err(Error::Unsupported("parts of it are cut out").into());
    }
    let (delay, skip) = match &movie {
        Some(movie) => (movie.audio_delay_seconds(index), movie.audio_skip_seconds(index)),
        // Matroska's timestamps already allow for the priming, unless both tracks start together.
        None if container == "matroska" => match matroska_delay_seconds(path, part, &track) {
            Some(delay) if delay != 0.0 => (delay, Some(0.0)),
            _ => (0.0, None),
        },
        None => (0.0, None),
    };
    // Other lengths are estimates, and an Ogg stream's counts from before it was recorded.
    let states_length =
        part.bare_frames_state_length != Some(false) && !["matroska", "ogg"].contains(&container);
    // A lossless trim keeps the sound after its end in the file.
    let played = movie.as_ref().and_then(|movie| movie.audio_played_seconds(index));
    let end = played.map_or(f64::MAX, |played| played + skip.unwrap_or(0.0));
    let stated = stated_seconds(&track, codec).filter(|_| states_length).unwrap_or(0.0);
    let padded_frames = track.num_frames.unwrap_or(0) + u64::from(track.padding.unwrap_or(0));
    if stated + delay > MAX_SECONDS {
        return Err(Failure::Refused(TooLong));
    }
    let options = AudioDecoderOptions::default();
    let decoder = symphonia::default::get_codecs().make_audio_decoder(codec, &options)?;
    let start = Start {
        delay_seconds: delay,
        skip_seconds: skip,
        usual_priming: usual_priming(&track, codec),
    };
    let (mut packets, before) = (PacketDecoder::new(decoder, start), output.seconds());
    let mut found = 0.0;
    while !output.has_enough() {
        let mut packet = match format.next_packet() {
            Ok(Some(packet)) if packet.track_id == track.id => packet,
            Ok(Some(_)) => continue,
            Ok(None) => break,
            Err(Error::IoError(error)) if error.kind() == ErrorKind::UnexpectedEof => break,
            Err(_) if part.fault.is_some() => break,
            Err(error) => return Err(packets.failure(error, output)),
        };
        // symphonia would drop the frames that lie past the length that it estimated or was told.
        let is_past_the_end = packet.pts.get() >= padded_frames as i64;
        if part.bare_frames_state_length.is_some_and(|is_stated| !is_stated || is_past_the_end) {
            packet.trim_end = Default::default();
        }
        let seconds = packet_seconds(&track, &packet);
        if seconds.is_some_and(|time| time >= end) && stated > end + MAX_MISSING_SECONDS {
            return packets.finish(output);
        }
        // FLAC numbers its frames, so a jump means that some are lost. Elsewhere it is a pause.
        if container == "flac" && seconds.is_some_and(|time| packets.lateness(time) > 1e-3) {
            return Err(Failure::Refused(Damaged { seconds: output.seconds() }));
        }
        let has_timestamps = ["isomp4", "matroska", "flac"].contains(&container);
        packets.decode(&packet, seconds.filter(|_| has_timestamps), output)?;
        let length = track.time_base.and_then(|base| base.calc_duration(packet.dur));
        found += length.map_or(0.0, |time| time.as_secs_f64());
    }
    packets.finish(output)?;
    let is_explained = output.has_enough() || part.fault == Some(Fault::Damaged);
    if stated - found > MAX_MISSING_SECONDS && !is_explained {
        return Err(Failure::Refused(Cut { stated: Some(before + stated), found: before + found }));
    }
    Ok(())
}
