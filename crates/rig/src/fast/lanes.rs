//! Numbers and vectors with one frame in each SIMD lane.
//!
//! This code is inlined into a function that is compiled once for each instruction set. The kernels
//! use plain loops, because a closure that is not inlined would run many times slower.

use std::f32::consts::{FRAC_1_PI, PI};
use std::ops::{Add, Mul, Neg, Sub};

use fearless_simd::prelude::*;
use fearless_simd::{Simd, f32x16};
use glam::Vec3;

/// The number of frames that are evaluated at once.
pub const LANES: usize = 16;

/// One number for each frame, in memory.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[repr(align(64))]
pub struct Lanes(pub [f32; LANES]);

/// One number for each frame, in registers.
pub type Wide<S> = f32x16<S>;

impl Lanes {
    pub const ZERO: Self = Self([0.0; LANES]);

    #[inline(always)]
    pub fn get<S: Simd>(&self, simd: S) -> Wide<S> {
        Wide::load_array_ref(simd, &self.0)
    }

    #[inline(always)]
    pub fn set<S: Simd>(&mut self, value: Wide<S>) {
        value.store_array(&mut self.0);
    }

    #[inline(always)]
    pub fn accumulate<S: Simd>(&mut self, amount: Wide<S>) {
        self.set(self.get(amount.simd) + amount);
    }
}

/// A 3D vector for each frame, in memory.
pub type Vec3Lanes = [Lanes; 3];

/// A 3D vector for each frame, in registers.
#[derive(Clone, Copy)]
pub struct Wide3<S: Simd>(pub [Wide<S>; 3]);

impl<S: Simd> Wide3<S> {
    #[inline(always)]
    pub fn splat(simd: S, value: impl Into<Vec3>) -> Self {
        let Vec3 { x, y, z } = value.into();
        Self([Wide::splat(simd, x), Wide::splat(simd, y), Wide::splat(simd, z)])
    }

    #[inline(always)]
    pub fn load(simd: S, [x, y, z]: &Vec3Lanes) -> Self {
        Self([x.get(simd), y.get(simd), z.get(simd)])
    }

    #[inline(always)]
    pub fn store(self, [x, y, z]: &mut Vec3Lanes) {
        x.set(self.0[0]);
        y.set(self.0[1]);
        z.set(self.0[2]);
    }

    #[inline(always)]
    pub fn dot(self, Self([x, y, z]): Self) -> Wide<S> {
        self.0[2].mul_add(z, self.0[1].mul_add(y, self.0[0] * x))
    }

    #[inline(always)]
    pub fn cross(self, Self([x, y, z]): Self) -> Self {
        let [a, b, c] = self.0;
        Self([b.mul_sub(z, c * y), c.mul_sub(x, a * z), a.mul_sub(y, b * x)])
    }

    /// Each lane takes the value of the one before it, and the first takes 0.
    #[inline(always)]
    pub fn previous_lane(self) -> Self {
        let ([x, y, z], zero) = (self.0, Wide::splat(self.0[0].simd, 0.0));
        Self([zero.slide::<15>(x), zero.slide::<15>(y), zero.slide::<15>(z)])
    }

    /// Each lane takes the value of the one after it, and the last takes 0.
    #[inline(always)]
    pub fn next_lane(self) -> Self {
        let [x, y, z] = self.0;
        Self([x.slide::<1>(0.0), y.slide::<1>(0.0), z.slide::<1>(0.0)])
    }

    #[inline(always)]
    pub fn mul_add(self, factor: Wide<S>, Self([x, y, z]): Self) -> Self {
        let [a, b, c] = self.0;
        Self([a.mul_add(factor, x), b.mul_add(factor, y), c.mul_add(factor, z)])
    }
}

impl<S: Simd> Add for Wide3<S> {
    type Output = Self;

    #[inline(always)]
    fn add(self, Self([x, y, z]): Self) -> Self {
        Self([self.0[0] + x, self.0[1] + y, self.0[2] + z])
    }
}

impl<S: Simd> Sub for Wide3<S> {
    type Output = Self;

    #[inline(always)]
    fn sub(self, Self([x, y, z]): Self) -> Self {
        Self([self.0[0] - x, self.0[1] - y, self.0[2] - z])
    }
}

impl<S: Simd> Mul<Wide<S>> for Wide3<S> {
    type Output = Self;

    #[inline(always)]
    fn mul(self, factor: Wide<S>) -> Self {
        Self([self.0[0] * factor, self.0[1] * factor, self.0[2] * factor])
    }
}

/// Evaluates Taylor series around the nearest multiple of π. The error is under 1e-6 up to ±10.
#[inline(always)]
pub(super) fn sin_cos<S: Simd>(angle: Wide<S>) -> (Wide<S>, Wide<S>) {
    let half_turns = (angle * FRAC_1_PI).round_ties_even();
    let remainder = half_turns.mul_add(-PI, angle);
    let sign = (half_turns * 0.5).fract().abs().mul_add(-4.0, 1.0);
    let square = (remainder * remainder).neg();
    let (mut sin, mut cos) = (Wide::splat(angle.simd, 1.0), Wide::splat(angle.simd, 1.0));
    for n in [12f32, 10.0, 8.0, 6.0, 4.0, 2.0] {
        sin = (square * (n * (n + 1.0)).recip()).mul_add(sin, 1.0);
        cos = (square * (n * (n - 1.0)).recip()).mul_add(cos, 1.0);
    }
    (sin * remainder * sign, cos * sign)
}

#[cfg(test)]
mod tests {
    use fearless_simd::{Level, dispatch};

    use super::*;

    #[test]
    fn sines_and_cosines_match_the_standard_librarys() {
        for start in -63..63 {
            let angles =
                Lanes(std::array::from_fn(|lane| (16 * start + lane as i32) as f32 / 100.0));
            let actual = dispatch!(Level::new(), simd => {
                let (sin, cos) = sin_cos(angles.get(simd));
                (sin.to_array(), cos.to_array())
            });
            for (lane, angle) in angles.0.into_iter().enumerate() {
                let errors = [actual.0[lane] - angle.sin(), actual.1[lane] - angle.cos()];
                assert!(errors.iter().all(|error| error.abs() < 1e-6), "{angle}: {errors:?}");
            }
        }
    }
}
