//! Finds the files that were joined into one, and the place where a file is cut or damaged.
//!
//! Decoders pass over both in silence. They stop at the first file's end, and skip damaged bytes.

mod bytes;
mod matroska;
mod mpeg;
mod ogg;
mod part;
mod source;
mod wav;

use std::ops::Range;
use std::path::Path;

use crate::{MediaError, MediaErrorKind};
use bytes::{Bytes, big_endian};

pub(crate) use part::{Fault, Part};
pub(crate) use source::PartReader;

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
            file.drop_trailing_tags();
            whole_parts(file.split(b"fLaC", |head| head.get(5..8) == Some(b"\0\0\x22")))
        }
        (b"FORM", _) => aiff_parts(&mut file),
        (_, b"ftyp") => vec![Part::new(0..file.length, mp4_fault(&mut file))],
        (b"wvpk", _) => {
            file.drop_trailing_tags();
            vec![Part::new(0..file.length, None)]
        }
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
