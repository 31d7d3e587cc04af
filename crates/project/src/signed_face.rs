//! The tracked face behind a signed rig. It is kept outside the cache, so that the rig can be made
//! again as it was, whatever footage has come or gone since.

use std::path::PathBuf;

use alive_files::{FileError, disk};
use alive_footage::overlap;
use serde::{Deserialize, Serialize};

use crate::Result;
use crate::job::{Job, TRACKS};
use crate::project::{PlacedClip, Project};
use crate::workspace::Creator;

const VERSION: u64 = 1;
/// The tracked face before it is lined up with the rig, among the results of the identity job.
pub const STUDIED_FACE: &str = "studied.npz";

#[derive(Serialize, Deserialize)]
pub struct SignedFace {
    /// Of the identity job, as it was signed.
    pub fingerprint: String,
    /// The one of its inputs that came from the footage.
    pub tracks: String,
    face_sha256: String,
    clips: Vec<Shaper>,
}

#[derive(Serialize, Deserialize)]
struct Shaper {
    recording: String,
    frames: [u32; 2],
    sha256: String,
}

/// How the training clips now differ from those that shaped a signed rig.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct SinceSigning {
    pub clips_added: usize,
    /// Removed or excluded, in whole or in part.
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

impl SignedFace {
    /// `None` if there is none, or if it no longer stands for this footage.
    pub fn read(project: &Project) -> Result<Option<Self>> {
        let creator = &project.creator;
        let stored: Option<Self> = disk::read_or_default(&creator.signed_face_record(), VERSION)?;
        let is_whole = |signed: &Self| {
            project.hashes.of_file(&creator.signed_face()).is_ok_and(|h| h == signed.face_sha256)
        };
        match stored.filter(is_whole) {
            Some(signed) if signed.stands_for(project)? => Ok(Some(signed)),
            _ => Ok(None),
        }
    }

    /// Some of its clips are still there, and none was tracked anew or is now held out.
    fn stands_for(&self, project: &Project) -> Result<bool> {
        let mut some_remain = false;
        for Shaper { recording, frames: [first, end], sha256 } in &self.clips {
            let Some(number) = project.recording_named(recording) else { continue };
            let meets = |frames: &_| overlap(frames, &(*first..*end)).is_some();
            let mut placed = project.clips_of(number).into_iter();
            if placed.any(|placed| placed.part.is_held_out() && meets(&placed.clip.frames)) {
                return Ok(false);
            }
            for clip in project.recordings[number].whole_clips.iter().filter(|c| meets(&c.frames)) {
                if project.hashes.of_file(&clip.path)? != *sha256 {
                    return Ok(false);
                }
                some_remain = true;
            }
        }
        Ok(some_remain)
    }

    pub fn since_signing(&self, project: &Project) -> Option<SinceSigning> {
        let now = project.identity_clips();
        let (mut has_shaped, mut clips_gone) = (vec![false; now.len()], 0);
        for Shaper { recording, frames: [first, end], .. } in &self.clips {
            let (number, mut left) = (project.recording_named(recording), 0);
            for (placed, has_shaped) in now.iter().zip(&mut has_shaped) {
                let both = overlap(&placed.clip.frames, &(*first..*end));
                if let Some(both) = both.filter(|_| Some(placed.recording) == number) {
                    (*has_shaped, left) = (true, left + both.end - both.start);
                }
            }
            clips_gone += usize::from(first + left < *end);
        }
        let clips_added = has_shaped.iter().filter(|&&has_shaped| !has_shaped).count();
        (clips_added + clips_gone > 0).then_some(SinceSigning { clips_added, clips_gone })
    }

    /// Stores the face behind the identity `job`, which must be done.
    pub fn keep(project: &Project, job: &Job) -> Result<()> {
        let shaper = |placed: &&PlacedClip| {
            Ok(Shaper {
                recording: project.recordings[placed.recording].files.name.to_string(),
                frames: [placed.clip.frames.start, placed.clip.frames.end],
                sha256: project.hashes.of_file(&placed.clip.path)?,
            })
        };
        let studied = job.folder.join(STUDIED_FACE);
        let signed = SignedFace {
            fingerprint: job.fingerprint(),
            tracks: job.inputs[TRACKS].clone(),
            face_sha256: project.hashes.of_file(&studied)?,
            clips: project.identity_clips().iter().map(shaper).collect::<Result<_>>()?,
        };
        let bytes = std::fs::read(&studied).map_err(FileError::io(&studied))?;
        disk::write(&project.creator.signed_face(), &bytes)?;
        Ok(disk::write_versioned(&project.creator.signed_face_record(), VERSION, &signed)?)
    }
}
