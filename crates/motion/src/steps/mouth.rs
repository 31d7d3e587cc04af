//! Step 7: evaluates the best run on the test clips.

use std::collections::BTreeMap;

use alive_files::{Name, disk};
use alive_fit::{MouthCheck, OpeningTrace, Peak, Prediction, Score, Subset, check_mouth};
use alive_lipsync::Correction;
use alive_project::{Plan, Project, Task};
use alive_render::Painter;
use alive_retarget::{MouthShape, SampledFace};
use alive_rig::Face;
use serde::{Deserialize, Serialize};

use crate::Result;
use crate::pictures::mouth::{ModelRow, mouth_sheet};
use crate::steps::ceiling::{Bounds, score_bounds};
use crate::steps::lag::{LagOutput, Soundtracks};
use crate::steps::worst::{WorstClip, worst_clips};
use crate::steps::{IdentityOutput, TargetsOutput, TrainOutput, Work};

pub(crate) const MOUTH_PICTURE: &str = "mouth.png";
const RESULTS: &str = "results.json";
const TRACES: &str = "traces.json";
const TRACE_SECONDS: f64 = 12.0;
/// This is about one frame. Viewers begin to notice a larger lag between mouth and audio.
const MAX_LAG_MS: i32 = 40;
/// A mouth mumbles if it has less of the tracked range than this, or shuts no further than this.
const MIN_OPENING_RANGE: f32 = 0.65;
const MAX_SHUT_GAP_MM: f32 = 1.2;
pub(crate) const SCORES_UNKNOWN: &str = "The scores are unknown, because no footage could be held \
    out to test on. Add a minute of footage to measure them.";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Scores {
    pub driver: Score,
    pub model: Score,
    #[serde(flatten)]
    pub bounds: Bounds,
}

impl Scores {
    /// Returns each score with its JSON key and its label, in the expected order from low to high.
    pub fn all(&self) -> [(&'static str, &'static str, &Score); 5] {
        [
            ("driver", "driver alone", &self.driver),
            ("average", "average face, held still", &self.bounds.average),
            ("model", "model", &self.model),
            ("ceiling", "ceiling", &self.bounds.ceiling),
            ("ceiling_with_shapes", "ceiling with extra shapes", &self.bounds.ceiling_with_shapes),
        ]
    }

    /// Returns the whole-face scores as a JSON object, to two decimals.
    pub fn whole_face(&self) -> serde_json::Map<String, serde_json::Value> {
        let rounded = |score: &Score| (f64::from(score.face) * 100.0).round() / 100.0;
        self.all().into_iter().map(|(key, _, score)| (key.into(), rounded(score).into())).collect()
    }
}

/// The test results of the run that scored best on validation.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Results {
    /// If this is false, they are from the training clips, and serve only to find a broken model.
    pub is_held_out: bool,
    pub frames: usize,
    #[serde(rename = "points")]
    pub vertices: usize,
    pub scores: Scores,
    pub mouth: MouthCheck,
    pub driver_mouth: MouthCheck,
    /// The lag between each recording's audio and the mouth inferred from it. It should be 0.
    #[serde(rename = "performed_lag")]
    pub residual_lag: BTreeMap<Name, Peak>,
    /// The most suspect clips of all subsets, worst first.
    pub worst_clips: Vec<WorstClip>,
}

