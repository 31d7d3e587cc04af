//! Deletes the files that can be rebuilt.

use std::path::{Path, PathBuf};

use alive_files::disk;
use walkdir::WalkDir;

use crate::{Creator, Result};

/// Empties the cache, removes unfinished releases, and returns the number of bytes freed.
pub fn clean(creator: &Creator, dry_run: bool) -> Result<u64> {
    if !creator.folder().exists() {
        return creator.require_profile().map(|_| 0);
    }
    let _lock = (!dry_run).then(|| creator.lock()).transpose()?;
    let is_unfinished = |path: &PathBuf| {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        name.starts_with(".r") && name.ends_with(".partial")
    };
    let unfinished = entries(&creator.checkpoint().join("releases")).filter(is_unfinished);
    // Keep the cache folder itself, since it may be a link to a larger disk.
    let all = Vec::from_iter(entries(&creator.cache()).chain(unfinished));
    let bytes = all.iter().map(|path| size(path)).sum();
    if !dry_run {
        all.iter().try_for_each(|path| disk::remove(path))?;
    }
    Ok(bytes)
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path())
}

fn size(path: &Path) -> u64 {
    let all = WalkDir::new(path).follow_root_links(false).into_iter().flatten();
    let files = all.filter_map(|entry| entry.metadata().ok()).filter(|file| !file.is_dir());
    files.map(|file| file.len()).sum()
}
