//! A formant synthesiser: a pulse train through three resonators, and filtered noise.

use std::f32::consts::{PI, TAU};

use alive_media::SAMPLE_RATE;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::script::Script;

const RATE: f32 = SAMPLE_RATE as f32;
/// The number of samples (2 ms) between updates of the resonators.
const BLOCK: usize = 32;
const BANDWIDTHS_HZ: [f32; 3] = [90.0, 120.0, 170.0];
const ROOM_NOISE: f32 = 4e-4;

#[derive(Clone, Copy, Default)]
struct Resonator {
    feedback: [f32; 2],
    last: [f32; 2],
}

impl Resonator {
    fn tune(&mut self, hz: f32, bandwidth_hz: f32) {
        let radius = (-PI * bandwidth_hz / RATE).exp();
        self.feedback = [2.0 * radius * (TAU * hz / RATE).cos(), -radius * radius];
    }

    fn filter(&mut self, input: f32) -> f32 {
        let [a, b] = self.feedback;
        self.last = [(1.0 - a - b) * input + a * self.last[0] + b * self.last[1], self.last[0]];
        self.last[0]
    }
}

/// Synthesises the script's audio, delayed by `lag_seconds` relative to the mouth.
pub(crate) fn synthesise(script: &Script, lag_seconds: f64) -> Vec<f32> {
    let mut rng = ChaCha8Rng::seed_from_u64(script.seed);
    let (mut tract, mut hiss_filter) = ([Resonator::default(); 3], Resonator::default());
    let mut phase = 0.0;
    let mut samples = vec![0.0; (script.seconds * f64::from(RATE)) as usize];
    for (index, block) in samples.chunks_mut(BLOCK).enumerate() {
        let time = (index * BLOCK + BLOCK / 2) as f64 / f64::from(RATE) - lag_seconds;
        for (formant, resonator) in tract.iter_mut().enumerate() {
            let hz = script.average(time, 0.03, |p| p.acoustics.formants[formant]);
            resonator.tune(hz, BANDWIDTHS_HZ[formant]);
        }
        hiss_filter.tune(script.average(time, 0.005, |p| p.acoustics.hiss_hz), 1200.0);
        let voicing = script.average(time, 0.015, |p| p.acoustics.voicing);
        let hiss = script.average(time, 0.015, |p| p.acoustics.hiss);
        let pitch_hz = 125.0 + 18.0 * (1.9 * time).sin() as f32 + 9.0 * (5.3 * time).sin() as f32;
        for sample in block {
            phase += pitch_hz / RATE;
            let pulse = phase.floor() - pitch_hz / RATE;
            phase = phase.fract();
            let voiced =
                tract.iter_mut().fold(pulse * voicing, |signal, formant| formant.filter(signal));
            let [breath, room] = [(); 2].map(|()| rng.random_range(-1.0..1.0f32));
            *sample = 0.6 * voiced + 0.012 * hiss_filter.filter(breath * hiss) + ROOM_NOISE * room;
        }
    }
    samples
}
