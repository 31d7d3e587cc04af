//! The smooth field that takes the stock rig's resting surface onto the tracked one.

use alive_math::{MM, Pull, Warp, WarpLevel, point_normals, spread_out};
use alive_retarget::{Lip, Outline, RigAnatomy, STATIONS};
use alive_rig::{Control, Rig};
use glam::{Mat3, Vec3};
use rayon::prelude::*;

use super::matching::Matcher;
use super::neck::Neck;
use crate::TrackedFace;

/// Spacing and freedom in millimetres. People differ by much in the large and little in the small.
const LEVELS: [(f32, f32); 5] = [(60.0, 3.0), (28.0, 1.5), (13.0, 0.6), (6.5, 0.25), (3.3, 0.08)];
const ANCHOR_SPACING: f32 = 1.5 * MM;
const ROUNDS: usize = 12;
/// How many times looser than at the end the surface pulls in the first round, while matches are poor.
const FIRST_LOOSENESS: f32 = 40.0;
/// How many times the surface's tolerance a lip or lid margin may miss by.
const MARGIN_LOOSENESS: f32 = 1.0;
/// Lips closer than this on the tracked resting face are shut.
const SHUT: f32 = 1.0 * MM;

/// `eyes` are the tracked face's, in the order of the rig's. `tolerance` is the expected miss.
pub(super) fn bend(
    stock: &Rig,
    anatomy: &RigAnatomy,
    tracked: &TrackedFace,
    eyes: &[Option<Outline>],
    matcher: &Matcher,
    tolerance: f32,
) -> Rig {
    let rest = stock.rest();
    let face: Vec<Vec3> = anatomy.face.iter().map(|&point| rest[point as usize]).collect();
    let points: Vec<usize> =
        spread_out(&face, ANCHOR_SPACING).into_iter().map(|i| anatomy.face[i] as usize).collect();
    let marks = landmarks(rest, anatomy, tracked, eyes);
    let anchors: Vec<Vec3> =
        points.iter().map(|&p| rest[p]).chain(marks.iter().map(|m| m.0)).collect();
    let levels =
        LEVELS.map(|(spacing, freedom)| WarpLevel { spacing: spacing * MM, freedom: freedom * MM });
    let mut warp = Warp::new(&anchors, &levels);

    let firmness = Mat3::IDENTITY / (MARGIN_LOOSENESS * tolerance).powi(2);
    let held: Vec<Pull> = (marks.iter().zip(points.len()..))
        .map(|(&(from, to), anchor)| Pull { anchor, offset: to - from, firmness })
        .collect();
    let normals = point_normals(rest, &anatomy.skin);
    for round in 0..ROUNDS {
        let looseness = FIRST_LOOSENESS.powf(1.0 - (round as f32 / (ROUNDS - 3) as f32).min(1.0));
        let pull = |(anchor, &point): (usize, &usize)| {
            let now = rest[point] + warp.anchor_offset(anchor);
            let found = matcher.nearest(now, anatomy.lips[point]);
            let doubt =
                1.0 + (found.hit.point.distance(now) / (1.5 * MM * looseness.sqrt())).powi(2);
            // Only the distance along the normal is known; along the surface the point may slide.
            let n = found.hit.normal;
            let firmness = Mat3::from_cols(n * n.x, n * n.y, n * n.z)
                / (doubt * (looseness * tolerance).powi(2));
            found.covers(now, normals[point]).then(|| Pull {
                anchor,
                offset: found.hit.point - rest[point],
                firmness,
            })
        };
        let mut pulls: Vec<Pull> = points.par_iter().enumerate().filter_map(pull).collect();
        pulls.extend(held.iter().map(|&pull| Pull { firmness: pull.firmness / looseness, ..pull }));
        warp.fit(&pulls, 40);
    }
    let neck = Neck::of(rest, anatomy);
    let bent = stock.warped(
        |point| point + (warp.apply(point) - point) * neck.share(point),
        Control::moves_eyes,
    );
    match_lip_gap(bent, anatomy, tracked)
}

/// Places on the rig with the same places on the tracked face: the line of the lips, and the lids.
fn landmarks(
    rest: &[Vec3],
    anatomy: &RigAnatomy,
    tracked: &TrackedFace,
    eyes: &[Option<Outline>],
) -> Vec<(Vec3, Vec3)> {
    let (own, other) = (anatomy.mouth.at(rest), tracked.mouth.at(&tracked.rest));
    let mut marks: Vec<_> = (0..STATIONS).map(|s| (own.middle(s), other.middle(s))).collect();
    for (own, other) in anatomy.eyes.iter().zip(eyes) {
        if let Some(other) = other {
            let (own, other) = (own.at(rest), other.at(&tracked.rest));
            marks.extend([0, STATIONS - 1].map(|s| (own.middle(s), other.middle(s))));
            for s in Outline::GAP_STATIONS {
                marks.extend([(own.upper[s], other.upper[s]), (own.lower[s], other.lower[s])]);
            }
        }
    }
    marks
}

/// Bending space cannot part or shut lips, so each is moved by half of what the gap is off by.
fn match_lip_gap(rig: Rig, anatomy: &RigAnatomy, tracked: &TrackedFace) -> Rig {
    const REACH: f32 = 14.0 * MM;
    let rest = rig.rest().to_vec();
    let (own, other) = (anatomy.mouth.at(&rest), tracked.mouth.at(&tracked.rest));
    let is_shut = other.gap(STATIONS / 2) < SHUT;
    let excess = |station: usize| {
        let excess = own.gap(station) - other.gap(station).max(0.0);
        let at_corner = station == 0 || station == STATIONS - 1;
        if at_corner || (is_shut && excess < 0.0) { 0.0 } else { excess }
    };
    let mut in_skin = vec![false; rest.len()];
    anatomy.skin.as_flattened().iter().for_each(|&point| in_skin[point as usize] = true);
    rig.nudged(|point| {
        let towards_gap =
            match anatomy.lips[point].filter(|_| in_skin[anatomy.welded[point] as usize]) {
                Some(Lip::Upper) => -Vec3::Y,
                Some(Lip::Lower) => Vec3::Y,
                None => Vec3::ZERO,
            };
        let nearness = (1.0 - (own.distance(rest[point]) / REACH).powi(2)).max(0.0).powi(2);
        towards_gap * nearness * own.along(rest[point].x, excess).unwrap_or(0.0) / 2.0
    })
}
