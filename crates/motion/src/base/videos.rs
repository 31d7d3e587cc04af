//! Lists the videos in a folder, and whom each one shows.

use std::path::{Path, PathBuf};

use alive_files::files_under;
use alive_media::has_video_extension;

use crate::{MotionError, Result};

pub(super) struct Video {
    pub path: PathBuf,
    /// The name of its sub-folder, or its own name if it is not in one.
    pub person: String,
}

pub(super) fn list_videos(folder: &Path) -> Result<Vec<Video>> {
    let video = |path: PathBuf| {
        let name = path.strip_prefix(folder).unwrap_or(&path).with_extension("");
        Video { person: name.iter().next().unwrap_or_default().to_string_lossy().into(), path }
    };
    let files = files_under(folder, |_| false)?.into_iter();
    let videos = Vec::from_iter(files.filter(|path| has_video_extension(path)).map(video));
    if videos.is_empty() { Err(MotionError::NoVideos { path: folder.into() }) } else { Ok(videos) }
}
