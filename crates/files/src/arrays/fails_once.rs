//! `ZipWriter` writes once more when it is dropped, and prints to stderr if that fails.
//! This wrapper keeps one failure, such as a full disk, from being reported twice.

use std::fs::File;
use std::io::{self, BufWriter, Seek, SeekFrom, Write};

/// A file that reports its first error, and silently discards all later writes.
pub(crate) struct FailsOnce {
    file: Option<BufWriter<File>>,
    position: u64,
}

impl FailsOnce {
    pub fn new(file: File) -> Self {
        Self { file: Some(BufWriter::new(file)), position: 0 }
    }

    pub fn finish(self) -> io::Result<()> {
        self.file.ok_or_else(|| io::Error::other("an earlier write failed"))?.flush()
    }

    fn attempt(
        &mut self,
        operation: impl FnOnce(&mut BufWriter<File>) -> io::Result<()>,
    ) -> io::Result<()> {
        self.file.as_mut().map_or(Ok(()), operation).inspect_err(|_| self.file = None)
    }
}

impl Write for FailsOnce {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.position += bytes.len() as u64;
        self.attempt(|file| file.write_all(bytes)).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.attempt(Write::flush)
    }
}

impl Seek for FailsOnce {
    fn seek(&mut self, target: SeekFrom) -> io::Result<u64> {
        let position = match target {
            SeekFrom::Start(position) => position,
            SeekFrom::Current(offset) => self.position.saturating_add_signed(offset),
            SeekFrom::End(_) => return Err(io::ErrorKind::Unsupported.into()),
        };
        self.position = position;
        self.attempt(|file| file.seek(SeekFrom::Start(position)).map(drop)).map(|()| position)
    }
}
