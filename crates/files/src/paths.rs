//! Inspects a file without reading all of it.

use std::io::Read;
use std::path::Path;

use crate::{FileError, is_lfs_pointer};

pub fn has_extension(path: &Path, expected: &str) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case(expected))
}

/// Reads the first 512 bytes, or fewer from a short file.
pub fn read_start(path: &Path) -> Result<Vec<u8>, FileError> {
    let mut start = Vec::new();
    std::fs::File::open(path)
        .and_then(|file| file.take(512).read_to_end(&mut start))
        .map_err(FileError::io(path))?;
    Ok(start)
}

pub fn is_same_file(a: &Path, b: &Path) -> bool {
    a.canonicalize().is_ok_and(|a| b.canonicalize().is_ok_and(|b| a == b))
}

pub fn refuse_lfs_pointer(path: &Path) -> Result<(), FileError> {
    if is_lfs_pointer(path) { Err(FileError::LfsPointer { path: path.into() }) } else { Ok(()) }
}
