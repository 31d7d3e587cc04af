//! The tracked face that a signed-off rig was fitted to. It is stored outside the cache, so that
//! the same rig can be rebuilt after footage is added or removed.

use std::path::PathBuf;

use alive_files::{FileError, disk};
use alive_footage::{Axes, overlap};
use serde::{Deserialize, Serialize};

use crate::job::{Job, TRACKS};
use crate::{ClipEntry, Creator, Project, Result};

const VERSION: u64 = 1;
/// The identity job's output file that holds the tracked face before it is aligned with the rig.
pub const UNALIGNED_FACE: &str = "studied.npz";

#[derive(Serialize, Deserialize)]
pub struct SignedFace {
    /// The fingerprint of the identity job at sign-off.
    pub fingerprint: String,
    /// The hash of the identity job's `TRACKS` input at sign-off.
    pub tracks: String,
    face_sha256: String,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    left_handed: bool,
    clips: Vec<FittedClip>,
}

#[derive(Serialize, Deserialize)]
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
    pub fn signed_face(&self) -> PathBuf {
        self.folder().join("build").join("motion").join("signed_face.npz")
    }

    fn signed_face_record(&self) -> PathBuf {
        self.signed_face().with_extension("json")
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
        let is_intact = |record: &Self| {
            project.hashes.of_file(&creator.signed_face()).is_ok_and(|h| h == record.face_sha256)
                && record.left_handed == is_left_handed(project)
        };
        match stored.filter(is_intact) {
            Some(record) if record.matches_footage(project)? => Ok(Some(record)),
            _ => Ok(None),
        }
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
                if project.hashes.of_file(&clip.path)? != *sha256 {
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

    /// Saves the tracked face from the identity `job`, which must be done.
    pub fn save(project: &Project, job: &Job) -> Result<()> {
        let fitted_clip = |entry: &&ClipEntry| {
            Ok(FittedClip {
                recording: project.recordings[entry.recording].files.name.to_string(),
                frames: [entry.clip.frames.start, entry.clip.frames.end],
                sha256: project.hashes.of_file(&entry.clip.path)?,
            })
        };
        let face = job.folder.join(UNALIGNED_FACE);
        let record = SignedFace {
            fingerprint: job.fingerprint(),
            tracks: job.inputs[TRACKS].clone(),
            left_handed: is_left_handed(project),
            face_sha256: project.hashes.of_file(&face)?,
            clips: project.identity_clips().iter().map(fitted_clip).collect::<Result<_>>()?,
        };
        let bytes = std::fs::read(&face).map_err(FileError::io(&face))?;
        disk::write(&project.creator.signed_face(), &bytes)?;
        Ok(disk::write_versioned(&project.creator.signed_face_record(), VERSION, &record)?)
    }
}
