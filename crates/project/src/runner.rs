//! Records which jobs are done, and replaces a job's folder only when the new one is complete.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Instant;
use std::{fmt, fs};

use alive_files::{FileError, disk, hashes};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::hash_cache::HashCache;
use crate::job::{Inputs, Job};
use crate::{Creator, Event, Observer, ProjectError, Result};

const RECORD: &str = "job.json";

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum JobState {
    Done,
    /// The job was built, but is out of date for the given reason.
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
    #[serde(default)]
    revision: u32,
    files: BTreeMap<String, String>,
}

impl Job {
    pub fn state(&self, hashes: &HashCache) -> JobState {
        let Ok(record) = disk::read_json::<Record>(&self.folder.join(RECORD)) else {
            return JobState::ToDo;
        };
        if record.inputs != self.inputs {
            let removed = record.inputs.keys().filter(|name| !self.inputs.contains_key(*name));
            let differs = |name: &&String| record.inputs.get(*name) != self.inputs.get(*name);
            let names = Vec::from_iter(self.inputs.keys().filter(differs).chain(removed).cloned());
            return JobState::Stale(format!("changed: {}", names.join(", ")));
        } else if record.revision != self.task.revision() {
            return JobState::Stale("changed: alive's version".into());
        }
        let find_damage =
            |(name, hash): (&String, &String)| match hashes.of_file(&self.folder.join(name)) {
                Ok(actual) => (&actual != hash).then(|| format!("{name} was altered")),
                Err(_) => Some(format!("{name} is missing")),
            };
        record.files.iter().find_map(find_damage).map_or(JobState::Done, JobState::Stale)
    }

    /// Returns the hash of each file that the job wrote, if it last ran with these inputs.
    pub(crate) fn written_files(&self) -> Option<BTreeMap<String, String>> {
        let record = disk::read_json::<Record>(&self.folder.join(RECORD)).ok()?;
        (record.inputs == self.inputs).then_some(record.files)
    }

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

    /// Calls `work` with an empty folder, which replaces the job's folder if `work` succeeds.
    ///
    /// `work` also gets a scratch folder. It survives a crash, and is cleared if the inputs change.
    pub fn run<E: From<FileError> + From<ProjectError>>(
        &self,
        creator: &Creator,
        hashes: &HashCache,
        observer: Observer,
        work: impl FnOnce(&Path, &Path) -> Result<(), E>,
    ) -> Result<(), E> {
        let (name, start) = (self.to_string(), Instant::now());
        observer(Event::Started { job: &name });
        if !self.folder.starts_with(creator.cache()) {
            self.refuse_if_edited(hashes)?;
        }
        self.replace_folder(work)?;
        for (name, hash) in self.written_files().unwrap_or_default() {
            hashes.remember(&self.folder.join(name), hash)?;
        }
        self.require(creator, hashes)?;
        observer(Event::Finished { job: &name, elapsed: start.elapsed() });
        Ok(())
    }

    /// Fails if running the job would delete a file that someone changed or added in its folder.
    fn refuse_if_edited(&self, hashes: &HashCache) -> Result<()> {
        if !self.folder.exists() {
            return Ok(());
        }
        let record = disk::read_json::<Record>(&self.folder.join(RECORD));
        let written = record.map(|record| record.files).unwrap_or_default();
        for name in disk::files_under(&self.folder)? {
            let (path, is_hidden) = (self.folder.join(&name), name.starts_with('.'));
            if name != RECORD && !is_hidden && written.get(&name) != Some(&hashes.of_file(&path)?) {
                return Err(ProjectError::EditedClips { path });
            }
        }
        Ok(())
    }

    fn replace_folder<E: From<FileError>>(
        &self,
        work: impl FnOnce(&Path, &Path) -> Result<(), E>,
    ) -> Result<(), E> {
        let (partial, scratch_root) =
            (disk::temp_path(&self.folder, "partial"), disk::temp_path(&self.folder, "scratch"));
        let scratch = scratch_root.join(&self.fingerprint()[..16]);
        if !scratch.exists() {
            disk::remove(&scratch_root)?;
        }
        disk::fill_folder::<E>(&partial, || {
            work(&partial, &scratch)?;
            let hash = |name: String| Ok((name.clone(), hashes::hash_file(&partial.join(name))?));
            let names = disk::files_under(&partial)?;
            let files = names.into_par_iter().map(hash).collect::<Result<_, FileError>>()?;
            let record =
                Record { inputs: self.inputs.clone(), revision: self.task.revision(), files };
            Ok(disk::write_json(&partial.join(RECORD), &record)?)
        })?;
        let old = disk::temp_path(&self.folder, "old");
        disk::remove(&old)?;
        if self.folder.exists() {
            fs::rename(&self.folder, &old).map_err(FileError::io(&self.folder))?;
        }
        fs::rename(&partial, &self.folder).map_err(FileError::io(&self.folder))?;
        Ok([old, scratch_root].iter().try_for_each(|folder| disk::remove(folder))?)
    }
}
