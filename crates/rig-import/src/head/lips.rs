//! The edge loops of the lips and of the inside of the mouth. The *seam* is where the lips meet.

use glam::{Vec2, Vec3, vec2, vec3};

use crate::head::colours::skin_colour;
use crate::head::math::{curve, ease, lerp, taper};
use crate::head::mesh::{Detail, Mesh, Region, Spoke, Vertex};
use crate::head::sdf::face_point;

pub const MOUTH_Y: f32 = -66.0;
pub const MOUTH_HALF_WIDTH: f32 = 25.0;
const RESTING_GAP: f32 = 0.3;

// Each knot is (fraction of the way from the middle to a corner, height above `MOUTH_Y`). The first
// knot mirrors the third, so that the outline is smooth across the middle.
const SEAM: [(f32, f32); 5] = [(-0.35, 0.25), (0.0, -0.8), (0.35, 0.25), (0.7, 0.0), (1.0, 1.0)];
const UPPER_BORDER: [(f32, f32); 6] =
    [(-0.2, 8.4), (0.0, 6.2), (0.2, 8.4), (0.5, 6.3), (0.8, 3.2), (1.0, 1.0)];
const LOWER_BORDER: [(f32, f32); 6] =
    [(-0.3, -9.6), (0.0, -9.8), (0.3, -9.6), (0.6, -7.3), (0.85, -2.7), (1.0, 1.0)];

const LIP: Vec3 = vec3(194.0, 124.0, 116.0);
const SEAM_SHADE: Vec3 = vec3(120.0, 58.0, 60.0);
const LINING: Vec3 = vec3(160.0, 72.0, 78.0);
const THROAT: Vec3 = vec3(44.0, 14.0, 18.0);

/// Edge loops around the lips, as fractions of the way from their border to the face.
const FINE_SURROUND: &[f32] = &[0.75, 0.5, 0.28, 0.1];
const COARSE_SURROUND: &[f32] = &[0.6, 0.2];

/// An edge loop on the red part of the lips. The values are its position from the seam (0) to the
/// border (1), how far the upper and the lower lip protrude there, and its redness.
type LipLoop = [f32; 4];
const FINE_LIPS: &[LipLoop] = &[
    [1.0, 3.7, 3.2, 0.45],
    [0.86, 4.1, 4.2, 0.95],
    [0.62, 4.1, 5.2, 1.0],
    [0.38, 3.4, 5.0, 1.0],
    [0.18, 2.2, 3.7, 1.0],
    [0.05, 0.8, 1.8, 1.0],
    [0.0, -0.8, -0.8, 1.0],
];
const COARSE_LIPS: &[LipLoop] =
    &[[1.0, 3.7, 3.2, 0.7], [0.62, 4.2, 5.2, 1.0], [0.2, 2.4, 3.9, 1.0], [0.0, -0.8, -0.8, 1.0]];

/// An edge loop of the lining: its half width, half height, upward shift, depth behind the seam,
/// flatness (0 follows the seam's curve) and darkness.
type LiningLoop = [f32; 6];
/// This loop rises just behind the lips, so that the teeth cannot be seen through the resting gap.
const LIP_STEP: LiningLoop = [25.2, 0.15, 1.2, 1.8, 0.0, 0.0];
const INNER_LIP: LiningLoop = [26.0, 3.5, 0.0, 4.2, 0.0, 0.15];
const CAVITY: [LiningLoop; 4] = [
    [28.0, 12.0, 0.0, 6.0, 0.0, 0.5],
    [32.0, 19.0, 0.0, 14.0, 0.2, 0.9],
    [34.0, 20.0, 0.0, 36.0, 0.7, 1.0],
    [26.0, 16.0, 0.0, 58.0, 1.0, 1.0],
];
const BACK_OF_MOUTH: Vec3 = vec3(0.0, MOUTH_Y, 28.0);

/// Returns the y of the line where the lips meet. `along` is -1 and 1 at the corners.
pub fn lip_seam_y(along: f32) -> f32 {
    MOUTH_Y + curve(&SEAM, along.abs(), 0.12)
}

