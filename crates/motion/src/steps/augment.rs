//! Step 6, first job: encodes copies of the clips with augmented voices, rooms and microphones.
//!
//! The copies are encoded as a stream would be, so the model also learns to do with a short look-ahead.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};

use alive_files::disk;
use alive_fit::Subset;
use alive_lipsync::retarget_features;
use alive_media::SAMPLE_RATE;
use alive_project::{Plan, Project, ProjectError, Task, driver_observer};
use alive_rig::RetargetMap;
use alive_speech::drivers::{Audio, Model, encode_as_if_live, excerpts};
use alive_speech::{SegmentedFeatures, find_utterances};
use alive_train::{augment_audio, splice};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::Result;
use crate::steps::{DriverOutput, LagOutput, Work};

const INDEX: &str = "rehearsed.json";
const RATE: f64 = SAMPLE_RATE as f64;
/// The minimum and maximum length of an excerpt. A shorter one would hold too little speech.
const EXCERPT_SECONDS: Range<f64> = 1.0..8.0;
/// The audio context on each side of an excerpt's frames.
const MARGIN_SECONDS: f64 = 0.8;
const MAX_COPIES_PER_EXCERPT: f64 = 20.0;
const SPLICE_PROBABILITY: f64 = 0.35;
const MAX_VALIDATION_SECONDS: f64 = 600.0;

/// Consecutive frames of a clip, with their times in the audio, in seconds.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct ExcerptFrames {
    pub clip: usize,
    /// The index of the first frame within the clip.
    pub first: usize,
    pub times: Vec<f64>,
}

struct Excerpt {
    frames: ExcerptFrames,
    recording: usize,
    subset: Subset,
    /// The range of the recording's audio samples.
    span: Range<i64>,
}

pub(super) struct Inputs<'a> {
    pub project: &'a Project,
    pub driver: DriverOutput<'a>,
    pub lag: LagOutput<'a>,
}

pub(super) fn run(step: &Inputs, work: &Work) -> Result<()> {
    let project = step.project;
    let mut choice = step.driver.info_and_choice()?.1;
    let mut index: Vec<(String, ExcerptFrames)> = Vec::new();
    // Precomputed curves exist only for the original audio.
    if choice.model == Model::Curves {
        return Ok(disk::write_json(&work.out.join(INDEX), &index)?);
    }
    let to_error = ProjectError::from_driver(&project.profile.path);
    let mut driver = choice.open(None, &driver_observer(work.observer)).map_err(&to_error)?;
    if let Some(base) = step.driver.base()? {
        driver = base.over(driver, None).map_err(&to_error)?;
    }
    // Drivers that encode a whole file at once are many times slower, so they get one copy.
    let max_copies = if driver.encodes_per_utterance() { MAX_COPIES_PER_EXCERPT } else { 1.0 };
    let train_seconds = 60.0 * project.profile.settings.augmentation.minutes;
    let mut queue = assign_copies(plan_excerpts(step, Subset::Train)?, train_seconds, max_copies);
    queue.extend(assign_copies(plan_excerpts(step, Subset::Val)?, MAX_VALIDATION_SECONDS, 1.0));
    queue.sort_by_key(|(excerpt, _)| (excerpt.recording, excerpt.span.start));

    let (done, total) = (AtomicUsize::new(0), queue.iter().map(|(_, copies)| copies).sum());
    for group in queue.chunk_by(|a, b| a.0.recording == b.0.recording) {
        let audio = Audio::File(&project.recordings[group[0].0.recording].files.audio);
        let spans = Vec::from_iter(group.iter().map(|(excerpt, _)| excerpt.span.clone()));
        let samples = excerpts(audio, &spans).map_err(&to_error)?;
        let per_excerpt = group.par_iter().zip(&samples).enumerate();
        let files = per_excerpt.map(|(position, ((excerpt, copies), samples))| {
            let speech = longest_utterance(samples)?;
            let save_copy = |copy: usize| {
                let (samples, frames) = excerpt.augment(samples, speech.clone(), copy);
                let features = encode_as_if_live(&*driver, Audio::Samples(&samples))?;
                let name = format!("recording{}-{position}-{copy}.npz", excerpt.recording);
                features.save(&work.out.join(&name))?;
                work.progress(done.fetch_add(1, Ordering::Relaxed) + 1, total);
                Ok((name, frames))
            };
            (0..*copies).map(save_copy).collect::<Result<Vec<_>>>()
        });
        index.extend(files.collect::<Result<Vec<_>>>()?.into_iter().flatten());
    }
    Ok(disk::write_json(&work.out.join(INDEX), &index)?)
}

