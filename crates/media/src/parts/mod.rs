//! Finds the files that were joined into one, and the place where a file is cut or damaged.
//!
//! Decoders pass over both in silence. They stop at the first file's end, and skip damaged bytes.

mod matroska;
mod mpeg;
mod ogg;
mod source;
mod wav;

use std::fs::File;
use std::io::{self, BufReader, Read};
use std::ops::Range;
use std::path::Path;

use crate::{MediaError, MediaErrorKind};

pub(crate) use source::PartReader;

const SEARCH_BYTES: usize = 1 << 20;

/// A stretch of a file that a decoder can read as a file by itself.
#[derive(Clone, Debug, Default)]
pub(crate) struct Part {
    pub bytes: Range<u64>,
    /// These replace the part's first bytes.
    pub mended_header: Vec<u8>,
    /// Whether it is MP3, MP2 or AAC frames with no container, and if so, whether it states a length.
    pub bare_frames_state_length: Option<bool>,
    /// The reason why nothing after this part can be read.
    pub fault: Option<Fault>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Fault {
    Cut,
    Damaged,
    /// More follows than the header states, in a form that cannot be read.
    Joined,
}

impl Part {
    fn new(bytes: Range<u64>, fault: Option<Fault>) -> Self {
        Self { bytes, fault, ..Default::default() }
    }
}

/// Returns at least one part.
pub(crate) fn find_parts(path: &Path) -> Result<Vec<Part>, MediaError> {
    let to_error = |cause| MediaErrorKind::Open(cause).in_file(path);
    let mut file = Bytes::open(path).map_err(to_error)?;
    let start = file.at(0, 12);
    let parts = match (start.get(..4).unwrap_or_default(), start.get(4..8).unwrap_or_default()) {
        (b"RIFF", _) if start.ends_with(b"WAVE") => wav::parts(&mut file),
        (b"OggS", _) => ogg::parts(&mut file),
        (matroska::MAGIC, _) => matroska::parts(&mut file),
        (b"fLaC", _) => {
            whole_parts(file.split(b"fLaC", |head| head.get(5..8) == Some(b"\0\0\x22")))
        }
        (b"FORM", _) => aiff_parts(&mut file),
        (_, b"ftyp") => vec![Part::new(0..file.length, mp4_fault(&mut file))],
        _ => mpeg::parts(&mut file, path).unwrap_or(vec![Part::new(0..file.length, None)]),
    };
    file.error.map_or(Ok(parts), |cause| Err(to_error(cause)))
}

fn whole_parts(ranges: Vec<Range<u64>>) -> Vec<Part> {
    ranges.into_iter().map(|bytes| Part::new(bytes, None)).collect()
}

fn aiff_parts(file: &mut Bytes) -> Vec<Part> {
    let part = |bytes: Range<u64>, file: &mut Bytes| {
        let length = big_endian(&file.at(bytes.start + 4, 4));
        let is_cut = bytes.start + length > bytes.end && !wav::is_placeholder(length);
        Part::new(bytes, is_cut.then_some(Fault::Cut))
    };
    let ranges = file.split(b"FORM", |head| head.get(8..11) == Some(b"AIF"));
    ranges.into_iter().map(|bytes| part(bytes, file)).collect()
}

/// Walks the boxes at the top of an MP4 or MOV file.
fn mp4_fault(file: &mut Bytes) -> Option<Fault> {
    let mut offset = 0u64;
    loop {
        let header = file.at(offset, 16);
        let (size, kind) = (big_endian(header.get(..4)?), header.get(4..8)?);
        let size = if size == 1 { big_endian(header.get(8..)?) } else { size };
        if offset > 0 && kind == b"ftyp" {
            return Some(Fault::Joined);
        } else if size < 8 {
            return None;
        }
        offset = offset.saturating_add(size);
        // Some phones append data of their own, which is not in boxes.
        if offset > file.length && [&b"mdat"[..], b"moov", b"moof"].contains(&kind) {
            return Some(Fault::Cut);
        }
    }
}

fn big_endian(bytes: &[u8]) -> u64 {
    bytes.iter().fold(0, |number, &byte| number << 8 | u64::from(byte))
}

/// Reads a file at any offset. A failed read gives no bytes, and its error is kept.
struct Bytes {
    reader: BufReader<File>,
    position: u64,
    length: u64,
    error: Option<io::Error>,
}

impl Bytes {
    fn open(path: &Path) -> io::Result<Self> {
        let file = File::open(path)?;
        Ok(Self {
            length: file.metadata()?.len(),
            reader: BufReader::new(file),
            position: 0,
            error: None,
        })
    }

    /// Returns `count` bytes, or fewer at the end of the file.
    fn at(&mut self, offset: u64, count: usize) -> Vec<u8> {
        let (mut bytes, offset) = (Vec::with_capacity(count), offset.min(self.length));
        let result = (self.reader.seek_relative(offset as i64 - self.position as i64))
            .and_then(|()| (&mut self.reader).take(count as u64).read_to_end(&mut bytes));
        self.position = offset + bytes.len() as u64;
        self.error = self.error.take().or(result.err());
        bytes
    }

    /// Splits the file before each `magic` whose first 12 bytes satisfy `is_start`.
    fn split(&mut self, magic: &[u8; 4], is_start: fn(&[u8]) -> bool) -> Vec<Range<u64>> {
        let mut edges = vec![0];
        for offset in (1..self.length).step_by(SEARCH_BYTES) {
            let block = self.at(offset, SEARCH_BYTES + 11);
            let heads = (offset..).zip(block.windows(12));
            edges.extend(
                heads
                    .filter(|(_, head)| head.starts_with(magic) && is_start(head))
                    .map(|(at, _)| at),
            );
        }
        edges.push(self.length);
        edges.windows(2).map(|pair| pair[0]..pair[1]).collect()
    }
}
