//! Small pieces of movement: easing, springs, delays and wandering.

use std::collections::VecDeque;
use std::f32::consts::TAU;

use glam::Vec2;
use rand::RngExt;
use rand_chacha::ChaCha8Rng;

use crate::life::TICKS_PER_SECOND;

pub(crate) const TICK: f32 = 1.0 / TICKS_PER_SECOND as f32;

/// From 0 to 1, at rest at both ends.
pub(crate) fn ease(share: f32) -> f32 {
    let share = share.clamp(0.0, 1.0);
    share * share * (3.0 - 2.0 * share)
}

#[derive(Default)]
pub(crate) struct Spring {
    pub place: Vec2,
    pub speed: Vec2,
}

impl Spring {
    /// A `damping` of 1 just fails to overshoot. The step is implicit, so no stiffness can upset it.
    pub fn pull(&mut self, to: Vec2, radians_per_second: f32, damping: f32) -> Vec2 {
        let step = radians_per_second * TICK;
        self.speed = (self.speed + (to - self.place) * radians_per_second * step)
            / (1.0 + 2.0 * damping * step + step * step);
        self.place += self.speed * TICK;
        self.place
    }
}

pub(crate) struct Delay<T>(VecDeque<T>);

impl<T: Copy> Delay<T> {
    pub fn new(seconds: f32, at_first: T) -> Self {
        let ticks = (seconds / TICK).round() as usize;
        let mut line = VecDeque::with_capacity(ticks + 1);
        line.resize(ticks, at_first);
        Self(line)
    }

    pub fn pass(&mut self, value: T) -> T {
        self.0.push_back(value);
        self.0.pop_front().unwrap_or(value)
    }
}

/// Smooth, with a standard deviation of 1, and with no period that an eye could find.
pub(crate) struct Wander([(f64, f32); 5]);

impl Wander {
    pub fn new(cycles_per_second: f32, rng: &mut ChaCha8Rng) -> Self {
        // The root mean square of these is 1, so the whole has the pace that was asked for.
        let paces = [0.33, 0.55, 0.83, 1.15, 1.6];
        Self(paces.map(|pace| {
            let pace = TAU * cycles_per_second * pace * rng.random_range(0.92..1.08);
            (f64::from(pace), rng.random_range(0.0..TAU))
        }))
    }

    pub fn at(&self, seconds: f64) -> f32 {
        let waves = self.0.iter().map(|&(pace, phase)| (pace * seconds + f64::from(phase)).sin());
        waves.sum::<f64>() as f32 * (2.0 / self.0.len() as f32).sqrt()
    }
}
