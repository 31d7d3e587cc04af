//! Finds and reads input files, within limits on their size.

use std::path::{Path, PathBuf};

use alive_files::has_extension;

use crate::{FileErrorKind, FootageError};

/// The largest file to load whole. It fits three hours of Live Link Face, or ten FLAME models.
const MAX_MEGABYTES: u64 = 600;
const MAX_POINTS: usize = 200_000;
/// The limit is six hours at 100 frames a second.
const MAX_FRAMES: usize = 2_160_000;

pub(crate) fn read_bytes(path: &Path) -> Result<Vec<u8>, FootageError> {
    if path.metadata().is_ok_and(|file| file.len() > MAX_MEGABYTES << 20) {
        return Err(FileErrorKind::TooManyBytes(MAX_MEGABYTES).in_file(path));
    }
    std::fs::read(path).map_err(|error| FileErrorKind::Open(error).in_file(path))
}

pub(crate) fn read_text(path: &Path) -> Result<String, FootageError> {
    read_bytes(path).map(|bytes| alive_files::text::decode_lossy(&bytes))
}

pub(crate) fn check_size(path: &Path, frames: usize, points: usize) -> Result<(), FootageError> {
    if frames == 0 || points == 0 {
        Err(FileErrorKind::Empty.in_file(path))
    } else if frames > MAX_FRAMES || points > MAX_POINTS {
        Err(FileErrorKind::TooLarge { max_frames: MAX_FRAMES, max_points: MAX_POINTS }
            .in_file(path))
    } else {
        Ok(())
    }
}

pub(crate) fn files_in(folder: &Path, extension: &str) -> Result<Vec<PathBuf>, FootageError> {
    let open_error = |error| FileErrorKind::Open(error).in_file(folder);
    let mut files = Vec::new();
    for entry in folder.read_dir().map_err(open_error)? {
        let entry = entry.map_err(open_error)?;
        // macOS leaves a `._name.npz` beside each file that it copies to another kind of disk.
        let is_hidden = entry.file_name().to_string_lossy().starts_with('.');
        if has_extension(&entry.path(), extension) && !is_hidden {
            files.push(entry.path());
        }
    }
    files.sort();
    Ok(files)
}
