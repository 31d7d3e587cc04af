//! Augments speech by simulating other speakers, rooms and microphones.

use alive_media::fft::{Complex, Planner};
use std::f32::consts::{PI, TAU};
use std::ops::Range;

use alive_media::SAMPLE_RATE;
use rand::RngExt;
use rand_chacha::ChaCha8Rng;
use rand_distr::StandardNormal;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AugmentSettings {
    pub minutes: f64,
}

const RATE: f32 = SAMPLE_RATE as f32;
/// The length of a room's impulse response, in samples.
const IR_SAMPLES: usize = 12_000;
/// FFT lengths are multiples of this, which keeps the transforms fast.
const FFT_STEP: usize = 1024;

pub struct AugmentedAudio {
    pub samples: Vec<f32>,
    /// An event at time `t` in the original is at `t * stretch` here.
    pub stretch: f64,
}

/// Randomly changes speed and pitch, tone, reverb, level and noise. Only speed affects timing.
pub fn augment_audio(samples: &[f32], rng: &mut ChaCha8Rng) -> AugmentedAudio {
    let planner = &mut Planner::default();
    let in_len = (samples.len() + IR_SAMPLES).next_multiple_of(FFT_STEP);
    let factor = if rng.random_bool(0.75) { rng.random_range(-0.25..0.2f64).exp() } else { 1.0 };
    let out_len = (in_len as f64 * factor / FFT_STEP as f64).round() as usize * FFT_STEP;
    let stretch = out_len as f64 / in_len as f64;

    // An inverse transform at another length resamples the audio, which changes its speed.
    let mut bins = forward_fft(planner, samples.into(), in_len);
    bins.resize(out_len / 2 + 1, Complex::ZERO);
    let (room, microphone) = (forward_fft(planner, random_room(rng), out_len), random_mic(rng));
    for (bin, (value, room)) in bins.iter_mut().zip(room).enumerate() {
        *value *= room * microphone(bin as f32 * RATE / out_len as f32);
    }
    let mut output = inverse_fft(planner, bins);
    output.truncate((samples.len() as f64 * stretch).ceil() as usize);

    let (tremolo_db, hz, phase) =
        (rng.random_range(0.0..4.0), rng.random_range(0.1..0.5), rng.random_range(0.0..TAU));
    let gain = emphasised_rms(samples) / emphasised_rms(&output).max(1e-20);
    for (index, sample) in output.iter_mut().enumerate() {
        *sample *= gain * db_to_gain(tremolo_db * (TAU * hz * index as f32 / RATE + phase).sin());
    }
    if rng.random_bool(0.6) {
        let noise = random_noise(planner, out_len, rng);
        let gain = emphasised_rms(samples) / emphasised_rms(&noise)
            * db_to_gain(-rng.random_range(5.0..40.0));
        output.iter_mut().zip(noise).for_each(|(sample, noise)| *sample += gain * noise);
    }
    AugmentedAudio { samples: output, stretch }
}

/// Puts a random part of `speech` between other random parts of it, so that the model cannot
/// memorise where a word falls in its sentence.
///
/// Returns the new samples, the range that was copied from `samples`, and that range's new start.
pub fn splice(
    samples: &[f32],
    speech: Range<usize>,
    rng: &mut ChaCha8Rng,
) -> (Vec<f32>, Range<usize>, usize) {
    let third = speech.len() / 3;
    let mut random_part = || {
        let first = rng.random_range(speech.start..=speech.start + third);
        &samples[first..rng.random_range(speech.end - third..=speech.end)]
    };
    let (mut before, mut after) = (random_part(), random_part());
    let mut source_range =
        speech.start + rng.random_range(0..=third)..speech.end - rng.random_range(0..=third);
    match rng.random_range(0..3) {
        0 => (source_range.start, before) = (0, &[]),
        1 => (source_range.end, after) = (samples.len(), &[]),
        _ => {}
    }
    let [before, after] =
        [before, after].map(|part| &part[..part.len().min(2 * SAMPLE_RATE as usize)]);
    let parts = [before, &samples[source_range.clone()], after];
    let faded = |part: &[f32]| {
        let fade = |(index, sample): (usize, &f32)| {
            sample * (index.min(part.len() - index) as f32 / (0.01 * RATE)).min(1.0)
        };
        Vec::from_iter(part.iter().enumerate().map(fade))
    };
    (parts.map(faded).concat(), source_range, parts[0].len())
}

fn db_to_gain(decibels: f32) -> f32 {
    10f32.powf(decibels / 20.0)
}

/// Returns the RMS level after pre-emphasis, so that rumble counts for little.
fn emphasised_rms(samples: &[f32]) -> f32 {
    let changes = samples.windows(2).map(|pair| (pair[1] - 0.9 * pair[0]).powi(2));
    (changes.sum::<f32>() / samples.len() as f32).sqrt()
}

fn forward_fft(planner: &mut Planner, mut samples: Vec<f32>, length: usize) -> Vec<Complex<f32>> {
    samples.resize(length, 0.0);
    let fft = planner.forward(length);
    let mut bins = fft.make_output_vec();
    fft.process(&mut samples, &mut bins).expect("planned sizes");
    bins
}

