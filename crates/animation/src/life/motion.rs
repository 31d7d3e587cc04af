//! The simulation's clock, and springs, delays and noise that run on it.

use std::collections::VecDeque;
use std::f32::consts::TAU;

use alive_math::spring;
use glam::Vec2;
use rand::RngExt;
use rand_chacha::ChaCha8Rng;

/// Idle motion is simulated at this rate, whatever the output frame rate.
pub const TICKS_PER_SECOND: f64 = 120.0;
pub(crate) const TICK: f32 = 1.0 / TICKS_PER_SECOND as f32;

#[derive(Default)]
pub(crate) struct Spring {
    pub position: Vec2,
    pub velocity: Vec2,
}

impl Spring {
    /// Advances one tick towards `to`. A `damping` of 1 is critical damping.
    pub fn step(&mut self, to: Vec2, radians_per_second: f32, damping: f32) -> Vec2 {
        let pull = (to - self.position) * radians_per_second;
        self.velocity =
            spring::next_velocity(self.velocity, pull, radians_per_second * TICK, damping);
        self.position += self.velocity * TICK;
        self.position
    }
}

pub(crate) struct Delay<T>(VecDeque<T>);

impl<T: Copy> Delay<T> {
    pub fn new(seconds: f32, initial: T) -> Self {
        let ticks = (seconds / TICK).round() as usize;
        let mut queue = VecDeque::with_capacity(ticks + 1);
        queue.resize(ticks, initial);
        Self(queue)
    }

    pub fn shift(&mut self, value: T) -> T {
        self.0.push_back(value);
        self.0.pop_front().unwrap_or(value)
    }
}

/// A sum of sines with a standard deviation of 1 and no visible period.
pub(crate) struct SmoothNoise([(f64, f32); 5]);

impl SmoothNoise {
    pub fn new(cycles_per_second: f32, rng: &mut ChaCha8Rng) -> Self {
        // These factors have a root mean square of 1, so the sum has the requested frequency.
        let factors = [0.33, 0.55, 0.83, 1.15, 1.6];
        Self(factors.map(|factor| {
            let frequency = TAU * cycles_per_second * factor * rng.random_range(0.92..1.08);
            (f64::from(frequency), rng.random_range(0.0..TAU))
        }))
    }

    pub fn at(&self, seconds: f64) -> f32 {
        let waves =
            self.0.iter().map(|&(frequency, phase)| (frequency * seconds + f64::from(phase)).sin());
        waves.sum::<f64>() as f32 * (2.0 / self.0.len() as f32).sqrt()
    }
}
