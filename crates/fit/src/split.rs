//! Which clips train, which choose, and which are scored last. A clip never changes sides.

use std::ops::Range;

use alive_footage::overlap;
use alive_media::FrameRate;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde::{Deserialize, Serialize};

use crate::FitError;

const HELD_OUT_SHARE: f64 = 0.16;
/// Training clips closer than this to a held-out one would have heard its sentences.
const GUARD_SECONDS: f64 = 5.0;
/// Placements of the held-out runs are drawn until one leaves this share for training.
const ENOUGH_TRAINING: f64 = 0.55;
const DRAWS: usize = 300;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SplitSettings {
    pub seed: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Part {
    Train,
    Val,
    Test,
    /// Too close to a held-out clip to train on.
    Dropped,
}

impl Part {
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
    /// Its file's name, for people. A clip is known by its recording and frames.
    pub clip: String,
    /// The first frame, and the one after the last.
    pub frames: [u32; 2],
    pub part: Part,
}

impl SplitClip {
    pub fn span(&self) -> Range<u32> {
        self.frames[0]..self.frames[1]
    }
}

/// Every clip that was ever placed, whether or not the footage still holds it.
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
    pub fn part_of(&self, recording: &str, frames: &Range<u32>) -> Option<Part> {
        let same = |clip: &&SplitClip| {
            clip.recording == recording && clip.frames == [frames.start, frames.end]
        };
        self.clips.iter().find(same).map(|clip| clip.part)
    }

    /// This split with every clip of `recordings` that it lacked added.
    pub fn extended(mut self, recordings: &[RecordingClips], settings: &SplitSettings) -> Self {
        let mut too_short = Vec::new();
        for recording in recordings {
            if self.clips.iter().any(|clip| clip.recording == recording.name) {
                self.add_late_clips(recording);
            } else if let Some(parts) = recording.place_runs(settings.seed) {
                self.add(recording, parts);
            } else {
                too_short.push(recording);
            }
        }
        for recording in too_short {
            let shares = [
                (Part::Train, 1.0 - 2.0 * HELD_OUT_SHARE),
                (Part::Val, HELD_OUT_SHARE),
                (Part::Test, HELD_OUT_SHARE),
            ];
            let filled = shares.map(|(part, share)| (part, self.seconds(recordings, part) / share));
            let emptiest = filled
                .into_iter()
                .min_by(|a, b| a.1.total_cmp(&b.1))
                .map_or(Part::Train, |(part, _)| part);
            self.add(recording, vec![emptiest; recording.clips.len()]);
        }
        self
    }

    /// Refuses footage that leaves a part empty.
    pub fn check(&self, recordings: &[RecordingClips]) -> Result<(), FitError> {
        let parts =
            [(Part::Train, "training"), (Part::Val, "validation"), (Part::Test, "the test")];
        parts.into_iter().find(|&(part, _)| self.seconds(recordings, part) == 0.0).map_or(
            Ok(()),
            |(_, missing)| {
                let clips = recordings.iter().map(|recording| recording.clips.len()).sum();
                Err(FitError::TooFewClips { clips, missing, guard_seconds: GUARD_SECONDS })
            },
        )
    }

    /// How much of `recordings` is in a part.
    pub fn seconds(&self, recordings: &[RecordingClips], part: Part) -> f64 {
        let within = |recording: &RecordingClips| {
            let frames = recording.clips.iter().map(|(_, frames)| frames);
            let frames = frames.filter(|frames| self.part_of(recording.name, frames) == Some(part));
            recording.rate.seconds(frames.map(|frames| frames.len() as f64).sum::<f64>())
        };
        recordings.iter().map(within).sum()
    }

    fn add(&mut self, recording: &RecordingClips, parts: Vec<Part>) {
        let entries = (0..).zip(parts).map(|(clip, part)| recording.entry(clip, part));
        self.clips.extend(entries);
    }

    /// A clip that was cut anew keeps the side of its frames; one on fresh frames trains if it may.
    fn add_late_clips(&mut self, recording: &RecordingClips) {
        for (number, (_, frames)) in recording.clips.iter().enumerate() {
            if self.part_of(recording.name, frames).is_some() {
                continue;
            }
            let known = || self.clips.iter().filter(|clip| clip.recording == recording.name);
            let overlaps =
                |part| known().any(|c| c.part == part && overlap(&c.span(), frames).is_some());
            let guarded =
                known().any(|c| c.part.is_held_out() && recording.too_close(&c.span(), frames));
            let part = match [Part::Train, Part::Val, Part::Test].map(overlaps) {
                [false, true, false] => Part::Val,
                [false, false, true] => Part::Test,
                _ if guarded => Part::Dropped,
                _ => Part::Train,
            };
            let whole = known().find(|c| overlap(&c.span(), frames).as_ref() == Some(frames));
            self.clips.push(recording.entry(number, whole.map_or(part, |whole| whole.part)));
        }
    }
}

