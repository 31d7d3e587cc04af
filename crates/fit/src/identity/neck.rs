//! Fades the warp out at the neck, so that the body stays unchanged and still meets the head.

use std::collections::BTreeMap;

use alive_math::{MM, boundary_edges, components, smoothstep};
use alive_retarget::RigAnatomy;
use glam::Vec3;

const MAX_FADE: f32 = 60.0 * MM;
/// An open edge nearer to the face than this is the rim of a mask, which has to move.
const MIN_FADE: f32 = 8.0 * MM;

pub(super) struct Neck {
    seam: Vec<Vec3>,
    /// The distance from the seam at which the warp has its full effect.
    reach: f32,
    /// The heights of the chin and of the top of the body.
    chin: f32,
    body: f32,
}

impl Neck {
    pub fn new(rest: &[Vec3], anatomy: &RigAnatomy) -> Self {
        let face = Vec::from_iter(anatomy.face.iter().map(|&point| rest[point as usize]));
        let lowest = |points: &[Vec3]| points.iter().map(|point| point.y).fold(f32::MAX, f32::min);
        let chin = lowest(&face);
        let edges =
            Vec::from_iter(boundary_edges(&anatomy.skin).into_iter().map(|(a, b)| [a, b, b]));
        let ring_of = components(rest.len(), &edges);
        let mut rings = BTreeMap::<u32, Vec<Vec3>>::new();
        for &point in edges.iter().flat_map(|edge| &edge[..2]) {
            rings.entry(ring_of[point as usize]).or_default().push(rest[point as usize]);
        }
        let mut neck = Self { seam: Vec::new(), reach: MAX_FADE, chin, body: chin - MAX_FADE };
        for ring in rings.values().filter(|ring| lowest(ring) < chin - MIN_FADE) {
            let gap = ring.iter().map(|&point| nearest(&face, point)).fold(f32::MAX, f32::min);
            if gap > MIN_FADE {
                (neck.reach, neck.body) = (neck.reach.min(gap), neck.body.max(lowest(ring)));
                neck.seam.extend(ring);
            }
        }
        neck
    }

    /// Returns the warp's weight at `point`: 1 on the face, and 0 on the seam and the body.
    pub fn weight(&self, point: Vec3) -> f32 {
        smoothstep((point.y - self.body) / (self.chin - self.body))
            * smoothstep(nearest(&self.seam, point) / self.reach)
    }
}

fn nearest(points: &[Vec3], to: Vec3) -> f32 {
    points.iter().map(|point| point.distance_squared(to)).fold(1e6, f32::min).sqrt()
}
