//! The same speech as another voice, room and microphone would give it.

use std::f32::consts::{PI, TAU};
use std::ops::Range;

use alive_media::SAMPLE_RATE;
use rand::RngExt;
use rand_chacha::ChaCha8Rng;
use rand_distr::StandardNormal;
use realfft::RealFftPlanner;
use realfft::num_complex::Complex;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AugmentSettings {
    pub minutes: f64,
}

const RATE: f32 = SAMPLE_RATE as f32;
/// The longest that a room rings, in samples.
const RING: usize = 12_000;
/// Lengths are whole numbers of this, which keeps the transforms quick.
const GRAIN: usize = 1024;

pub struct AugmentedAudio {
    pub samples: Vec<f32>,
    /// What happened at a time now happens at this many times that.
    pub stretch: f64,
}

/// Changes speed with pitch, tone, echo, level and noise, each by chance. Only the speed moves it in time.
pub fn alter(samples: &[f32], rng: &mut ChaCha8Rng) -> AugmentedAudio {
    let planner = &mut RealFftPlanner::new();
    let from = (samples.len() + RING).next_multiple_of(GRAIN);
    let wanted = if rng.random_bool(0.75) { rng.random_range(-0.25..0.2f64).exp() } else { 1.0 };
    let to = (from as f64 * wanted / GRAIN as f64).round() as usize * GRAIN;
    let stretch = to as f64 / from as f64;

    // The same bins, transformed back at another length, are the sound at another speed.
    let mut bins = spectrum(planner, samples.into(), from);
    bins.resize(to / 2 + 1, Complex::ZERO);
    let (room, microphone) = (spectrum(planner, room(rng), to), microphone(rng));
    for (bin, (value, room)) in bins.iter_mut().zip(room).enumerate() {
        *value *= room * microphone(bin as f32 * RATE / to as f32);
    }
    let mut altered = waveform(planner, bins);
    altered.truncate((samples.len() as f64 * stretch).ceil() as usize);

    let (swell_db, hz, phase) =
        (rng.random_range(0.0..4.0), rng.random_range(0.1..0.5), rng.random_range(0.0..TAU));
    let gain = size(samples) / size(&altered).max(1e-20);
    for (number, sample) in altered.iter_mut().enumerate() {
        *sample *= gain * amplitude(swell_db * (TAU * hz * number as f32 / RATE + phase).sin());
    }
    if rng.random_bool(0.6) {
        let noise = noise(planner, to, rng);
        let gain = size(samples) / size(&noise) * amplitude(-rng.random_range(5.0..40.0));
        altered.iter_mut().zip(noise).for_each(|(sample, noise)| *sample += gain * noise);
    }
    AugmentedAudio { samples: altered, stretch }
}

/// Sets part of the `speech` among other words, as in running talk, so that no place in a sentence is learned.
///
/// Returns the new samples, those of the old ones that were kept, and where these now start.
pub fn splice(
    samples: &[f32],
    speech: Range<usize>,
    rng: &mut ChaCha8Rng,
) -> (Vec<f32>, Range<usize>, usize) {
    let third = speech.len() / 3;
    let mut words = || {
        let first = rng.random_range(speech.start..=speech.start + third);
        &samples[first..rng.random_range(speech.end - third..=speech.end)]
    };
    let (mut before, mut after) = (words(), words());
    let mut kept =
        speech.start + rng.random_range(0..=third)..speech.end - rng.random_range(0..=third);
    match rng.random_range(0..3) {
        0 => (kept.start, before) = (0, &[]),
        1 => (kept.end, after) = (samples.len(), &[]),
        _ => {}
    }
    let most = 2 * SAMPLE_RATE as usize;
    let parts = [
        &before[..before.len().min(most)],
        &samples[kept.clone()],
        &after[..after.len().min(most)],
    ];
    let faded = |part: &[f32]| {
        let fade = |(number, sample): (usize, &f32)| {
            sample * (number.min(part.len() - number) as f32 / (0.01 * RATE)).min(1.0)
        };
        Vec::from_iter(part.iter().enumerate().map(fade))
    };
    (parts.map(faded).concat(), kept, parts[0].len())
}

fn amplitude(decibels: f32) -> f32 {
    10f32.powf(decibels / 20.0)
}

/// The root mean square of the changes between samples, in which rumble counts for little.
fn size(samples: &[f32]) -> f32 {
    let changes = samples.windows(2).map(|pair| (pair[1] - 0.9 * pair[0]).powi(2));
    (changes.sum::<f32>() / samples.len() as f32).sqrt()
}

fn spectrum(
    planner: &mut RealFftPlanner<f32>,
    mut samples: Vec<f32>,
    length: usize,
) -> Vec<Complex<f32>> {
    samples.resize(length, 0.0);
    let fft = planner.plan_fft_forward(length);
    let mut bins = fft.make_output_vec();
    fft.process(&mut samples, &mut bins).expect("planned sizes");
    bins
}

