//! Finds the parts of a WAV file, and mends the lengths in a header that was written to a stream.

use std::ops::Range;

use super::{Bytes, Fault, Part};

const MAX_HEADER_BYTES: u64 = 1 << 20;
/// Fewer stray bytes than this after the last chunk cannot hold a word.
const MAX_STRAY_BYTES: u64 = 4096;

pub(super) fn parts(file: &mut Bytes) -> Vec<Part> {
    let ranges = file.split(b"RIFF", |head| head.ends_with(b"WAVE"));
    ranges
        .into_iter()
        .map(|bytes| examine(file, &bytes).unwrap_or(Part::new(bytes, None)))
        .collect()
}

/// A writer that does not know the length yet gives 0, or nearly 1, 2 or 4 GiB.
pub(super) fn is_placeholder(length: u64) -> bool {
    length == 0 || [30, 31, 32].iter().any(|bits| length.abs_diff(1 << bits) < 1 << 20)
}

/// Returns the name of the chunk at `offset`, and the length of its body.
fn chunk(file: &mut Bytes, offset: u64) -> Option<([u8; 4], u64)> {
    let header = file.at(offset, 8);
    let &[name, length] = header.as_chunks().0 else { return None };
    let is_name = name.iter().all(|byte| (b' '..=b'~').contains(byte));
    is_name.then_some((name, u32::from_le_bytes(length).into()))
}

fn examine(file: &mut Bytes, bytes: &Range<u64>) -> Option<Part> {
    let mut offset = bytes.start + 12;
    let length = loop {
        let (name, length) = chunk(file, offset).filter(|_| offset < bytes.end)?;
        offset += 8;
        if &name == b"data" {
            break length;
        }
        offset += length.next_multiple_of(2);
    };
    let (header_bytes, left) = (offset - bytes.start, bytes.end.checked_sub(offset)?);
    let mut part = Part::new(bytes.clone(), None);
    let is_empty = length == 0
        && chunk(file, offset).is_some_and(|(_, length)| 8 + length <= left)
        && !has_stray_bytes(file, offset..bytes.end);
    // Some writers leave out the byte that pads an odd length.
    let ends = [length.next_multiple_of(2), length].map(|length| offset + length);
    if is_empty {
        return Some(part);
    } else if is_placeholder(length)
        && (length == 0 || length > left)
        && header_bytes < MAX_HEADER_BYTES
    {
        let mut header = file.at(bytes.start, header_bytes as usize);
        let known = u32::try_from(left).unwrap_or(u32::MAX);
        header.get_mut(4..8)?.fill(255);
        *header.last_chunk_mut()? = known.to_le_bytes();
        part.mended_header = header;
    } else if ends.iter().all(|&end| has_stray_bytes(file, end..bytes.end)) {
        part.fault = Some(Fault::Joined);
    }
    Some(part)
}

/// Whether anything but chunks, a tag or padding follows the samples.
fn has_stray_bytes(file: &mut Bytes, Range { mut start, end }: Range<u64>) -> bool {
    while let Some((_, length)) = chunk(file, start).filter(|(_, length)| start + 8 + length <= end)
    {
        start += 8 + length.next_multiple_of(2);
    }
    let stray = file.at(start, MAX_STRAY_BYTES as usize);
    let tag_length = super::mpeg::tag_length(&stray).unwrap_or(0);
    start + tag_length + MAX_STRAY_BYTES < end && stray.iter().any(|&byte| byte != 0)
}
