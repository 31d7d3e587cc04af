//! How this person blinks and moves their head, measured on the training clips.

use std::path::Path;

use alive_animation::life::{Habits, TrackedClip};
use alive_fit::Part;
use alive_rig::Face;
use glam::Mat4;
use rayon::prelude::*;

use super::Work;
use crate::plan::{Plan, Task};
use crate::project::PlacedClip;
use crate::{Result, disk};

const VERSION: u64 = 1;
const HABITS: &str = "life.json";
/// Points that a blink moves by less than this share of the most are cheek and brow.
const LID_SHARE: f32 = 0.4;

pub(super) fn run(work: &Work) -> Result<()> {
    let plan = work.plan;
    let probe = plan.cover()?.probe(&Face::plain(plan.their_rig()?), usize::MAX);
    let rig = probe.face.rig();
    let shut = rig.pose(&rig.arkit_values(&[("eyeBlinkLeft", 1.0), ("eyeBlinkRight", 1.0)]));
    let mut lids = Vec::from_iter(
        probe.addresses.iter().zip(shut.iter().zip(rig.rest()).map(|(shut, open)| shut - open)),
    );
    let most = lids.iter().map(|own| own.1.length()).fold(0.0, f32::max);
    lids.retain(|own| own.1.length() > LID_SHARE * most);
    let whole = lids.iter().map(|own| own.1.length_squared()).sum::<f32>().max(f32::MIN_POSITIVE);

    let read = |placed: &&PlacedClip| {
        let closure = |frame: &Vec<_>| {
            lids.iter().map(|(address, blink)| address.at(frame).dot(*blink)).sum::<f32>() / whole
        };
        let turn = |rows| Mat4::from_cols_array(rows).transpose().to_scale_rotation_translation().1;
        Ok(TrackedClip {
            fps: plan.project.recordings[placed.recording].rate.per_second() as f32,
            lids: plan.displacements(placed)?.iter().map(closure).collect(),
            heads: plan.head_places_in(placed)?.iter().map(turn).collect(),
        })
    };
    let clips =
        plan.project.clips_in(Part::Train).par_iter().map(read).collect::<Result<Vec<_>>>()?;
    write_habits(work.out, &Habits::of(&clips))
}

pub(crate) fn write_habits(folder: &Path, habits: &Habits) -> Result<()> {
    disk::write_versioned(&folder.join(HABITS), VERSION, habits)
}

/// A release from before they were measured has none.
pub(crate) fn read_habits(folder: &Path) -> Result<Habits> {
    disk::read_or_default(&folder.join(HABITS), VERSION)
}

impl Plan {
    pub fn habits(&self) -> Result<Habits> {
        read_habits(&self.job(Task::Life).folder)
    }
}