impl RecordingClips<'_> {
    fn entry(&self, clip: usize, part: Part) -> SplitClip {
        let (name, frames) = &self.clips[clip];
        SplitClip {
            recording: self.name.into(),
            clip: name.clone(),
            frames: [frames.start, frames.end],
            part,
        }
    }

    fn too_close(&self, a: &Range<u32>, b: &Range<u32>) -> bool {
        self.rate.seconds(a.start.max(b.start).saturating_sub(a.end.min(b.end))) < GUARD_SECONDS
    }

    fn frames_in(&self, clips: impl Iterator<Item = usize>) -> f64 {
        clips.map(|clip| self.clips[clip].1.len() as f64).sum()
    }

    /// One run for validation and one for the test; `None` if that leaves nothing to train on.
    fn place_runs(&self, seed: u32) -> Option<Vec<Part>> {
        let count = self.clips.len();
        let whole = self.frames_in(0..count);
        let run_from = |first: usize| {
            let miss = |end: &usize| (self.frames_in(first..*end) / whole - HELD_OUT_SHARE).abs();
            let end = (first + 1..count).find(|end| miss(&(end + 1)) >= miss(end)).unwrap_or(count);
            (first..end, miss(&end))
        };
        let name = self
            .name
            .bytes()
            .fold(u64::from(seed), |sum, byte| sum.wrapping_mul(257).wrapping_add(byte.into()));
        let mut rng = ChaCha8Rng::seed_from_u64(name);
        let mut best: Option<(f64, Vec<Part>)> = None;
        for _ in 0..DRAWS {
            let [(val, val_miss), (test, test_miss)] =
                [(); 2].map(|()| run_from(rng.random_range(0..count as u32) as usize));
            if val.start < test.end && test.start < val.end {
                continue;
            }
            let span =
                |run: &Range<usize>| self.clips[run.start].1.start..self.clips[run.end - 1].1.end;
            let part = |clip: usize| match () {
                () if val.contains(&clip) => Part::Val,
                () if test.contains(&clip) => Part::Test,
                () if [&val, &test]
                    .iter()
                    .any(|run| self.too_close(&span(run), &self.clips[clip].1)) =>
                {
                    Part::Dropped
                }
                () => Part::Train,
            };
            let parts: Vec<Part> = (0..count).map(part).collect();
            let training =
                self.frames_in((0..count).filter(|&clip| parts[clip] == Part::Train)) / whole;
            let misses = val_miss + test_miss;
            if training >= ENOUGH_TRAINING && misses < 0.01 {
                return Some(parts);
            }
            let merit = training.min(ENOUGH_TRAINING) - 2.0 * misses;
            if training > 0.0 && best.as_ref().is_none_or(|(most, _)| merit > *most) {
                best = Some((merit, parts));
            }
        }
        best.map(|(_, parts)| parts)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Three-second clips, end to end.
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
            for part in [Part::Val, Part::Test] {
                let run: Vec<usize> = (0..100).filter(|&clip| clips[clip].part == part).collect();
                assert_eq!((run.len(), run[15] - run[0]), (16, 15));
                assert!(
                    clips[run[0].saturating_sub(2)..100.min(run[15] + 3)]
                        .iter()
                        .all(|c| c.part != Part::Train)
                );
            }
            assert!(clips.iter().filter(|clip| clip.part == Part::Train).count() >= 60);
        }
        assert_eq!(split(&[recording("a", 100)], 1), split(&[recording("a", 100)], 1));
        assert_ne!(split(&[recording("a", 100)], 1), split(&[recording("a", 100)], 2));
    }

    #[test]
    fn no_clip_changes_sides_when_footage_is_added_cut_anew_or_reseeded() {
        let first = split(&[recording("a", 40)], 1);
        let mut recut = recording("a", 60);
        recut.clips.iter_mut().for_each(|(_, frames)| frames.end -= 5);
        let later =
            first.clone().extended(&[recording("b", 30), recut], &SplitSettings { seed: 9 });
        assert_eq!(later.clips[..40], first.clips);
        for old in &first.clips {
            assert_eq!(later.part_of("a", &(old.frames[0]..old.frames[1] - 5)), Some(old.part));
        }
        assert!(later.clips.iter().any(|clip| clip.recording == "b" && clip.part == Part::Test));
    }

    #[test]
    fn short_recordings_are_held_out_whole_and_too_few_clips_are_refused() {
        let singles = ["a", "b", "c", "d"].map(|name| recording(name, 1));
        assert!(split(&singles, 1).check(&singles).is_ok());
        let few = [recording("a", 3)];
        assert!(matches!(split(&few, 1).check(&few), Err(FitError::TooFewClips { clips: 3, .. })));
    }
}
