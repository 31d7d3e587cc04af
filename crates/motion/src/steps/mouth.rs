//! Step 7: the winner on the test clips, once it is chosen: scores, mouth check and relations.

use super::ceiling::bounds;
use std::collections::BTreeMap;

use alive_files::{Name, disk};
use alive_fit::{MouthCheck, OpeningTrace, Part, Peak, Prediction, Score, check_mouth};
use alive_lipsync::{Correction, driver_alone};
use alive_project::{Plan, Project, Task};
use alive_retarget::{ControlRuns, MouthShape, SampledFace};
use alive_rig::Face;
use serde::{Deserialize, Serialize};

use crate::Result;
use crate::pictures::mouth::{Shown, mouth_sheet};
use crate::steps::ceiling::Bounds;
use crate::steps::identity::IdentityOutput;
use crate::steps::lag::{LagOutput, Soundtracks};
use crate::steps::runs::TrainOutput;
use crate::steps::targets::TargetsOutput;
use crate::steps::work::Work;
use crate::steps::worst::{WorstClip, worst_clips};

pub(crate) const MOUTH_PICTURE: &str = "mouth.png";
const RESULTS: &str = "results.json";
const TRACES: &str = "traces.json";
const TRACE_SECONDS: f64 = 12.0;
/// About a frame. Viewers begin to notice a mouth that is further off.
const MAX_OUT_OF_TIME_MS: i32 = 40;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Scores {
    pub driver: Score,
    pub model: Score,
    #[serde(flatten)]
    pub bounds: Bounds,
}

impl Scores {
    /// Each with its key in JSON and its name for people, in the order in which they should rise.
    pub fn all(&self) -> [(&'static str, &'static str, &Score); 5] {
        [
            ("driver", "driver alone", &self.driver),
            ("average", "average face, held still", &self.bounds.average),
            ("model", "model", &self.model),
            ("ceiling", "ceiling", &self.bounds.ceiling),
            ("ceiling_with_shapes", "ceiling with extra shapes", &self.bounds.ceiling_with_shapes),
        ]
    }

    /// The whole-face scores as a JSON object, to two decimals.
    pub fn whole_face(&self) -> serde_json::Map<String, serde_json::Value> {
        let rounded = |score: &Score| (f64::from(score.face) * 100.0).round() / 100.0;
        self.all().into_iter().map(|(key, _, score)| (key.into(), rounded(score).into())).collect()
    }
}

/// The validation winner on the test clips.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Results {
    pub frames: usize,
    pub points: usize,
    pub scores: Scores,
    pub mouth: MouthCheck,
    /// How late each recording's sound is against the mouth performed from it. It should be 0.
    pub performed_lag: BTreeMap<Name, Peak>,
    /// Of all clips, the worst first.
    pub worst_clips: Vec<WorstClip>,
}

impl Results {
    /// Each relation that should hold and does not, with its usual causes.
    pub fn broken_relations(&self) -> Vec<String> {
        let Scores { driver, model, bounds } = &self.scores;
        let relations = [
            (
                model.face <= bounds.ceiling_with_shapes.face,
                "The model beats the ceiling with extra shapes, which should bound it. The \
                 ceiling's pulls are too strong, or it has too few steps.",
            ),
            (
                model.face > bounds.average.face,
                "The model does not beat the average face held still. Usual causes: a wrong lag, \
                 sound from another take, too little footage or too few steps.",
            ),
            (
                model.face > driver.face,
                "The model does not beat the driver alone. Usual causes: a wrong lag, too few \
                 steps, or test clips unlike the training clips.",
            ),
        ];
        let late = self
            .performed_lag
            .iter()
            .filter(|(_, peak)| peak.lag.milliseconds().abs() > MAX_OUT_OF_TIME_MS);
        let late = late.map(|(recording, peak)| {
            format!(
                "The performed mouth is out of time with the sound of {recording} by {}. Usual \
                 causes: a wrong or drifting lag, or a model that has not learned.",
                peak.lag
            )
        });
        relations
            .into_iter()
            .filter(|(holds, _)| !holds)
            .map(|(_, text)| text.into())
            .chain(late)
            .collect()
    }
}

/// Opening and width in metres through the first test clips, joined end to end.
#[derive(Serialize, Deserialize)]
pub(crate) struct TracePoint {
    pub seconds: f32,
    pub performed: [f32; 2],
    pub tracked: [f32; 2],
}

pub(super) struct Inputs<'a> {
    pub project: &'a Project,
    pub identity: IdentityOutput<'a>,
    pub lag: LagOutput<'a>,
    pub targets: TargetsOutput<'a>,
    pub train: TrainOutput<'a>,
}

