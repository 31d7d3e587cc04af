//! Trains the base's networks through its head, and scores them on people who were held out.

use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};

use alive_fit::check_mouth;
use alive_lipsync::{BaseScores, Correction};
use alive_math::statistics::{evenly_spaced, mean};
use alive_project::{Event, Observer, Settings};
use alive_retarget::MouthShape;
use alive_train::{
    ComputeDevice, LossSettings, LossTables, TrainSettings, Trainer, TrainingSetup,
    input_statistics,
};
use rayon::prelude::*;

use super::head::SCORED_VERTICES;
use super::shards::{Encoder, Shards, examples};
use super::take::Take;
use crate::threads::map_on_threads;
use crate::{MotionError, Result};

const STEPS_PER_SHARD: usize = 80;
const MAX_SCORED_CLIPS: usize = 30;
const LOSS: LossSettings = LossSettings {
    points: SCORED_VERTICES,
    lips: 1.0,
    velocity: 1.5,
    lip_gap: 1.0,
    jaw: 0.05,
    effort: 1.0,
};

/// An encoder's many features are easy to memorise, so more of them are dropped out.
fn train_settings(steps: usize, is_spectral: bool) -> TrainSettings {
    TrainSettings {
        seeds: vec![1, 2],
        steps,
        validate_every: steps,
        batch_size: 6,
        window_rows: 130,
        learning_rate: if is_spectral { 0.003 } else { 0.0015 },
        weight_decay: 0.05,
        dropout: if is_spectral { 0.3 } else { 0.2 },
        input_dropout: if is_spectral { 0.3 } else { 0.6 },
        augmented_share: 0.7,
    }
}

pub(super) struct Lesson<'a> {
    /// The folder of videos, for messages.
    pub folder: &'a Path,
    pub takes: &'a [&'a Take],
    pub encoder: &'a Encoder<'a>,
    pub steps: usize,
    pub is_spectral: bool,
    /// A base has the network of a creator's default settings, so that a creator can start from it.
    pub defaults: &'a Settings,
    pub device: &'a ComputeDevice,
}

/// Returns one network for each seed.
pub(super) fn learn(lesson: &Lesson, observer: Observer) -> Result<Vec<Correction>> {
    let Lesson { takes, encoder, steps, device, .. } = *lesson;
    let (settings, shards) =
        (&train_settings(steps, lesson.is_spectral), Shards::new(takes, encoder));
    let first_shard = shards.draw(0, settings.augmented_share)?;
    let first = &examples(&first_shard);
    if first.is_empty() {
        return Err(MotionError::NoSpeechInClips { path: lesson.folder.into() });
    }
    let untrained =
        &encoder.head.untrained(lesson.defaults.network.clone(), input_statistics(first));
    let loss = &LossTables::new(&encoder.head.sampled, &untrained.driven, &LOSS);
    let setup =
        TrainingSetup { untrained, examples: first, augmented: &[], loss, settings, device };
    let trainers = settings.seeds.iter().map(|&seed| Trainer::new(setup, seed));
    let mut trainers = trainers.collect::<Result<Vec<_>, _>>()?;

    let (done, total) = (AtomicUsize::new(0), steps * trainers.len());
    let after_step =
        || observer(Event::Progress { done: done.fetch_add(1, Ordering::Relaxed) + 1, total });
    for (number, start) in (0..).zip((0..steps).step_by(STEPS_PER_SHARD)) {
        let shard =
            if number == 0 { Vec::new() } else { shards.draw(number, settings.augmented_share)? };
        let drawn = examples(&shard);
        let (examples, steps) = (
            if drawn.is_empty() { first } else { &drawn },
            start..steps.min(start + STEPS_PER_SHARD),
        );
        let losses = map_on_threads(&mut trainers, |trainer| {
            Ok(trainer.train_on(examples, &[], steps.clone(), after_step)?)
        })?;
        if !losses.iter().all(|loss| loss.is_finite()) {
            return Err(MotionError::BaseDiverged { path: lesson.folder.into() });
        }
    }
    trainers.iter().map(|trainer| Ok(trainer.current_correction()?)).collect()
}

/// Scores the mean of the networks on each person's takes.
pub(super) fn score(
    networks: &[Correction],
    people: &[Vec<&Take>],
    encoder: &Encoder,
) -> Result<Option<BaseScores>> {
    let mouths = |&(take, clip): &(&Take, usize)| -> Result<(Vec<MouthShape>, Vec<MouthShape>)> {
        let clip = encoder.encode(take, clip, None)?;
        let runs = Vec::from_iter(
            networks.iter().map(|network| network.controls_at(&clip.speech, &clip.times)),
        );
        let frame = |frame: usize| {
            (0..runs[0][frame].len()).map(|c| mean(runs.iter().map(|run| run[frame][c]))).collect()
        };
        let controls = Vec::from_iter((0..clip.times.len()).map(frame));
        Ok((encoder.head.sampled.mouths(&controls), clip.targets.mouths))
    };
    let mut checks = Vec::new();
    for takes in people {
        let clips = Vec::from_iter(takes.iter().flat_map(|take| take.clips()));
        let picks = Vec::from_iter(evenly_spaced(clips.len(), MAX_SCORED_CLIPS).map(|n| clips[n]));
        let (predicted, tracked): (Vec<_>, Vec<_>) =
            picks.par_iter().map(mouths).collect::<Result<_>>()?;
        checks.push(check_mouth(&predicted.concat(), &tracked.concat()));
    }
    Ok((!checks.is_empty()).then(|| BaseScores {
        people: checks.len(),
        opening_r: mean(checks.iter().map(|check| check.opening.r)),
        width_r: mean(checks.iter().map(|check| check.width.r)),
    }))
}
