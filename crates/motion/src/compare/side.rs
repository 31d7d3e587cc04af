//! One of two models that are compared, with its own way of reading the tracks.

use alive_fit::{MouthCheck, Part, Prediction, Score, TrackedFace, check_mouth, score};
use alive_footage::Clip;
use alive_lipsync::wired;
use alive_project::{Event, JobState, Observer, Plan, Task};
use alive_release::LoadedModel;
use alive_release::checkpoint::{self, TRACKED};
use alive_retarget::{ControlRuns, Correspondence, Motion, MouthShape};
use alive_speech::SegmentedFeatures;
use rayon::prelude::*;
use serde::Serialize;

use crate::pictures::mouth::Shown;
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
pub(super) struct Shared {
    pub recording: usize,
    pub clip: Clip,
    pub part: Part,
    /// In the sound.
    pub times: Vec<f64>,
}

pub(super) struct Side<'a> {
    pub performer: &'a LoadedModel,
    pub name: String,
    /// Its place among the releases. An unreleased model comes last.
    pub number: u32,
    /// The gap in points between its runs.
    pub luck: f32,
    pub footage: ReleasedFootage,
    tracked: TrackedFace,
    cover: &'a Correspondence,
}

/// What a model did in each shared clip, beside what was tracked.
pub(super) struct Act {
    pub controls: ControlRuns,
    pub performed: Vec<Vec<MouthShape>>,
    pub tracked: Vec<Vec<MouthShape>>,
}

impl<'a> Side<'a> {
    pub fn of(performer: &'a LoadedModel, plan: &Plan) -> Result<Self> {
        let (footage, folder, luck) = match performer.release() {
            Some(release) => {
                let manifest = checkpoint::read_manifest(release)?;
                let luck = manifest.record.get("luck").and_then(|luck| luck.as_f64());
                let luck = luck.unwrap_or_default() as f32;
                (ReleasedFootage::read(release)?, release.join("rig"), luck)
            }
            None => {
                let folder = plan.job(Task::Identity).folder.clone();
                (ReleasedFootage::of(plan)?, folder, TrainOutput(&plan).runs()?.luck())
            }
        };
        let name = performer.name().to_owned();
        let tracked = TrackedFace::load(&folder.join(TRACKED))?;
        let (found, expected) = (plan.project.clips[0].clip.points, tracked.rest.len());
        if found != expected {
            let path = plan.project.recordings[0].files.tracks.clone();
            return Err(MotionError::OtherTracker { path, found, model: name, expected });
        }
        let (cover, number) = (&performer.correspondence, checkpoint::number_of(&name));
        Ok(Self {
            performer,
            name,
            number: number.unwrap_or(u32::MAX),
            luck,
            footage,
            tracked,
            cover,
        })
    }

    pub fn act(&self, plan: &Plan, clips: &[Shared], observer: Observer) -> Result<Act> {
        let (parts, mut controls) = (&self.performer.parts, ControlRuns::new());
        for own in clips.chunk_by(|a, b| a.recording == b.recording) {
            let hearing = self.hearing(plan, own[0].recording, observer)?;
            controls.par_extend(
                own.par_iter().map(|c| parts.correction.controls_at(&hearing, &c.times)),
            );
        }
        observer(Event::Started { job: "compare" });
        let lips = self.cover.sample(&parts.face, 1);
        let tracked = |shared: &Shared| {
            Ok(self.displacements(shared)?.iter().map(|f| self.cover.tracked_mouth(f)).collect())
        };
        Ok(Act {
            performed: controls.par_iter().map(|run| lips.mouths(run)).collect(),
            tracked: clips.par_iter().map(tracked).collect::<Result<_>>()?,
            controls,
        })
    }

    /// On the clips with these numbers.
    pub fn figures(&self, act: &Act, clips: &[Shared], chosen: &[usize]) -> Result<Figures> {
        let probe = self.cover.sample(&self.performer.parts.face, usize::MAX);
        let controls = chosen.iter().map(|&clip| act.controls[clip].clone()).collect();
        let load = |number: usize| self.displacements(&clips[chosen[number]]);
        let [performed, tracked] = [&act.performed, &act.tracked]
            .map(|all| Vec::from_iter(chosen.iter().flat_map(|&clip| all[clip].iter().copied())));
        Ok(Figures {
            score: score(&probe, Prediction::Posed(&controls), chosen.len(), load)?,
            mouth: check_mouth(&performed, &tracked),
        })
    }

    pub fn shown(&'a self, controls: &'a ControlRuns) -> Shown<'a> {
        let label = vec![self.name.clone()];
        Shown { label, tracked: &self.tracked, face: &self.performer.parts.face, controls }
    }

    fn displacements(&self, shared: &Shared) -> Result<Motion> {
        Ok(alive_fit::displacements(self.cover, &self.tracked, &shared.clip.read()?))
    }

    /// From the cache, where the same driver has heard this sound.
    fn hearing(
        &self,
        plan: &Plan,
        recording: usize,
        observer: Observer,
    ) -> Result<SegmentedFeatures> {
        let (parts, files) = (&self.performer.parts, &plan.project.recordings[recording].files);
        let is_cached = plan.state(plan.job(Task::Driver(recording))) == JobState::Done;
        if is_cached && DriverOutput(&plan).driver_of(recording)? == parts.driver {
            return Ok(wired(DriverOutput(&plan).hearing(recording)?, &parts.wiring));
        }
        observer(Event::Started { job: &format!("listen {}", files.name) });
        let relay = |event: alive_release::Event| observer(event.into());
        Ok(self.performer.voice(files.curves.as_deref(), &relay)?.encode(&files.sound, &relay)?)
    }
}
