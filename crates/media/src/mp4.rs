//! Reads the timing of an MP4 or MOV file, which symphonia parses but does not expose.
//!
//! Only the boxes that are needed are decoded, so a malformed box elsewhere does no harm.

use std::fs::File;
use std::io::{Read, Seek};
use std::path::Path;

use mp4_atom::{
    Atom, Decode, Elst, ElstEntry, FourCC, Header, Mdhd, Mvhd, ReadFrom, Stts, SttsEntry,
};

const MAX_MOOV_BYTES: u64 = 256 << 20;
const AUDIO: &[u8; 4] = b"soun";
const VIDEO: &[u8; 4] = b"vide";

/// The body of a file's `moov` box.
pub(crate) struct Movie(Vec<u8>);

impl Movie {
    /// Returns `None` if the file is not an MP4 or MOV file.
    pub fn read(path: &Path) -> Option<Self> {
        let mut file = File::open(path).ok()?;
        loop {
            let header = Header::read_from(&mut file).ok()?;
            let size = header.size? as u64;
            if header.kind == FourCC::new(b"moov") {
                let mut body = Vec::new();
                file.take(size.min(MAX_MOOV_BYTES)).read_to_end(&mut body).ok()?;
                return Some(Self(body));
            }
            file.seek_relative(i64::try_from(size).ok()?).ok()?;
        }
    }

    /// Returns how long a player plays the audio for, if the file states it.
    pub fn audio_played_seconds(&self, index: usize) -> Option<f64> {
        let edit = edits(self.track(AUDIO, index)?.0).find(|edit| edit.media_time.is_some())?;
        let timescale = decode::<Mvhd>(&self.0, &[b"mvhd"])?.timescale;
        Some(edit.segment_duration as f64 / f64::from(timescale))
            .filter(|seconds| seconds.is_normal())
    }

    /// Returns how much of the decoded audio a player skips at the start, if the file states it.
    pub fn audio_skip_seconds(&self, index: usize) -> Option<f64> {
        let (track, ticks_per_second) = self.track(AUDIO, index)?;
        let ticks = edits(track).find_map(|edit| edit.media_time);
        Some(ticks.or_else(|| self.itunes_priming())? as f64 / ticks_per_second)
    }

    /// Tells whether a player skips parts of the audio after its start.
    pub fn is_audio_spliced(&self, index: usize) -> bool {
        self.track(AUDIO, index)
            .is_some_and(|(track, _)| edits(track).filter_map(|edit| edit.media_time).count() > 1)
    }

    /// Returns the time from the first frame to the start of the audio, or 0 if a track is missing.
    pub fn audio_delay_seconds(&self, index: usize) -> f64 {
        let delay = || Some(self.start_seconds(AUDIO, index)? - self.video_start_seconds()?);
        delay().unwrap_or(0.0)
    }

    pub fn video_start_seconds(&self) -> Option<f64> {
        self.start_seconds(VIDEO, 0)
    }

    /// Returns how long a player waits before a track, which is the sum of its leading empty edits.
    fn start_seconds(&self, handler: &[u8; 4], index: usize) -> Option<f64> {
        let gaps =
            edits(self.track(handler, index)?.0).take_while(|edit| edit.media_time.is_none());
        let ticks: f64 = gaps.map(|edit| edit.segment_duration as f64).sum();
        let timescale = decode::<Mvhd>(&self.0, &[b"mvhd"])?.timescale;
        (timescale > 0).then(|| ticks / f64::from(timescale))
    }

    /// Returns the runs of frames of one duration, and the ticks per second.
    fn frame_runs(&self) -> Option<(Vec<SttsEntry>, f64)> {
        let (track, ticks_per_second) = self.track(VIDEO, 0)?;
        let mut runs = decode::<Stts>(track, &[b"mdia", b"minf", b"stbl", b"stts"])?.entries;
        // The last frame is often given an irregular duration.
        if runs.len() > 1 && runs.last()?.sample_count == 1 {
            runs.pop();
        }
        Some((runs, ticks_per_second))
    }

    pub fn has_constant_rate(&self) -> bool {
        self.frame_runs().is_some_and(|(runs, _)| runs.len() == 1)
    }

    /// Returns the mean frame rate, if the file indexes its frames.
    pub fn frame_rate(&self) -> Option<f64> {
        let (runs, ticks_per_second) = self.frame_runs()?;
        let frames: f64 = runs.iter().map(|run| f64::from(run.sample_count)).sum();
        let ticks: f64 =
            runs.iter().map(|run| f64::from(run.sample_count) * f64::from(run.sample_delta)).sum();
        (ticks > 0.0).then(|| frames * ticks_per_second / ticks)
    }

