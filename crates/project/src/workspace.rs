//! The layout of the root folder, and the lock on a creator.

use std::fs::{DirEntry, File, TryLockError};
use std::path::{Path, PathBuf};

use alive_files::{FileError, Name, disk};

use crate::{ProjectError, Result};

/// The folder that holds `profiles/`, `creators/` and `checkpoints/`.
#[derive(Clone, Debug)]
pub struct Root(PathBuf);

impl Root {
    /// `None` is the current folder.
    pub fn new(folder: Option<PathBuf>) -> Self {
        Self(folder.unwrap_or_default())
    }

    pub fn folder(&self) -> &Path {
        if self.0.as_os_str().is_empty() { Path::new(".") } else { &self.0 }
    }

    pub fn creator(&self, name: Name) -> Creator {
        Creator { root: self.0.clone(), name }
    }

    /// Lists the creators who have a profile, sorted by name.
    pub fn creators(&self) -> Vec<Creator> {
        let files = self.0.join("profiles").read_dir().into_iter().flatten().flatten();
        let name = |file: DirEntry| file.file_name().to_str()?.strip_suffix(".toml")?.parse().ok();
        let mut names: Vec<Name> = files.filter_map(name).collect();
        names.sort();
        names.into_iter().map(|name| self.creator(name)).collect()
    }
}

#[derive(Clone, Debug)]
pub struct Creator {
    root: PathBuf,
    pub name: Name,
}

/// Exclusive write access to a creator's files, until it is dropped or the process ends.
pub struct Lock(#[expect(dead_code, reason = "held until it is dropped")] File);

impl Creator {
    pub fn root(&self) -> Root {
        Root(self.root.clone())
    }

    pub fn exists(&self) -> bool {
        self.profile().exists() || self.checkpoint_folder().exists()
    }

    pub fn profile(&self) -> PathBuf {
        self.root.join("profiles").join(format!("{}.toml", self.name))
    }

    pub fn folder(&self) -> PathBuf {
        self.root.join("creators").join(self.name.as_str())
    }

    /// The file of the creator's control stack. It need not exist.
    pub fn control_stack_file(&self) -> PathBuf {
        self.folder().join("face.toml")
    }

    /// The folder for results that can be rebuilt.
    pub fn cache(&self) -> PathBuf {
        self.folder().join("build").join("cache")
    }

    /// The folder of clips tracked from video. It is outside the cache, because tracking is slow
    /// and may give different results on another machine, which would make the sign-offs stale.
    pub fn tracked_clips(&self) -> PathBuf {
        self.folder().join("build").join("clips")
    }

    /// The folder that holds all releases, with links to the current one.
    pub fn checkpoint_folder(&self) -> PathBuf {
        self.root.join("checkpoints").join(self.name.as_str()).join("face")
    }

    pub fn write_profile(&self, _: &Lock, text: &str) -> Result<()> {
        Ok(disk::write(&self.profile(), text.as_bytes())?)
    }

    /// Fails without waiting if another process holds the lock.
    pub fn lock(&self) -> Result<Lock> {
        // The lock is outside the cache, so that deleting the cache cannot let a second writer in.
        let build = self.folder().join("build");
        let (path, ignore) = (build.join(".lock"), build.join(".gitignore"));
        std::fs::create_dir_all(&build).map_err(FileError::io(&build))?;
        // Windows cannot lock a file that is open only for appending.
        let file = File::options().create(true).read(true).append(true).open(&path);
        let file = file.map_err(FileError::io(&path))?;
        match file.try_lock() {
            Ok(()) if ignore.exists() => {}
            Ok(()) => disk::write(&ignore, b"/cache/\n/.lock\n")?,
            Err(TryLockError::WouldBlock) => {
                return Err(ProjectError::Locked { path: self.folder() });
            }
            Err(TryLockError::Error(cause)) => return Err(FileError::Io { path, cause }.into()),
        }
        Ok(Lock(file))
    }

    /// Locks a creator only if the profile exists, so that a mistyped name creates no folder.
    pub fn lock_existing(&self) -> Result<Lock> {
        self.require_profile()?;
        self.lock()
    }

    pub fn require_profile(&self) -> Result<PathBuf> {
        let path = self.profile();
        if !path.exists() {
            return Err(ProjectError::NoProfile { path, creator: self.name.clone() });
        }
        Ok(path)
    }
}