/// Decides how many copies each excerpt gets, so that the copies last about `seconds` in all.
/// Excerpts that get no copy are dropped.
fn assign_copies(pool: Vec<Excerpt>, seconds: f64, max_copies: f64) -> Vec<(Excerpt, usize)> {
    let samples: i64 = pool.iter().map(|excerpt| excerpt.span.end - excerpt.span.start).sum();
    let mean_copies = (seconds * RATE / samples.max(1) as f64).min(max_copies);
    let total = |index: usize| (index as f64 * mean_copies) as usize;
    let counts =
        pool.into_iter().enumerate().map(|(n, excerpt)| (excerpt, total(n + 1) - total(n)));
    counts.filter(|(_, copies)| *copies > 0).collect()
}

impl Excerpt {
    /// The seed depends only on position and copy number, so builds and sweeps get the same audio.
    fn augment(
        &self,
        samples: &[f32],
        speech: Option<Range<usize>>,
        copy: usize,
    ) -> (Vec<f32>, ExcerptFrames) {
        let mut rng = ChaCha8Rng::seed_from_u64(self.span.start as u64);
        rng.set_stream((self.recording << 16 | copy) as u64);
        let (mut samples, mut frames) = (samples.to_vec(), self.frames.clone());
        frames.times.iter_mut().for_each(|time| *time -= self.span.start as f64 / RATE);
        if let Some(speech) = speech
            && self.subset == Subset::Train
            && rng.random_bool(SPLICE_PROBABILITY)
        {
            (samples, frames) = splice_frames(&samples, speech, frames, &mut rng);
        }
        let augmented = augment_audio(&samples, &mut rng);
        frames.times.iter_mut().for_each(|time| *time *= augmented.stretch);
        (augmented.samples, frames)
    }
}

fn longest_utterance(samples: &[f32]) -> Result<Option<Range<usize>>> {
    let utterances = find_utterances(Audio::Samples(samples))?.0.into_iter();
    let sample = |seconds: f64| ((seconds * RATE) as usize).min(samples.len());
    Ok(utterances.map(|u| sample(u.speech.start)..sample(u.speech.end)).max_by_key(Range::len))
}

fn splice_frames(
    samples: &[f32],
    speech: Range<usize>,
    frames: ExcerptFrames,
    rng: &mut ChaCha8Rng,
) -> (Vec<f32>, ExcerptFrames) {
    let (spliced, source, start) = splice(samples, speech, rng);
    let [first, end] = [source.start, source.end]
        .map(|edge| frames.times.partition_point(|&time| ((time * RATE) as usize) < edge));
    let shift = (start as f64 - source.start as f64) / RATE;
    let times = frames.times[first..end].iter().map(|time| time + shift).collect();
    (spliced, ExcerptFrames { first: frames.first + first, times, ..frames })
}

#[derive(Clone, Copy)]
pub(crate) struct AugmentOutput<'a>(pub &'a Plan);

impl AugmentOutput<'_> {
    pub fn excerpts(
        &self,
        subset: Subset,
        retarget_map: &RetargetMap,
    ) -> Result<Vec<(SegmentedFeatures, ExcerptFrames)>> {
        let mut index: Vec<(String, ExcerptFrames)> =
            disk::read_json(&self.0.file(Task::Augment, INDEX))?;
        index.retain(|(_, frames)| self.0.project.clips[frames.clip].subset == subset);
        let load = |(name, frames): (String, ExcerptFrames)| {
            let features = SegmentedFeatures::load(&self.0.file(Task::Augment, &name))?;
            Ok((retarget_features(features, retarget_map), frames))
        };
        index.into_par_iter().map(load).collect()
    }
}

/// Splits a run of frames into equal pieces whose lengths are within `EXCERPT_SECONDS`.
fn split_run(run: Range<usize>, times: &[f64]) -> impl Iterator<Item = Range<usize>> + use<> {
    let seconds = if run.is_empty() { 0.0 } else { times[run.end - 1] - times[run.start] };
    let is_short = seconds < EXCERPT_SECONDS.start;
    let count = if is_short { 0 } else { (seconds / EXCERPT_SECONDS.end).ceil() as usize };
    let edge = move |piece: usize| run.start + run.len() * piece / count;
    (0..count).map(move |piece| edge(piece)..edge(piece + 1))
}

