//! Walks the frames of an MP3, MP2 or AAC file that has no container.

use std::path::Path;

use alive_files::has_extension;

use super::{Bytes, Fault, Part, big_endian};

/// This holds a frame's header, and the name of the table that an encoder puts in its first frame.
const HEAD_BYTES: usize = 44;
/// A recording of a stream can begin in the middle of a frame.
const MAX_LEADING_BYTES: u64 = 8192;
/// Fewer stray bytes than this between two frames cannot have held a frame.
const MAX_STRAY_BYTES: u64 = 24;
/// Other bytes can look like one header by chance, but not like this many in a row.
const FRAMES_IN_A_ROW: usize = 4;

#[derive(Clone, Copy)]
struct Frame {
    bytes: u64,
    /// This differs between frames that one decoder cannot read together.
    format: [u8; 3],
    /// Whether it holds an encoder's table, which states the file's length.
    is_table: bool,
}

/// Returns `None` if the file does not begin with frames.
pub(super) fn parts(file: &mut Bytes, path: &Path) -> Option<Vec<Part>> {
    let (mut offset, stray) = next_frames(file, 0, Some(MAX_LEADING_BYTES))?;
    // Video files hold such frames too, after a header of their own.
    if stray > 0 && !["mp3", "mp2", "aac"].iter().any(|kind| has_extension(path, kind)) {
        return None;
    }
    let (mut parts, mut format) = (Vec::<Part>::new(), None);
    loop {
        let Some(frame) = frame(&file.at(offset, HEAD_BYTES)) else {
            let is_tag = tag_length(&file.at(offset, 32)).is_some();
            match next_frames(file, offset, None) {
                Some((next, stray))
                    if (is_tag && stray == 0) || next - offset < MAX_STRAY_BYTES =>
                {
                    offset = next;
                    continue;
                }
                next => parts.last_mut()?.fault = next.map(|_| Fault::Damaged),
            }
            return Some(parts);
        };
        if format.replace(frame.format) != Some(frame.format) || frame.is_table {
            let bare_frames_state_length = Some(frame.is_table);
            parts.push(Part { bare_frames_state_length, ..Part::new(offset..offset, None) });
        }
        offset += frame.bytes;
        parts.last_mut()?.bytes.end = offset.min(file.length);
    }
}

/// Finds the next run of frames. Also counts the bytes before it that are not tags or zeros.
fn next_frames(file: &mut Bytes, mut offset: u64, max_stray: Option<u64>) -> Option<(u64, u64)> {
    let mut stray = 0;
    while offset < file.length && max_stray.is_none_or(|max| stray <= max) {
        let head = file.at(offset, HEAD_BYTES);
        if *head.first()? == 255 && has_frames(file, offset) {
            return Some((offset, stray));
        }
        let skipped = tag_length(&head);
        stray += u64::from(skipped.is_none() && head[0] != 0);
        offset +=
            skipped.unwrap_or(head.iter().take_while(|&&byte| byte == 0).count().max(1) as u64);
    }
    None
}

fn has_frames(file: &mut Bytes, mut offset: u64) -> bool {
    let mut format = None;
    (0..FRAMES_IN_A_ROW).all(|count| match frame(&file.at(offset, HEAD_BYTES)) {
        Some(frame) => {
            offset += frame.bytes;
            *format.get_or_insert(frame.format) == frame.format
        }
        None => count > 1 && offset == file.length,
    })
}

/// Returns the length of the ID3 or APE tag that begins `head`.
pub(super) fn tag_length(head: &[u8]) -> Option<u64> {
    match head {
        [b'I', b'D', b'3', 2..=4, _, flags, size @ ..] => {
            let size =
                size.get(..4)?.iter().fold(0, |size, &byte| size << 7 | u64::from(byte & 127));
            Some(size + if flags & 16 == 0 { 10 } else { 20 })
        }
        [b'T', b'A', b'G', ..] => Some(128),
        _ if head.starts_with(b"APETAGEX") => {
            Some(32 + u64::from(u32::from_le_bytes(head.get(12..16)?.try_into().ok()?)))
        }
        _ => None,
    }
}

fn frame(head: &[u8]) -> Option<Frame> {
    let &[255, b1 @ 0xe0..=255, b2, b3, b4, b5, ..] = head else { return None };
    let (version, layer) = (usize::from(b1 >> 3 & 3), b1 >> 1 & 3);
    if layer == 0 {
        let bytes = big_endian(&[b3, b4, b5]) >> 5 & 0x1fff;
        let format = [b1 & 0xf6, b2 & 0xfd, b3 >> 6];
        return (b1 >= 0xf0 && bytes > 7).then_some(Frame { bytes, format, is_table: false });
    }
    // The version is 3 for MPEG-1, and the layer is 1 for MP3 and 2 for MP2.
    let (kilobits, samples): ([u64; 14], u64) = match (version, layer) {
        (3, 1) => ([32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320], 1152),
        (3, 2) => ([32, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320, 384], 1152),
        (0 | 2, 1 | 2) => {
            ([8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160], 576 * u64::from(layer))
        }
        _ => return None,
    };
    let kilobits = kilobits.get(usize::from(b2 >> 4).checked_sub(1)?)?;
    let rate = [44_100, 48_000, 32_000].get(usize::from(b2 >> 2 & 3))? / [4, 4, 2, 1][version];
    Some(Frame {
        bytes: samples * kilobits * 125 / rate + u64::from(b2 >> 1 & 1),
        format: [b1 & 0xfe, b2 & 12, u8::from(b3 >> 6 == 3)],
        is_table: head.windows(4).any(|name| [&b"Xing"[..], b"Info", b"VBRI"].contains(&name)),
    })
}
