//! The facts of an MP4 or MOV file that symphonia parses but does not give out.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;

const LARGEST_INDEX_BYTES: u64 = 256 << 20;

/// A file's `moov` box.
pub(crate) struct Movie(Vec<u8>);

impl Movie {
    /// `None` for a file of another kind.
    pub fn read(path: &Path) -> Option<Self> {
        let mut file = File::open(path).ok()?;
        let mut start = 0u64;
        loop {
            let mut header = [0; 16];
            file.seek(SeekFrom::Start(start)).ok()?;
            file.read_exact(&mut header).ok()?;
            let (kind, header_size, size) = box_header(&header)?;
            if kind == b"moov" {
                let mut body = Vec::new();
                file.seek(SeekFrom::Start(start + header_size as u64)).ok()?;
                let length = (size - header_size as u64).min(LARGEST_INDEX_BYTES);
                file.take(length).read_to_end(&mut body).ok()?;
                return Some(Self(body));
            }
            start = start.checked_add(size)?;
        }
    }

    /// Seconds at the start of the decoded sound that are not to be played, when the file says.
    pub fn sound_skip_seconds(&self) -> Option<f64> {
        let (track, ticks_per_second) = self.track(b"soun")?;
        let ticks = edits(track).find_map(|edit| edit.1).or_else(|| self.itunes_priming())?;
        Some(ticks as f64 / ticks_per_second)
    }

    /// Whether a player skips parts of the sound after its start.
    pub fn is_sound_spliced(&self) -> bool {
        self.track(b"soun")
            .is_some_and(|(track, _)| edits(track).filter_map(|edit| edit.1).count() > 1)
    }

    /// How long after the first picture the sound begins. 0 unless the file has both.
    pub fn sound_delay_seconds(&self) -> f64 {
        let both = self.track(b"soun").and(self.track(b"vide"));
        both.map_or(0.0, |_| self.start_seconds(b"soun") - self.start_seconds(b"vide"))
    }

    /// How long a player waits before it starts a track.
    fn start_seconds(&self, handler: &[u8; 4]) -> f64 {
        let waited = || {
            let empty = edits(self.track(handler)?.0).take_while(|edit| edit.1.is_none());
            Some(
                empty.map(|edit| edit.0 as f64).sum::<f64>()
                    / timescale(find(&self.0, &[b"mvhd"])?)?,
            )
        };
        waited().unwrap_or(0.0)
    }

    /// Frames a second, when the file indexes its pictures.
    pub fn frame_rate(&self) -> Option<f64> {
        let (track, ticks_per_second) = self.track(b"vide")?;
        let runs = find(track, &[b"mdia", b"minf", b"stbl", b"stts"])?.get(8..)?;
        let mut runs: Vec<(f64, f64)> = (runs.chunks_exact(8))
            .filter_map(|run| Some((number(run, 0, 4)? as f64, number(run, 4, 4)? as f64)))
            .collect();
        // The last picture is often given an odd duration.
        if runs.len() > 1 && runs.last()?.0 == 1.0 {
            runs.pop();
        }
        let frames: f64 = runs.iter().map(|(count, _)| count).sum();
        let ticks: f64 = runs.iter().map(|(count, each)| count * each).sum();
        (ticks > 0.0).then(|| frames * ticks_per_second / ticks)
    }

    fn track(&self, handler: &[u8; 4]) -> Option<(&[u8], f64)> {
        let handles = |track: &&[u8]| {
            find(track, &[b"mdia", b"hdlr"]).and_then(|body| body.get(8..12)) == Some(handler)
        };
        let track = boxes(&self.0)
            .filter(|(kind, _)| kind == b"trak")
            .map(|(_, body)| body)
            .find(handles)?;
        Some((track, timescale(find(track, &[b"mdia", b"mdhd"])?)?))
    }

    /// Apple's encoders write the delay as the second hexadecimal field of an `iTunSMPB` tag.
    fn itunes_priming(&self) -> Option<u64> {
        let name = self.0.windows(8).position(|window| window == b"iTunSMPB")?;
        let text = String::from_utf8_lossy(find(&self.0[name + 8..], &[b"data"])?.get(8..)?);
        u64::from_str_radix(text.split_whitespace().nth(1)?, 16).ok()
    }
}

