//! Where reshaping must die away: a head's seam has to go on meeting its body, and a body stays as it is.

use std::collections::BTreeMap;

use alive_math::{MM, boundary_edges, components};
use alive_retarget::RigAnatomy;
use glam::Vec3;

const LONGEST_FADE: f32 = 60.0 * MM;
/// An open edge nearer to the face than this is the rim of a mask, which has to move.
const SHORTEST_FADE: f32 = 8.0 * MM;

pub(super) struct Neck {
    seam: Vec<Vec3>,
    /// The distance from the seam at which nothing is held back any more.
    reach: f32,
    /// The heights of the chin, and of where the body begins.
    chin: f32,
    body: f32,
}

impl Neck {
    pub fn of(rest: &[Vec3], anatomy: &RigAnatomy) -> Self {
        let face = Vec::from_iter(anatomy.face.iter().map(|&point| rest[point as usize]));
        let lowest = |points: &[Vec3]| points.iter().map(|point| point.y).fold(f32::MAX, f32::min);
        let chin = lowest(&face);
        let edges =
            Vec::from_iter(boundary_edges(&anatomy.skin).into_iter().map(|(a, b)| [a, b, b]));
        let (ring_of, mut rings) =
            (components(rest.len(), &edges), BTreeMap::<u32, Vec<Vec3>>::new());
        for &point in edges.iter().flat_map(|edge| &edge[..2]) {
            rings.entry(ring_of[point as usize]).or_default().push(rest[point as usize]);
        }
        let mut neck =
            Self { seam: Vec::new(), reach: LONGEST_FADE, chin, body: chin - LONGEST_FADE };
        for ring in rings.values().filter(|ring| lowest(ring) < chin - SHORTEST_FADE) {
            let gap = ring.iter().map(|&point| nearest(&face, point)).fold(f32::MAX, f32::min);
            if gap > SHORTEST_FADE {
                (neck.reach, neck.body) = (neck.reach.min(gap), neck.body.max(lowest(ring)));
                neck.seam.extend(ring);
            }
        }
        neck
    }

    /// The share of the reshaping that a place takes: 1 on the face, 0 on the seam and the body.
    pub fn share(&self, point: Vec3) -> f32 {
        let eased =
            |share: f32| share.clamp(0.0, 1.0).powi(2) * (3.0 - 2.0 * share.clamp(0.0, 1.0));
        eased((point.y - self.body) / (self.chin - self.body))
            * eased(nearest(&self.seam, point) / self.reach)
    }
}

fn nearest(points: &[Vec3], to: Vec3) -> f32 {
    points.iter().map(|point| point.distance_squared(to)).fold(1e6, f32::min).sqrt()
}
