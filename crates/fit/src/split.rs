//! Assigns clips to training, validation and test. An assignment never changes.

use std::ops::Range;

use alive_footage::overlap;
use alive_media::FrameRate;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde::{Deserialize, Serialize};

use crate::FitError;

const HELD_OUT_FRACTION: f64 = 0.16;
/// Training clips closer than this to a held-out clip could share its sentences.
const GUARD_SECONDS: f64 = 5.0;
/// The held-out clips are drawn again until at least this fraction is left for training.
const MIN_TRAIN_FRACTION: f64 = 0.55;
/// No clips are held out until this much is left to train on.
const MIN_TRAIN_SECONDS: f64 = 20.0;
/// Less than this shows too few poses of the mouth to fit a face to.
const MIN_FOOTAGE_SECONDS: f64 = 5.0;
const MAX_DRAWS: usize = 300;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SplitSettings {
    pub seed: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Subset {
    Train,
    Val,
    Test,
    /// The clip is too close to a held-out clip to train on.
    Dropped,
}

impl Subset {
    pub fn name(self) -> &'static str {
        ["train", "val", "test", "dropped"][self as usize]
    }

    pub fn is_held_out(self) -> bool {
        matches!(self, Self::Val | Self::Test)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SplitClip {
    pub recording: String,
    /// The file's name, for display only. The recording and frames identify a clip.
    pub clip: String,
    /// The first frame, and the one after the last.
    pub frames: [u32; 2],
    #[serde(rename = "part")]
    pub subset: Subset,
}

impl SplitClip {
    pub fn span(&self) -> Range<u32> {
        self.frames[0]..self.frames[1]
    }
}

/// Every clip that was ever assigned, whether or not the footage still holds it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Split {
    pub clips: Vec<SplitClip>,
}

/// A recording's clips in time order, each with its name and frames.
pub struct RecordingClips<'a> {
    pub name: &'a str,
    pub rate: FrameRate,
    pub clips: Vec<(String, Range<u32>)>,
}

impl Split {
    pub fn subset_of(&self, recording: &str, frames: &Range<u32>) -> Option<Subset> {
        let is_same = |clip: &&SplitClip| {
            clip.recording == recording && clip.frames == [frames.start, frames.end]
        };
        self.clips.iter().find(is_same).map(|clip| clip.subset)
    }

    /// Assigns each new clip. A recording too short to split goes whole into the emptiest subset.
    pub fn extended(mut self, recordings: &[RecordingClips], settings: &SplitSettings) -> Self {
        let mut too_short = Vec::new();
        for recording in recordings {
            if self.clips.iter().any(|clip| clip.recording == recording.name) {
                self.add_new_clips(recording);
            } else if let Some(subsets) = recording.draw_runs(settings.seed) {
                self.add(recording, subsets);
            } else {
                too_short.push(recording);
            }
        }
        for recording in too_short {
            let fractions = [
                (Subset::Train, 1.0 - 2.0 * HELD_OUT_FRACTION),
                (Subset::Val, HELD_OUT_FRACTION),
                (Subset::Test, HELD_OUT_FRACTION),
            ];
            let fullness =
                fractions.map(|(s, fraction)| (s, self.seconds(recordings, s) / fraction));
            let emptiest = fullness.into_iter().min_by(|a, b| a.1.total_cmp(&b.1));
            let can_spare = self.seconds(recordings, Subset::Train) >= MIN_TRAIN_SECONDS;
            let emptiest =
                emptiest.filter(|_| can_spare).map_or(Subset::Train, |(subset, _)| subset);
            self.add(recording, vec![emptiest; recording.clips.len()]);
        }
        self
    }

    /// Refuses footage that leaves too little to train on.
    pub fn check(&self, recordings: &[RecordingClips]) -> Result<(), FitError> {
        let seconds = self.seconds(recordings, Subset::Train);
        if seconds < MIN_FOOTAGE_SECONDS {
            Err(FitError::TooLittleFootage { seconds })
        } else {
            Ok(())
        }
    }

