//! One of the two models in a comparison.

use alive_fit::{MouthCheck, Prediction, Score, Subset, TrackedFace, check_mouth, score};
use alive_footage::Clip;
use alive_lipsync::retarget_features;
use alive_project::{Event, JobState, Observer, Plan, Task};
use alive_release::{LoadedModel, checkpoint};
use alive_render::Painter;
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
pub struct Metrics {
    #[serde(flatten)]
    pub score: Score,
    pub mouth: MouthCheck,
}

/// Frames that were held out from both models.
pub(super) struct SharedClip {
    pub recording: usize,
    pub clip: Clip,
    pub subset: Subset,
    /// Each frame's time in the audio, in seconds.
    pub times: Vec<f64>,
}

pub(super) struct Side<'a> {
    pub model: &'a LoadedModel,
    pub name: String,
    /// An unreleased model gets `u32::MAX`, so that it sorts last.
    pub release_number: u32,
    /// The best validation score minus the worst, over the training seeds.
    pub seed_noise: f32,
    pub footage: ReleasedFootage,
    tracked_face: TrackedFace,
}

/// A model's output for each shared clip, with the tracked mouths.
pub(super) struct Animation {
    pub controls: ControlRuns,
    pub predicted_mouths: Vec<Vec<MouthShape>>,
    pub tracked_mouths: Vec<Vec<MouthShape>>,
}

impl<'a> Side<'a> {
    pub fn new(model: &'a LoadedModel, plan: &Plan) -> Result<Self> {
        let (footage, folder, seed_noise) = match model.release() {
            Some(release) => {
                let manifest = checkpoint::read_manifest(release)?;
                let noise = manifest.record.get("luck").and_then(|value| value.as_f64());
                (ReleasedFootage::read(release)?, release.join("rig"), noise.unwrap_or(0.0) as f32)
            }
            None => {
                let folder = plan.job(Task::Identity).folder.clone();
                (ReleasedFootage::from_plan(plan)?, folder, TrainOutput(plan).runs()?.seed_noise())
            }
        };
        let name = model.name().to_owned();
        let tracked_face = TrackedFace::load(&folder.join(checkpoint::TRACKED_FACE))?;
        let (found, expected) = (plan.project.clips[0].clip.points, tracked_face.rest.len());
        if found != expected {
            let path = plan.project.recordings[0].files.tracks.clone();
            return Err(MotionError::TrackerMismatch { path, found, model: name, expected });
        }
        let release_number = checkpoint::release_number(&name).unwrap_or(u32::MAX);
        Ok(Self { model, name, release_number, seed_noise, footage, tracked_face })
    }

    pub fn infer(
        &self,
        plan: &Plan,
        clips: &[SharedClip],
        observer: Observer,
    ) -> Result<Animation> {
        let (parts, mut controls) = (&self.model.parts, ControlRuns::new());
        for group in clips.chunk_by(|a, b| a.recording == b.recording) {
            let features = self.load_features(plan, group[0].recording, observer)?;
            let infer = |clip: &SharedClip| parts.correction.controls_at(&features, &clip.times);
            controls.par_extend(group.par_iter().map(infer));
        }
        observer(Event::Started { job: "compare" });
        let correspondence = &self.model.correspondence;
        let lips = correspondence.sample(&parts.face, 1);
        let read_mouths = |clip: &SharedClip| {
            let motion = self.displacements(clip)?;
            Ok(motion.iter().map(|frame| correspondence.tracked_mouth(frame)).collect())
        };
        Ok(Animation {
            predicted_mouths: controls.par_iter().map(|run| lips.mouths(run)).collect(),
            tracked_mouths: clips.par_iter().map(read_mouths).collect::<Result<_>>()?,
            controls,
        })
    }

    pub fn evaluate(
        &self,
        animation: &Animation,
        clips: &[SharedClip],
        indices: &[usize],
    ) -> Result<Metrics> {
        let sampled = self.model.correspondence.sample(&self.model.parts.face, usize::MAX);
        let controls = indices.iter().map(|&clip| animation.controls[clip].clone()).collect();
        let load = |index: usize| self.displacements(&clips[indices[index]]);
        let [predicted, tracked] = [&animation.predicted_mouths, &animation.tracked_mouths]
            .map(|mouths| Vec::from_iter(indices.iter().flat_map(|&i| mouths[i].iter().copied())));
        Ok(Metrics {
            score: score(&sampled, Prediction::Posed(&controls), indices.len(), load)?,
            mouth: check_mouth(&predicted, &tracked),
        })
    }

    pub fn sheet_row(&'a self, controls: &'a ControlRuns, painter: &'a Painter) -> ModelRow<'a> {
        let label = vec![self.name.clone()];
        ModelRow {
            label,
            tracked: &self.tracked_face,
            face: &self.model.parts.face,
            controls,
            painter,
        }
    }

    fn displacements(&self, shared_clip: &SharedClip) -> Result<Motion> {
        let track = shared_clip.clip.read()?;
        Ok(alive_fit::displacements(&self.model.correspondence, &self.tracked_face, &track))
    }

    /// Reads the cached features if the same driver made them, and otherwise encodes the audio.
    fn load_features(
        &self,
        plan: &Plan,
        recording: usize,
        observer: Observer,
    ) -> Result<SegmentedFeatures> {
        let (parts, files) = (&self.model.parts, &plan.project.recordings[recording].files);
        let is_cached = plan.state(plan.job(Task::Driver(recording))) == JobState::Done;
        if is_cached && DriverOutput(plan).driver_id(recording)? == parts.driver {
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
