//! The skin's vertex colours, in sRGB from 0 to 255.
//!
//! Hollows are painted darker, because a simple renderer casts no shadows into them.

use glam::{Vec3, vec3};

use crate::head::math::{curve, ease, gaussian, to_left};
use crate::head::sdf::NOSTRIL;

pub const SKIN: Vec3 = vec3(222.0, 176.0, 152.0);
const BLUSH: Vec3 = vec3(220.0, 150.0, 134.0);
const SOCKET_SHADE: Vec3 = vec3(178.0, 130.0, 118.0);
const NOSTRIL_SHADE: Vec3 = vec3(84.0, 44.0, 40.0);
const BROW: Vec3 = vec3(84.0, 60.0, 48.0);

/// The centre line of an eyebrow, as (x, y).
const BROW_LINE: [(f32, f32); 4] = [(10.0, 16.5), (24.0, 18.5), (42.0, 20.0), (58.0, 14.5)];
/// Half the thickness of an eyebrow, as (x, value).
const BROW_THICKNESS: [(f32, f32); 3] = [(10.0, 3.4), (35.0, 3.1), (58.0, 1.2)];

pub fn brow_height(x: f32) -> f32 {
    curve(&BROW_LINE, x, 9.0)
}

pub fn skin_colour(p: Vec3) -> Vec3 {
    let p = to_left(p);
    let front = ease(30.0, 60.0, p.z);
    let cheek = gaussian((p.x - 42.0) / 18.0) * gaussian((p.y + 32.0) / 17.0);
    let nose = gaussian(p.x / 14.0) * gaussian((p.y + 35.0) / 10.0);
    let socket = gaussian((p.x - 28.0) / 16.0) * gaussian((p.y - 2.0) / 9.0);
    SKIN.lerp(BLUSH, front * (0.4 * cheek + 0.35 * nose))
        .lerp(SOCKET_SHADE, 0.4 * front * socket)
        .lerp(BROW, 0.8 * front * brow(p.x, p.y))
        .lerp(NOSTRIL_SHADE, 0.9 * ease(1.7, 0.9, NOSTRIL.relative_distance(p)))
}

fn brow(x: f32, y: f32) -> f32 {
    let thickness = curve(&BROW_THICKNESS, x.clamp(10.0, 58.0), 8.0);
    let across = (y - brow_height(x)).abs() / thickness;
    ease(1.75, 0.15, across) * ease(9.0, 17.0, x) * ease(59.0, 49.0, x)
}