/// Ticks a second, from a movie's or a track's header.
fn timescale(header: &[u8]) -> Option<f64> {
    let ticks = number(header, if *header.first()? == 1 { 20 } else { 12 }, 4)?;
    (ticks > 0).then_some(ticks as f64)
}

/// Each edit's length in the movie's ticks, and where it starts in the track's media unless it is empty.
fn edits(track: &[u8]) -> impl Iterator<Item = (u64, Option<u64>)> {
    let list = find(track, &[b"edts", b"elst"]).unwrap_or_default();
    let width = if list.first() == Some(&1) { 8 } else { 4 };
    let empty = u64::MAX >> (64 - 8 * width);
    list.get(8..).unwrap_or_default().chunks_exact(2 * width + 4).filter_map(move |edit| {
        Some((number(edit, 0, width)?, number(edit, width, width).filter(|&time| time != empty)))
    })
}

fn number(bytes: &[u8], start: usize, length: usize) -> Option<u64> {
    Some(bytes.get(start..start + length)?.iter().fold(0, |sum, &byte| sum << 8 | u64::from(byte)))
}

/// A box's kind, the size of its header, and its whole size.
fn box_header(bytes: &[u8]) -> Option<(&[u8], usize, u64)> {
    let (header_size, size) = match number(bytes, 0, 4)? {
        1 => (16, number(bytes, 8, 8)?),
        size => (8, size),
    };
    (size >= header_size as u64).then_some((bytes.get(4..8)?, header_size, size))
}

fn boxes(mut bytes: &[u8]) -> impl Iterator<Item = (&[u8], &[u8])> {
    std::iter::from_fn(move || {
        let (kind, header_size, size) = box_header(bytes)?;
        let (whole, rest) = bytes.split_at_checked(size as usize)?;
        bytes = rest;
        Some((kind, &whole[header_size..]))
    })
}

fn find<'a>(bytes: &'a [u8], path: &[&[u8; 4]]) -> Option<&'a [u8]> {
    path.iter()
        .try_fold(bytes, |bytes, &wanted| Some(boxes(bytes).find(|(kind, _)| kind == wanted)?.1))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn boxed(kind: &[u8; 4], body: &[u8]) -> Vec<u8> {
        [&(body.len() as u32 + 8).to_be_bytes(), kind, body].concat()
    }

    fn words(values: &[u32]) -> Vec<u8> {
        values.iter().flat_map(|value| value.to_be_bytes()).collect()
    }

    fn track(handler: &[u8; 4], ticks: u32, in_track: &[u8], in_media: &[u8]) -> Vec<u8> {
        let kind = boxed(b"hdlr", &[&[0; 8], &handler[..]].concat());
        let media = [kind, boxed(b"mdhd", &words(&[0, 0, 0, ticks])), in_media.into()].concat();
        boxed(b"trak", &[in_track, &boxed(b"mdia", &media)].concat())
    }

    #[test]
    fn the_delay_comes_from_the_edit_list_or_the_itunes_tag() {
        let edits = boxed(b"edts", &boxed(b"elst", &words(&[0, 2, 9, u32::MAX, 1, 500, 2112, 1])));
        assert_eq!(Movie(track(b"soun", 48000, &edits, &[])).sound_skip_seconds(), Some(0.044));

        let tag = [
            boxed(b"name", b"\0\0\0\0iTunSMPB"),
            boxed(b"data", b"\0\0\0\x01\0\0\0\0 00000000 00000840 01"),
        ];
        let bare = track(b"soun", 48000, &[], &[]);
        assert_eq!(Movie(bare.clone()).sound_skip_seconds(), None);
        assert_eq!(Movie([bare, tag.concat()].concat()).sound_skip_seconds(), Some(0.044));
    }

    #[test]
    fn the_frame_rate_ignores_an_odd_last_picture_and_a_cut_file_gives_none() {
        let runs = boxed(b"stts", &words(&[0, 2, 99, 1001, 1, 7]));
        let movie = track(b"vide", 30000, &[], &boxed(b"minf", &boxed(b"stbl", &runs)));
        assert!((Movie(movie.clone()).frame_rate().unwrap() - 30000.0 / 1001.0).abs() < 1e-9);
        assert!((0..movie.len()).all(|end| Movie(movie[..end].into()).frame_rate().is_none()));
    }
}
