//! Caches file hashes by size and timestamps, which keeps `status` fast.

use std::collections::BTreeMap;
use std::fs::Metadata;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use alive_files::{FileError, disk, hashes};
use alive_footage::Clip;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::Result;

#[derive(Clone, Serialize, Deserialize)]
struct Entry {
    stamp: String,
    hash: String,
}

/// The studio polls the status every second but cannot save the cache, so it relies on this copy.
static IN_MEMORY: Mutex<BTreeMap<String, Entry>> = Mutex::new(BTreeMap::new());

pub struct HashCache {
    path: PathBuf,
    on_disk: BTreeMap<String, Entry>,
    /// The entries that this process used. Only these are saved, so the cache does not grow.
    used: Mutex<BTreeMap<String, Entry>>,
}

impl HashCache {
    /// An unreadable cache is treated as empty.
    pub fn open(path: PathBuf) -> Self {
        Self { on_disk: disk::read_json(&path).unwrap_or_default(), path, used: Mutex::default() }
    }

    pub fn of_file(&self, path: &Path) -> Result<String> {
        self.look_up(path, || Ok(hashes::hash_file(path)?))
    }

    /// Records the hash of a file that was just written, so that it is not read again.
    pub(crate) fn remember(&self, path: &Path, hash: String) -> Result<()> {
        self.look_up(path, || Ok(hash)).map(drop)
    }

    fn look_up(&self, path: &Path, compute: impl FnOnce() -> Result<String>) -> Result<String> {
        let stamp = stamp(&path.metadata().map_err(FileError::io(path))?);
        let key =
            std::path::absolute(path).map_err(FileError::io(path))?.to_string_lossy().into_owned();
        let [used, in_memory] = [&self.used, &IN_MEMORY]
            .map(|map| move || map.lock().expect("the lock is not poisoned"));
        let fresh = |entry: Option<&Entry>| entry.filter(|entry| entry.stamp == stamp).cloned();
        if let Some(entry) = fresh(used().get(&key)) {
            return Ok(entry.hash);
        }
        let known = fresh(self.on_disk.get(&key)).or_else(|| fresh(in_memory().get(&key)));
        let hash = known.map_or_else(compute, |entry| Ok(entry.hash))?;
        let entry = Entry { stamp, hash: hash.clone() };
        in_memory().insert(key.clone(), entry.clone());
        used().insert(key, entry);
        Ok(hash)
    }

    pub fn of_files(&self, paths: &[PathBuf]) -> Result<Vec<String>> {
        paths.iter().map(|path| self.of_file(path)).collect()
    }

    pub fn of_clip(&self, clip: &Clip) -> Result<String> {
        clip.points_sha256.clone().map_or_else(|| self.of_file(&clip.path), Ok)
    }

    pub fn of_clips<'a>(&self, clips: impl IntoIterator<Item = &'a Clip>) -> Result<Vec<String>> {
        let clips = Vec::from_iter(clips);
        // The clips of one file stay on one core, so that the file is read once.
        let files = clips.par_chunk_by(|a, b| a.path == b.path);
        let hashes: Vec<_> =
            files.flat_map_iter(|clips| clips.iter().map(|c| self.of_clip(c))).collect();
        hashes.into_iter().collect()
    }

    /// The caller must hold the creator's lock.
    pub fn save(&self) -> Result<()> {
        Ok(disk::write_json(&self.path, &*self.used.lock().expect("the lock is not poisoned"))?)
    }
}

fn stamp(metadata: &Metadata) -> String {
    // A copy can preserve the modification time, but not the status change time.
    #[cfg(unix)]
    let ctime = {
        use std::os::unix::fs::MetadataExt;
        (metadata.ctime(), metadata.ctime_nsec())
    };
    #[cfg(not(unix))]
    let ctime = ();
    format!("{} {:?} {ctime:?}", metadata.len(), metadata.modified().ok())
}
