//! Walks the elements of a Matroska or WebM file.

use super::{Bytes, Fault, Part, big_endian};

pub(super) const MAGIC: &[u8] = b"\x1a\x45\xdf\xa3";
const SEGMENT: &[u8] = b"\x18\x53\x80\x67";
const CLUSTER: &[u8] = b"\x1f\x43\xb6\x75";

pub(super) fn parts(file: &mut Bytes) -> Vec<Part> {
    let (mut parts, mut start, mut offset) = (Vec::new(), 0, 0);
    // A recorder that streams, such as a browser's, states no end and may stop anywhere.
    let (mut stated_end, mut fault) = (None, None);
    while offset < file.length {
        let header = file.at(offset, 12);
        if header.starts_with(MAGIC) && offset > start {
            parts.push(Part::new(start..offset, None));
            (start, stated_end) = (offset, None);
        }
        let is_past_end = stated_end.is_some_and(|end| offset >= end);
        let Some((id, header_bytes, size)) = element(&header).filter(|_| !is_past_end) else {
            fault = (header.len() == 12 && !is_past_end).then_some(Fault::Damaged);
            break;
        };
        offset += header_bytes;
        match id {
            SEGMENT => stated_end = size.map(|size| offset + size),
            CLUSTER => {}
            _ => offset += size.unwrap_or(file.length),
        }
    }
    let is_cut = stated_end.is_some_and(|end| end > file.length);
    parts.push(Part::new(start..offset.min(file.length), fault.or(is_cut.then_some(Fault::Cut))));
    parts
}

/// Returns an element's id, its header's length, and its size if that is known.
fn element(header: &[u8]) -> Option<(&[u8], u64, Option<u64>)> {
    // The leading zeros of an id or a size count its extra bytes.
    let width = |bytes: &[u8]| Some(bytes.first()?.leading_zeros() as usize + 1);
    let (id, rest) = header.split_at_checked(width(header).filter(|&width| width <= 4)?)?;
    let size = rest.get(..width(rest).filter(|&width| width <= 8)?)?;
    let unknown = (1 << (7 * size.len())) - 1;
    let known = Some(big_endian(size) & unknown).filter(|&size| size != unknown);
    Some((id, (id.len() + size.len()) as u64, known))
}
