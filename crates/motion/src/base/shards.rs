//! Draws a few minutes of clips at a time from the disk, so memory does not grow with the footage.

use std::collections::BTreeMap;

use alive_speech::SegmentedFeatures;
use alive_speech::drivers::{Audio, Driver, encode_as_if_live, encode_speech};
use alive_train::{Targets, TrainingExample, augment_audio};
use glam::Vec3;
use ndarray::Array2;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rayon::prelude::*;

use super::head::BaseHead;
use super::take::{Take, TimedClip};
use crate::Result;

const SHARD_SECONDS: f64 = 360.0;
/// A shard of little footage holds each clip at most about this often.
const MAX_COPIES: f64 = 2.0;

pub(super) struct EncodedClip {
    pub speech: SegmentedFeatures,
    pub times: Vec<f64>,
    pub targets: Targets,
}

pub(super) struct Encoder<'a> {
    pub driver: &'a dyn Driver,
    pub head: &'a BaseHead,
    pub half_open: Vec<Vec3>,
}

impl Encoder<'_> {
    /// With `rng`, the audio gets another voice, room and microphone, and is encoded as a stream would be.
    pub fn encode(
        &self,
        take: &Take,
        clip: usize,
        rng: Option<&mut ChaCha8Rng>,
    ) -> Result<EncodedClip> {
        let TimedClip { samples, mut times, targets } = take.clip(clip, &self.half_open)?;
        let speech = match rng.map(|rng| augment_audio(&samples, rng)) {
            Some(augmented) => {
                times.iter_mut().for_each(|time| *time *= augmented.stretch);
                encode_as_if_live(self.driver, Audio::Samples(&augmented.samples))?
            }
            None => encode_speech(self.driver, Audio::Samples(&samples), &|_| ())?,
        };
        let speech = speech.map_curves(|curves| Array2::zeros((curves.nrows(), 0)));
        Ok(EncodedClip { speech, times, targets })
    }
}

pub(super) fn examples(clips: &[EncodedClip]) -> Vec<TrainingExample<'_>> {
    let examples =
        clips.iter().map(|c| TrainingExample::per_utterance(&c.speech, &c.times, &c.targets, 0));
    examples.flatten().collect()
}

pub(super) struct Shards<'a> {
    encoder: &'a Encoder<'a>,
    /// Each clip, and how many copies of it a shard holds on average.
    clips: Vec<(&'a Take, usize, f64)>,
}

impl<'a> Shards<'a> {
    /// A person's share grows with the square root of their footage, so that nobody dominates.
    pub fn new(takes: &[&'a Take], encoder: &'a Encoder<'a>) -> Self {
        let mut seconds = BTreeMap::<&str, f64>::new();
        takes
            .iter()
            .for_each(|take| *seconds.entry(&take.person).or_default() += take.video.seconds());
        let shard_seconds = SHARD_SECONDS.min(MAX_COPIES * seconds.values().sum::<f64>());
        let scale = shard_seconds / seconds.values().map(|seconds| seconds.sqrt()).sum::<f64>();
        let clips = takes.iter().flat_map(|take| take.clips());
        let copies = |take: &Take| scale / seconds[take.person.as_str()].sqrt();
        Self { encoder, clips: clips.map(|(take, clip)| (take, clip, copies(take))).collect() }
    }

    /// The sample is systematic. Independent draws would leave a third of the clips out of a shard.
    pub fn draw(&self, number: u64, augmented_share: f64) -> Result<Vec<EncodedClip>> {
        let (mut rng, mut picks) = (ChaCha8Rng::seed_from_u64(number), Vec::new());
        let mut owed: f64 = rng.random();
        for &(take, clip, copies) in &self.clips {
            owed += copies;
            while owed >= 1.0 {
                owed -= 1.0;
                let augmenter =
                    rng.random_bool(augmented_share).then(|| ChaCha8Rng::from_rng(&mut rng));
                picks.push((take, clip, augmenter));
            }
        }
        picks
            .into_par_iter()
            .map(|(take, clip, mut rng)| self.encoder.encode(take, clip, rng.as_mut()))
            .collect()
    }
}
