//! Telling a voice from a knock, a rustle or a breath: only the voice repeats itself.

use std::f32::consts::{PI, SQRT_2};
use std::ops::{Range, RangeInclusive};

use alive_media::{SAMPLE_RATE, Sound};

use crate::SpeechError;

/// 40 ms.
const FRAME: usize = 640;
/// Samples that are summed to one, which leaves the harmonics under 2 kHz.
const COARSE: usize = 4;
/// In coarse samples: 500 Hz down to 60 Hz.
const PERIODS: RangeInclusive<usize> = 8..=66;
/// Noise reaches 0.4 by chance, and speech 0.7 in a bad room.
const MIN_CORRELATION: f32 = 0.6;
/// Of the loudest frame's power. A mains hum repeats too, in the quiet around a knock.
const MIN_POWER_SHARE: f32 = 0.05;
/// A room's rumble lies under this, and changes so slowly that it seems to repeat.
const LOWEST_HZ: f32 = 300.0;
const MIN_FRAMES: usize = 2;

/// Each frame's power, and whether it repeats.
pub(crate) struct Voicing(Vec<(f32, bool)>);

impl Voicing {
    pub fn of(sound: Sound) -> Result<Self, SpeechError> {
        let (mut frames, mut waiting) = (Vec::new(), Vec::new());
        let mut filter = HighPass::default();
        sound.stream(&mut |samples| {
            waiting.extend(samples.iter().map(|&sample| filter.next(sample)));
            frames.extend(waiting.chunks_exact(FRAME).map(measure));
            waiting.drain(..waiting.len() / FRAME * FRAME);
        })?;
        Ok(Self(frames))
    }

    pub fn has_voice(&self, seconds: &Range<f64>) -> bool {
        let [first, end] = [seconds.start, seconds.end].map(|time| frame(time).min(self.0.len()));
        let frames = &self.0[first..end];
        let least = MIN_POWER_SHARE * frames.iter().map(|frame| frame.0).fold(0.0, f32::max);
        frames.iter().filter(|&&(power, repeats)| repeats && power > least).count() >= MIN_FRAMES
    }
}

/// A Butterworth filter of the second order, in state-variable form.
#[derive(Default)]
struct HighPass {
    low: f32,
    band: f32,
}

impl HighPass {
    fn next(&mut self, sample: f32) -> f32 {
        const RATE: f32 = 2.0 * PI * LOWEST_HZ / SAMPLE_RATE as f32;
        // Keeps digital silence from decaying into subnormal numbers, which are slow.
        const TINY: f32 = 1e-15;
        self.low += RATE * self.band;
        let high = sample + TINY - self.low - SQRT_2 * self.band;
        self.band += RATE * high;
        high
    }
}

fn frame(seconds: f64) -> usize {
    (seconds * f64::from(SAMPLE_RATE)) as usize / FRAME
}

fn measure(frame: &[f32]) -> (f32, bool) {
    let coarse = Vec::from_iter(frame.chunks(COARSE).map(|few| few.iter().sum::<f32>()));
    // Most noise falls with frequency. Its changes are even, and so unlike themselves at any period.
    let changes = Vec::from_iter(coarse.windows(2).map(|pair| pair[1] - pair[0]));
    let dot = |a: &[f32], b: &[f32]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f32>();
    let repeats_after = |period: usize| {
        let (earlier, later) = (&changes[..changes.len() - period], &changes[period..]);
        dot(earlier, later) > MIN_CORRELATION * (dot(earlier, earlier) * dot(later, later)).sqrt()
    };
    (dot(&changes, &changes), PERIODS.into_iter().any(repeats_after))
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};
    use rand_chacha::ChaCha8Rng;

    use super::*;

    #[test]
    fn a_buzz_has_a_voice_and_rumble_under_hiss_has_none() {
        let has_voice = |wave: fn(f32) -> f32| {
            let mut rng = ChaCha8Rng::seed_from_u64(1);
            let sample = |n: i32| wave(n as f32 / 16e3) + 1e-3 * rng.random_range(-1.0..1.0);
            let samples = Vec::from_iter((0..16_000).map(sample));
            Voicing::of(Sound::Samples(&samples)).unwrap().has_voice(&(0.1..1.0))
        };
        assert!(has_voice(|time| 0.05 * (110.0 * time).fract()));
        assert!(!has_voice(|time| 0.05 * (2.0 * PI * 40.0 * time).sin()));
    }
}
