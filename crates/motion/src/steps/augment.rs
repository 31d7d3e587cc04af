//! Step 6, first job: the driver hears the clips again in other voices, rooms and microphones.

use crate::steps::lag::LagOutput;
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};

use alive_files::disk;
use alive_fit::Part;
use alive_lipsync::wired;
use alive_media::SAMPLE_RATE;
use alive_project::{Plan, Project, ProjectError, Task, relay};
use alive_rig::RetargetMap;
use alive_speech::drivers::{Audio, Driver, Model, encode_speech, excerpts};
use alive_speech::{SegmentedFeatures, find_utterances};
use alive_train::{alter, splice};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::Result;
use crate::steps::driver::DriverOutput;
use crate::steps::work::Work;

const INDEX: &str = "rehearsed.json";
const RATE: f64 = SAMPLE_RATE as f64;
/// The lengths of an excerpt. A shorter one holds little but the pause before another clip's speech.
const EXCERPT_SECONDS: Range<f64> = 1.0..8.0;
/// The sound on either side of an excerpt's frames.
const MARGIN_SECONDS: f64 = 0.8;
/// Of one excerpt. More teach nothing new.
const MAX_COPIES: f64 = 20.0;
const SPLICED_SHARE: f64 = 0.35;
const MAX_VALIDATION_SECONDS: f64 = 600.0;

/// Where some frames of a clip lie in a sound.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Frames {
    pub clip: usize,
    pub first: usize,
    pub times: Vec<f64>,
}

struct Excerpt {
    frames: Frames,
    recording: usize,
    part: Part,
    /// Samples of the recording.
    span: Range<i64>,
}

pub(super) struct Inputs<'a> {
    pub project: &'a Project,
    pub driver: DriverOutput<'a>,
    pub lag: LagOutput<'a>,
}

pub(super) fn run(step: &Inputs, work: &Work) -> Result<()> {
    let project = step.project;
    let mut choice = step.driver.driver()?.1;
    let mut index: Vec<(String, Frames)> = Vec::new();
    // Curves that were computed elsewhere exist only for the sound as it is.
    if choice.model == Model::Curves {
        return Ok(disk::write_json(&work.out.join(INDEX), &index)?);
    }
    let failed = ProjectError::driver(&project.profile.path);
    let driver = choice.open(None, &relay(work.observer)).map_err(&failed)?;
    // The models that hear a sound whole are also many times slower.
    let most_copies = if driver.encodes_per_utterance() { MAX_COPIES } else { 1.0 };
    let training = 60.0 * project.profile.settings.rehearsal.minutes;
    let mut wanted = with_copies(excerpts_of(step, Part::Train)?, training, most_copies);
    wanted.extend(with_copies(excerpts_of(step, Part::Val)?, MAX_VALIDATION_SECONDS, 1.0));
    wanted.sort_by_key(|(excerpt, _)| (excerpt.recording, excerpt.span.start));

    let (done, total) = (AtomicUsize::new(0), wanted.iter().map(|(_, copies)| copies).sum());
    for own in wanted.chunk_by(|a, b| a.0.recording == b.0.recording) {
        let sound = Audio::File(&project.recordings[own[0].0.recording].files.sound);
        let spans = Vec::from_iter(own.iter().map(|(excerpt, _)| excerpt.span.clone()));
        let samples = excerpts(sound, &spans).map_err(&failed)?;
        let each = own.par_iter().zip(&samples).enumerate().map(
            |(number, ((excerpt, copies), samples))| {
                let one = |copy: usize| {
                    let (hearing, frames) = excerpt.rehearse(&*driver, samples, copy)?;
                    let name = format!("recording{}-{number}-{copy}.npz", excerpt.recording);
                    hearing.save(&work.out.join(&name))?;
                    work.progress(done.fetch_add(1, Ordering::Relaxed) + 1, total);
                    Ok((name, frames))
                };
                (0..*copies).map(one).collect::<Result<Vec<_>>>()
            },
        );
        index.extend(each.collect::<Result<Vec<_>>>()?.into_iter().flatten());
    }
    Ok(disk::write_json(&work.out.join(INDEX), &index)?)
}

