//! Step 4: saves the training targets: each clip's displacements from rest, with head motion
//! removed. It also saves the head poses, and the mean displacement of the training clips.

use std::sync::atomic::{AtomicUsize, Ordering};

use alive_files::arrays::{NpzReader, NpzWriter};
use alive_fit::{Prediction, Score, Subset, score};
use alive_project::{ClipEntry, Plan, Project, Task};
use alive_retarget::{ControlRuns, Correspondence, Motion, MouthShape, SampledFace};
use glam::{Mat4, Vec3};
use rayon::prelude::*;

use crate::Result;
use crate::released_footage::{HEAD, HeadPose, read_head_poses};
use crate::steps::{IdentityOutput, Work};

const AVERAGE: &str = "average.npz";
const ARRAY: &str = "displacements";

fn file_name(clip: &ClipEntry) -> String {
    format!("clip{}.npz", clip.index)
}

pub(super) struct Inputs<'a> {
    pub project: &'a Project,
    pub identity: IdentityOutput<'a>,
}

pub(super) fn run(step: &Inputs, work: &Work) -> Result<()> {
    let project = step.project;
    let (face, correspondence) = (step.identity.tracked_face()?, step.identity.correspondence()?);
    let clips = &project.clips;
    let save = |name: &str, motion: &[Vec<Vec3>], heads: &[Mat4]| -> Result<()> {
        let mut file = NpzWriter::create(&work.out.join(name))?;
        file.point_sets(ARRAY, motion)?;
        let rows = heads.iter().flat_map(|head| head.transpose().to_cols_array());
        file.array(HEAD, &[heads.len(), 4, 4], rows)?;
        Ok(file.finish()?)
    };
    let sum = |frames: &[Vec<Vec3>]| -> Vec<Vec3> {
        (0..frames[0].len()).map(|index| frames.iter().map(|frame| frame[index]).sum()).collect()
    };

    let done = AtomicUsize::new(0);
    let convert = |entry: &ClipEntry| {
        let track = entry.clip.read()?;
        let motion = alive_fit::displacements(&correspondence, &face, &track);
        save(&file_name(entry), &motion, &face.head_transforms(&track))?;
        work.progress(done.fetch_add(1, Ordering::Relaxed) + 1, clips.len());
        Ok((entry.subset == Subset::Train).then(|| (sum(&motion), motion.len())))
    };
    let clip_sums = clips.par_iter().map(convert).collect::<Result<Vec<_>>>()?;
    let (sums, frames): (Motion, Vec<usize>) = clip_sums.into_iter().flatten().unzip();
    let frames = frames.iter().sum::<usize>() as f32;
    save(AVERAGE, &[sum(&sums).iter().map(|total| total / frames).collect()], &[])
}

#[derive(Clone, Copy)]
pub(crate) struct TargetsOutput<'a>(pub &'a Plan);

impl TargetsOutput<'_> {
    pub fn displacements(&self, clip: &ClipEntry) -> Result<Motion> {
        Ok(NpzReader::open(&self.0.file(Task::Targets, &file_name(clip)))?.point_sets(ARRAY)?)
    }

    pub fn clip_head_poses(&self, clip: &ClipEntry) -> Result<Vec<HeadPose>> {
        read_head_poses(&self.0.file(Task::Targets, &file_name(clip)))
    }

    pub fn head_poses(&self) -> Result<Vec<HeadPose>> {
        let read = |clip| self.clip_head_poses(clip);
        Ok(self.0.project.clips.iter().map(read).collect::<Result<Vec<_>>>()?.concat())
    }

    /// Returns the target of each vertex that `sampled` scores, in each frame of `clip`.
    pub fn for_vertices(&self, sampled: &SampledFace, clip: &ClipEntry) -> Result<Motion> {
        Ok(self.displacements(clip)?.iter().map(|frame| sampled.target(frame)).collect())
    }

    /// Returns the inferred mouth shapes and then the tracked ones, for each clip.
    pub fn mouths(
        &self,
        sampled: &SampledFace,
        correspondence: &Correspondence,
        controls: &ControlRuns,
        clips: &[&ClipEntry],
    ) -> Result<[Vec<Vec<MouthShape>>; 2]> {
        let read_mouths = |clip: &&ClipEntry| {
            Ok(self.displacements(clip)?.iter().map(|f| correspondence.tracked_mouth(f)).collect())
        };
        Ok([
            controls.par_iter().map(|run| sampled.mouths(run)).collect(),
            clips.par_iter().map(read_mouths).collect::<Result<_>>()?,
        ])
    }

    pub fn average_displacement(&self) -> Result<Vec<Vec3>> {
        Ok(NpzReader::open(&self.0.file(Task::Targets, AVERAGE))?.point_sets(ARRAY)?.concat())
    }

    pub fn score(
        &self,
        sampled: &SampledFace,
        prediction: Prediction,
        clips: &[&ClipEntry],
    ) -> Result<Score> {
        score(sampled, prediction, clips.len(), |index| self.displacements(clips[index]))
    }
}
