//! One of the two models in a comparison. Each reads the tracks through its correspondence.

use alive_fit::{MouthCheck, Part, Prediction, Score, TrackedFace, check_mouth, score};
use alive_footage::Clip;
use alive_lipsync::retarget_features;
use alive_project::{Event, JobState, Observer, Plan, Task};
use alive_release::{LoadedModel, checkpoint};
use alive_retarget::{ControlRuns, Motion, MouthShape};
use alive_speech::SegmentedFeatures;
use rayon::prelude::*;
use serde::Serialize;

use crate::pictures::mouth::ModelRow;
use crate::released_footage::ReleasedFootage;
use crate::steps::driver::DriverOutput;
use crate::steps::runs::TrainOutput;
use crate::{MotionError, Result};

#[derive(Debug, Serialize)]
pub struct Figures {
    #[serde(flatten)]
    pub score: Score,
    pub mouth: MouthCheck,
}

/// Frames that were held out from both models.
pub(super) struct SharedClip {
    pub recording: usize,
    pub clip: Clip,
    pub part: Part,
    /// Each frame's time in the audio, in seconds.
    pub times: Vec<f64>,
}

pub(super) struct Side<'a> {
    pub model: &'a LoadedModel,
    pub name: String,
    /// Its place among the releases. An unreleased model comes last.
    pub number: u32,
    /// The spread of its scores between seeds.
    pub luck: f32,
    pub footage: ReleasedFootage,
    tracked: TrackedFace,
}

/// A model's output for each shared clip, with the tracked mouths.
pub(super) struct Animation {
    pub controls: ControlRuns,
    pub performed: Vec<Vec<MouthShape>>,
    pub tracked: Vec<Vec<MouthShape>>,
}

impl<'a> Side<'a> {
    pub fn new(model: &'a LoadedModel, plan: &Plan) -> Result<Self> {
        let (footage, folder, luck) = match model.release() {
            Some(release) => {
                let manifest = checkpoint::read_manifest(release)?;
                let luck = manifest.record.get("luck").and_then(|luck| luck.as_f64());
                let luck = luck.unwrap_or_default() as f32;
                (ReleasedFootage::read(release)?, release.join("rig"), luck)
            }
            None => {
                let folder = plan.job(Task::Identity).folder.clone();
                (ReleasedFootage::from_plan(plan)?, folder, TrainOutput(plan).runs()?.seed_noise())
            }
        };
        let name = model.name().to_owned();
        let tracked = TrackedFace::load(&folder.join(checkpoint::TRACKED))?;
        let (found, expected) = (plan.project.clips[0].clip.points, tracked.rest.len());
        if found != expected {
            let path = plan.project.recordings[0].files.tracks.clone();
            return Err(MotionError::OtherTracker { path, found, model: name, expected });
        }
        let number = checkpoint::number_of(&name).unwrap_or(u32::MAX);
        Ok(Self { model, name, number, luck, footage, tracked })
    }

    pub fn infer(
        &self,
        plan: &Plan,
        clips: &[SharedClip],
        observer: Observer,
    ) -> Result<Animation> {
        let (parts, mut controls) = (&self.model.parts, ControlRuns::new());
        for group in clips.chunk_by(|a, b| a.recording == b.recording) {
            let features = self.features(plan, group[0].recording, observer)?;
            let infer = |clip: &SharedClip| parts.correction.controls_at(&features, &clip.times);
            controls.par_extend(group.par_iter().map(infer));
        }
        observer(Event::Started { job: "compare" });
        let correspondence = &self.model.correspondence;
        let lips = correspondence.sample(&parts.face, 1);
        let tracked = |shared: &SharedClip| {
            Ok(self
                .displacements(shared)?
                .iter()
                .map(|f| correspondence.tracked_mouth(f))
                .collect())
        };
        Ok(Animation {
            performed: controls.par_iter().map(|run| lips.mouths(run)).collect(),
            tracked: clips.par_iter().map(tracked).collect::<Result<_>>()?,
            controls,
        })
    }

    /// Scores the clips whose indices are in `chosen`.
    pub fn figures(
        &self,
        animation: &Animation,
        clips: &[SharedClip],
        chosen: &[usize],
    ) -> Result<Figures> {
        let sampled = self.model.correspondence.sample(&self.model.parts.face, usize::MAX);
        let controls = chosen.iter().map(|&clip| animation.controls[clip].clone()).collect();
        let load = |number: usize| self.displacements(&clips[chosen[number]]);
        let [performed, tracked] = [&animation.performed, &animation.tracked]
            .map(|all| Vec::from_iter(chosen.iter().flat_map(|&clip| all[clip].iter().copied())));
        Ok(Figures {
            score: score(&sampled, Prediction::Posed(&controls), chosen.len(), load)?,
            mouth: check_mouth(&performed, &tracked),
        })
    }

    pub fn shown(&'a self, controls: &'a ControlRuns) -> ModelRow<'a> {
        let label = vec![self.name.clone()];
        ModelRow { label, tracked: &self.tracked, face: &self.model.parts.face, controls }
    }

    fn displacements(&self, shared: &SharedClip) -> Result<Motion> {
        Ok(alive_fit::displacements(
            &self.model.correspondence,
            &self.tracked,
            &shared.clip.read()?,
        ))
    }

    /// Reads the cached features if the same driver made them, and otherwise encodes the audio.
    fn features(
        &self,
        plan: &Plan,
        recording: usize,
        observer: Observer,
    ) -> Result<SegmentedFeatures> {
        let (parts, files) = (&self.model.parts, &plan.project.recordings[recording].files);
        let is_cached = plan.state(plan.job(Task::Driver(recording))) == JobState::Done;
        if is_cached && DriverOutput(plan).identity(recording)? == parts.driver {
            return Ok(retarget_features(
                DriverOutput(plan).features(recording)?,
                &parts.retarget_map,
            ));
        }
        observer(Event::Started { job: &format!("listen {}", files.name) });
        let relay = |event: alive_release::Event| observer(event.into());
        Ok(self.model.inference(files.curves.as_deref(), &relay)?.encode(&files.audio, &relay)?)
    }
}
