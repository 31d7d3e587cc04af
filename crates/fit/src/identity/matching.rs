//! Finds nearest points on the tracked resting face, never matching one lip to the other.

use std::collections::BTreeSet;

use alive_math::{Hit, MM, Surface, Triangle, boundary_edges};
use alive_retarget::{Lip, part_lips};
use glam::Vec3;

use crate::TrackedFace;

pub(super) struct Matcher {
    full_face: Surface,
    without_lower_lip: Surface,
    without_upper_lip: Surface,
    border_edges: BTreeSet<(u32, u32)>,
    border_points: BTreeSet<u32>,
}

pub(super) struct Match {
    pub hit: Hit,
    /// Whether the query lies beyond the border of the tracked mesh.
    pub past_border: bool,
}

impl Match {
    /// Whether the tracked surface is near `point` and faces the same way as `normal`.
    pub fn covers(&self, point: Vec3, normal: Vec3) -> bool {
        !self.past_border
            && self.hit.normal.dot(normal) > 0.3
            && self.hit.point.distance(point) < 20.0 * MM
    }
}

impl Matcher {
    pub fn new(tracked: &TrackedFace) -> Option<Self> {
        // Shut lips are only a millimetre apart, so assign triangles to lips with the mouth open.
        let open = part_lips(&tracked.rest, &tracked.open_offsets);
        let mouth = tracked.mouth.at(&open);
        let without_lip = |lip: Lip| {
            let centre =
                |t: &Triangle| t.iter().map(|&point| open[point as usize]).sum::<Vec3>() / 3.0;
            let faces = tracked.skin.iter().copied().filter(|t| mouth.lip(centre(t)) != Some(lip));
            Surface::new(&tracked.rest, &faces.collect::<Vec<_>>())
        };
        let border_edges = boundary_edges(&tracked.skin);
        Some(Self {
            full_face: Surface::new(&tracked.rest, &tracked.skin)?,
            without_lower_lip: without_lip(Lip::Lower)?,
            without_upper_lip: without_lip(Lip::Upper)?,
            border_points: border_edges.iter().flat_map(|&(a, b)| [a, b]).collect(),
            border_edges,
        })
    }

    pub fn nearest(&self, point: Vec3, lip: Option<Lip>) -> Match {
        let hit = match lip {
            Some(Lip::Upper) => &self.without_lower_lip,
            Some(Lip::Lower) => &self.without_upper_lip,
            None => &self.full_face,
        }
        .nearest(point);
        let mut corners =
            hit.surface_point.terms().filter(|&(_, w)| w > 1e-4).map(|(point, _)| point as u32);
        let past_border = match (corners.next(), corners.next(), corners.next()) {
            (Some(a), None, _) => self.border_points.contains(&a),
            (Some(a), Some(b), None) => self.border_edges.contains(&(a.min(b), a.max(b))),
            _ => false,
        };
        Match { hit, past_border }
    }
}
