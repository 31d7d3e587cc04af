//! Reads a value off a table of points.

/// Interpolates linearly between points that are in order of x, and extrapolates past the ends.
pub(crate) fn interpolate(points: &[(f32, f32)], x: f32) -> f32 {
    let next = points.partition_point(|point| point.0 < x).clamp(1, points.len() - 1);
    let [(from, first), (to, second)] = [points[next - 1], points[next]];
    first + (second - first) * (x - from) / (to - from)
}
