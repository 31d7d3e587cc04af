//! The rig that was signed off, and the clips that it was fitted to. It is stored outside the cache,
//! so that it stays the same when footage is added or removed, and when alive's fitting changes.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use alive_files::{FileError, disk};
use alive_footage::{Axes, overlap};
use alive_release::checkpoint::{self, CORRESPONDENCE, RESHAPED_DNA, TRACKED_FACE};
use alive_rig::RIG_FILES;
use serde::{Deserialize, Serialize};

use crate::job::{Job, TRACKS, Task};
use crate::{ClipEntry, Creator, Project, Result};

/// Version 1 had no copy of the rig.
const VERSION: u64 = 2;
/// The last is there only for a rig from a DNA file.
const FILES: [&str; 5] = [RIG_FILES[0], RIG_FILES[1], TRACKED_FACE, CORRESPONDENCE, RESHAPED_DNA];

#[derive(Clone, Serialize, Deserialize)]
pub struct SignedFace {
    /// The fingerprint of the identity job at sign-off.
    pub fingerprint: String,
    /// The hash of the identity job's `TRACKS` input at sign-off, and that job's version.
    pub tracks: String,
    #[serde(default = "job_version_of_format_1")]
    pub job_version: u32,
    /// The SHA-256 of each of the rig's files.
    #[serde(default)]
    files: BTreeMap<String, String>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    left_handed: bool,
    clips: Vec<FittedClip>,
    /// Where the rig was found. The plan sets this.
    #[serde(skip)]
    pub rig_folder: PathBuf,
}

fn job_version_of_format_1() -> u32 {
    2
}

/// Copies what the identity job makes of a rig, which a release also keeps.
pub fn copy_fitted_rig(from: &Path, to: &Path) -> Result<(), FileError> {
    for name in FILES.into_iter().filter(|name| from.join(name).exists()) {
        std::fs::copy(from.join(name), to.join(name)).map_err(FileError::io(&to.join(name)))?;
    }
    Ok(())
}

#[derive(Clone, Serialize, Deserialize)]
struct FittedClip {
    recording: String,
    frames: [u32; 2],
    sha256: String,
}

/// How the current training clips differ from those that a signed-off rig was fitted to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct SinceSigning {
    pub clips_added: usize,
    /// The number of clips that were wholly or partly removed or excluded.
    pub clips_gone: usize,
}

impl Creator {
    pub(crate) fn signed_rig(&self) -> PathBuf {
        self.folder().join("build").join("motion").join("signed_rig")
    }

    fn signed_face_record(&self) -> PathBuf {
        self.signed_rig().with_file_name("signed_face.json")
    }

    /// A sign-off of format 1 has no copy of its rig until the next build.
    pub(crate) fn lacks_its_signed_rig(&self) -> bool {
        self.signed_face_record().exists() && !self.signed_rig().exists()
    }

    pub fn forget_signed_face(&self) -> Result<()> {
        Ok(disk::remove(&self.signed_face_record())?)
    }
}

fn is_left_handed(project: &Project) -> bool {
    project.profile.axes == Some(Axes::LeftHanded)
}

impl SignedFace {
    /// Returns `None` if no face is stored, or if it no longer matches the footage.
    pub fn read(project: &Project) -> Result<Option<Self>> {
        let creator = &project.creator;
        let stored: Option<Self> = disk::read_or_default(&creator.signed_face_record(), VERSION)?;
        match stored.filter(|record| record.left_handed == is_left_handed(project)) {
            Some(record) if record.matches_footage(project)? => Ok(Some(record)),
            _ => Ok(None),
        }
    }

