//! Shapes of the brows, nose and upper cheeks. Each is an offset in millimetres times a falloff.

use glam::{Vec3, vec3};

use super::lids;
use super::skin_vertex::{NamedShape, SkinVertex};
use crate::head::math::{ease, gaussian_3d, smooth_max};

pub(super) const UNPAIRED: &[NamedShape] = &[("browInnerUp", brow_inner_up)];

pub(super) const PAIRED: &[NamedShape] = &[
    ("browDown", brow_down),
    ("browOuterUp", brow_outer_up),
    ("cheekSquint", cheek_squint),
    ("noseSneer", nose_sneer),
];

fn brow_inner_up(vertex: &SkinVertex) -> Vec3 {
    // Flatten the falloff between the brows, or the two sides would meet in a crease.
    let p = vec3(smooth_max(vertex.p.x.abs(), 6.0, 8.0), vertex.p.y, vertex.p.z);
    let brow = gaussian_3d(p, vec3(12.0, 23.0, 90.0), vec3(21.0, 22.0, 30.0));
    vec3(0.0, 7.0, 0.0) * (brow * vertex.lid_mask() * ease(-4.0, 16.0, p.y))
}

fn brow_down(vertex: &SkinVertex) -> Vec3 {
    let brow =
        vertex.falloff([24.0, 21.0, 88.0], [24.0, 15.0, 30.0]) * ease(-8.0, 12.0, vertex.p.x);
    vec3(-2.5, -5.5, 1.0) * (brow * vertex.lid_mask() * ease(-4.0, 14.0, vertex.p.y))
}

fn brow_outer_up(vertex: &SkinVertex) -> Vec3 {
    let brow = vertex.falloff([45.0, 23.0, 78.0], [19.0, 22.0, 30.0]);
    vec3(0.3, 6.5, -0.3) * (brow * vertex.lid_mask() * ease(-4.0, 16.0, vertex.p.y))
}

fn cheek_squint(vertex: &SkinVertex) -> Vec3 {
    let cheek = vertex.falloff([40.0, -22.0, 78.0], [19.0, 16.0, 26.0]);
    vec3(-0.5, 4.0, 2.0) * (cheek * vertex.lid_mask()) + lids::pushed_by_cheek(vertex)
}

fn nose_sneer(vertex: &SkinVertex) -> Vec3 {
    let wing = vertex.falloff([14.0, -34.0, 91.0], [12.0, 18.0, 22.0]);
    let inner_brow = vertex.falloff([12.0, 14.0, 90.0], [11.0, 10.0, 20.0]);
    (vec3(0.6, 4.0, 0.4) * wing + vec3(-0.8, -2.0, 0.5) * inner_brow) * vertex.lid_mask()
}
