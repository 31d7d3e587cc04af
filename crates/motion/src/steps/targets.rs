//! Step 4: each clip's displacements with the head held still, where the head was, and the
//! training clips' average.

use std::sync::atomic::{AtomicUsize, Ordering};

use alive_files::arrays::{NpzReader, NpzWriter};
use alive_fit::{Part, Prediction, Score, score};
use alive_project::{PlacedClip, Plan, Project, Task};
use alive_retarget::{ControlRuns, Correspondence, Motion, MouthShape, SampledFace};
use glam::{Mat4, Vec3};
use rayon::prelude::*;

use crate::Result;
use crate::released_footage::{HEAD, HeadPlace, read_head_places};
use crate::steps::identity::IdentityOutput;
use crate::steps::work::Work;

const AVERAGE: &str = "average.npz";
const ARRAY: &str = "displacements";

fn file_name(clip: &PlacedClip) -> String {
    format!("clip{}.npz", clip.number)
}

pub(super) struct Inputs<'a> {
    pub project: &'a Project,
    pub identity: IdentityOutput<'a>,
}

pub(super) fn run(step: &Inputs, work: &Work) -> Result<()> {
    let project = step.project;
    let (tracked, cover) = (step.identity.tracked_face()?, step.identity.cover()?);
    let clips = &project.clips;
    let save = |name: &str, motion: &[Vec<Vec3>], heads: &[Mat4]| -> Result<()> {
        let mut file = NpzWriter::create(&work.out.join(name))?;
        file.point_sets(ARRAY, motion)?;
        let rows = heads.iter().flat_map(|head| head.transpose().to_cols_array());
        file.array(HEAD, &[heads.len(), 4, 4], rows)?;
        Ok(file.finish()?)
    };
    let sum = |frames: &[Vec<Vec3>]| -> Vec<Vec3> {
        (0..frames[0].len()).map(|point| frames.iter().map(|frame| frame[point]).sum()).collect()
    };

    let done = AtomicUsize::new(0);
    let convert = |placed: &PlacedClip| {
        let track = placed.clip.read()?;
        let motion = alive_fit::displacements(&cover, &tracked, &track);
        save(&file_name(placed), &motion, &tracked.head_transforms(&track))?;
        work.progress(done.fetch_add(1, Ordering::Relaxed) + 1, clips.len());
        Ok((placed.part == Part::Train).then(|| (sum(&motion), motion.len())))
    };
    let training = clips.par_iter().map(convert).collect::<Result<Vec<_>>>()?;
    let (sums, frames): (Motion, Vec<usize>) = training.into_iter().flatten().unzip();
    let frames = frames.iter().sum::<usize>() as f32;
    save(AVERAGE, &[sum(&sums).iter().map(|total| total / frames).collect()], &[])
}

/// Reads what this step wrote.
#[derive(Clone, Copy)]
pub(crate) struct TargetsOutput<'a>(pub &'a Plan);

impl TargetsOutput<'_> {
    pub fn displacements(&self, clip: &PlacedClip) -> Result<Motion> {
        Ok(NpzReader::open(&self.0.file(Task::Targets, &file_name(clip)))?.point_sets(ARRAY)?)
    }

    pub fn head_places_in(&self, clip: &PlacedClip) -> Result<Vec<HeadPlace>> {
        read_head_places(&self.0.file(Task::Targets, &file_name(clip)))
    }

    /// For each frame of every clip.
    pub fn head_places(&self) -> Result<Vec<HeadPlace>> {
        let read = |clip| self.head_places_in(clip);
        Ok(self.0.project.clips.iter().map(read).collect::<Result<Vec<_>>>()?.concat())
    }

    /// Where the probe's scored points belong in each frame.
    pub fn targets(&self, probe: &SampledFace, clip: &PlacedClip) -> Result<Motion> {
        Ok(self.displacements(clip)?.iter().map(|frame| probe.target(frame)).collect())
    }

    /// The performed mouth and the tracked one, through each clip.
    pub fn mouths(
        &self,
        probe: &SampledFace,
        cover: &Correspondence,
        controls: &ControlRuns,
        clips: &[&PlacedClip],
    ) -> Result<[Vec<Vec<MouthShape>>; 2]> {
        let tracked = |clip: &&PlacedClip| {
            Ok(self.displacements(clip)?.iter().map(|f| cover.tracked_mouth(f)).collect())
        };
        Ok([
            controls.par_iter().map(|run| probe.mouths(run)).collect(),
            clips.par_iter().map(tracked).collect::<Result<_>>()?,
        ])
    }

    pub fn average_displacement(&self) -> Result<Vec<Vec3>> {
        Ok(NpzReader::open(&self.0.file(Task::Targets, AVERAGE))?.point_sets(ARRAY)?.concat())
    }

    pub fn score(
        &self,
        probe: &SampledFace,
        prediction: Prediction,
        clips: &[&PlacedClip],
    ) -> Result<Score> {
        score(probe, prediction, clips.len(), |index| self.displacements(clips[index]))
    }
}
