//! Trained runs: measuring them, and reading them back.

use std::collections::BTreeMap;

use alive_files::disk;
use alive_fit::{MouthCheck, Prediction, Score, score};
use alive_lipsync::Correction;
use alive_project::{PlacedClip, Plan, Project, Task};
use alive_release::checkpoint::Parts;
use alive_retarget::{ControlRuns, SampledFace};
use alive_speech::SegmentedFeatures;
use alive_train::{Targets, ValidationPoint};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::Result;
use crate::steps::augment::Frames;
use crate::steps::ceiling::CeilingOutput;
use crate::steps::driver::{DriverOutput, WIRING};
use crate::steps::lag::Soundtracks;
use crate::steps::targets::TargetsOutput;

pub(super) const RUNS: &str = "runs.json";
const OPEN_MOUTH_METRES: f32 = 0.003;
const MAX_UNHEARD: f32 = 0.1;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Run {
    /// Its seed and the start of a hash of its inputs and weights, so that no other run shares it.
    pub name: String,
    pub validation: Score,
    /// The whole-face score on the same clips with their sound altered, where the driver can hear that.
    pub altered: Option<f32>,
    pub mouth: MouthCheck,
    pub history: Vec<ValidationPoint>,
}

/// Runs that differ only in their seed, scored on the same validation frames and points.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Runs {
    pub winner: String,
    pub runs: Vec<Run>,
    /// Of the training frames with an open mouth, the share in which no speech was found.
    pub unheard: f32,
}

impl Runs {
    pub fn warning(&self) -> Option<String> {
        (self.unheard > MAX_UNHEARD).then(|| {
            format!(
                "No speech was found in {:.0}% of the training frames with an open mouth, and they teach \
                 nothing. Usual causes: music or loud noise, whispering, or faces pulled in silence.",
                100.0 * self.unheard
            )
        })
    }

    /// The gap in points between the best run and the worst.
    pub fn luck(&self) -> f32 {
        let scores = || self.runs.iter().map(|run| run.validation.face);
        scores().fold(f32::MIN, f32::max) - scores().fold(f32::MAX, f32::min)
    }
}

pub(super) fn unheard_share(
    sounds: &Soundtracks,
    clips: &[&PlacedClip],
    targets: &BTreeMap<usize, Targets>,
) -> f32 {
    let (mut open, mut unheard) = (0.0, 0.0);
    for clip in clips {
        for (time, mouth) in sounds.times(clip).into_iter().zip(&targets[&clip.number].mouths) {
            if mouth.opening() > OPEN_MOUTH_METRES {
                open += 1.0;
                unheard += f32::from(!sounds.hearing(clip).is_spoken(time));
            }
        }
    }
    unheard / f32::max(open, 1.0)
}

pub(super) fn altered_score(
    project: &Project,
    targets: TargetsOutput,
    probe: &SampledFace,
    correction: &Correction,
    excerpts: &[(SegmentedFeatures, Frames)],
) -> Result<Option<f32>> {
    let perform = |(hearing, frames): &(SegmentedFeatures, Frames)| {
        correction.controls_at(hearing, &frames.times)
    };
    let clips = Vec::from_iter(excerpts.chunk_by(|a, b| a.1.clip == b.1.clip));
    let controls: ControlRuns =
        clips.par_iter().map(|own| own.iter().flat_map(perform).collect()).collect();
    let tracked = |number: usize| -> Result<_> {
        let motion = targets.displacements(&project.clips[clips[number][0].1.clip])?;
        let each = clips[number]
            .iter()
            .flat_map(|(_, frames)| &motion[frames.first..][..frames.times.len()]);
        Ok(each.cloned().collect())
    };
    let score = score(probe, Prediction::Posed(&controls), clips.len(), tracked)?;
    Ok((!excerpts.is_empty()).then_some(score.face))
}

impl Soundtracks<'_> {
    /// The controls that a correction gives for each frame of some clips.
    pub fn performed(&self, correction: &Correction, clips: &[&PlacedClip]) -> ControlRuns {
        clips
            .par_iter()
            .map(|clip| correction.controls_at(self.hearing(clip), &self.times(clip)))
            .collect()
    }
}

/// Reads what this step wrote.
#[derive(Clone, Copy)]
pub(crate) struct TrainOutput<'a>(pub &'a Plan);

impl TrainOutput<'_> {
    pub fn runs_path(&self) -> std::path::PathBuf {
        self.0.file(Task::Train, RUNS)
    }

    pub fn runs(&self) -> Result<Runs> {
        Ok(disk::read_json(&self.runs_path())?)
    }

    /// The run that won on validation, with all that it was trained through.
    pub fn winner(&self) -> Result<Parts> {
        let face = CeilingOutput(self.0).face()?;
        let correction = Correction::load(
            &self.0.file(Task::Train, &self.runs()?.winner),
            face.rig().controls(),
        )?;
        let ((card, choice), wiring) =
            (DriverOutput(self.0).driver()?, disk::read_json(&self.0.file(Task::Train, WIRING))?);
        Ok(Parts { face, correction, wiring, driver: card.identity, choice })
    }
}