fn seam(spoke: &Spoke) -> Vec2 {
    let gap = RESTING_GAP * (8.0 * taper(spoke.along) + 0.3).min(1.0);
    vec2(MOUTH_HALF_WIDTH * spoke.along, lip_seam_y(spoke.along) + 0.5 * gap * spoke.y_sign)
}

/// Returns the lips' outer edge. It never touches the seam, so no loop collapses at the corners.
fn border(spoke: &Spoke) -> Vec2 {
    let across = spoke.along.abs();
    let height = if spoke.y_sign > 0.0 {
        curve(&UPPER_BORDER, across, 0.1)
    } else {
        curve(&LOWER_BORDER, across, 0.14)
    };
    vec2((MOUTH_HALF_WIDTH + 1.0) * spoke.along, MOUTH_Y + height + 0.6 * spoke.y_sign)
}

/// Projects `xy` onto the face, and pushes it forward by the `upper` or `lower` protrusion.
fn lip_point(spoke: &Spoke, xy: Vec2, upper: f32, lower: f32) -> Vec3 {
    let fullness = taper(spoke.along);
    let height = if spoke.y_sign > 0.0 { upper * fullness } else { lower * fullness.powf(1.3) };
    face_point(xy.x, xy.y) + Vec3::Z * height
}

fn surround_vertex(spoke: &Spoke, t: f32) -> Vertex {
    let xy = border(spoke).lerp(spoke.outer.truncate(), t);
    let position = lip_point(spoke, xy, 3.6 * (1.0 - t).powi(2), 3.0 * (1.0 - t).powi(3));
    Vertex { position, colour: skin_colour(position), region: Region::Lip { y_sign: spoke.y_sign } }
}

fn lip_vertex(spoke: &Spoke, [t, upper, lower, redness]: LipLoop) -> Vertex {
    let fullness = taper(spoke.along);
    let corner_tuck = 0.8 * (1.0 - fullness) * (1.0 - t);
    let xy = seam(spoke).lerp(border(spoke), t);
    let position = lip_point(spoke, xy, upper, lower) - Vec3::Z * corner_tuck;
    let colour = skin_colour(position)
        .lerp(LIP, redness * lerp(0.75, 1.0, ease(0.0, 0.3, fullness)))
        .lerp(SEAM_SHADE, 0.8 * ease(0.25, 0.0, t));
    Vertex { position, colour, region: Region::Lip { y_sign: spoke.y_sign } }
}

fn lining_vertex(spoke: &Spoke, seam: Vec3, front: f32, shape: LiningLoop) -> Vertex {
    let [half_width, half_height, raise, depth, flatness, darkness] = shape;
    let arch = half_height * spoke.y_sign * taper(spoke.along).powf(0.4);
    let y = lerp(seam.y, MOUTH_Y, flatness) + arch + raise;
    Vertex {
        position: vec3(half_width * spoke.along, y, lerp(seam.z, front, flatness) - depth),
        colour: LINING.lerp(THROAT, darkness),
        region: Region::MouthLining { y_sign: spoke.y_sign },
    }
}

/// Fills the hole inside `rim` with the lips and the lining of the mouth.
pub fn add_mouth(mesh: &mut Mesh, mut rim: Vec<u32>, spokes: &[Spoke], detail: Detail) {
    for &t in detail.pick(FINE_SURROUND, COARSE_SURROUND) {
        mesh.extend(&mut rim, spokes.iter().map(|spoke| surround_vertex(spoke, t)));
    }
    for &shape in detail.pick(FINE_LIPS, COARSE_LIPS) {
        mesh.extend(&mut rim, spokes.iter().map(|spoke| lip_vertex(spoke, shape)));
    }

    let seam: Vec<Vec3> = rim.iter().map(|&index| mesh.position(index)).collect();
    let front = seam.iter().map(|p| p.z).fold(f32::MIN, f32::max);
    let entrance = detail.pick(vec![LIP_STEP, INNER_LIP], vec![LIP_STEP]);
    for shape in entrance.into_iter().chain(CAVITY) {
        let ring =
            spokes.iter().zip(&seam).map(|(spoke, &p)| lining_vertex(spoke, p, front, shape));
        mesh.extend(&mut rim, ring);
    }
    let region = Region::MouthLining { y_sign: 0.0 };
    mesh.cap(&rim, Vertex { position: BACK_OF_MOUTH, colour: THROAT, region });
}
