//! Writes files atomically, and reads files that people may have edited.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use walkdir::WalkDir;

use crate::FileError;

type Result<T, E = FileError> = std::result::Result<T, E>;

pub const VERSION_KEY: &str = "format_version";

/// Returns a hidden path next to `path`, for a temporary file.
pub fn temp_path(path: &Path, suffix: &str) -> PathBuf {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    path.with_file_name(format!(".{name}.{suffix}"))
}

/// Calls `fill` to write a temporary file, syncs that file to disk, and renames it to `path`.
pub fn replace<E: From<FileError>>(
    path: &Path,
    fill: impl FnOnce(&Path) -> Result<(), E>,
) -> Result<(), E> {
    let io_error = FileError::io(path);
    fs::create_dir_all(path.parent().unwrap_or(path)).map_err(&io_error)?;
    // The temporary name is not random, so the next write cleans up after a killed process.
    let partial = temp_path(path, "partial");
    let guard = tempfile::TempPath::try_from_path(&partial).map_err(&io_error)?;
    fill(&partial)?;
    sync(&partial)?;
    Ok(guard.persist(path).map_err(|error| io_error(error.error))?)
}

pub fn sync(path: &Path) -> Result<()> {
    let file = fs::File::options().write(true).open(path);
    file.and_then(|file| file.sync_all()).map_err(FileError::io(path))
}

pub fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    replace(path, |partial| fs::write(partial, bytes).map_err(FileError::io(path)))
}

pub fn write_json(path: &Path, value: &impl Serialize) -> Result<()> {
    let text = serde_json::to_string_pretty(value).expect("stored values are plain data");
    write(path, (text + "\n").as_bytes())
}

/// Removes a file, a link or a whole folder. A missing path is not an error.
pub fn remove(path: &Path) -> Result<()> {
    let result = match path.symlink_metadata() {
        Ok(metadata) if metadata.is_dir() => fs::remove_dir_all(path),
        _ => fs::remove_file(path),
    };
    match result {
        Err(cause) if cause.kind() != ErrorKind::NotFound => Err(FileError::io(path)(cause)),
        _ => Ok(()),
    }
}

/// Makes an empty folder for `fill`. If `fill` fails, the folder is removed to free its space.
pub fn fill_folder<E: From<FileError>>(
    folder: &Path,
    fill: impl FnOnce() -> Result<(), E>,
) -> Result<(), E> {
    remove(folder)?;
    fs::create_dir_all(folder).map_err(FileError::io(folder))?;
    fill().inspect_err(|_| drop(remove(folder)))
}

/// Lists the files under a folder as sorted relative paths, with `/` as the separator.
pub fn files_under(folder: &Path) -> Result<Vec<String>> {
    let mut files = Vec::new();
    for entry in WalkDir::new(folder).follow_links(true) {
        let entry = entry.map_err(|cause| FileError::io(folder)(cause.into()))?;
        if let (false, Ok(name)) = (entry.file_type().is_dir(), entry.path().strip_prefix(folder)) {
            files.push(name.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/"));
        }
    }
    files.sort();
    Ok(files)
}

/// Reads UTF-8 with or without a byte-order mark, or UTF-16 with one.
pub fn read_text(path: &Path) -> Result<String> {
    crate::refuse_lfs_pointer(path)?;
    let bytes = fs::read(path).map_err(FileError::io(path))?;
    crate::text::decode(&bytes).ok_or_else(|| FileError::damaged(path, "it is not saved as UTF-8"))
}

pub fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T> {
    serde_json::from_str(&read_text(path)?).map_err(|cause| FileError::damaged(path, cause))
}

/// Reads a JSON file, and refuses a version above `known`. A missing version counts as 1.
pub fn read_versioned<T: DeserializeOwned>(path: &Path, known: u64) -> Result<T> {
    let value: Value = read_json(path)?;
    check_version(path, &value, known)?;
    serde_json::from_value(value).map_err(|cause| FileError::damaged(path, cause))
}

/// Returns the version of a stored object, unless it is above `known`.
pub fn check_version(path: &Path, object: &Value, known: u64) -> Result<u64> {
    check_version_number(path, object.get(VERSION_KEY).map_or(Some(1), Value::as_u64), known)
}

pub fn check_version_number(path: &Path, found: Option<u64>, known: u64) -> Result<u64> {
    let invalid = || format!("its {VERSION_KEY} is not a whole number from 1 up");
    match found {
        Some(found) if found > known => Err(FileError::TooNew { path: path.into(), found, known }),
        Some(found @ 1..) => Ok(found),
        _ => Err(FileError::damaged(path, invalid())),
    }
}

pub fn read_or_default<T: DeserializeOwned + Default>(path: &Path, known: u64) -> Result<T> {
    if path.exists() { read_versioned(path, known) } else { Ok(T::default()) }
}

/// Writes a JSON object with its format's version first.
pub fn write_versioned(path: &Path, version: u64, value: &impl Serialize) -> Result<()> {
    let mut value = serde_json::to_value(value).expect("stored values are plain data");
    let object = value.as_object_mut().expect("stored formats are objects");
    object.shift_insert(0, VERSION_KEY.into(), version.into());
    write_json(path, &value)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failed_write_leaves_the_old_file_and_nothing_else() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("a.json");
        write(&path, b"old").unwrap();
        let result = replace(&path, |partial| {
            fs::write(partial, "half").unwrap();
            Err(FileError::damaged(partial, "the disk is full"))
        });
        assert!(result.is_err());
        assert_eq!(read_text(&path).unwrap(), "old");
        assert_eq!(files_under(folder.path()).unwrap(), ["a.json"]);
    }
}
