//! Lists the videos in a folder, and whom each one shows.

use std::path::{Path, PathBuf};

use alive_files::{FileError, has_extension};
use walkdir::{DirEntry, WalkDir};

use crate::{MotionError, Result};

const EXTENSIONS: &str = "mp4 m4v mov 3gp mkv webm avi flv mpg mpeg mts ts wmv";

pub(super) struct Video {
    pub path: PathBuf,
    /// The name of its sub-folder, or its own name if it is not in one.
    pub person: String,
}

pub(super) fn list_videos(folder: &Path) -> Result<Vec<Video>> {
    let is_shown = |entry: &DirEntry| {
        entry.depth() == 0 || !entry.file_name().to_string_lossy().starts_with('.')
    };
    let mut videos = Vec::new();
    for entry in WalkDir::new(folder)
        .follow_links(true)
        .sort_by_file_name()
        .into_iter()
        .filter_entry(is_shown)
    {
        let path = match entry {
            Ok(entry) if entry.file_type().is_dir() || entry.depth() == 0 => continue,
            Ok(entry) => entry.into_path(),
            Err(error) if error.loop_ancestor().is_some() => continue,
            // A broken link is listed, so that it is reported as a video that was skipped.
            Err(error) => {
                match error.path().filter(|path| path.is_symlink() && error.depth() > 0) {
                    Some(link) => link.into(),
                    None => {
                        let path = error.path().unwrap_or(folder).to_owned();
                        let cause = error.into_io_error().expect("it is not a loop");
                        return Err(FileError::Io { path, cause }.into());
                    }
                }
            }
        };
        if EXTENSIONS.split(' ').any(|extension| has_extension(&path, extension)) {
            let name = path.strip_prefix(folder).unwrap_or(&path).with_extension("");
            let person = name.iter().next().unwrap_or_default().to_string_lossy().into();
            videos.push(Video { path, person });
        }
    }
    if videos.is_empty() { Err(MotionError::NoVideos { path: folder.into() }) } else { Ok(videos) }
}
