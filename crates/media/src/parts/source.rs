//! Presents one part of a file to the decoder as a whole file.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;

use symphonia::core::io::MediaSource;

use super::Part;

pub(crate) struct PartReader {
    file: File,
    part: Part,
    position: u64,
}

impl PartReader {
    pub fn open(path: &Path, part: &Part) -> io::Result<Self> {
        Ok(Self { file: File::open(path)?, part: part.clone(), position: 0 })
    }

    fn length(&self) -> u64 {
        self.part.bytes.end - self.part.bytes.start
    }
}

impl Read for PartReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let left = self.length().saturating_sub(self.position);
        let count = match self.part.mended_header.get(self.position as usize..) {
            Some(mut header) if !header.is_empty() => header.read(buffer)?,
            _ => {
                self.file
                    .seek(SeekFrom::Start(self.part.bytes.start.saturating_add(self.position)))?;
                (&self.file).take(left).read(buffer)?
            }
        };
        self.position += count as u64;
        Ok(count)
    }
}

impl Seek for PartReader {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.position = match to {
            SeekFrom::Start(offset) => offset,
            SeekFrom::Current(step) => self.position.saturating_add_signed(step),
            SeekFrom::End(step) => self.length().saturating_add_signed(step),
        };
        Ok(self.position)
    }
}

impl MediaSource for PartReader {
    fn is_seekable(&self) -> bool {
        true
    }

    fn byte_len(&self) -> Option<u64> {
        Some(self.length())
    }
}
