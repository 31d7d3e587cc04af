//! Shapes of the eyelids. Lids turn about the centre of the eyeball, so they stay on it.

use glam::{Quat, Vec3, vec3};

use super::{Shape, Site};
use crate::head::eyes::{EYE_CENTRE, opening_angle};
use crate::head::math::{ease, lerp, taper};
use crate::head::mesh::Region;

pub(super) const PAIRED: &[Shape] = &[
    ("eyeBlink", blink),
    ("eyeSquint", squint),
    ("eyeWide", wide),
    ("eyeLookUp", look_up),
    ("eyeLookDown", look_down),
    ("eyeLookIn", look_in),
    ("eyeLookOut", look_out),
];

/// Motions of the lids that a blink takes back, so that the lids meet exactly in spite of them.
pub(super) const UNDONE_BY_BLINK: &[Shape] = &[
    ("eyeSquint", narrow),
    ("eyeLookUp", look_up),
    ("eyeLookDown", look_down),
    ("cheekSquint", pushed_by_cheek),
];

/// Radians by which the lids follow a sideways look.
const SIDEWAYS_FOLLOW: f32 = 0.07;

/// Turns the left lids by the scaled axis that `turn` gives for a place `along` a lid and its
/// `level`, fully at the margin and fading out towards the face.
fn turned(site: &Site, turn: impl Fn(f32, f32) -> Vec3) -> Vec3 {
    match site.region {
        Region::Lid { level, closeness, along } if site.p.x > 0.0 => {
            let arm = site.p - EYE_CENTRE;
            Quat::from_scaled_axis(turn(along, level) * ease(0.15, 1.0, closeness)) * arm - arm
        }
        _ => Vec3::ZERO,
    }
}

/// Moves the upper and the lower lid towards each other, each by a share of the opening.
fn shut(site: &Site, upper: f32, lower: f32) -> Vec3 {
    turned(site, |along, level| {
        let share = if level > 0.0 { upper } else { -lower };
        Vec3::X * (share * opening_angle(along))
    })
}

fn blink(site: &Site) -> Vec3 {
    let Region::Lid { along, .. } = site.region else { return Vec3::ZERO };
    // The upper lid does most of the work, but not at the corners, where it would fold.
    let upper = lerp(0.35, 0.82, taper(along).sqrt());
    shut(site, upper, 1.0 - upper)
}

fn narrow(site: &Site) -> Vec3 {
    shut(site, 0.1, 0.3)
}

fn squint(site: &Site) -> Vec3 {
    let under_eye = site.near([34.0, -15.0, 80.0], [16.0, 8.0, 20.0]) * site.off_lids();
    narrow(site) + vec3(0.0, 1.4, 0.6) * under_eye
}

pub(super) fn pushed_by_cheek(site: &Site) -> Vec3 {
    shut(site, 0.0, 0.12)
}

fn wide(site: &Site) -> Vec3 {
    shut(site, -0.24, -0.07)
}

fn look_up(site: &Site) -> Vec3 {
    shut(site, -0.2, 0.12)
}

fn look_down(site: &Site) -> Vec3 {
    shut(site, 0.36, -0.16)
}

fn look_in(site: &Site) -> Vec3 {
    turned(site, |along, _| Vec3::NEG_Y * (SIDEWAYS_FOLLOW * taper(along)))
}

fn look_out(site: &Site) -> Vec3 {
    turned(site, |along, _| Vec3::Y * (SIDEWAYS_FOLLOW * taper(along)))
}
