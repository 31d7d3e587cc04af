//! The jaw's skin weights, and the offsets that keep the lips closed while the jaw opens.

use glam::{Quat, Vec3, vec3};

use crate::head::Proportions;
use crate::head::lips::{MOUTH_HALF_WIDTH, MOUTH_Y, lip_seam_y};
use crate::head::math::{ease, lerp, smooth_max, taper};
use crate::head::mesh::{Region, Vertex};
use crate::head::sdf::below_jaw;

pub const PIVOT: Vec3 = vec3(0.0, -22.0, 4.0);
pub const OPEN_ANGLE: f32 = 19.0_f32.to_radians();
/// A real jaw slides forward as it opens, which keeps the chin out of the throat.
pub const OPEN_SLIDE: Vec3 = vec3(0.0, -1.0, 7.0);

/// The fraction of the jaw's motion that the middle of the closed lips follows.
const SHUT_LIPS_WEIGHT: f32 = 0.27;
/// Shut lips bulge forward by this much over a fully open jaw, to clear the upper teeth.
const SHUT_LIPS_BULGE: f32 = 2.5;
/// The falloff distance of `mouthClose`. Using the shorter one of `jawOpen` would fold the cheeks.
const CLOSING_FALLOFF: f32 = 40.0;

/// Returns the height above the line that runs between the lips and on to the jaw's hinge.
pub fn above_lip_line(p: Vec3) -> f32 {
    let across = p.x.abs();
    let rise = 0.3 * smooth_max(62.0 - p.z, 0.0, 25.0) * ease(25.0, 45.0, across);
    p.y - lip_seam_y((across / MOUTH_HALF_WIDTH).min(1.0)) - rise
}

/// Returns 1 on the upper lip's side and -1 on the lower lip's. The value jumps between the lips,
/// passes through 0 at their corners, and changes more gradually across the cheeks.
pub fn lip_side(vertex: &Vertex) -> f32 {
    let p = vertex.position;
    let beyond_corner = smooth_max(p.x.abs() - MOUTH_HALF_WIDTH, 0.0, 6.0);
    lip_side_with(vertex, 9.0 + 0.95 * beyond_corner + 0.25 * (70.0 - p.z).max(0.0))
}

fn lip_side_with(vertex: &Vertex, falloff: f32) -> f32 {
    let height = above_lip_line(vertex.position);
    let side = match vertex.region {
        Region::Lip { y_sign } | Region::MouthLining { y_sign } if y_sign != 0.0 => y_sign,
        _ => height.signum(),
    };
    let half_width = MOUTH_HALF_WIDTH + 0.3 * (height.abs() - 0.5).max(0.0);
    let between_corners = taper(vertex.position.x / half_width);
    // This shapes the open mouth as an oval.
    let slit = between_corners / (1.0 - 0.6 * between_corners);
    side * (height / falloff).hypot(slit).tanh()
}

/// Returns the fraction of the jaw's motion that a skin vertex follows.
pub fn weight(vertex: &Vertex) -> f32 {
    let p = vertex.position;
    // Under the chin the weight starts to fade sooner, which spreads the throat's compression.
    let throat = match vertex.region {
        Region::MouthLining { .. } => 0.0,
        _ => 0.5 * (65.0 - p.z).max(0.0) * ease(45.0, 15.0, p.x.abs()) * ease(-85.0, -105.0, p.y),
    };
    let jaw_mask =
        ease(-15.0, -50.0, p.y) * ease(-25.0, 35.0, p.z) * ease(42.0, -14.0, below_jaw(p) + throat);
    (0.5 - 0.5 * lip_side(vertex)) * jaw_mask
}

/// Returns the offsets of `mouthClose`, and of its product with `jawOpen`, on the warped head.
///
/// The jaw swings in an arc, so the offset that keeps the lips shut is not linear in `jawOpen`.
/// A parabola through the half-open and fully open offsets is within a few hundredths of a mm.
pub fn closing_offsets(vertex: &Vertex, proportions: &Proportions) -> (Vec3, Vec3) {
    let half = closing_offset(vertex, proportions, 0.5);
    let full = closing_offset(vertex, proportions, 1.0);
    (half * 4.0 - full, full * 2.0 - half * 4.0)
}

fn closing_offset(vertex: &Vertex, proportions: &Proportions, open: f32) -> Vec3 {
    let p = vertex.position;
    let height = p.y - MOUTH_Y;
    let lip_mask = ease(30.0, 2.0, height)
        * ease(-46.0, -4.0, height)
        * ease(58.0, 24.0, p.x.abs())
        * ease(40.0, 72.0, p.z);
    let shut_weight = lerp(SHUT_LIPS_WEIGHT, 0.5, ease(0.0, 32.0, p.x.abs()));
    let open_weight = 0.5 - 0.5 * lip_side_with(vertex, CLOSING_FALLOFF);

    let angle = OPEN_ANGLE * open;
    let from_pivot = proportions.warp(p) - proportions.warp(PIVOT);
    let jaw_motion = Quat::from_rotation_x(angle) * from_pivot - from_pivot + OPEN_SLIDE * open;
    let offset =
        (jaw_motion * (shut_weight - open_weight) + Vec3::Z * (SHUT_LIPS_BULGE * open)) * lip_mask;

    // Skinning will rotate this offset, so apply the inverse of the blended rotation first.
    let jaw_weight = weight(vertex);
    let (cos, sin) = (lerp(1.0, angle.cos(), jaw_weight), jaw_weight * angle.sin());
    let scale = cos * cos + sin * sin;
    vec3(
        offset.x,
        (cos * offset.y + sin * offset.z) / scale,
        (cos * offset.z - sin * offset.y) / scale,
    )
}