fn inverse_fft(planner: &mut Planner, mut bins: Vec<Complex<f32>>) -> Vec<f32> {
    let last = bins.len() - 1;
    (bins[0], bins[last]) = (Complex::ZERO, Complex::ZERO);
    let fft = planner.inverse(2 * last);
    let mut samples = fft.make_output_vec();
    fft.process(&mut bins, &mut samples).expect("planned sizes");
    samples
}

/// Draws an impulse response with a direct path, a few early reflections and a decaying tail.
fn random_room(rng: &mut ChaCha8Rng) -> Vec<f32> {
    if rng.random_bool(0.5) {
        return vec![1.0];
    }
    let rt60 = rng.random_range(0.1..0.7);
    let decay = |index: usize| db_to_gain(-60.0 * index as f32 / RATE / rt60);
    let mut response =
        Vec::from_iter((0..IR_SAMPLES).map(|n| decay(n) * rng.sample::<f32, _>(StandardNormal)));
    let gain = db_to_gain(rng.random_range(-22.0..-2.0))
        / response.iter().map(|v| v * v).sum::<f32>().sqrt();
    response.iter_mut().for_each(|value| *value *= gain);
    for _ in 0..rng.random_range(0..5) {
        response[(rng.random_range(0.002..0.07) * RATE) as usize] += rng.random_range(-0.5..0.5);
    }
    response[0] = 1.0;
    response
}

/// Returns a random frequency response (Hz to gain), with equalisation and sometimes band limiting.
fn random_mic(rng: &mut ChaCha8Rng) -> impl Fn(f32) -> f32 + use<> {
    let eq = random_eq(rng.random_range(-1.0..5.0f32).max(0.0), rng);
    let low = if rng.random_bool(0.4) { rng.random_range(60.0..400.0) } else { 0.0 };
    let high = if rng.random_bool(0.4) { rng.random_range(3000.0..7500.0) } else { f32::MAX };
    let steepness = [4, 8, 30][rng.random_range(0..3)];
    move |hz| {
        eq(hz) / ((1.0 + (low / (hz + 1.0)).powi(4)) * (1.0 + (hz / high).powi(steepness))).sqrt()
    }
}

/// Draws a gain that varies smoothly by about `decibels` along the mel scale.
fn random_eq(decibels: f32, rng: &mut ChaCha8Rng) -> impl Fn(f32) -> f32 + use<> {
    let waves = [1.0, 2.0, 3.0, 4.0f32].map(|k| {
        let height = decibels * rng.sample::<f32, _>(StandardNormal) / (1.2 * (k + 1.0).sqrt());
        (k, height, rng.random_range(0.0..TAU))
    });
    move |hz| {
        let mel = (hz / 700.0).ln_1p() / (RATE / 2.0 / 700.0).ln_1p();
        let terms = waves.iter().map(|(k, height, phase)| height * (PI * k * mel + phase).cos());
        db_to_gain(terms.sum())
    }
}

/// Draws noise with a random spectral tilt, from hiss to rumble.
fn random_noise(planner: &mut Planner, length: usize, rng: &mut ChaCha8Rng) -> Vec<f32> {
    let (tilt, eq) = (rng.random_range(-1.1..0.1), random_eq(4.0, rng));
    let bin = |bin: usize| {
        let hz = (bin as f32 * RATE / length as f32).max(30.0);
        let white = Complex::<f32>::new(rng.sample(StandardNormal), rng.sample(StandardNormal));
        white * eq(hz) * hz.powf(tilt)
    };
    inverse_fft(planner, (0..=length / 2).map(bin).collect())
}

#[cfg(test)]
mod tests {
    use rand::SeedableRng;

    use super::*;

    #[test]
    fn a_click_moves_by_the_stretch_and_speed_goes_both_ways() {
        let mut click = vec![0.0; 16_000];
        click[12_000] = 1.0;
        let mut stretches = Vec::new();
        for seed in 0..40 {
            let AugmentedAudio { samples, stretch } =
                augment_audio(&click, &mut ChaCha8Rng::seed_from_u64(seed));
            let loudest = (0..samples.len()).max_by(|&a, &b| samples[a].total_cmp(&samples[b]));
            assert!((loudest.unwrap() as f64 - 12_000.0 * stretch).abs() <= 1.0, "seed {seed}");
            stretches.push(stretch);
        }
        assert!(stretches.iter().any(|&s| s < 0.85) && stretches.iter().any(|&s| s > 1.15));
    }

    #[test]
    fn silence_stays_silent() {
        for seed in 0..10 {
            let output = augment_audio(&[0.0; 700], &mut ChaCha8Rng::seed_from_u64(seed));
            assert!(output.samples.iter().all(|&sample| sample == 0.0));
        }
    }

    #[test]
    fn a_splice_reports_where_the_kept_samples_are() {
        let ramp = Vec::from_iter((0..30_000).map(|index| index as f32));
        for seed in 0..20 {
            let (spliced, source_range, start) =
                splice(&ramp, 9000..21_000, &mut ChaCha8Rng::seed_from_u64(seed));
            assert!(source_range.len() >= 4000 && spliced.len() > source_range.len());
            assert_eq!(spliced[start + 2000], ramp[source_range.start + 2000]);
        }
    }
}
