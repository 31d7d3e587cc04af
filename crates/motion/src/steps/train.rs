//! Step 6: trains one run for each seed, and ranks the runs on the validation clips.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering};

use alive_files::{FileError, disk, hashes};
use alive_fit::{Prediction, Subset, check_mouth, face_score};
use alive_lipsync::{CORRECTION_FILES, Correction};
use alive_project::{ClipEntry, Event, Project};
use alive_retarget::{SampledFace, Solver};
use alive_rig::RetargetMap;
use alive_train::{
    ComputeDevice, LossTables, MouthRegression, SolvedFrame, Targets, Trainer, TrainingExample,
    TrainingSetup, fit_creator_mouth, start_from_base,
};
use glam::Vec3;
use rayon::prelude::*;

use crate::steps::driver::{DriverOutput, RETARGET_MAP};
use crate::steps::lag::{LagOutput, Soundtracks};
use crate::steps::runs::{RUNS, Run, Runs, augmented_score, missed_speech_share};
use crate::steps::{AugmentOutput, CeilingOutput, IdentityOutput, TargetsOutput, Work};
use crate::threads::map_on_threads;
use crate::{MotionError, Result};

pub(super) struct Inputs<'a> {
    pub project: &'a Project,
    pub identity: IdentityOutput<'a>,
    pub driver: DriverOutput<'a>,
    pub lag: LagOutput<'a>,
    pub targets: &'a TargetsOutput<'a>,
    pub ceiling: CeilingOutput<'a>,
    pub augment: AugmentOutput<'a>,
}

/// `fingerprint` is the hash of everything that the runs depend on.
pub(super) fn run(step: &Inputs, work: &Work, fingerprint: &str) -> Result<()> {
    let project = step.project;
    let settings = &project.profile.settings;
    let device = ComputeDevice::choose(work.device)?;
    (work.observer)(Event::TrainingOn { device: &device.to_string() });
    let (face, correspondence) = (step.ceiling.face()?, step.identity.correspondence()?);
    // This fails if the recordings used different drivers.
    step.driver.info_and_choice()?;
    let retarget_map = step.driver.retarget_map(0, face.rig())?;
    disk::write_json(&work.out.join(RETARGET_MAP), &retarget_map)?;
    let soundtracks = step.lag.soundtracks(&retarget_map)?;
    let (coarse, dense) = (
        correspondence.sample(&face, settings.loss.points),
        correspondence.sample(&face, usize::MAX),
    );

    let clips = project.clips_in(Subset::Train);
    let targets_of = |clip: &&ClipEntry| {
        let motion = step.targets.displacements(clip)?;
        let points = motion.iter().map(|frame| coarse.target(frame)).collect();
        let mouths = motion.iter().map(|frame| correspondence.tracked_mouth(frame)).collect();
        Ok((clip.index, Targets { points, mouths }))
    };
    let clip_targets = clips.par_iter().map(targets_of).collect::<Result<BTreeMap<_, _>>>()?;
    let examples = examples_of(&soundtracks, &clips, &clip_targets);
    if examples.is_empty() {
        return Err(MotionError::NoSpeechInClips { path: project.profile.path.clone() });
    }
    let excerpts = step.augment.excerpts(Subset::Train, &retarget_map)?;
    let augmented = Vec::from_iter(excerpts.iter().flat_map(|(features, frames)| {
        let targets = &clip_targets[&frames.clip];
        TrainingExample::per_utterance(features, &frames.times, targets, frames.first)
    }));
    let mut untrained =
        initial_model(step, &coarse, &retarget_map, &soundtracks, [&examples, &augmented])?;
    step.driver.base()?.iter().for_each(|base| start_from_base(&mut untrained, base));
    let loss = LossTables::new(&coarse, &untrained.driven, &settings.loss);
    let setup = TrainingSetup {
        untrained: &untrained,
        examples: &examples,
        augmented: &augmented,
        loss: &loss,
        settings: &settings.train,
        device: &device,
    };

    let mut regression = MouthRegression::new(&untrained, &coarse, &examples[0]);
    regression.add(&examples);
    regression.add(&augmented);
    let linear_mouth = regression.fit(examples.iter().map(TrainingExample::seconds).sum());

    let val_clips = project.clips_to_check(Subset::Val);
    let val_targets = val_clips.par_iter().map(targets_of).collect::<Result<BTreeMap<_, _>>>()?;
    let val_points = Vec::from_iter(val_clips.iter().map(|c| val_targets[&c.index].points.clone()));
    let val_examples = examples_of(&soundtracks, &val_clips, &val_targets);
    let is_held_out = project.has_clips_in(Subset::Val);
    let val_excerpts = step.augment.excerpts(Subset::Val, &retarget_map)?;
    let done = AtomicUsize::new(0);
    let total_steps = settings.train.seeds.len() * settings.train.steps;
    let report_steps = |steps: usize| {
        work.progress(done.fetch_add(steps, Ordering::Relaxed) + steps, total_steps);
    };
    let train = |&seed: &u32| -> Result<Run> {
        let state_file = work.scratch.join(format!("seed{seed}.npz"));
        let mut trainer = Trainer::new(setup, seed)?;
        // If the saved state cannot be read, training starts again from the beginning.
        if trainer.resume(&state_file).is_ok() {
            (work.observer)(Event::Resumed { seed, step: trainer.steps_done() });
            report_steps(trainer.steps_done());
        }
        while trainer.steps_done() < settings.train.steps {
            let validate = |model: &Correction| -> Result<f32> {
                Ok(face_score(&coarse, &soundtracks.infer(model, &val_clips), &val_points))
            };
            trainer.advance(|| report_steps(1), validate)?;
            disk::replace(&state_file, |partial| trainer.save(partial))?;
        }

        let (correction, history) = trainer.result();
        if history.iter().any(|point| !point.validation.is_finite()) {
            return Err(MotionError::Diverged { path: project.profile.path.clone() });
        }
        let mut correction = correction.clone();
        correction.layout.mouth =
            fit_creator_mouth(&correction, &coarse, &linear_mouth, &val_examples, is_held_out);
        let correction = &correction;
        let name = save_run(work, fingerprint, seed, correction)?;
        let controls = soundtracks.infer(correction, &val_clips);
        let [predicted, tracked] = step
            .targets
            .mouths(&coarse, &correspondence, &controls, &val_clips)?
            .map(|clips| clips.concat());
        let validation = step.targets.score(&dense, Prediction::Posed(&controls), &val_clips)?;
        Ok(Run {
            name,
            validation,
            augmented: augmented_score(project, step.targets, &dense, correction, &val_excerpts)?,
            mouth: check_mouth(&predicted, &tracked),
            history: history.into(),
        })
    };
    let runs = map_on_threads(&settings.train.seeds, train)?;
    let best = runs.iter().max_by(|a, b| a.validation.face.total_cmp(&b.validation.face));
    let winner = best.expect("there are at least two seeds").name.clone();
    let missed_speech = missed_speech_share(&soundtracks, &clips, &clip_targets);
    Ok(disk::write_json(&work.out.join(RUNS), &Runs { winner, runs, missed_speech, is_held_out })?)
}