    /// Returns the duration of the clips of `recordings` that are in `subset`.
    pub fn seconds(&self, recordings: &[RecordingClips], subset: Subset) -> f64 {
        let duration = |recording: &RecordingClips| {
            let frames = recording.clips.iter().map(|(_, frames)| frames);
            let frames = frames.filter(|f| self.subset_of(recording.name, f) == Some(subset));
            recording.rate.seconds(frames.map(|frames| frames.len() as f64).sum::<f64>())
        };
        recordings.iter().map(duration).sum()
    }

    fn add(&mut self, recording: &RecordingClips, subsets: Vec<Subset>) {
        let entries = (0..).zip(subsets).map(|(clip, subset)| recording.entry(clip, subset));
        self.clips.extend(entries);
    }

    /// A recut clip keeps the subset that its frames had before. Any other new clip is used for
    /// training, or dropped if it is near a held-out clip.
    fn add_new_clips(&mut self, recording: &RecordingClips) {
        for (index, (_, frames)) in recording.clips.iter().enumerate() {
            if self.subset_of(recording.name, frames).is_some() {
                continue;
            }
            let assigned = || self.clips.iter().filter(|clip| clip.recording == recording.name);
            let overlaps =
                |s| assigned().any(|c| c.subset == s && overlap(&c.span(), frames).is_some());
            let is_near = assigned()
                .any(|c| c.subset.is_held_out() && recording.too_close(&c.span(), frames));
            let subset = match [Subset::Train, Subset::Val, Subset::Test].map(overlaps) {
                [false, true, false] => Subset::Val,
                [false, false, true] => Subset::Test,
                _ if is_near => Subset::Dropped,
                _ => Subset::Train,
            };
            let parent = assigned().find(|c| overlap(&c.span(), frames).as_ref() == Some(frames));
            self.clips.push(recording.entry(index, parent.map_or(subset, |parent| parent.subset)));
        }
    }
}

