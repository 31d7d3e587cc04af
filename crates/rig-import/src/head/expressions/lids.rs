//! Shapes of the eyelids. They rotate about the centre of the eyeball, to stay on its surface.

use glam::{Quat, Vec3, vec3};

use super::skin_vertex::{NamedShape, SkinVertex};
use crate::head::eyes::opening_angle;
use crate::head::math::{ease, lerp, taper};
use crate::head::mesh::Region;
use crate::head::sdf::EYE_CENTRE;

pub(super) const PAIRED: &[NamedShape] = &[
    ("eyeBlink", blink),
    ("eyeSquint", squint),
    ("eyeWide", wide),
    ("eyeLookUp", look_up),
    ("eyeLookDown", look_down),
    ("eyeLookIn", look_in),
    ("eyeLookOut", look_out),
];

/// Lid motions that a blink cancels, so that the lids still meet exactly.
pub(super) const UNDONE_BY_BLINK: &[NamedShape] = &[
    ("eyeSquint", narrow),
    ("eyeLookUp", look_up),
    ("eyeLookDown", look_down),
    ("cheekSquint", pushed_by_cheek),
];

/// The angle by which the lids follow a sideways gaze, in radians.
const SIDEWAYS_FOLLOW: f32 = 0.07;

/// Rotates the left lids by the axis-angle vector `rotation(along, y_sign)`. The rotation is full
/// at the lid's edge and fades out towards the face.
fn rotate_lids(vertex: &SkinVertex, rotation: impl Fn(f32, f32) -> Vec3) -> Vec3 {
    match vertex.region {
        Region::Lid { y_sign, closeness, along } if vertex.p.x > 0.0 => {
            let arm = vertex.p - EYE_CENTRE;
            Quat::from_scaled_axis(rotation(along, y_sign) * ease(0.15, 1.0, closeness)) * arm - arm
        }
        _ => Vec3::ZERO,
    }
}

/// Moves the upper and the lower lid towards each other, each by a fraction of the opening.
fn shut(vertex: &SkinVertex, upper: f32, lower: f32) -> Vec3 {
    rotate_lids(vertex, |along, y_sign| {
        let fraction = if y_sign > 0.0 { upper } else { -lower };
        Vec3::X * (fraction * opening_angle(along))
    })
}

fn blink(vertex: &SkinVertex) -> Vec3 {
    let Region::Lid { along, .. } = vertex.region else { return Vec3::ZERO };
    // The upper lid does most of the work, but not at the corners, where it would fold.
    let upper = lerp(0.35, 0.82, taper(along).sqrt());
    shut(vertex, upper, 1.0 - upper)
}

fn narrow(vertex: &SkinVertex) -> Vec3 {
    shut(vertex, 0.1, 0.3)
}

fn squint(vertex: &SkinVertex) -> Vec3 {
    let under_eye = vertex.falloff([34.0, -15.0, 80.0], [16.0, 8.0, 20.0]) * vertex.lid_mask();
    narrow(vertex) + vec3(0.0, 1.4, 0.6) * under_eye
}

pub(super) fn pushed_by_cheek(vertex: &SkinVertex) -> Vec3 {
    shut(vertex, 0.0, 0.12)
}

fn wide(vertex: &SkinVertex) -> Vec3 {
    shut(vertex, -0.24, -0.07)
}

fn look_up(vertex: &SkinVertex) -> Vec3 {
    shut(vertex, -0.2, 0.12)
}

fn look_down(vertex: &SkinVertex) -> Vec3 {
    shut(vertex, 0.36, -0.16)
}

fn look_in(vertex: &SkinVertex) -> Vec3 {
    rotate_lids(vertex, |along, _| Vec3::NEG_Y * (SIDEWAYS_FOLLOW * taper(along)))
}

fn look_out(vertex: &SkinVertex) -> Vec3 {
    rotate_lids(vertex, |along, _| Vec3::Y * (SIDEWAYS_FOLLOW * taper(along)))
}
