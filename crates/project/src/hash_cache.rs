//! Caches file hashes by size and timestamps, which keeps `status` fast.

use std::collections::BTreeMap;
use std::fs::Metadata;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use alive_files::{FileError, disk, hashes};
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
        let stamp = stamp(&path.metadata().map_err(FileError::io(path))?);
        let key =
            std::path::absolute(path).map_err(FileError::io(path))?.to_string_lossy().into_owned();
        let mut used = self.used.lock().expect("the lock is not poisoned");
        let in_memory = IN_MEMORY.lock().expect("the lock is not poisoned").get(&key).cloned();
        let candidates = [used.get(&key), self.on_disk.get(&key), in_memory.as_ref()];
        let hash = match candidates.into_iter().flatten().find(|entry| entry.stamp == stamp) {
            Some(entry) => entry.hash.clone(),
            None => hashes::hash_file(path)?,
        };
        let entry = Entry { stamp, hash: hash.clone() };
        IN_MEMORY.lock().expect("the lock is not poisoned").insert(key.clone(), entry.clone());
        used.insert(key, entry);
        Ok(hash)
    }

    pub fn of_files(&self, paths: &[PathBuf]) -> Result<Vec<String>> {
        paths.iter().map(|path| self.of_file(path)).collect()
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
