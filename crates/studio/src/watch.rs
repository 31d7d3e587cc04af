//! Notices changes to the files that a live face was loaded from.

use std::path::PathBuf;
use std::time::SystemTime;

use alive_project::Creator;
use alive_release::checkpoint;

/// A path with its modification time and size (`None` if it is missing), for detecting changes.
pub(crate) type FileStamp = (PathBuf, Option<(SystemTime, u64)>);

pub(crate) fn stamp(path: PathBuf) -> FileStamp {
    let version = path.metadata().ok().and_then(|file| Some((file.modified().ok()?, file.len())));
    (path, version)
}

/// Watches for a creator's next release, or their next training run if they have no release.
pub(crate) struct ModelWatch {
    creator: Creator,
    release: Option<String>,
    training: Option<FileStamp>,
    pointers: Option<[Option<FileStamp>; 3]>,
}

impl ModelWatch {
    pub fn new(creator: Creator) -> Self {
        let release = creator.current_release();
        let training = release.is_none().then(|| stamp(creator.cache().join("train")));
        Self { creator, release, training, pointers: None }
    }

    pub fn is_replaced(&mut self) -> bool {
        // These change when the current release does. Polling them avoids reading the manifest.
        let resolve = |name: &str| self.creator.checkpoint_folder().join(name).canonicalize().ok();
        let pointers = ["current", checkpoint::POINTER, "motion/manifest.json"]
            .map(|name| resolve(name).map(stamp));
        let has_moved = self.pointers.replace(pointers.clone()) != Some(pointers);
        (has_moved && self.creator.current_release() != self.release)
            || self.training.as_ref().is_some_and(|old| stamp(old.0.clone()) != *old)
    }
}
