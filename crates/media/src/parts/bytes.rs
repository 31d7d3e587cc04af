//! Reads and searches the bytes of a file.

use std::fs::File;
use std::io::{self, BufReader, Read};
use std::ops::Range;
use std::path::Path;

const SEARCH_BYTES: usize = 1 << 20;

pub(super) fn big_endian(bytes: &[u8]) -> u64 {
    bytes.iter().fold(0, |number, &byte| number << 8 | u64::from(byte))
}

/// Reads a file at any offset. A failed read gives no bytes, and its error is kept.
pub(super) struct Bytes {
    reader: BufReader<File>,
    position: u64,
    pub length: u64,
    pub error: Option<io::Error>,
}

impl Bytes {
    pub fn open(path: &Path) -> io::Result<Self> {
        let file = File::open(path)?;
        Ok(Self {
            length: file.metadata()?.len(),
            reader: BufReader::new(file),
            position: 0,
            error: None,
        })
    }

    /// Returns `count` bytes, or fewer at the end of the file.
    pub fn at(&mut self, offset: u64, count: usize) -> Vec<u8> {
        let (mut bytes, offset) = (Vec::with_capacity(count), offset.min(self.length));
        let result = (self.reader.seek_relative(offset as i64 - self.position as i64))
            .and_then(|()| (&mut self.reader).take(count as u64).read_to_end(&mut bytes));
        self.position = offset + bytes.len() as u64;
        self.error = self.error.take().or(result.err());
        bytes
    }

    /// Ends the file before its ID3v1 and APE tags, which a decoder would take for damage.
    pub fn drop_trailing_tags(&mut self) {
        if self.length > 128 && self.at(self.length - 128, 3) == b"TAG" {
            self.length -= 128;
        }
        let footer = self.at(self.length.saturating_sub(32), 32);
        if let (true, Some(&[a, b, c, d]), Some(flags)) =
            (footer.starts_with(b"APETAGEX"), footer.get(12..16), footer.get(23))
        {
            let header = if flags & 0x80 == 0 { 0 } else { 32 };
            self.length =
                self.length.saturating_sub(u64::from(u32::from_le_bytes([a, b, c, d])) + header);
        }
    }

    /// Splits the file before each `magic` whose first 12 bytes satisfy `is_start`.
    pub fn split(&mut self, magic: &[u8; 4], is_start: fn(&[u8]) -> bool) -> Vec<Range<u64>> {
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
