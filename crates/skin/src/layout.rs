//! Lays any head out in one image, with no seam.
//!
//! The skin is a disc with the crown in its middle and the neck at its rim. The eyeballs share one
//! corner of the image, and another corner is white.

use alive_math::{Surface, fill_smoothly, smoothstep};
use alive_retarget::part_lips;
use alive_rig::SkinTexture;
use glam::{FloatExt, Vec2, Vec3, Vec3Swizzles};
use rayon::prelude::*;

use crate::head::{Head, MOUTH, Piece};
use crate::polyline::interpolate;

/// The disc's radius at some angles from the crown, in degrees. The face gets the most room.
const RADII: [(f32, f32); 4] = [(0.0, 0.0), (40.0, 0.1), (150.0, 0.475), (180.0, 0.495)];
/// The front of the head is this many times as wide in the image as its share of a circle.
const FACE_WIDENING: f32 = 1.7;
pub(crate) const EYE_UV: Vec2 = Vec2::splat(0.07);
/// The eye's corner shows an eyeball out to this many millimetres, at this radius in the image.
pub(crate) const EYE_MM: f32 = 12.0;
pub(crate) const EYE_RADIUS: f32 = 0.062;
const BELOW_MOUTH: f32 = -108.0;
const UNDER_JAW: f32 = 25.0;
const NECK_SHIFT: f32 = 25.0;
const THROAT_RADIUS: f32 = 36.0;
/// Rays start this far from the surface, in millimetres, so that they do not hit it at once.
const CLEARANCE: f32 = 0.3;

pub(crate) struct Layout {
    pub uvs: Vec<Vec2>,
    /// Whether each vertex is on the outermost layer. The others are squeezed into the gaps of that.
    pub is_outer: Vec<bool>,
}

/// `beyond` is the distance from the tracked face.
fn project(position: Vec3, beyond: f32) -> Vec2 {
    // A throat lies almost under the origin, where the angle around the head would change wildly.
    let position = position + Vec3::Z * NECK_SHIFT * smoothstep((MOUTH.y - position.y) / 70.0);
    let radius = interpolate(&RADII, position.angle_between(Vec3::Y).to_degrees());
    let half = position.x.atan2(position.z) / 2.0;
    let around = 2.0 * (FACE_WIDENING * half.sin()).atan2(half.cos());
    // The neck and the body go to the rim, or they would lie behind the jaw.
    let on_neck = smoothstep((MOUTH.y - position.y) / 30.0) * smoothstep(beyond / UNDER_JAW);
    0.5 + Vec2::from(around.sin_cos()) * radius.lerp(RADII[3].1, 0.85 * on_neck)
}

/// Returns how far coordinates are from the face towards the neck, from 0 to 1.
pub(crate) fn towards_neck(uv: Vec2) -> f32 {
    smoothstep((uv.distance(Vec2::splat(0.5)) - 0.39) / 0.07)
}

impl Layout {
    pub fn new(head: &Head) -> Option<Self> {
        let (rest, anatomy) = (head.subject.rig.rest(), head.subject.anatomy);
        // The lips are parted, so that the inside of the mouth gets texels of its own.
        let open = Vec::from_iter(
            part_lips(rest, &anatomy.open_offsets).into_iter().map(|p| head.local(p)),
        );
        let surface = Surface::new(&open, &head.triangles)?;
        let is_outer = |(position, normal): (&Vec3, &Vec3)| {
            let outward = position.normalize_or_zero();
            // From the back of the throat, a ray would leave through the open neck.
            let is_deep = position.y < 0.0 && position.xz().length() < THROAT_RADIUS;
            !is_deep
                && normal.dot(outward) > 0.0
                && surface.cast(position + outward * CLEARANCE, outward).is_none()
        };
        let is_outer: Vec<bool> = open.par_iter().zip(&head.normals).map(is_outer).collect();
        let is_projected = |&v: &usize| is_outer[v] || open[v].y < BELOW_MOUTH;
        let outer = Vec::from_iter(head.skin_vertices().filter(is_projected).map(|v| v as u32));
        let project_vertex = |vertex: usize| project(open[vertex], head.nearest_scored[vertex].1);
        let known =
            outer.iter().map(|&vertex| project_vertex(vertex as usize).extend(1.0)).collect();
        let filled = fill_smoothly(&open, &head.triangles, &outer, &[known], 1e4)?.remove(0);
        let uv = |vertex: usize| match head.pieces[vertex] {
            Piece::Skin => {
                let uv = filled[anatomy.welded[vertex] as usize];
                // The third value undoes the fill's fading, and is zero on a piece with nothing outermost.
                if uv.z > 0.01 { uv.xy() / uv.z } else { project_vertex(vertex) }
            }
            Piece::Eyeball(pupil) => {
                let offset = (head.at(vertex).xy() - pupil) * Vec2::new(1.0, -1.0) / EYE_MM;
                EYE_UV + offset.clamp_length_max(1.0) * EYE_RADIUS
            }
            Piece::Unpainted => SkinTexture::UNPAINTED,
        };
        Some(Self { uvs: (0..rest.len()).map(uv).collect(), is_outer })
    }
}