impl Results {
    /// Returns a warning, with the usual causes, for each sanity check that fails.
    pub fn failed_checks(&self) -> Vec<String> {
        let Scores { driver, model, bounds } = &self.scores;
        let checks = [
            (
                model.face <= bounds.ceiling_with_shapes.face,
                "The model beats the ceiling with extra shapes, which should bound it. In \
                 [ceiling], lower the `pull_to_` settings or raise `steps`.",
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
        let (range, gap_mm) = (self.mouth.opening.range, self.mouth.shut_gap_mm.unwrap_or(0.0));
        let mumbling = (range < MIN_OPENING_RANGE || gap_mm > MAX_SHUT_GAP_MM).then(|| {
            format!(
                "The mouth mumbles: it opens over {range:.2} of the tracked range, and leaves \
                 {gap_mm:.1} mm when it should shut. Usual causes: a wrong lag, or too few steps."
            )
        });
        let lags = self.residual_lag.iter();
        let lag_faults = lags.filter(|(_, peak)| peak.lag.milliseconds().abs() > MAX_LAG_MS);
        let lag_faults = lag_faults.map(|(recording, peak)| {
            format!(
                "The performed mouth is out of time with the sound of {recording} by {}. Usual \
                 causes: a wrong or drifting lag, or a model that has not learned.",
                peak.lag
            )
        });
        let failures = checks.into_iter().filter(|(holds, _)| !holds);
        failures.map(|(_, text)| text.into()).chain(mumbling).chain(lag_faults).collect()
    }
}

/// The mouth's opening and width in metres, at one frame of the concatenated test clips.
#[derive(Serialize, Deserialize)]
pub(crate) struct TracePoint {
    pub seconds: f32,
    #[serde(rename = "performed")]
    pub predicted: [f32; 2],
    pub tracked: [f32; 2],
}

pub(super) struct Inputs<'a> {
    pub project: &'a Project,
    pub identity: IdentityOutput<'a>,
    pub lag: LagOutput<'a>,
    pub targets: &'a TargetsOutput<'a>,
    pub train: TrainOutput<'a>,
}

pub(super) fn run(step: &Inputs, work: &Work) -> Result<()> {
    let project = step.project;
    let (winner, correspondence) = (step.train.winner()?, step.identity.correspondence()?);
    let soundtracks = step.lag.soundtracks(&winner.retarget_map)?;
    let clips = project.clips_to_check(Subset::Test);
    let sampled = correspondence.sample(&winner.face, usize::MAX);
    let controls = soundtracks.infer(&winner.correction, &clips);
    let rig = winner.face.rig();
    let baseline = soundtracks.driver_alone(rig, &winner.retarget_map, &clips);

    work.progress(1, 6);
    let bounds = score_bounds(project, step.targets, &winner.face, &correspondence, Subset::Test)?;
    work.progress(4, 6);
    let plain = Face::plain(rig.clone());
    let sampled_plain = correspondence.sample(&plain, usize::MAX);
    let driver = step.targets.score(&sampled_plain, Prediction::Posed(&baseline), &clips)?;
    let model = step.targets.score(&sampled, Prediction::Posed(&controls), &clips)?;
    work.progress(5, 6);

    let lips = correspondence.sample(&winner.face, 1);
    let [predicted, tracked] = step.targets.mouths(&lips, &correspondence, &controls, &clips)?;
    let tracked_face = step.identity.tracked_face()?;
    let painter = &Painter::new(project.profile.stock_rig()?.look(winner.face.rig()));
    let row =
        |label, face, controls| ModelRow { label, tracked: &tracked_face, face, controls, painter };
    let rows = [
        row(vec!["model".into()], &winner.face, &controls),
        row(vec!["driver".into(), "alone".into()], &plain, &baseline),
    ];
    let sheet_clips = Vec::from_iter(clips.iter().map(|entry| (entry.recording, &entry.clip)));
    let picture = mouth_sheet(project, &sheet_clips, &tracked, &rows)?;
    let (predicted, tracked) = (predicted.concat(), tracked.concat());
    let results = Results {
        is_held_out: project.has_clips_in(Subset::Test),
        frames: tracked.len(),
        vertices: sampled.scored_count(),
        scores: Scores { driver, model, bounds },
        mouth: check_mouth(&predicted, &tracked),
        driver_mouth: check_mouth(
            &correspondence.sample(&plain, 1).mouths(&baseline.concat()),
            &tracked,
        ),
        residual_lag: residual_lags(step, &winner.correction, &lips, &soundtracks)?,
        worst_clips: worst_clips(
            project,
            step.targets,
            &winner.face,
            &correspondence,
            &soundtracks,
        )?,
    };

    let rate = project.recordings[clips[0].recording].rate;
    let measures = |shape: &MouthShape| [shape.opening(), shape.width];
    let traces = (0..)
        .zip(predicted.iter().zip(&tracked))
        .take((TRACE_SECONDS * rate.per_second()) as usize);
    let traces = traces.map(|(frame, (predicted, tracked)): (u32, _)| TracePoint {
        seconds: rate.seconds(frame) as f32,
        predicted: measures(predicted),
        tracked: measures(tracked),
    });
    disk::write_json(&work.out.join(TRACES), &Vec::from_iter(traces))?;
    disk::write_json(&work.out.join(RESULTS), &results)?;
    work.save_picture(MOUTH_PICTURE, &picture)
}

/// Measures the lag of the inferred mouth against its audio, with no lag correction applied.
/// Only this check would catch a lag applied with the wrong sign in both training and scoring.
fn residual_lags(
    step: &Inputs,
    correction: &Correction,
    lips: &SampledFace,
    soundtracks: &Soundtracks,
) -> Result<BTreeMap<Name, Peak>> {
    let mut lags = BTreeMap::new();
    for (index, recording) in step.project.recordings.iter().enumerate() {
        let mut clips = step.project.clips_of(index);
        clips.retain(|clip| clip.subset.is_held_out() || !step.project.has_clips_in(Subset::Test));
        let traces = clips.into_iter().map(|entry| {
            let times: Vec<f64> =
                entry.clip.frames.clone().map(|frame| recording.rate.seconds(frame)).collect();
            let mouths = lips.mouths(&correction.controls_at(soundtracks.features(entry), &times));
            OpeningTrace {
                first_frame: entry.clip.frames.start,
                openings: mouths.iter().map(MouthShape::opening).collect(),
            }
        });
        let traces: Vec<_> = traces.collect();
        if !traces.is_empty() {
            let report = step.lag.meter(index)?.measure(&traces, |_| true);
            lags.insert(recording.files.name.clone(), report.peak);
        }
    }
    Ok(lags)
}

#[derive(Clone, Copy)]
pub(crate) struct MouthOutput<'a>(pub &'a Plan);

impl MouthOutput<'_> {
    pub fn results(&self) -> Result<Results> {
        Ok(disk::read_json(&self.0.file(Task::Mouth, RESULTS))?)
    }

    pub fn traces(&self) -> Result<Vec<TracePoint>> {
        Ok(disk::read_json(&self.0.file(Task::Mouth, TRACES))?)
    }
}