pub(super) fn run(step: &Inputs, work: &Work) -> Result<()> {
    let project = step.project;
    let (winner, cover) = (step.train.winner()?, step.identity.cover()?);
    let sounds = step.lag.soundtracks(&winner.wiring)?;
    let clips = project.clips_in(Part::Test);
    let probe = cover.sample(&winner.face, usize::MAX);
    let controls = sounds.performed(&winner.correction, &clips);
    let (rig, curves) = (winner.face.rig(), winner.wiring.controls());
    let generic: ControlRuns = clips
        .iter()
        .map(|clip| {
            driver_alone(rig.controls(), &curves, &sounds.hearing(clip).whole, &sounds.times(clip))
        })
        .collect();

    work.progress(1, 6);
    let bounds = bounds(project, step.targets, &winner.face, &cover, Part::Test)?;
    work.progress(4, 6);
    let plain = Face::plain(rig.clone());
    let driver = step.targets.score(
        &cover.sample(&plain, usize::MAX),
        Prediction::Posed(&generic),
        &clips,
    )?;
    let model = step.targets.score(&probe, Prediction::Posed(&controls), &clips)?;
    work.progress(5, 6);

    let lips = cover.sample(&winner.face, 1);
    let [performed, tracked] = step.targets.mouths(&lips, &cover, &controls, &clips)?;
    let tracked_face = step.identity.tracked_face()?;
    let shown =
        [(&["model"][..], &winner.face, &controls), (&["driver", "alone"], &plain, &generic)].map(
            |(label, face, controls)| {
                let label = label.iter().map(|&line| line.into()).collect();
                Shown { label, tracked: &tracked_face, face, controls }
            },
        );
    let filmed = Vec::from_iter(clips.iter().map(|placed| (placed.recording, &placed.clip)));
    let picture = mouth_sheet(project, &filmed, &tracked, &shown)?;
    let (performed, tracked) = (performed.concat(), tracked.concat());
    let results = Results {
        frames: tracked.len(),
        points: probe.scored_points(),
        scores: Scores { driver, model, bounds },
        mouth: check_mouth(&performed, &tracked),
        performed_lag: performed_lags(step, &winner.correction, &lips, &sounds)?,
        worst_clips: worst_clips(project, step.targets, &winner.face, &cover, &sounds)?,
    };

    let rate = project.recordings[clips[0].recording].rate;
    let measures = |shape: &MouthShape| [shape.opening(), shape.width];
    let traces = (0..)
        .zip(performed.iter().zip(&tracked))
        .take((TRACE_SECONDS * rate.per_second()) as usize);
    let traces = traces.map(|(frame, (own, other)): (u32, _)| TracePoint {
        seconds: rate.seconds(frame) as f32,
        performed: measures(own),
        tracked: measures(other),
    });
    disk::write_json(&work.out.join(TRACES), &Vec::from_iter(traces))?;
    disk::write_json(&work.out.join(RESULTS), &results)?;
    work.save_picture(MOUTH_PICTURE, &picture)
}

/// This performs on the sound's own clock and applies no lag. A lag applied backwards in both
/// training and scoring would agree with itself everywhere else.
fn performed_lags(
    step: &Inputs,
    correction: &Correction,
    lips: &SampledFace,
    sounds: &Soundtracks,
) -> Result<BTreeMap<Name, Peak>> {
    let mut lags = BTreeMap::new();
    for (number, recording) in step.project.recordings.iter().enumerate() {
        let held_out = step.project.clips_of(number).into_iter().filter(|c| c.part.is_held_out());
        let traces = held_out.map(|placed| {
            let times: Vec<f64> =
                placed.clip.frames.clone().map(|frame| recording.rate.seconds(frame)).collect();
            let mouths = lips.mouths(&correction.controls_at(sounds.hearing(placed), &times));
            OpeningTrace {
                first_frame: placed.clip.frames.start,
                openings: mouths.iter().map(MouthShape::opening).collect(),
            }
        });
        let traces: Vec<_> = traces.collect();
        if !traces.is_empty() {
            let report = step.lag.lag_meter(number)?.measure(&traces, |_| true);
            lags.insert(recording.files.name.clone(), report.peak);
        }
    }
    Ok(lags)
}

/// Reads what this step wrote.
#[derive(Clone, Copy)]
pub(crate) struct MouthOutput<'a>(pub &'a Plan);

impl MouthOutput<'_> {
    pub fn results(&self) -> Result<Results> {
        Ok(disk::read_json(&self.0.file(Task::Mouth, RESULTS))?)
    }

    pub fn mouth_traces(&self) -> Result<Vec<TracePoint>> {
        Ok(disk::read_json(&self.0.file(Task::Mouth, TRACES))?)
    }
}
