//! Fades the warp out at the neck, so that the body stays unchanged and still meets the head.

use std::collections::BTreeMap;

use alive_math::{MM, boundary_edges, components, smoothstep};
use alive_retarget::RigAnatomy;
use glam::Vec3;

const MAX_FADE: f32 = 60.0 * MM;
/// A boundary this close to the face is the rim of a face-only mesh, not a neck, so it may move.
const MIN_FADE: f32 = 8.0 * MM;

pub(super) struct Neck {
    /// The boundary vertices at which the head joins the body.
    seam: Vec<Vec3>,
    /// The distance from the seam at which the warp has its full effect.
    fade: f32,
    /// The heights of the chin and of the top of the body.
    chin_y: f32,
    body_y: f32,
}

impl Neck {
    pub fn new(rest: &[Vec3], anatomy: &RigAnatomy) -> Self {
        let face = Vec::from_iter(anatomy.face.iter().map(|&point| rest[point as usize]));
        let min_y = |points: &[Vec3]| points.iter().map(|point| point.y).fold(f32::MAX, f32::min);
        let chin_y = min_y(&face);
        let edges =
            Vec::from_iter(boundary_edges(&anatomy.skin).into_iter().map(|(a, b)| [a, b, b]));
        let ring_of = components(rest.len(), &edges);
        let mut rings = BTreeMap::<u32, Vec<Vec3>>::new();
        for &point in edges.iter().flat_map(|edge| &edge[..2]) {
            rings.entry(ring_of[point as usize]).or_default().push(rest[point as usize]);
        }
        let mut neck = Self { seam: Vec::new(), fade: MAX_FADE, chin_y, body_y: chin_y - MAX_FADE };
        for ring in rings.values().filter(|ring| min_y(ring) < chin_y - MIN_FADE) {
            let gap = ring.iter().map(|&point| distance_to(&face, point)).fold(f32::MAX, f32::min);
            if gap > MIN_FADE {
                (neck.fade, neck.body_y) = (neck.fade.min(gap), neck.body_y.max(min_y(ring)));
                neck.seam.extend(ring);
            }
        }
        neck
    }

    /// Returns the warp's weight at `point`: 1 on the face, and 0 on the seam and the body.
    pub fn weight(&self, point: Vec3) -> f32 {
        smoothstep((point.y - self.body_y) / (self.chin_y - self.body_y))
            * smoothstep(distance_to(&self.seam, point) / self.fade)
    }
}

fn distance_to(points: &[Vec3], to: Vec3) -> f32 {
    points.iter().map(|point| point.distance_squared(to)).fold(1e6, f32::min).sqrt()
}