    /// Returns the body of an [`AUDIO`] or [`VIDEO`] track, and its ticks per second.
    fn track(&self, handler: &[u8; 4], index: usize) -> Option<(&[u8], f64)> {
        // `mp4_atom::Hdlr` refuses a name that is not UTF-8, which QuickTime files may have.
        let has_handler = |track: &&[u8]| {
            find_box(track, &[b"mdia", b"hdlr"]).and_then(|body| body.get(8..12)) == Some(handler)
        };
        let track = boxes(&self.0, b"trak").filter(has_handler).nth(index)?;
        let timescale = decode::<Mdhd>(track, &[b"mdia", b"mdhd"])?.timescale;
        (timescale > 0).then_some((track, f64::from(timescale)))
    }

    /// Returns the encoder delay in samples. It is the second hex field of Apple's `iTunSMPB` tag.
    fn itunes_priming(&self) -> Option<u64> {
        let name = self.0.windows(8).position(|window| window == b"iTunSMPB")?;
        let text = String::from_utf8_lossy(find_box(&self.0[name + 8..], &[b"data"])?.get(8..)?);
        u64::from_str_radix(text.split_whitespace().nth(1)?, 16).ok()
    }
}

fn edits(track: &[u8]) -> impl Iterator<Item = ElstEntry> {
    decode::<Elst>(track, &[b"edts", b"elst"]).unwrap_or_default().entries.into_iter()
}

/// Returns the bodies of the boxes of one kind that lie directly in `bytes`.
fn boxes<'a>(mut bytes: &'a [u8], kind: &[u8; 4]) -> impl Iterator<Item = &'a [u8]> + use<'a> {
    let wanted = FourCC::new(kind);
    let children = std::iter::from_fn(move || {
        let header = Header::decode(&mut bytes).ok()?;
        let (body, rest) = bytes.split_at_checked(header.size?)?;
        bytes = rest;
        Some((header.kind, body))
    });
    children.filter_map(move |(kind, body)| (kind == wanted).then_some(body))
}

fn find_box<'a>(bytes: &'a [u8], path: &[&[u8; 4]]) -> Option<&'a [u8]> {
    path.iter().try_fold(bytes, |bytes, &kind| boxes(bytes, kind).next())
}

fn decode<T: Atom>(bytes: &[u8], path: &[&[u8; 4]]) -> Option<T> {
    T::decode_body(&mut find_box(bytes, path)?).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn atom(kind: &[u8; 4], body: &[u8]) -> Vec<u8> {
        [&(body.len() as u32 + 8).to_be_bytes(), kind, body].concat()
    }

    fn words(values: &[u32]) -> Vec<u8> {
        values.iter().flat_map(|value| value.to_be_bytes()).collect()
    }

    fn track(handler: &[u8; 4], ticks: u32, in_track: &[u8], in_media: &[u8]) -> Vec<u8> {
        let kind = atom(b"hdlr", &[&[0; 8], &handler[..]].concat());
        let media =
            [kind, atom(b"mdhd", &words(&[0, 0, 0, ticks, 0, 0])), in_media.into()].concat();
        atom(b"trak", &[in_track, &atom(b"mdia", &media)].concat())
    }

    #[test]
    fn the_delay_comes_from_the_edit_list_or_the_itunes_tag() {
        let version_0 = words(&[0, 2, 9, u32::MAX, 1, 500, 2112, 1]);
        let version_1 = words(&[1 << 24, 2, 0, 9, u32::MAX, u32::MAX, 1, 0, 500, 0, 2112, 1]);
        for list in [version_0, version_1] {
            let edits = [atom(b"tkhd", b"malformed"), atom(b"edts", &atom(b"elst", &list))];
            let movie = Movie(track(b"soun", 48000, &edits.concat(), &[]));
            assert_eq!(movie.audio_skip_seconds(0), Some(0.044));
        }

        let tag = [
            atom(b"name", b"\0\0\0\0iTunSMPB"),
            atom(b"data", b"\0\0\0\x01\0\0\0\0 00000000 00000840 01"),
        ];
        let untagged = track(b"soun", 48000, &[], &[]);
        assert_eq!(Movie(untagged.clone()).audio_skip_seconds(0), None);
        assert_eq!(Movie([untagged, tag.concat()].concat()).audio_skip_seconds(0), Some(0.044));
    }

    #[test]
    fn the_frame_rate_ignores_an_odd_last_frame_and_a_truncated_file_gives_none() {
        let runs = atom(b"stts", &words(&[0, 2, 99, 1001, 1, 7]));
        let movie = track(b"vide", 30000, &[], &atom(b"minf", &atom(b"stbl", &runs)));
        assert!((Movie(movie.clone()).frame_rate().unwrap() - 30000.0 / 1001.0).abs() < 1e-9);
        assert!((0..movie.len()).all(|end| Movie(movie[..end].into()).frame_rate().is_none()));
    }
}
