//! Deletes the files that can be rebuilt.

use std::path::{Path, PathBuf};

use alive_files::disk;
use walkdir::WalkDir;

use crate::{Creator, Result};

/// Everything that alive writes at the top of the cache.
const CACHED: &str = "clips inputs identity likeness driver lag timing targets life ceiling \
    rehearse train mouth report sweep compare hashes.json activity";
const TEMPORARY: [&str; 4] = [".partial", ".scratch", ".old", ".lock"];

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
    let partials = list_folder(&creator.checkpoint_folder().join("releases")).filter(is_unfinished);
    // The cache may be a link to a folder on a larger disk, which can hold other files.
    let is_cached = |path: &PathBuf| {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let name = name.trim_start_matches('.');
        let name = TEMPORARY.iter().find_map(|suffix| name.strip_suffix(suffix)).unwrap_or(name);
        let is_only_copy = name == "identity" && creator.lacks_its_signed_rig();
        CACHED.split(' ').any(|cached| cached == name) && !is_only_copy
    };
    let paths = Vec::from_iter(list_folder(&creator.cache()).filter(is_cached).chain(partials));
    let bytes = paths.iter().map(|path| total_bytes(path)).sum();
    if !dry_run {
        paths.iter().try_for_each(|path| disk::remove(path))?;
    }
    Ok(bytes)
}

fn list_folder(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path())
}

fn total_bytes(path: &Path) -> u64 {
    let walk = WalkDir::new(path).follow_root_links(false).into_iter().flatten();
    let files = walk.filter_map(|entry| entry.metadata().ok()).filter(|file| !file.is_dir());
    files.map(|file| file.len()).sum()
}
