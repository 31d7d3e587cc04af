//! Trains the base's networks through its head, and scores them on people who were held out.

use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};

use alive_fit::check_mouth;
use alive_lipsync::{Base, BaseScores, Correction, MouthBlend};
use alive_math::statistics::{evenly_spaced, mean};
use alive_project::{Event, Observer, Settings};
use alive_retarget::MouthShape;
use alive_train::{
    ComputeDevice, LossSettings, LossTables, MouthRegression, TrainSettings, Trainer,
    TrainingSetup, fit_base_mouth, input_statistics,
};
use ndarray::Array2;
use rayon::prelude::*;

use super::head::SCORED_VERTICES;
use super::shards::{Encoder, Shards, examples};
use super::take::Take;
use crate::threads::map_on_threads;
use crate::{MotionError, Result};

const STEPS_PER_SHARD: usize = 80;
/// A linear model of bands alone is too weak to help.
const LINEAR_SHARE: f32 = 0.45;
const MAX_SCORED_CLIPS: usize = 30;
const LOSS: LossSettings = LossSettings {
    points: SCORED_VERTICES,
    lips: 1.0,
    velocity: 2.5,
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
        augmented_share: 0.5,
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

/// Returns one network for each seed, and the blend that follows their mean.
pub(super) fn learn(
    lesson: &Lesson,
    observer: Observer,
) -> Result<(Vec<Correction>, Option<MouthBlend>)> {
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

    let mut regression = MouthRegression::new(untrained, &encoder.head.sampled, &first[0]);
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
        regression.add(examples);
        let losses = map_on_threads(&mut trainers, |trainer| {
            Ok(trainer.train_on(examples, &[], steps.clone(), after_step)?)
        })?;
        if !losses.iter().all(|loss| loss.is_finite()) {
            return Err(MotionError::BaseDiverged { path: lesson.folder.into() });
        }
    }
    let networks =
        trainers.iter().map(Trainer::current_correction).collect::<Result<Vec<_>, _>>()?;
    let linear = regression.fit(takes.iter().map(|take| take.video.seconds()).sum());
    let share = if lesson.is_spectral { 0.0 } else { LINEAR_SHARE };
    let mouth = fit_base_mouth(&networks[0], &encoder.head.sampled, (&linear, share), first);
    Ok((networks, mouth))
}

/// Scores the base on each person's takes.
pub(super) fn score(
    base: &Base,
    people: &[Vec<&Take>],
    encoder: &Encoder,
) -> Result<Option<BaseScores>> {
    let names = Vec::from_iter(base.card().outputs.iter().map(|output| output.curves[0].as_str()));
    let copy_curves = Correction::pass_through(encoder.head.stock.controls(), &names);
    let mouths = |&(take, clip): &(&Take, usize)| -> Result<(Vec<MouthShape>, Vec<MouthShape>)> {
        let mut clip = encoder.encode(take, clip, None)?;
        clip.speech.full_audio.curves = Array2::zeros((1, names.len()));
        for utterance in &mut clip.speech.utterances {
            utterance.features.curves = base.predict(utterance.features.features.view());
        }
        let controls = copy_curves.controls_at(&clip.speech, &clip.times);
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
