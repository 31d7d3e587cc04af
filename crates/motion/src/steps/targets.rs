//! Step 4: saves each frame's head pose, and the mean displacement of the training clips.
//!
//! The training targets are each clip's displacements from rest, with head motion removed. They
//! would take as much space as the footage, so they are computed whenever they are read.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use alive_files::arrays::{NpzReader, NpzWriter};
use alive_fit::{Prediction, Score, Subset, TrackedFace, displacements, score};
use alive_project::{ClipEntry, Plan, Project, Task};
use alive_retarget::{ControlRuns, Correspondence, Motion, MouthShape, SampledFace};
use glam::{Mat4, Vec3};
use rayon::prelude::*;

use crate::Result;
use crate::released_footage::{HEAD, HeadPose, read_head_poses};
use crate::steps::{IdentityOutput, Work};

const AVERAGE: &str = "average.npz";
const POSES: &str = "heads.npz";
const ARRAY: &str = "displacements";

pub(super) struct Inputs<'a> {
    pub project: &'a Project,
    pub identity: IdentityOutput<'a>,
}

pub(super) fn run(step: &Inputs, work: &Work) -> Result<()> {
    let project = step.project;
    let (face, correspondence) = (step.identity.tracked_face()?, step.identity.correspondence()?);
    let clips = &project.clips;
    let sum = |frames: &[Vec<Vec3>]| -> Vec<Vec3> {
        (0..frames[0].len()).map(|index| frames.iter().map(|frame| frame[index]).sum()).collect()
    };

    let done = AtomicUsize::new(0);
    let convert = |entry: &ClipEntry| {
        let track = entry.clip.read()?;
        let motion =
            (entry.subset == Subset::Train).then(|| displacements(&correspondence, &face, &track));
        work.progress(done.fetch_add(1, Ordering::Relaxed) + 1, clips.len());
        Ok((face.head_transforms(&track), motion.map(|motion| (sum(&motion), motion.len()))))
    };
    let (heads, clip_sums): (Vec<_>, Vec<_>) =
        clips.par_iter().map(convert).collect::<Result<_>>()?;
    let heads: Vec<Mat4> = heads.concat();
    let mut file = NpzWriter::create(&work.out.join(POSES))?;
    let rows = heads.iter().flat_map(|head| head.transpose().to_cols_array());
    file.array(HEAD, &[heads.len(), 4, 4], rows)?;
    file.finish()?;

    let (sums, frames): (Motion, Vec<usize>) = clip_sums.into_iter().flatten().unzip();
    let frames = frames.iter().sum::<usize>() as f32;
    let mut file = NpzWriter::create(&work.out.join(AVERAGE))?;
    file.points(ARRAY, &Vec::from_iter(sum(&sums).iter().map(|total| total / frames)))?;
    Ok(file.finish()?)
}

pub(crate) struct TargetsOutput<'a> {
    plan: &'a Plan,
    /// These are loaded when the first clip is read.
    identity: OnceLock<(Correspondence, TrackedFace)>,
}

impl<'a> TargetsOutput<'a> {
    pub fn new(plan: &'a Plan) -> Self {
        Self { plan, identity: OnceLock::new() }
    }

    pub fn displacements(&self, entry: &ClipEntry) -> Result<Motion> {
        let (correspondence, face) = match self.identity.get() {
            Some(loaded) => loaded,
            None => {
                let identity = IdentityOutput(self.plan);
                let loaded = (identity.correspondence()?, identity.tracked_face()?);
                self.identity.get_or_init(|| loaded)
            }
        };
        Ok(displacements(correspondence, face, &entry.clip.read()?))
    }

    /// Returns the poses of all the clips, one after another.
    pub fn head_poses(&self) -> Result<Vec<HeadPose>> {
        read_head_poses(&self.plan.file(Task::Targets, POSES))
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
        Ok(NpzReader::open(&self.plan.file(Task::Targets, AVERAGE))?.points(ARRAY)?)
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