/// Training excerpts cover only speech. Validation excerpts cover whole clips, as the score does.
fn plan_excerpts(step: &Inputs, subset: Subset) -> Result<Vec<Excerpt>> {
    let (mut excerpts, lags) = (Vec::new(), step.lag.lags()?);
    for recording in 0..step.project.recordings.len() {
        let is_train = subset == Subset::Train;
        let utterances =
            if is_train { step.driver.features(recording)?.utterances } else { vec![] };
        for clip in step.project.clips_of(recording).into_iter().filter(|c| c.subset == subset) {
            let times = step.lag.audio_times(clip, &lags);
            let spoken_runs = utterances.iter().map(|utterance| {
                let start = utterance.start_seconds;
                (utterance.fade.active_range(&times), start..start + utterance.features.seconds)
            });
            let whole_clip = (!is_train).then_some((0..times.len(), f64::MIN..f64::MAX));
            for (run, bounds) in spoken_runs.chain(whole_clip) {
                excerpts.extend(split_run(run, &times).map(|piece| {
                    let from = (times[piece.start] - MARGIN_SECONDS).max(bounds.start);
                    let to = (times[piece.end - 1] + MARGIN_SECONDS).min(bounds.end);
                    let span = (from * RATE) as i64..(to * RATE) as i64;
                    let (first, times) = (piece.start, times[piece].to_vec());
                    let frames = ExcerptFrames { clip: clip.index, first, times };
                    Excerpt { frames, recording, subset, span }
                }));
            }
        }
    }
    excerpts.retain(|excerpt| !excerpt.span.is_empty());
    Ok(excerpts)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Returns seconds 1 to 6 of a recording. From 2 s to 5 s, every tenth frame has a loud burst.
    fn excerpt(subset: Subset) -> (Excerpt, Vec<f32>) {
        let times = (50..125).map(|frame| f64::from(frame) / 25.0).collect();
        let sample = |index: i32| {
            let is_loud = (32_000..80_000).contains(&index) && (index + 800) % 6400 < 1600;
            (index as f32 * 0.3).sin() * if is_loud { 0.5 } else { 1e-4 }
        };
        let (frames, span) = (ExcerptFrames { clip: 0, first: 50, times }, 16_000..96_000);
        (Excerpt { frames, recording: 0, subset, span }, (16_000..96_000).map(sample).collect())
    }

    #[test]
    fn frames_stay_aligned_with_audio_through_splices_and_speed_changes() {
        let ((excerpt, samples), mut spliced) = (excerpt(Subset::Train), 0);
        for copy in 0..20 {
            let (altered, frames) = excerpt.augment(&samples, Some(16_000..64_000), copy);
            spliced += usize::from(frames.times.len() < 75);
            let power = |phase: usize| {
                let at_phase =
                    (frames.first..).zip(&frames.times).filter(|(frame, _)| frame % 10 == phase);
                let near = at_phase
                    .flat_map(|(_, time)| altered.iter().skip((time * RATE) as usize).take(200));
                alive_math::statistics::mean(near.map(|sample| sample * sample))
            };
            assert!(power(0) > 2.0 * power(7), "copy {copy}: {} {}", power(0), power(7));
        }
        assert!((3..14).contains(&spliced), "{spliced}");
    }

    #[test]
    fn copies_are_assigned_evenly_and_long_runs_are_split() {
        let copies = |seconds: f64| {
            let counts =
                assign_copies((0..4).map(|_| excerpt(Subset::Val).0).collect(), seconds, 3.0);
            Vec::from_iter(counts.into_iter().map(|(_, copies)| copies))
        };
        assert_eq!(
            [0.0, 10.0, 30.0, 1e3].map(copies),
            [vec![], vec![1, 1], vec![1, 2, 1, 2], vec![3; 4]]
        );
        let times = Vec::from_iter((0..500).map(|frame| f64::from(frame) / 25.0));
        assert_eq!(Vec::from_iter(split_run(20..470, &times)), [20..170, 170..320, 320..470]);
        assert_eq!(split_run(5..20, &times).count() + split_run(5..5, &times).count(), 0);
    }
}
