//! Walks the pages of an Ogg file, and checks their checksums.

use symphonia::core::checksum::Crc32;
use symphonia::core::io::Monitor;

use super::{Bytes, Fault, Part};

const HEADER_BYTES: usize = 27;
const FIRST_PAGE_FLAG: u8 = 2;
const LAST_PAGE_FLAG: u8 = 4;

pub(super) fn parts(file: &mut Bytes) -> Vec<Part> {
    let (mut parts, mut start, mut offset, mut flags) = (Vec::new(), 0, 0, FIRST_PAGE_FLAG);
    while offset < file.length {
        let page = match read_page(file, offset) {
            Ok(page) => page,
            Err(fault) => {
                // A tag may follow the last page.
                let is_whole = flags & LAST_PAGE_FLAG != 0 && file.at(offset, 4) != b"OggS";
                parts.push(Part::new(start..offset, (!is_whole).then_some(fault)));
                return parts;
            }
        };
        // The first pages of streams that play together come in a row.
        if page[5] & FIRST_PAGE_FLAG != 0 && flags & FIRST_PAGE_FLAG == 0 {
            parts.push(Part::new(start..offset, None));
            start = offset;
        }
        (offset, flags) = (offset + page.len() as u64, page[5]);
    }
    parts.push(Part::new(start..offset, None));
    parts
}

fn read_page(file: &mut Bytes, offset: u64) -> Result<Vec<u8>, Fault> {
    let header = file.at(offset, HEADER_BYTES + 255);
    let count = usize::from(*header.get(HEADER_BYTES - 1).ok_or(Fault::Cut)?);
    if !header.starts_with(b"OggS") {
        return Err(Fault::Damaged);
    }
    let segments = header.get(HEADER_BYTES..HEADER_BYTES + count).ok_or(Fault::Cut)?;
    let length =
        HEADER_BYTES + count + segments.iter().map(|&size| usize::from(size)).sum::<usize>();
    let page =
        Some(file.at(offset, length)).filter(|page| page.len() == length).ok_or(Fault::Cut)?;
    let mut checksum = Crc32::new(0);
    [&page[..22], &[0; 4], &page[26..]].iter().for_each(|bytes| checksum.process_buf_bytes(bytes));
    if checksum.crc().to_le_bytes() == page[22..26] { Ok(page) } else { Err(Fault::Damaged) }
}
