//! Warps the stock rig's resting surface smoothly onto the tracked one.

use alive_math::{MM, SoftConstraint, Warp, WarpLevel, farthest_point_sample, vertex_normals};
use alive_retarget::{Lip, Outline, RigAnatomy, STATIONS};
use alive_rig::{Control, Rig};
use glam::{Mat3, Vec3};
use rayon::prelude::*;

use super::matching::Matcher;
use super::neck::Neck;
use crate::TrackedFace;
use crate::mouth::SHUT;

/// Each level's spacing and freedom in mm. Faces differ most at the largest scales.
const LEVELS: [(f32, f32); 5] = [(60.0, 3.0), (28.0, 1.5), (13.0, 0.6), (6.5, 0.25), (3.3, 0.08)];
const ANCHOR_SPACING: f32 = 1.5 * MM;
const ROUNDS: usize = 12;
/// The first round's tolerance is this many times the last's, as early matches are poor.
const FIRST_LOOSENESS: f32 = 40.0;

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
    let face: Vec<Vec3> = anatomy.face.iter().map(|&point| rest[point as usize]).collect();
    let points: Vec<usize> = farthest_point_sample(&face, ANCHOR_SPACING)
        .into_iter()
        .map(|i| anatomy.face[i] as usize)
        .collect();
    let marks = landmarks(rest, anatomy, tracked, eyes);
    let anchors: Vec<Vec3> =
        points.iter().map(|&p| rest[p]).chain(marks.iter().map(|m| m.0)).collect();
    let levels = LEVELS
        .map(|(spacing, freedom)| WarpLevel { spacing: spacing * MM, prior_std: freedom * MM });
    let mut warp = Warp::new(&anchors, &levels);

    let firmness = Mat3::IDENTITY / tolerance.powi(2);
    let held: Vec<SoftConstraint> = (marks.iter().zip(points.len()..))
        .map(|(&(from, to), anchor)| SoftConstraint {
            anchor,
            offset: to - from,
            precision: firmness,
        })
        .collect();
    let normals = vertex_normals(rest, &anatomy.skin);
    for round in 0..ROUNDS {
        let looseness = FIRST_LOOSENESS.powf(1.0 - (round as f32 / (ROUNDS - 3) as f32).min(1.0));
        let pull = |(anchor, &point): (usize, &usize)| {
            let now = rest[point] + warp.anchor_offset(anchor);
            let found = matcher.nearest(now, anatomy.lips[point]);
            let variance =
                1.0 + (found.hit.point.distance(now) / (1.5 * MM * looseness.sqrt())).powi(2);
            // Only the distance along the normal is known, so the vertex may slide sideways.
            let n = found.hit.normal;
            let firmness = Mat3::from_cols(n * n.x, n * n.y, n * n.z)
                / (variance * (looseness * tolerance).powi(2));
            let offset = found.hit.point - rest[point];
            found.covers(now, normals[point]).then_some(SoftConstraint {
                anchor,
                offset,
                precision: firmness,
            })
        };
        let mut pulls: Vec<SoftConstraint> =
            points.par_iter().enumerate().filter_map(pull).collect();
        pulls.extend(
            held.iter()
                .map(|&pull| SoftConstraint { precision: pull.precision / looseness, ..pull }),
        );
        warp.fit(&pulls, 40);
    }
    let neck = Neck::new(rest, anatomy);
    let displace = |point: Vec3| point + (warp.apply(point) - point) * neck.weight(point);
    match_lip_gap(stock.warped(displace, Control::moves_eyes), anatomy, tracked)
}

/// Pairs positions on the rig's lip line and eyelids with those on the tracked face.
fn landmarks(
    rest: &[Vec3],
    anatomy: &RigAnatomy,
    tracked: &TrackedFace,
    eyes: &[Option<Outline>],
) -> Vec<(Vec3, Vec3)> {
    let (source, target) = (anatomy.mouth.at(rest), tracked.mouth.at(&tracked.rest));
    let mut marks: Vec<_> = (0..STATIONS).map(|s| (source.middle(s), target.middle(s))).collect();
    for (source, target) in anatomy.eyes.iter().zip(eyes) {
        if let Some(target) = target {
            let (source, target) = (source.at(rest), target.at(&tracked.rest));
            marks.extend([0, STATIONS - 1].map(|s| (source.middle(s), target.middle(s))));
            for s in Outline::GAP_STATIONS {
                marks.push((source.upper[s], target.upper[s]));
                marks.push((source.lower[s], target.lower[s]));
            }
        }
    }
    marks
}

/// A warp cannot part or shut lips, so this moves each lip by half of the error in their gap.
fn match_lip_gap(rig: Rig, anatomy: &RigAnatomy, tracked: &TrackedFace) -> Rig {
    const REACH: f32 = 14.0 * MM;
    let rest = rig.rest().to_vec();
    let (source, target) = (anatomy.mouth.at(&rest), tracked.mouth.at(&tracked.rest));
    let is_shut = target.gap(STATIONS / 2) < SHUT;
    let excess = |station: usize| {
        let excess = source.gap(station) - target.gap(station).max(0.0);
        let at_corner = station == 0 || station == STATIONS - 1;
        if at_corner || (is_shut && excess < 0.0) { 0.0 } else { excess }
    };
    let mut in_skin = vec![false; rest.len()];
    anatomy.skin.as_flattened().iter().for_each(|&point| in_skin[point as usize] = true);
    rig.displaced(|point| {
        let towards_gap =
            match anatomy.lips[point].filter(|_| in_skin[anatomy.welded[point] as usize]) {
                Some(Lip::Upper) => -Vec3::Y,
                Some(Lip::Lower) => Vec3::Y,
                None => Vec3::ZERO,
            };
        let nearness = (1.0 - (source.distance(rest[point]) / REACH).powi(2)).max(0.0).powi(2);
        towards_gap * nearness * source.along(rest[point].x, excess).unwrap_or(0.0) / 2.0
    })
}
