//! Stores where each recording's lag was found to change.
//!
//! The file is outside the cache, because sections cut clips, and sign-offs depend on those cuts.

use std::collections::BTreeMap;
use std::path::PathBuf;

use alive_files::{disk, hashes};
use serde::{Deserialize, Serialize};

use crate::hash_cache::HashCache;
use crate::{Creator, Profile, Recording, RecordingFiles, Result};

const VERSION: u64 = 1;

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct FoundSections {
    recordings: BTreeMap<String, Found>,
}

#[derive(Serialize, Deserialize)]
struct Found {
    /// The hash of what the sections were found from. They are ignored once it changes.
    fingerprint: String,
    first_frames: Vec<u32>,
}

fn path(creator: &Creator) -> PathBuf {
    creator.folder().join("build").join("motion").join("sections.json")
}

fn fingerprint(recording: &Recording, profile: &Profile, files: &HashCache) -> Result<String> {
    let Recording { files: RecordingFiles { audio, sections, .. }, rate, excluded, .. } = recording;
    let clips = recording.whole_clips.iter();
    let frames = Vec::from_iter(clips.clone().map(|clip| &clip.frames));
    let contents = [files.of_clips(clips)?, vec![files.of_file(audio)?]].concat();
    let settings = (rate, excluded, sections, &profile.settings.lag);
    Ok(hashes::hash_value(&(contents, frames, settings)))
}

impl FoundSections {
    pub fn read(creator: &Creator) -> Result<Self> {
        Ok(disk::read_or_default(&path(creator), VERSION)?)
    }

    /// Adds the recording's found sections to those that the profile gives.
    pub fn apply(&self, to: &mut Recording, profile: &Profile, files: &HashCache) -> Result<()> {
        if let Some(found) = self.recordings.get(to.files.name.as_str())
            && found.fingerprint == fingerprint(to, profile, files)?
        {
            to.section_starts.extend(&found.first_frames);
            to.section_starts.sort();
            to.section_starts.dedup();
        }
        Ok(())
    }

    pub fn save(
        creator: &Creator,
        recording: &Recording,
        first_frames: Vec<u32>,
        profile: &Profile,
        files: &HashCache,
    ) -> Result<()> {
        let (mut stored, fingerprint) =
            (Self::read(creator)?, fingerprint(recording, profile, files)?);
        stored
            .recordings
            .insert(recording.files.name.to_string(), Found { fingerprint, first_frames });
        Ok(disk::write_versioned(&path(creator), VERSION, &stored)?)
    }
}