fn waveform(planner: &mut RealFftPlanner<f32>, mut bins: Vec<Complex<f32>>) -> Vec<f32> {
    let last = bins.len() - 1;
    (bins[0], bins[last]) = (Complex::ZERO, Complex::ZERO);
    let fft = planner.plan_fft_inverse(2 * last);
    let mut samples = fft.make_output_vec();
    fft.process(&mut bins, &mut samples).expect("planned sizes");
    samples
}

/// What a click becomes: itself, a few echoes, and a dying wash.
fn room(rng: &mut ChaCha8Rng) -> Vec<f32> {
    if rng.random_bool(0.5) {
        return vec![1.0];
    }
    let ring_seconds = rng.random_range(0.1..0.7);
    let dying = |number: usize| amplitude(-60.0 * number as f32 / RATE / ring_seconds);
    let mut response =
        Vec::from_iter((0..RING).map(|n| dying(n) * rng.sample::<f32, _>(StandardNormal)));
    let gain = amplitude(rng.random_range(-22.0..-2.0))
        / response.iter().map(|v| v * v).sum::<f32>().sqrt();
    response.iter_mut().for_each(|value| *value *= gain);
    for _ in 0..rng.random_range(0..5) {
        response[(rng.random_range(0.002..0.07) * RATE) as usize] += rng.random_range(-0.5..0.5);
    }
    response[0] = 1.0;
    response
}

/// A gain for each frequency in Hz: an uneven tone, and at times no bass or no treble.
fn microphone(rng: &mut ChaCha8Rng) -> impl Fn(f32) -> f32 + use<> {
    let tone = uneven(rng.random_range(-1.0..5.0f32).max(0.0), rng);
    let low = if rng.random_bool(0.4) { rng.random_range(60.0..400.0) } else { 0.0 };
    let high = if rng.random_bool(0.4) { rng.random_range(3000.0..7500.0) } else { f32::MAX };
    let steepness = [4, 8, 30][rng.random_range(0..3)];
    move |hz| {
        tone(hz) / ((1.0 + (low / (hz + 1.0)).powi(4)) * (1.0 + (hz / high).powi(steepness))).sqrt()
    }
}

/// A gain that wanders smoothly by about `decibels` along the mel scale.
fn uneven(decibels: f32, rng: &mut ChaCha8Rng) -> impl Fn(f32) -> f32 + use<> {
    let waves = [1.0, 2.0, 3.0, 4.0f32].map(|turns| {
        let height = decibels * rng.sample::<f32, _>(StandardNormal) / (1.2 * (turns + 1.0).sqrt());
        (turns, height, rng.random_range(0.0..TAU))
    });
    move |hz| {
        let along = (hz / 700.0).ln_1p() / (RATE / 2.0 / 700.0).ln_1p();
        amplitude(
            waves
                .iter()
                .map(|(turns, height, phase)| height * (PI * turns * along + phase).cos())
                .sum(),
        )
    }
}

/// Anything from hiss to rumble.
fn noise(planner: &mut RealFftPlanner<f32>, length: usize, rng: &mut ChaCha8Rng) -> Vec<f32> {
    let (tilt, tone) = (rng.random_range(-1.1..0.1), uneven(4.0, rng));
    let bin = |bin: usize| {
        let hz = (bin as f32 * RATE / length as f32).max(30.0);
        Complex::new(rng.sample(StandardNormal), rng.sample(StandardNormal))
            * tone(hz)
            * hz.powf(tilt)
    };
    waveform(planner, (0..=length / 2).map(bin).collect())
}

#[cfg(test)]
mod tests {
    use rand::SeedableRng;

    use super::*;

    #[test]
    fn a_click_is_where_the_stretch_says_and_pitch_goes_both_ways() {
        let mut click = vec![0.0; 16_000];
        click[12_000] = 1.0;
        let mut stretches = Vec::new();
        for seed in 0..40 {
            let AugmentedAudio { samples, stretch } =
                alter(&click, &mut ChaCha8Rng::seed_from_u64(seed));
            let loudest = (0..samples.len()).max_by(|&a, &b| samples[a].total_cmp(&samples[b]));
            assert!((loudest.unwrap() as f64 - 12_000.0 * stretch).abs() <= 1.0, "seed {seed}");
            stretches.push(stretch);
        }
        assert!(stretches.iter().any(|&s| s < 0.85) && stretches.iter().any(|&s| s > 1.15));
    }

    #[test]
    fn silence_stays_silent() {
        for seed in 0..10 {
            let altered = alter(&[0.0; 700], &mut ChaCha8Rng::seed_from_u64(seed));
            assert!(altered.samples.iter().all(|&sample| sample == 0.0));
        }
    }

    #[test]
    fn what_a_splice_keeps_is_where_it_says() {
        let counting = Vec::from_iter((0..30_000).map(|number| number as f32));
        for seed in 0..20 {
            let (spliced, kept, at) =
                splice(&counting, 9000..21_000, &mut ChaCha8Rng::seed_from_u64(seed));
            assert!(kept.len() >= 4000 && spliced.len() > kept.len());
            assert_eq!(spliced[at + 2000], counting[kept.start + 2000]);
        }
    }
}
