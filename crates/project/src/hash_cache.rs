//! Remembers the hash of each file by its size and time, which keeps `status` quick.

use std::collections::BTreeMap;
use std::fs::Metadata;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use alive_files::{FileError, disk, hashes};
use serde::{Deserialize, Serialize};

use crate::Result;

#[derive(Clone, Serialize, Deserialize)]
struct Known {
    stamp: String,
    hash: String,
}

/// The studio asks for a status every second, and may not save what that hashed.
static HASHED: Mutex<BTreeMap<String, Known>> = Mutex::new(BTreeMap::new());

pub struct HashCache {
    path: PathBuf,
    saved: BTreeMap<String, Known>,
    /// Only these are saved again, so that the cache does not grow.
    used: Mutex<BTreeMap<String, Known>>,
}

impl HashCache {
    /// A cache that cannot be read is only an empty one.
    pub fn open(path: PathBuf) -> Self {
        Self { saved: disk::read_json(&path).unwrap_or_default(), path, used: Mutex::default() }
    }

    pub fn of_file(&self, path: &Path) -> Result<String> {
        let stamp = stamp(&path.metadata().map_err(FileError::io(path))?);
        let key =
            std::path::absolute(path).map_err(FileError::io(path))?.to_string_lossy().into_owned();
        let mut used = self.used.lock().expect("no panic while hashing");
        let hashed = HASHED.lock().expect("no panic while hashing").get(&key).cloned();
        let hash = match [used.get(&key), self.saved.get(&key), hashed.as_ref()]
            .into_iter()
            .flatten()
            .find(|known| known.stamp == stamp)
        {
            Some(known) => known.hash.clone(),
            None => hashes::of_file(path)?,
        };
        let known = Known { stamp, hash: hash.clone() };
        HASHED.lock().expect("no panic while hashing").insert(key.clone(), known.clone());
        used.insert(key, known);
        Ok(hash)
    }

    /// Needs the creator's lock.
    pub fn save(&self) -> Result<()> {
        Ok(disk::write_json(&self.path, &*self.used.lock().expect("no panic while hashing"))?)
    }
}

fn stamp(metadata: &Metadata) -> String {
    // A copy can keep the time of modification, but not the time at which the file last changed.
    #[cfg(unix)]
    let changed = {
        use std::os::unix::fs::MetadataExt;
        (metadata.ctime(), metadata.ctime_nsec())
    };
    #[cfg(not(unix))]
    let changed = ();
    format!("{} {:?} {changed:?}", metadata.len(), metadata.modified().ok())
}
