//! Smooth building blocks. Shading shows every kink, so hard corners are rounded off here.

use std::f32::consts::TAU;

use glam::{Vec3, vec3};

pub fn lerp(from: f32, to: f32, t: f32) -> f32 {
    from + (to - from) * t
}

/// Eases from 0 at `zero` to 1 at `one`, whichever of the two is larger.
pub fn ease(zero: f32, one: f32, t: f32) -> f32 {
    let t = ((t - zero) / (one - zero)).clamp(0.0, 1.0);
    t * t * (3.0 - 2.0 * t)
}

/// 1 at 0, about a third at 1, and next to nothing beyond 2.
pub fn bell(t: f32) -> f32 {
    (-t * t).exp()
}

/// A [`bell`] in three dimensions.
pub fn blob(p: Vec3, centre: Vec3, radii: Vec3) -> f32 {
    (-((p - centre) / radii).length_squared()).exp()
}

/// 1 at 0, falling to 0 at -1 and 1 and staying there: the taper of a lip or a lid.
pub fn taper(t: f32) -> f32 {
    (1.0 - t * t).max(0.0)
}

/// The larger value, rounded off where the two are within `blend` of each other.
pub fn smooth_max(a: f32, b: f32, blend: f32) -> f32 {
    a.max(b) + (blend - (a - b).abs()).max(0.0).powi(3) / (6.0 * blend * blend)
}

pub fn smooth_min(a: f32, b: f32, blend: f32) -> f32 {
    -smooth_max(-a, -b, blend)
}

/// Straight lines through `(t, value)` knots, with each corner rounded over `blend` either way.
///
/// Unlike a spline through the knots it never overshoots, so the tables are easy to edit.
pub fn curve(knots: &[(f32, f32)], t: f32, blend: f32) -> f32 {
    let slope = |i: usize| (knots[i + 1].1 - knots[i].1) / (knots[i + 1].0 - knots[i].0);
    let bends: f32 = (1..knots.len() - 1)
        .map(|i| (slope(i) - slope(i - 1)) * smooth_max(t - knots[i].0, 0.0, blend))
        .sum();
    knots[0].1 + slope(0) * (t - knots[0].0) + bends
}

/// The same place on the left half of the head.
pub fn on_left(p: Vec3) -> Vec3 {
    vec3(p.x.abs(), p.y, p.z)
}

/// Mirrors `p` when `sign` is -1.
pub fn mirrored(p: Vec3, sign: f32) -> Vec3 {
    vec3(sign * p.x, p.y, p.z)
}

/// `count` evenly spaced angles of a full turn.
pub fn turn(count: usize) -> impl Iterator<Item = f32> {
    (0..count).map(move |i| TAU * i as f32 / count as f32)
}
