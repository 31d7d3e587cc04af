//! Smooth helper functions. Corners are rounded off, because shading shows every kink.

use std::f32::consts::TAU;

use alive_math::smoothstep;
use glam::{Vec3, vec3};

pub fn lerp(from: f32, to: f32, t: f32) -> f32 {
    from + (to - from) * t
}

/// A smoothstep that is 0 at `t == zero` and 1 at `t == one`. Either edge may be the larger.
pub fn ease(zero: f32, one: f32, t: f32) -> f32 {
    smoothstep((t - zero) / (one - zero))
}

pub fn gaussian(t: f32) -> f32 {
    (-t * t).exp()
}

pub fn gaussian_3d(p: Vec3, centre: Vec3, radii: Vec3) -> f32 {
    (-((p - centre) / radii).length_squared()).exp()
}

/// A parabola that tapers a lip or a lid. It is 1 at `t == 0`, and 0 wherever `|t| >= 1`.
pub fn taper(t: f32) -> f32 {
    (1.0 - t * t).max(0.0)
}

/// Returns the larger value, rounded off where the two are within `blend` of each other.
pub fn smooth_max(a: f32, b: f32, blend: f32) -> f32 {
    a.max(b) + (blend - (a - b).abs()).max(0.0).powi(3) / (6.0 * blend * blend)
}

pub fn smooth_min(a: f32, b: f32, blend: f32) -> f32 {
    -smooth_max(-a, -b, blend)
}

/// Interpolates `(t, value)` knots linearly, and rounds the corner within `blend` of each knot.
///
/// Unlike a spline through the knots it never overshoots, so the tables are easy to edit.
pub fn curve(knots: &[(f32, f32)], t: f32, blend: f32) -> f32 {
    let slope = |i: usize| (knots[i + 1].1 - knots[i].1) / (knots[i + 1].0 - knots[i].0);
    let bends: f32 = (1..knots.len() - 1)
        .map(|i| (slope(i) - slope(i - 1)) * smooth_max(t - knots[i].0, 0.0, blend))
        .sum();
    knots[0].1 + slope(0) * (t - knots[0].0) + bends
}

/// Reflects `p` onto the left half of the head.
pub fn to_left(p: Vec3) -> Vec3 {
    vec3(p.x.abs(), p.y, p.z)
}

/// Mirrors `p` in x when `sign` is -1.
pub fn mirrored(p: Vec3, sign: f32) -> Vec3 {
    vec3(sign * p.x, p.y, p.z)
}

/// Returns `count` evenly spaced angles around a circle, in radians.
pub fn circle_angles(count: usize) -> impl Iterator<Item = f32> {
    (0..count).map(move |i| TAU * i as f32 / count as f32)
}
