//! The build's memory: which jobs are done, and swapping a job's folder in only once it is whole.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Instant;
use std::{fmt, fs};

use alive_files::{FileError, disk, hashes};
use serde::{Deserialize, Serialize};

use crate::event::{Event, Observer};
use crate::hash_cache::HashCache;
use crate::job::{Inputs, Job};
use crate::workspace::Creator;
use crate::{ProjectError, Result};

const RECORD: &str = "job.json";

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum JobState {
    Done,
    /// Built before, but no longer right, for this reason.
    Stale(String),
    ToDo,
}

impl fmt::Display for JobState {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Done => f.write_str("done"),
            Self::Stale(reason) => write!(f, "stale ({reason})"),
            Self::ToDo => f.write_str("not built"),
        }
    }
}

#[derive(Serialize, Deserialize)]
struct Record {
    inputs: Inputs,
    files: BTreeMap<String, String>,
}

impl Job {
    pub fn state(&self, hashes: &HashCache) -> JobState {
        let Ok(record) = disk::read_json::<Record>(&self.folder.join(RECORD)) else {
            return JobState::ToDo;
        };
        if record.inputs != self.inputs {
            let removed = record.inputs.keys().filter(|name| !self.inputs.contains_key(*name));
            let changed = self
                .inputs
                .keys()
                .filter(|name| record.inputs.get(*name) != self.inputs.get(*name));
            return JobState::Stale(format!(
                "changed: {}",
                Vec::from_iter(changed.chain(removed).cloned()).join(", ")
            ));
        }
        let fault = |(name, hash): (&String, &String)| match hashes.of_file(&self.folder.join(name))
        {
            Ok(found) => (&found != hash).then(|| format!("{name} was altered")),
            Err(_) => Some(format!("{name} is missing")),
        };
        record.files.iter().find_map(fault).map_or(JobState::Done, JobState::Stale)
    }

    /// Refuses unless it is done.
    pub fn require(&self, creator: &Creator, hashes: &HashCache) -> Result<()> {
        match self.state(hashes) {
            JobState::Done => Ok(()),
            state => Err(ProjectError::NotBuilt {
                path: self.folder.clone(),
                job: self.to_string(),
                state: state.to_string(),
                creator: creator.name.clone(),
            }),
        }
    }

    /// Lets `work` fill a folder that then replaces the job's own. Until then the old one stays.
    ///
    /// `work` also gets a scratch folder, which outlives a kill as long as the inputs are the same.
    pub fn run<E: From<FileError> + From<ProjectError>>(
        &self,
        creator: &Creator,
        hashes: &HashCache,
        observer: Observer,
        work: impl FnOnce(&Path, &Path) -> std::result::Result<(), E>,
    ) -> std::result::Result<(), E> {
        let (name, started) = (self.to_string(), Instant::now());
        observer(Event::Started { job: &name });
        self.replace_folder(work)?;
        // Checking the new files also puts their hashes in the cache.
        self.require(creator, hashes)?;
        observer(Event::Finished { job: &name, took: started.elapsed() });
        Ok(())
    }

    fn replace_folder<E: From<FileError>>(
        &self,
        work: impl FnOnce(&Path, &Path) -> std::result::Result<(), E>,
    ) -> std::result::Result<(), E> {
        let (partial, scratch_root) =
            (disk::beside(&self.folder, "partial"), disk::beside(&self.folder, "scratch"));
        let scratch = scratch_root.join(&self.fingerprint()[..16]);
        if !scratch.exists() {
            disk::remove(&scratch_root)?;
        }
        disk::fill_folder::<E>(&partial, || {
            work(&partial, &scratch)?;
            let hashed = |name: String| Ok((name.clone(), hashes::of_file(&partial.join(name))?));
            let files = disk::files_under(&partial)?
                .into_iter()
                .map(hashed)
                .collect::<std::result::Result<_, FileError>>()?;
            Ok(disk::write_json(
                &partial.join(RECORD),
                &Record { inputs: self.inputs.clone(), files },
            )?)
        })?;
        let old: PathBuf = disk::beside(&self.folder, "old");
        disk::remove(&old)?;
        if self.folder.exists() {
            fs::rename(&self.folder, &old).map_err(FileError::io(&self.folder))?;
        }
        fs::rename(&partial, &self.folder).map_err(FileError::io(&self.folder))?;
        Ok([old, scratch_root].iter().try_for_each(|folder| disk::remove(folder))?)
    }
}
