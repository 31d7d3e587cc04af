//! Measures how the creator blinks and moves their head in the training clips, for idle motion.

use alive_animation::life::{Habits, TrackedClip};
use alive_fit::Subset;
use alive_project::{ClipEntry, Plan, Project, Task};
use alive_release::{read_habits, write_habits};
use alive_rig::Face;
use glam::Mat4;
use rayon::prelude::*;

use crate::Result;
use crate::steps::{IdentityOutput, TargetsOutput, Work};

/// A vertex is part of an eyelid if a blink moves it more than this fraction of the largest offset.
const MIN_LID_SHARE: f32 = 0.4;

pub(super) struct Inputs<'a> {
    pub project: &'a Project,
    pub identity: IdentityOutput<'a>,
    pub targets: &'a TargetsOutput<'a>,
}

pub(super) fn run(step: &Inputs, work: &Work) -> Result<()> {
    let project = step.project;
    let correspondence = step.identity.correspondence()?;
    let sampled = correspondence.sample(&Face::plain(step.identity.reshaped_rig()?), usize::MAX);
    let rig = sampled.face.rig();
    let shut_pose = rig.pose(&rig.arkit_values(&[("eyeBlinkLeft", 1.0), ("eyeBlinkRight", 1.0)]));
    let blink = shut_pose.iter().zip(rig.rest()).map(|(shut, open)| shut - open);
    let mut lids = Vec::from_iter(sampled.surface_points.iter().zip(blink));
    let largest = lids.iter().map(|lid| lid.1.length()).fold(0.0, f32::max);
    lids.retain(|lid| lid.1.length() > MIN_LID_SHARE * largest);
    let norm = lids.iter().map(|lid| lid.1.length_squared()).sum::<f32>().max(f32::MIN_POSITIVE);

    let heads = step.targets.head_poses()?;
    let read = |entry: &&ClipEntry| {
        let first: usize = project.clips[..entry.index].iter().map(|e| e.clip.frames.len()).sum();
        // Project each frame onto the rig's blink, so that 0 is open and 1 is shut.
        let closure = |frame: &Vec<_>| {
            lids.iter().map(|(point, blink)| point.at(frame).dot(*blink)).sum::<f32>() / norm
        };
        let quat = |rows| Mat4::from_cols_array(rows).transpose().to_scale_rotation_translation().1;
        Ok(TrackedClip {
            fps: project.recordings[entry.recording].rate.per_second() as f32,
            lids: step.targets.displacements(entry)?.iter().map(closure).collect(),
            heads: heads[first..][..entry.clip.frames.len()].iter().map(quat).collect(),
        })
    };
    let clips = project.clips_in(Subset::Train).par_iter().map(read).collect::<Result<Vec<_>>>()?;
    Ok(write_habits(work.out, &Habits::measure(&clips))?)
}

#[derive(Clone, Copy)]
pub(crate) struct LifeOutput<'a>(pub &'a Plan);

impl LifeOutput<'_> {
    pub fn habits(&self) -> Result<Habits> {
        Ok(read_habits(&self.0.job(Task::Life).folder)?)
    }
}
