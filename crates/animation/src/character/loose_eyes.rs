//! Making the eyeballs turn on a rig whose look controls move only the lids.
//!
//! Many glTF heads leave the balls to bones that no control drives.

use std::collections::BTreeMap;

use alive_math::{centroid, components};
use alive_rig::{BlendShape, Face, Rig};
use glam::{Mat4, Quat, Vec3, Vec4};

use crate::character::eyes::{SIDES, USUAL_REACH, WAYS};

const MM: f32 = 0.001;
/// A piece that a blink or a look moves by more belongs to the lids.
const STILL: f32 = 0.2 * MM;
const RADII: std::ops::Range<f32> = 7.0 * MM..30.0 * MM;
/// An iris or a cornea may be a piece of its own, within this many radii of the centre.
const BULGE: f32 = 1.35;

/// `None` unless both eyes have a ball that stays still.
pub(crate) fn with_turning_eyeballs(face: &Face) -> Option<Face> {
    let rig = face.rig();
    let mut pieces = BTreeMap::<u32, Vec<usize>>::new();
    for (point, piece) in
        components(rig.rest().len(), &rig.parts().triangles).into_iter().enumerate()
    {
        pieces.entry(piece).or_default().push(point);
    }
    let mut parts = rig.parts().clone();
    for (side, outward) in SIDES.into_iter().zip([1.0, -1.0]) {
        let (centre, points) = still_ball(rig, side, pieces.values())?;
        let turns = [
            Vec3::Y * -outward * USUAL_REACH.inward,
            Vec3::Y * outward * USUAL_REACH.outward,
            Vec3::X * -USUAL_REACH.up,
            Vec3::X * USUAL_REACH.down,
        ];
        for (way, degrees) in WAYS.into_iter().zip(turns) {
            let turn = Quat::from_scaled_axis(degrees.map(f32::to_radians));
            let arms = points.iter().map(|&point| rig.rest()[point as usize] - centre);
            let input = rig.control_for(&format!("eyeLook{way}{side}"))? as u32;
            parts.shapes.push(BlendShape {
                input,
                points: points.clone(),
                offsets: arms.map(|arm| turn * arm - arm).collect(),
            });
        }
    }
    Face::new(Rig::new(parts).ok()?, face.extra().clone()).ok()
}

/// The centre and the points of the largest sphere that the lids of one side close over.
fn still_ball<'a>(
    rig: &Rig,
    side: &str,
    pieces: impl Iterator<Item = &'a Vec<usize>>,
) -> Option<(Vec3, Vec<u32>)> {
    let rest = rig.rest();
    let [shut, looking] = ["eyeBlink", "eyeLookOut"]
        .map(|name| rig.pose(&rig.arkit_values(&[(&format!("{name}{side}"), 1.0)])));
    let lids =
        centroid(rest.iter().zip(&shut).map(|(open, shut)| (*open, open.distance_squared(*shut))));
    let is_still = |&point: &usize| {
        rest[point].distance(shut[point]).max(rest[point].distance(looking[point])) < STILL
    };
    let still = Vec::from_iter(pieces.filter(|piece| piece.iter().all(is_still)));
    let lies_within = |piece: &[usize], (centre, radius): (Vec3, f32)| {
        piece.iter().all(|&point| rest[point].distance(centre) < BULGE * radius)
    };
    let spheres =
        still.iter().map(|piece| (piece, sphere(piece.iter().map(|&point| rest[point]), lids)));
    let balls = spheres.filter(|(piece, ball)| {
        RADII.contains(&ball.1) && ball.0.distance(lids) < 2.0 * ball.1 && lies_within(piece, *ball)
    });
    let ball = balls.map(|own| own.1).max_by(|a, b| a.1.total_cmp(&b.1))?;
    let inside = still.into_iter().filter(|piece| lies_within(piece, ball));
    Some((ball.0, inside.flatten().map(|&point| point as u32).collect()))
}

/// The centre and radius by least squares, in centimetres from `near`, where the sums are well scaled.
fn sphere(points: impl Iterator<Item = Vec3>, near: Vec3) -> (Vec3, f32) {
    let (mut normal, mut sum) = (Mat4::ZERO, Vec4::ZERO);
    for point in points.map(|point| 100.0 * (point - near)) {
        let row = (2.0 * point).extend(1.0);
        normal += Mat4::from_cols(row * row.x, row * row.y, row * row.z, row);
        sum += row * point.length_squared();
    }
    let solved = normal.inverse() * sum;
    (
        near + solved.truncate() / 100.0,
        (solved.w + solved.truncate().length_squared()).sqrt() / 100.0,
    )
}
