//! SHA-256 of files and values, with a size-and-time cache that keeps `status` quick.

use std::collections::BTreeMap;
use std::fs::{File, Metadata};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::{Error, Result, disk};

pub(crate) fn of_value(value: &impl Serialize) -> String {
    format!(
        "{:x}",
        Sha256::digest(serde_json::to_vec(value).expect("hashed values are plain data"))
    )
}

pub(crate) fn of_file(path: &Path) -> Result<String> {
    let mut hasher = Sha256::new();
    File::open(path)
        .and_then(|mut file| std::io::copy(&mut file, &mut hasher))
        .map_err(Error::io(path))?;
    Ok(format!("{:x}", hasher.finalize()))
}

#[derive(Clone, Serialize, Deserialize)]
struct Known {
    stamp: String,
    hash: String,
}

/// The studio asks for a status every second, and may not save what that hashed.
static HASHED: Mutex<BTreeMap<String, Known>> = Mutex::new(BTreeMap::new());

pub(crate) struct HashCache {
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
        let stamp = stamp(&path.metadata().map_err(Error::io(path))?);
        let key =
            std::path::absolute(path).map_err(Error::io(path))?.to_string_lossy().into_owned();
        let mut used = self.used.lock().expect("no panic while hashing");
        let hashed = HASHED.lock().expect("no panic while hashing").get(&key).cloned();
        let hash = match [used.get(&key), self.saved.get(&key), hashed.as_ref()]
            .into_iter()
            .flatten()
            .find(|known| known.stamp == stamp)
        {
            Some(known) => known.hash.clone(),
            None => of_file(path)?,
        };
        let known = Known { stamp, hash: hash.clone() };
        HASHED.lock().expect("no panic while hashing").insert(key.clone(), known.clone());
        used.insert(key, known);
        Ok(hash)
    }

    /// Needs the creator's lock.
    pub fn save(&self) -> Result<()> {
        disk::write_json(&self.path, &*self.used.lock().expect("no panic while hashing"))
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
