//! Detects voiced audio by autocorrelation. A voice is periodic, but a knock or a breath is not.

use std::f32::consts::{PI, SQRT_2};
use std::ops::{Range, RangeInclusive};

use alive_media::{Audio, SAMPLE_RATE};

use crate::SpeechError;

/// A frame lasts 40 ms.
const FRAME_SAMPLES: usize = 640;
/// The audio is downsampled by this factor, which keeps the harmonics under 2 kHz.
const DECIMATION: usize = 4;
/// The pitch periods to test, in decimated samples. They span 500 Hz down to 60 Hz.
const PERIODS: RangeInclusive<usize> = 8..=66;
/// Noise reaches a correlation of 0.4 by chance, and speech reaches 0.7 even in a bad room.
const MIN_CORRELATION: f32 = 0.6;
/// A voiced frame needs this fraction of the loudest frame's power, which excludes mains hum.
const MIN_POWER_FRACTION: f32 = 0.05;
/// The high-pass cutoff. It removes room rumble, which would otherwise look periodic.
const CUTOFF_HZ: f32 = 300.0;
const MIN_VOICED_FRAMES: usize = 2;

/// Each frame's power, and whether the frame is periodic.
pub(crate) struct Voicing(Vec<(f32, bool)>);

impl Voicing {
    pub fn compute(audio: Audio) -> Result<Self, SpeechError> {
        let (mut frames, mut pending) = (Vec::new(), Vec::new());
        let mut filter = HighPass::default();
        audio.stream(&mut |samples| {
            pending.extend(samples.iter().map(|&sample| filter.next(sample)));
            frames.extend(pending.chunks_exact(FRAME_SAMPLES).map(analyse_frame));
            pending.drain(..pending.len() / FRAME_SAMPLES * FRAME_SAMPLES);
        })?;
        Ok(Self(frames))
    }

    pub fn has_voice(&self, seconds: &Range<f64>) -> bool {
        let [first, end] = [seconds.start, seconds.end].map(|time| index(time).min(self.0.len()));
        let frames = &self.0[first..end];
        let min_power = MIN_POWER_FRACTION * frames.iter().map(|frame| frame.0).fold(0.0, f32::max);
        frames.iter().filter(|&&(power, is_periodic)| is_periodic && power > min_power).count()
            >= MIN_VOICED_FRAMES
    }
}

/// A second-order Butterworth filter in state-variable form.
#[derive(Default)]
struct HighPass {
    low: f32,
    band: f32,
}

impl HighPass {
    fn next(&mut self, sample: f32) -> f32 {
        const RATE: f32 = 2.0 * PI * CUTOFF_HZ / SAMPLE_RATE as f32;
        // Keeps digital silence from decaying into subnormal numbers, which are slow.
        const TINY: f32 = 1e-15;
        self.low += RATE * self.band;
        let high = sample + TINY - self.low - SQRT_2 * self.band;
        self.band += RATE * high;
        high
    }
}

fn index(seconds: f64) -> usize {
    (seconds * f64::from(SAMPLE_RATE)) as usize / FRAME_SAMPLES
}

fn analyse_frame(frame: &[f32]) -> (f32, bool) {
    let decimated = Vec::from_iter(frame.chunks(DECIMATION).map(|group| group.iter().sum::<f32>()));
    // Most noise is strongest at low frequencies. Differencing whitens it, so it does not correlate.
    let differences = Vec::from_iter(decimated.windows(2).map(|pair| pair[1] - pair[0]));
    let dot = |a: &[f32], b: &[f32]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f32>();
    let repeats_after = |period: usize| {
        let (earlier, later) = (&differences[..differences.len() - period], &differences[period..]);
        dot(earlier, later) > MIN_CORRELATION * (dot(earlier, earlier) * dot(later, later)).sqrt()
    };
    (dot(&differences, &differences), PERIODS.into_iter().any(repeats_after))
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
            Voicing::compute(Audio::Samples(&samples)).unwrap().has_voice(&(0.1..1.0))
        };
        assert!(has_voice(|time| 0.05 * (110.0 * time).fract()));
        assert!(!has_voice(|time| 0.05 * (2.0 * PI * 40.0 * time).sin()));
    }
}
