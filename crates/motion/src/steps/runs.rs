//! Scores and loads training runs. There is one run per seed, and the best one is the winner.

use std::collections::BTreeMap;

use alive_files::disk;
use alive_fit::{MouthCheck, Prediction, Score, score};
use alive_lipsync::{Correction, baseline_controls};
use alive_project::{ClipEntry, Plan, Project, Task};
use alive_release::checkpoint::Parts;
use alive_retarget::{ControlRuns, SampledFace};
use alive_rig::{RetargetMap, Rig};
use alive_speech::SegmentedFeatures;
use alive_train::{Targets, ValidationPoint};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::Result;
use crate::steps::augment::ExcerptFrames;
use crate::steps::driver::{DriverOutput, RETARGET_MAP};
use crate::steps::lag::Soundtracks;
use crate::steps::{CeilingOutput, TargetsOutput};

pub(super) const RUNS: &str = "runs.json";
const OPEN_MOUTH_METRES: f32 = 0.003;
const MAX_MISSED_SPEECH: f32 = 0.1;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Run {
    /// The seed, followed by a short hash of the inputs and weights that makes the name unique.
    pub name: String,
    pub validation: Score,
    /// The whole-face score on augmented validation audio. It is absent for precomputed curves.
    #[serde(rename = "altered")]
    pub augmented: Option<f32>,
    pub mouth: MouthCheck,
    pub history: Vec<ValidationPoint>,
}

/// Runs that differ only in their seed, scored on the same validation frames and vertices.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Runs {
    pub winner: String,
    pub runs: Vec<Run>,
    /// The share of open-mouthed training frames in which no speech was found.
    #[serde(rename = "unheard")]
    pub missed_speech: f32,
    /// If this is false, the runs were scored on their training clips, which flatters them.
    pub is_held_out: bool,
}

impl Runs {
    pub fn warning(&self) -> Option<String> {
        (self.missed_speech > MAX_MISSED_SPEECH).then(|| {
            format!(
                "No speech was found in {:.0}% of the training frames with an open mouth, so they are not \
                 trained on. Usual causes: music or loud noise, whispering, or silent expressions.",
                100.0 * self.missed_speech
            )
        })
    }

    /// Returns a score of one of the runs, unless it is from training clips.
    pub fn if_known(&self, score: f32) -> Option<f32> {
        self.is_held_out.then_some(score)
    }

    /// Returns the difference in score between the best run and the worst.
    pub fn seed_noise(&self) -> f32 {
        let scores = || self.runs.iter().map(|run| run.validation.face);
        scores().fold(f32::MIN, f32::max) - scores().fold(f32::MAX, f32::min)
    }
}

pub(super) fn missed_speech_share(
    soundtracks: &Soundtracks,
    clips: &[&ClipEntry],
    targets: &BTreeMap<usize, Targets>,
) -> f32 {
    let (mut open, mut missed) = (0.0, 0.0);
    for clip in clips {
        for (time, mouth) in soundtracks.times(clip).into_iter().zip(&targets[&clip.index].mouths) {
            if mouth.opening() > OPEN_MOUTH_METRES {
                open += 1.0;
                missed += f32::from(!soundtracks.features(clip).is_spoken(time));
            }
        }
    }
    missed / f32::max(open, 1.0)
}

pub(super) fn augmented_score(
    project: &Project,
    targets: &TargetsOutput,
    sampled: &SampledFace,
    correction: &Correction,
    excerpts: &[(SegmentedFeatures, ExcerptFrames)],
) -> Result<Option<f32>> {
    let infer = |(features, frames): &(SegmentedFeatures, ExcerptFrames)| {
        correction.controls_at(features, &frames.times)
    };
    let clips = Vec::from_iter(excerpts.chunk_by(|a, b| a.1.clip == b.1.clip));
    let controls: ControlRuns =
        clips.par_iter().map(|clip| clip.iter().flat_map(infer).collect()).collect();
    let load_motion = |index: usize| -> Result<_> {
        let motion = targets.displacements(&project.clips[clips[index][0].1.clip])?;
        let rows = clips[index]
            .iter()
            .flat_map(|(_, frames)| &motion[frames.first..][..frames.times.len()]);
        Ok(rows.cloned().collect())
    };
    let score = score(sampled, Prediction::Posed(&controls), clips.len(), load_motion)?;
    Ok((!excerpts.is_empty()).then_some(score.face))
}

impl Soundtracks<'_> {
    pub fn driver_alone(&self, rig: &Rig, map: &RetargetMap, clips: &[&ClipEntry]) -> ControlRuns {
        let controls = |clip: &&ClipEntry| {
            baseline_controls(
                rig.controls(),
                &map.controls(),
                &self.features(clip).full_audio,
                &self.times(clip),
            )
        };
        clips.iter().map(controls).collect()
    }

    pub fn infer(&self, correction: &Correction, clips: &[&ClipEntry]) -> ControlRuns {
        clips
            .par_iter()
            .map(|clip| correction.controls_at(self.features(clip), &self.times(clip)))
            .collect()
    }
}

#[derive(Clone, Copy)]
pub(crate) struct TrainOutput<'a>(pub &'a Plan);

impl TrainOutput<'_> {
    pub fn runs_path(&self) -> std::path::PathBuf {
        self.0.file(Task::Train, RUNS)
    }

    pub fn runs(&self) -> Result<Runs> {
        Ok(disk::read_json(&self.runs_path())?)
    }

    /// Loads the best run on validation, with the face, retarget map and driver that it needs.
    pub fn winner(&self) -> Result<Parts> {
        let face = CeilingOutput(self.0).face()?;
        let folder = self.0.file(Task::Train, &self.runs()?.winner);
        let correction = Correction::load(&folder, face.rig().controls())?;
        let (info, choice) = DriverOutput(self.0).info_and_choice()?;
        let retarget_map = disk::read_json(&self.0.file(Task::Train, RETARGET_MAP))?;
        let base = DriverOutput(self.0).base()?;
        Ok(Parts {
            face,
            correction,
            retarget_map,
            driver: info.identity,
            driver_choice: choice,
            base,
        })
    }
}