    /// Returns a folder that holds the rig: its own copy, the cache or a release. `signed` is the
    /// identity job with its inputs at sign-off.
    pub(crate) fn find_rig(&self, project: &Project, signed: &Job) -> Option<PathBuf> {
        let is_whole = |folder: &Path, files: &BTreeMap<String, String>, prefix: &str| {
            FILES.into_iter().all(|name| match files.get(&format!("{prefix}{name}")) {
                Some(hash) => {
                    project.hashes.of_file(&folder.join(name)).is_ok_and(|actual| actual == *hash)
                }
                None => name == RESHAPED_DNA && !folder.join(name).exists(),
            })
        };
        let in_release = |(_, release): (String, PathBuf)| {
            let manifest = checkpoint::read_manifest(&release).ok()?;
            let is_signed =
                manifest.record.get("reviews")?["identity"]["fingerprint"] == self.fingerprint;
            Some(release.join("rig"))
                .filter(|folder| is_signed && is_whole(folder, &manifest.files, "rig/"))
        };
        let creator = &project.creator;
        Some(creator.signed_rig())
            .filter(|folder| is_whole(folder, &self.files, ""))
            .or_else(|| {
                is_whole(&signed.folder, &signed.written_files()?, "")
                    .then(|| signed.folder.clone())
            })
            .or_else(|| {
                checkpoint::list(&creator.checkpoint_folder())
                    .into_iter()
                    .rev()
                    .find_map(in_release)
            })
    }

    /// True if at least one of the clips that the rig was fitted to is still present, and none of
    /// them has been tracked again or moved to a held-out subset.
    fn matches_footage(&self, project: &Project) -> Result<bool> {
        let mut any_remain = false;
        for FittedClip { recording, frames: [first, end], sha256 } in &self.clips {
            let Some(index) = project.recording_named(recording) else { continue };
            let overlaps = |frames: &_| overlap(frames, &(*first..*end)).is_some();
            let mut entries = project.clips_of(index).into_iter();
            if entries.any(|entry| entry.subset.is_held_out() && overlaps(&entry.clip.frames)) {
                return Ok(false);
            }
            for clip in project.recordings[index].whole_clips.iter().filter(|c| overlaps(&c.frames))
            {
                if project.hashes.of_clip(clip)? != *sha256 {
                    return Ok(false);
                }
                any_remain = true;
            }
        }
        Ok(any_remain)
    }

    pub fn since_signing(&self, project: &Project) -> Option<SinceSigning> {
        let clips = project.identity_clips();
        let (mut was_fitted, mut clips_gone) = (vec![false; clips.len()], 0);
        for FittedClip { recording, frames: [first, end], .. } in &self.clips {
            let (index, mut frames_kept) = (project.recording_named(recording), 0);
            for (entry, was_fitted) in clips.iter().zip(&mut was_fitted) {
                let common = overlap(&entry.clip.frames, &(*first..*end));
                if let Some(common) = common.filter(|_| Some(entry.recording) == index) {
                    (*was_fitted, frames_kept) = (true, frames_kept + common.end - common.start);
                }
            }
            clips_gone += usize::from(first + frames_kept < *end);
        }
        let clips_added = was_fitted.iter().filter(|&&was_fitted| !was_fitted).count();
        (clips_added + clips_gone > 0).then_some(SinceSigning { clips_added, clips_gone })
    }

    /// Describes the rig that the identity `job` has fitted to the current clips.
    pub(crate) fn new(project: &Project, job: &Job) -> Result<Self> {
        let fitted_clip = |entry: &&ClipEntry| {
            Ok(FittedClip {
                recording: project.recordings[entry.recording].files.name.to_string(),
                frames: [entry.clip.frames.start, entry.clip.frames.end],
                sha256: project.hashes.of_clip(&entry.clip)?,
            })
        };
        Ok(Self {
            fingerprint: job.fingerprint(),
            tracks: job.inputs[TRACKS].clone(),
            job_version: Task::Identity.info().3,
            files: BTreeMap::new(),
            left_handed: is_left_handed(project),
            clips: project.identity_clips().iter().map(fitted_clip).collect::<Result<_>>()?,
            rig_folder: job.folder.clone(),
        })
    }

    /// Stores this record, with a copy of the rig.
    pub(crate) fn save(mut self, project: &Project) -> Result<()> {
        let folder = project.creator.signed_rig();
        disk::fill_folder(&folder, || copy_fitted_rig(&self.rig_folder, &folder))?;
        let hash = |name: String| Ok((name.clone(), project.hashes.of_file(&folder.join(name))?));
        self.files = disk::files_under(&folder)?.into_iter().map(hash).collect::<Result<_>>()?;
        Ok(disk::write_versioned(&project.creator.signed_face_record(), VERSION, &self)?)
    }
}