/// Shares out `seconds` evenly. Excerpts that get no copy are left out.
fn with_copies(all: Vec<Excerpt>, seconds: f64, most: f64) -> Vec<(Excerpt, usize)> {
    let samples: i64 = all.iter().map(|excerpt| excerpt.span.end - excerpt.span.start).sum();
    let each = (seconds * RATE / samples.max(1) as f64).min(most);
    let before = |number: usize| (number as f64 * each) as usize;
    let counted =
        all.into_iter().enumerate().map(|(n, excerpt)| (excerpt, before(n + 1) - before(n)));
    counted.filter(|(_, copies)| *copies > 0).collect()
}

impl Excerpt {
    /// Its alterations depend on its place alone, so every build and every sweep gets the same.
    fn rehearse(
        &self,
        driver: &dyn Driver,
        samples: &[f32],
        copy: usize,
    ) -> Result<(SegmentedFeatures, Frames)> {
        let mut rng = ChaCha8Rng::seed_from_u64(self.span.start as u64);
        rng.set_stream((self.recording << 16 | copy) as u64);
        let (mut samples, mut frames) = (samples.to_vec(), self.frames.clone());
        frames.times.iter_mut().for_each(|time| *time -= self.span.start as f64 / RATE);
        if self.part == Part::Train && rng.random_bool(SPLICED_SHARE) {
            (samples, frames) = among_other_words(samples, frames, &mut rng)?;
        }
        let altered = alter(&samples, &mut rng);
        frames.times.iter_mut().for_each(|time| *time *= altered.stretch);
        Ok((encode_speech(driver, Audio::Samples(&altered.samples), &|_| ())?, frames))
    }
}

fn among_other_words(
    samples: Vec<f32>,
    frames: Frames,
    rng: &mut ChaCha8Rng,
) -> Result<(Vec<f32>, Frames)> {
    let utterances = find_utterances(Audio::Samples(&samples))?.0.into_iter();
    let sample = |seconds: f64| ((seconds * RATE) as usize).min(samples.len());
    let speeches = utterances.map(|u| sample(u.speech.start)..sample(u.speech.end));
    let Some(speech) = speeches.max_by_key(Range::len) else { return Ok((samples, frames)) };
    let (spliced, kept, at) = splice(&samples, speech, rng);
    let [first, end] = [kept.start, kept.end]
        .map(|edge| frames.times.partition_point(|&time| sample(time) < edge));
    let moved = (at as f64 - kept.start as f64) / RATE;
    let times = frames.times[first..end].iter().map(|time| time + moved).collect();
    Ok((spliced, Frames { first: frames.first + first, times, ..frames }))
}

/// Reads what this step wrote.
#[derive(Clone, Copy)]
pub(crate) struct AugmentOutput<'a>(pub &'a Plan);

impl AugmentOutput<'_> {
    /// Each altered excerpt of one part of the split, with its frames' times in it.
    pub fn rehearsed(
        &self,
        part: Part,
        wiring: &RetargetMap,
    ) -> Result<Vec<(SegmentedFeatures, Frames)>> {
        let mut index: Vec<(String, Frames)> =
            disk::read_json(&self.0.file(Task::Rehearse, INDEX))?;
        index.retain(|(_, frames)| self.0.project.clips[frames.clip].part == part);
        let load = |(name, frames): (String, Frames)| {
            Ok((
                wired(SegmentedFeatures::load(&self.0.file(Task::Rehearse, &name))?, wiring),
                frames,
            ))
        };
        index.into_par_iter().map(load).collect()
    }
}

/// A run of frames in equal pieces of an excerpt's length.
fn pieces(run: Range<usize>, times: &[f64]) -> impl Iterator<Item = Range<usize>> + use<> {
    let seconds = if run.is_empty() { 0.0 } else { times[run.end - 1] - times[run.start] };
    let count = if seconds < EXCERPT_SECONDS.start {
        0
    } else {
        (seconds / EXCERPT_SECONDS.end).ceil() as usize
    };
    let edge = move |piece: usize| run.start + run.len() * piece / count;
    (0..count).map(move |piece| edge(piece)..edge(piece + 1))
}

