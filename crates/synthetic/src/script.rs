//! The timed phones of a recording: random syllables in sentences, with pauses between them.

use alive_math::smoothstep;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::phones::{CONSONANTS, Phone, SILENCE, VOWELS};

pub const FPS: u32 = 25;
/// The silence at each end, so that an added lag cuts nothing off.
const MARGIN_SECONDS: f64 = 0.6;

pub struct Script {
    pub(crate) seed: u64,
    pub(crate) seconds: f64,
    /// Each phone with its start time in seconds.
    phones: Vec<(f64, Phone)>,
}

impl Script {
    pub fn new(seed: u64, seconds: f64) -> Self {
        let rng = &mut ChaCha8Rng::seed_from_u64(seed);
        let mut phones = vec![(f64::MIN, SILENCE)];
        let mut now = MARGIN_SECONDS;
        while now < seconds - MARGIN_SECONDS {
            let end = (now + rng.random_range(1.6..3.2)).min(seconds - MARGIN_SECONDS);
            while now < end {
                phones.push((now, *CONSONANTS.choose(rng).expect("there are consonants")));
                now += rng.random_range(0.07..0.13);
                let mut vowel = *VOWELS.choose(rng).expect("there are vowels");
                let stress = rng.random_range(0.6..1.0);
                vowel.viseme.jaw *= stress;
                vowel.acoustics.voicing *= stress;
                phones.push((now, vowel));
                now += rng.random_range(0.09..0.24);
            }
            phones.push((now, SILENCE));
            now += rng.random_range(0.5..0.9);
        }
        Self { seed, seconds, phones }
    }

    /// Averages a property of the phones over `radius` seconds on each side of `time`.
    pub(crate) fn average(&self, time: f64, radius: f64, property: impl Fn(&Phone) -> f32) -> f32 {
        // The window is a smooth bump whose integral is smoothstep, so `cdf` differences are weights.
        let cdf = |t: f64| smoothstep(((t - time) / (2.0 * radius) + 0.5) as f32);
        let first = self.phones.partition_point(|&(start, _)| start <= time - radius) - 1;
        let near =
            (first..self.phones.len()).take_while(|&phone| self.phones[phone].0 < time + radius);
        let end = |phone: usize| self.phones.get(phone + 1).map_or(f64::MAX, |&(start, _)| start);
        near.map(|p| (cdf(end(p)) - cdf(self.phones[p].0)) * property(&self.phones[p].1)).sum()
    }
}
