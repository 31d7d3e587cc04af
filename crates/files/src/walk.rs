//! Lists the files under a folder.

use std::path::{Path, PathBuf};

use walkdir::{DirEntry, WalkDir};

use crate::FileError;

/// Follows links, and leaves out whatever is hidden or `is_skipped`, with all that is under it.
/// A broken link is listed, so that the caller reports it as a file that it cannot read.
pub fn files_under(
    folder: &Path,
    is_skipped: impl Fn(&Path) -> bool,
) -> Result<Vec<PathBuf>, FileError> {
    let is_wanted = |entry: &DirEntry| {
        let is_hidden = entry.file_name().to_string_lossy().starts_with('.');
        entry.depth() == 0 || !(is_hidden || is_skipped(entry.path()))
    };
    let (walk, mut files) =
        (WalkDir::new(folder).follow_links(true).sort_by_file_name(), Vec::new());
    for entry in walk.into_iter().filter_entry(is_wanted) {
        match entry {
            Ok(entry) if entry.file_type().is_dir() || entry.depth() == 0 => {}
            Ok(entry) => files.push(entry.into_path()),
            Err(error) if error.loop_ancestor().is_some() => {}
            Err(error) => {
                match error.path().filter(|path| path.is_symlink() && error.depth() > 0) {
                    Some(link) => files.push(link.into()),
                    None => {
                        let path = error.path().unwrap_or(folder).to_owned();
                        let cause = error.into_io_error().expect("it is not a loop");
                        return Err(FileError::Io { path, cause });
                    }
                }
            }
        }
    }
    Ok(files)
}
