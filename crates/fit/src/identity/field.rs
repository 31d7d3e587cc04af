//! Warps the stock rig's resting surface smoothly onto the tracked one.

use alive_math::{MM, SoftConstraint, Warp, WarpLevel, farthest_point_sample, vertex_normals};
use alive_retarget::{Lip, Outline, RigAnatomy, STATIONS};
use alive_rig::{Control, Rig};
use glam::{Mat3, Vec3};
use rayon::prelude::*;

use super::matching::Matcher;
use super::neck::Neck;
use super::proportions::Proportions;
use super::smooth::{SmoothSurface, Tangent};
use crate::TrackedFace;
use crate::mouth::SHUT_GAP;

/// Each level's kernel spacing and prior standard deviation, in mm. Coarse levels vary most.
const LEVELS: [(f32, f32); 5] = [(60.0, 3.0), (28.0, 1.5), (13.0, 0.6), (6.5, 0.25), (3.3, 0.08)];
const ANCHOR_SPACING: f32 = 1.5 * MM;
const ROUNDS: usize = 12;
/// With more steps in a round, vertices slide further from their own places on the face.
const SOLVER_STEPS: usize = 25;
/// The first round's tolerance is this many times the last round's, as early matches are poor.
const INITIAL_SLACK: f32 = 40.0;

/// `eyes` are the tracked eyes, in the rig's order. `tolerance` is the expected error in metres.
pub(super) fn warp_rig(
    stock: &Rig,
    anatomy: &RigAnatomy,
    tracked: &TrackedFace,
    eyes: &[Option<Outline>],
    matcher: &Matcher,
    tolerance: f32,
) -> Rig {
    let rest = stock.rest();
    let face: Vec<Vec3> = anatomy.face.iter().map(|&vertex| rest[vertex as usize]).collect();
    let vertices: Vec<usize> = farthest_point_sample(&face, ANCHOR_SPACING)
        .into_iter()
        .map(|i| anatomy.face[i] as usize)
        .collect();
    let landmarks = pair_landmarks(rest, anatomy, tracked, eyes);
    let anchors: Vec<Vec3> =
        vertices.iter().map(|&p| rest[p]).chain(landmarks.iter().map(|m| m.0)).collect();
    let levels =
        LEVELS.map(|(spacing, sigma)| WarpLevel { spacing: spacing * MM, prior_std: sigma * MM });
    let mut warp = Warp::new(&anchors, &levels);

    let precision = Mat3::IDENTITY / tolerance.powi(2);
    let pinned: Vec<SoftConstraint> = (landmarks.iter().zip(vertices.len()..))
        .map(|(&(from, to), anchor)| SoftConstraint { anchor, offset: to - from, precision })
        .collect();
    let (normals, surface) = (vertex_normals(rest, &anatomy.skin), SmoothSurface::new(tracked));
    let mut covered = Vec::new();
    for round in 0..ROUNDS {
        let slack = INITIAL_SLACK.powf(1.0 - (round as f32 / (ROUNDS - 3) as f32).min(1.0));
        let constrain = |(anchor, &vertex): (usize, &usize)| {
            let position = rest[vertex] + warp.anchor_offset(anchor);
            let nearest = matcher.nearest(position, anatomy.lips[vertex]);
            let Tangent { point, normal: n, variance } = surface.tangent(&nearest.hit);
            let mistrust = 1.0 + (point.distance(position) / (1.5 * MM * slack.sqrt())).powi(2);
            // Only the distance along the normal is known, so the vertex may slide sideways.
            let precision = Mat3::from_cols(n * n.x, n * n.y, n * n.z)
                / (mistrust * ((slack * tolerance).powi(2) + variance));
            let offset = point - rest[vertex];
            nearest.covers(position, normals[vertex]).then_some(SoftConstraint {
                anchor,
                offset,
                precision,
            })
        };
        let mut constraints: Vec<SoftConstraint> =
            vertices.par_iter().enumerate().filter_map(constrain).collect();
        covered = constraints.iter().map(|constraint| anchors[constraint.anchor]).collect();
        constraints
            .extend(pinned.iter().map(|&c| SoftConstraint { precision: c.precision / slack, ..c }));
        warp.fit(&constraints, SOLVER_STEPS);
    }
    let neck = Neck::new(rest, anatomy);
    let proportions = Proportions::fit(&covered, |p| warp.apply(p) - p);
    let displace = |p: Vec3| p + proportions.blend(p, warp.apply(p) - p) * neck.weight(p);
    match_lip_gap(stock.warped(displace, Control::moves_eyes), anatomy, tracked)
}

/// Pairs positions on the rig's lip line and eyelids with those on the tracked face.
fn pair_landmarks(
    rest: &[Vec3],
    anatomy: &RigAnatomy,
    tracked: &TrackedFace,
    eyes: &[Option<Outline>],
) -> Vec<(Vec3, Vec3)> {
    let (source, target) = (anatomy.mouth.at(rest), tracked.mouth.at(&tracked.rest));
    let mut pairs: Vec<_> =
        (0..STATIONS).map(|s| (source.midpoint(s), target.midpoint(s))).collect();
    for (source, target) in anatomy.eyes.iter().zip(eyes) {
        if let Some(target) = target {
            let (source, target) = (source.at(rest), target.at(&tracked.rest));
            pairs.extend([0, STATIONS - 1].map(|s| (source.midpoint(s), target.midpoint(s))));
            for s in Outline::GAP_STATIONS {
                pairs.push((source.upper[s], target.upper[s]));
                pairs.push((source.lower[s], target.lower[s]));
            }
        }
    }
    pairs
}

/// A smooth warp cannot part or shut lips, so this moves each lip by half of the gap error.
fn match_lip_gap(rig: Rig, anatomy: &RigAnatomy, tracked: &TrackedFace) -> Rig {
    const REACH: f32 = 14.0 * MM;
    let rest = rig.rest().to_vec();
    let (source, target) = (anatomy.mouth.at(&rest), tracked.mouth.at(&tracked.rest));
    let is_shut = target.gap(STATIONS / 2) < SHUT_GAP;
    let excess = |station: usize| {
        let excess = source.gap(station) - target.gap(station).max(0.0);
        let at_corner = station == 0 || station == STATIONS - 1;
        if at_corner || (is_shut && excess < 0.0) { 0.0 } else { excess }
    };
    let mut in_skin = vec![false; rest.len()];
    anatomy.skin.as_flattened().iter().for_each(|&vertex| in_skin[vertex as usize] = true);
    rig.displaced(|vertex| {
        let towards_gap =
            match anatomy.lips[vertex].filter(|_| in_skin[anatomy.welded[vertex] as usize]) {
                Some(Lip::Upper) => -Vec3::Y,
                Some(Lip::Lower) => Vec3::Y,
                None => Vec3::ZERO,
            };
        let falloff = (1.0 - (source.distance(rest[vertex]) / REACH).powi(2)).max(0.0).powi(2);
        towards_gap * falloff * source.interpolate(rest[vertex].x, excess).unwrap_or(0.0) / 2.0
    })
}