/// Training needs only the frames of utterances. Validation is scored on all of its frames.
fn excerpts_of(step: &Inputs, part: Part) -> Result<Vec<Excerpt>> {
    let (mut all, lags) = (Vec::new(), step.lag.lags()?);
    for recording in 0..step.project.recordings.len() {
        let passages = if part == Part::Train {
            step.driver.hearing(recording)?.utterances
        } else {
            Vec::new()
        };
        for clip in step.project.clips_of(recording).into_iter().filter(|clip| clip.part == part) {
            let times = step.lag.audio_times(clip, &lags);
            let spoken = passages.iter().map(|passage| {
                (
                    passage.fade.active_range(&times),
                    passage.start_seconds..passage.start_seconds + passage.features.seconds,
                )
            });
            let whole = (part != Part::Train).then_some((0..times.len(), f64::MIN..f64::MAX));
            for (run, heard) in spoken.chain(whole) {
                all.extend(pieces(run, &times).map(|piece| {
                    let from = (times[piece.start] - MARGIN_SECONDS).max(heard.start);
                    let to = (times[piece.end - 1] + MARGIN_SECONDS).min(heard.end);
                    let frames = Frames {
                        clip: clip.number,
                        first: piece.start,
                        times: times[piece].into(),
                    };
                    Excerpt {
                        frames,
                        recording,
                        part,
                        span: (from * RATE) as i64..(to * RATE) as i64,
                    }
                }));
            }
        }
    }
    all.retain(|excerpt| !excerpt.span.is_empty());
    Ok(all)
}

#[cfg(test)]
mod tests {
    use alive_speech::drivers::DriverChoice;

    use super::*;

    /// Five seconds, from the second second of a recording, with a burst at every tenth frame of its middle.
    fn excerpt(part: Part) -> (Excerpt, Vec<f32>) {
        let times = (50..125).map(|frame| f64::from(frame) / 25.0).collect();
        let sample = |number: i32| {
            let is_loud = (32_000..80_000).contains(&number) && (number + 800) % 6400 < 1600;
            (number as f32 * 0.3).sin() * if is_loud { 0.5 } else { 1e-4 }
        };
        let (frames, span) = (Frames { clip: 0, first: 50, times }, 16_000..96_000);
        (Excerpt { frames, recording: 0, part, span }, (16_000..96_000).map(sample).collect())
    }

    #[test]
    fn each_frame_stays_with_its_sound_through_splices_and_changes_of_speed() {
        let driver = DriverChoice::default().open(None, &|_| ()).unwrap();
        let ((excerpt, samples), mut spliced) = (excerpt(Part::Train), 0);
        for copy in 0..20 {
            let (hearing, frames) = excerpt.rehearse(&*driver, &samples, copy).unwrap();
            spliced += usize::from(frames.times.len() < 75);
            let jaw = |phase: usize| {
                let each =
                    (frames.first..).zip(&frames.times).filter(|(frame, _)| frame % 10 == phase);
                let rows = Vec::from_iter(each.map(|(_, time)| (time * 50.0).round() as usize));
                rows.iter().map(|&row| hearing.whole.curves[(row, 0)]).sum::<f32>()
                    / rows.len() as f32
            };
            assert!(jaw(0) > jaw(7) + 0.02, "copy {copy}: {} {}", jaw(0), jaw(7));
        }
        assert!((3..14).contains(&spliced), "{spliced}");
    }

    #[test]
    fn the_minutes_are_shared_out_evenly_and_long_runs_are_cut() {
        let copies = |seconds: f64| {
            let counted = with_copies((0..4).map(|_| excerpt(Part::Val).0).collect(), seconds, 3.0);
            Vec::from_iter(counted.into_iter().map(|(_, copies)| copies))
        };
        assert_eq!(
            [0.0, 10.0, 30.0, 1e3].map(copies),
            [vec![], vec![1, 1], vec![1, 2, 1, 2], vec![3; 4]]
        );
        let times = Vec::from_iter((0..500).map(|frame| f64::from(frame) / 25.0));
        assert_eq!(Vec::from_iter(pieces(20..470, &times)), [20..170, 170..320, 320..470]);
        assert_eq!(pieces(5..20, &times).count() + pieces(5..5, &times).count(), 0);
    }
}