fn examples_of<'a>(
    soundtracks: &'a Soundtracks,
    clips: &[&ClipEntry],
    targets: &'a BTreeMap<usize, Targets>,
) -> Vec<TrainingExample<'a>> {
    let examples = clips.iter().flat_map(|clip| {
        let (features, times) = (soundtracks.features(clip), soundtracks.times(clip));
        TrainingExample::per_utterance(features, &times, &targets[&clip.index], 0)
    });
    examples.collect()
}

/// Saves a run and returns its name. The name includes a hash of the weights, because the same
/// seed gives slightly different weights on each device.
fn save_run(work: &Work, fingerprint: &str, seed: u32, correction: &Correction) -> Result<String> {
    let folder = work.out.join(format!("seed{seed}"));
    std::fs::create_dir(&folder).map_err(FileError::io(&folder))?;
    correction.save(&folder)?;
    let [config, weights] = CORRECTION_FILES.map(|name| hashes::hash_file(&folder.join(name)));
    let hash = hashes::hash_value(&[fingerprint.into(), config?, weights?]);
    let name = format!("seed{seed}-{}", &hash[..8]);
    std::fs::rename(&folder, work.out.join(&name)).map_err(FileError::io(&folder))?;
    Ok(name)
}

fn initial_model(
    step: &Inputs,
    sampled: &SampledFace,
    retarget_map: &RetargetMap,
    soundtracks: &Soundtracks,
    examples: [&[TrainingExample]; 2],
) -> Result<Correction> {
    let solved = step.ceiling.solved_frames()?;
    let times: Vec<Vec<f64>> =
        step.project.clips.iter().map(|clip| soundtracks.times(clip)).collect();
    let frames = solved.iter().map(|frame| SolvedFrame {
        features: &soundtracks.features(&step.project.clips[frame.clip]).full_audio,
        time: times[frame.clip][frame.frame],
        controls: &frame.controls,
    });
    let profile = &step.project.profile;
    let (controls, curves) = (sampled.face.rig().controls(), retarget_map.controls());
    Ok(alive_train::init_correction(
        controls,
        &curves,
        &profile.settings.network,
        examples.into_iter().flatten(),
        &Vec::from_iter(frames),
        &resting_controls(step, sampled)?,
    ))
}

/// Solves for the controls of the resting face. With extra shapes, they are not all zero.
fn resting_controls(step: &Inputs, sampled: &SampledFace) -> Result<Vec<f32>> {
    let rest = sampled.target(&vec![Vec3::ZERO; step.targets.average_displacement()?.len()]);
    let settings = &step.project.profile.settings.ceiling;
    Ok(Solver::new(&sampled.face, sampled.scored_count(), settings).solve_clip(&[rest]).concat())
}
