//! The smooth surface that a tracker's flat triangles stand for, and how well each part of it is known.

use alive_math::{Hit, MM, smoothstep, vertex_areas, vertex_normals};
use glam::Vec3;

use crate::TrackedFace;

/// One tracked point is one measurement, however many of the rig's vertices lie around it. So its
/// doubt grows with the area that it stands for, and is its own at this area.
const AREA_OF_A_POINT: f32 = 60.0 * MM * MM;

pub(super) struct SmoothSurface<'a> {
    tracked: &'a TrackedFace,
    normals: Vec<Vec3>,
    areas: Vec<f32>,
}

/// A plane that touches the surface, and the variance of its position along its normal.
pub(super) struct Tangent {
    pub point: Vec3,
    pub normal: Vec3,
    pub variance: f32,
}

impl<'a> SmoothSurface<'a> {
    pub fn new(tracked: &'a TrackedFace) -> Self {
        let (rest, skin) = (&tracked.rest, &tracked.skin);
        Self { tracked, normals: vertex_normals(rest, skin), areas: vertex_areas(rest, skin) }
    }

    /// Curves the triangle by Phong tessellation, which is exact on a sphere to second order.
    pub fn tangent(&self, Hit { surface_point, point, normal }: &Hit) -> Tangent {
        let interpolate =
            |values: &[f32]| surface_point.terms().map(|(p, share)| share * values[p]).sum::<f32>();
        let to_plane = |(corner, share): (usize, f32)| {
            self.normals[corner]
                * self.normals[corner].dot(self.tracked.rest[corner] - point)
                * share
        };
        let coarseness = interpolate(&self.areas) / AREA_OF_A_POINT;
        // Small triangles are true to the surface, and smoothing would only blur their creases.
        let smoothing = smoothstep(3.0 * coarseness - 0.3);
        let bulge = surface_point.terms().map(to_plane).sum::<Vec3>() / 2.0 * smoothing;
        let smooth = surface_point.at(&self.normals).normalize_or(*normal);
        let normal = normal.lerp(smooth, smoothing).normalize_or(*normal);
        let depth_variance = self.tracked.depths.as_ref().map_or(0.0, |depths| {
            (interpolate(&depths.stds) * normal.dot(depths.axis)).powi(2) * coarseness
        });
        Tangent { point: point + bulge, normal, variance: bulge.length_squared() + depth_variance }
    }
}