impl RecordingClips<'_> {
    fn entry(&self, clip: usize, subset: Subset) -> SplitClip {
        let (clip, Range { start, end }) = self.clips[clip].clone();
        SplitClip { recording: self.name.into(), clip, frames: [start, end], subset }
    }

    fn too_close(&self, a: &Range<u32>, b: &Range<u32>) -> bool {
        self.rate.seconds(a.start.max(b.start).saturating_sub(a.end.min(b.end))) < GUARD_SECONDS
    }

    fn frames_in(&self, clips: impl Iterator<Item = usize>) -> f64 {
        clips.map(|clip| self.clips[clip].1.len() as f64).sum()
    }

    /// Draws consecutive clips for validation and for test. Returns `None` if too few remain.
    fn draw_runs(&self, seed: u32) -> Option<Vec<Subset>> {
        let count = self.clips.len();
        let total = self.frames_in(0..count);
        let run_from = |first: usize| {
            let error =
                |end: &usize| (self.frames_in(first..*end) / total - HELD_OUT_FRACTION).abs();
            let end =
                (first + 1..count).find(|end| error(&(end + 1)) >= error(end)).unwrap_or(count);
            (first..end, error(&end))
        };
        let hash = |sum: u64, byte: u8| sum.wrapping_mul(257).wrapping_add(byte.into());
        let mut rng = ChaCha8Rng::seed_from_u64(self.name.bytes().fold(u64::from(seed), hash));
        let mut best: Option<(f64, Vec<Subset>)> = None;
        for _ in 0..MAX_DRAWS {
            let [(val, val_error), (test, test_error)] =
                [(); 2].map(|()| run_from(rng.random_range(0..count as u32) as usize));
            if val.start < test.end && test.start < val.end {
                continue;
            }
            let span =
                |run: &Range<usize>| self.clips[run.start].1.start..self.clips[run.end - 1].1.end;
            let is_near = |r: &Range<usize>, c: usize| self.too_close(&span(r), &self.clips[c].1);
            let subset = |clip: usize| match clip {
                _ if val.contains(&clip) => Subset::Val,
                _ if test.contains(&clip) => Subset::Test,
                _ if is_near(&val, clip) || is_near(&test, clip) => Subset::Dropped,
                _ => Subset::Train,
            };
            let subsets: Vec<Subset> = (0..count).map(subset).collect();
            let training =
                self.frames_in((0..count).filter(|&clip| subsets[clip] == Subset::Train)) / total;
            let errors = val_error + test_error;
            if self.rate.seconds(training * total) < MIN_TRAIN_SECONDS {
                continue;
            } else if training >= MIN_TRAIN_FRACTION && errors < 0.01 {
                return Some(subsets);
            }
            let score = training.min(MIN_TRAIN_FRACTION) - 2.0 * errors;
            if best.as_ref().is_none_or(|(max, _)| score > *max) {
                best = Some((score, subsets));
            }
        }
        best.map(|(_, subsets)| subsets)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn recording(name: &str, clips: u32) -> RecordingClips<'_> {
        let clips =
            (0..clips).map(|clip| (format!("c{clip}"), 75 * clip..75 * (clip + 1))).collect();
        RecordingClips { name, rate: "25".parse().unwrap(), clips }
    }

    fn split(recordings: &[RecordingClips], seed: u32) -> Split {
        Split::default().extended(recordings, &SplitSettings { seed })
    }

    #[test]
    fn held_out_runs_are_contiguous_guarded_and_seeded() {
        for seed in 0..20 {
            let clips = split(&[recording("a", 100)], seed).clips;
            for subset in [Subset::Val, Subset::Test] {
                let run: Vec<usize> = (0..100).filter(|&c| clips[c].subset == subset).collect();
                assert_eq!((run.len(), run[15] - run[0]), (16, 15));
                let guarded = &clips[run[0].saturating_sub(2)..100.min(run[15] + 3)];
                assert!(guarded.iter().all(|clip| clip.subset != Subset::Train));
            }
            assert!(clips.iter().filter(|clip| clip.subset == Subset::Train).count() >= 60);
        }
        assert_eq!(split(&[recording("a", 100)], 1), split(&[recording("a", 100)], 1));
        assert_ne!(split(&[recording("a", 100)], 1), split(&[recording("a", 100)], 2));
    }

    #[test]
    fn no_clip_changes_subset_when_footage_is_added_recut_or_reseeded() {
        let first = split(&[recording("a", 40)], 1);
        let mut recut = recording("a", 60);
        recut.clips.iter_mut().for_each(|(_, frames)| frames.end -= 5);
        let later =
            first.clone().extended(&[recording("b", 30), recut], &SplitSettings { seed: 9 });
        assert_eq!(later.clips[..40], first.clips);
        for old in &first.clips {
            assert_eq!(later.subset_of("a", &(old.frames[0]..old.frames[1] - 5)), Some(old.subset));
        }
        assert!(later.clips.iter().any(|c| c.recording == "b" && c.subset == Subset::Test));
    }

    #[test]
    fn short_recordings_are_held_out_whole_once_enough_is_left_to_train_on() {
        use Subset::*;
        let takes = ["a", "b", "c", "d"].map(|name| recording(name, 4));
        let subsets = Vec::from_iter(split(&takes, 1).clips.iter().step_by(4).map(|c| c.subset));
        assert_eq!(subsets, [Train, Train, Val, Test]);
        for clips in 2..=8 {
            let short = [recording("a", clips)];
            assert!(split(&short, 1).clips.iter().all(|clip| clip.subset == Train));
            assert!(split(&short, 1).check(&short).is_ok());
        }
        let one = [recording("a", 1)];
        assert!(matches!(split(&one, 1).check(&one), Err(FitError::TooLittleFootage { .. })));
    }
}
