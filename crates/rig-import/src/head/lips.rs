//! The edge loops that form the lips, meet at a line called the seam, and then line the mouth.

use glam::{Vec2, Vec3, vec2, vec3};

use crate::head::colours::skin_colour;
use crate::head::math::{curve, ease, lerp, taper};
use crate::head::mesh::{Detail, Mesh, Region, Spoke, Vertex};
use crate::head::sdf::on_face;

pub const MOUTH_Y: f32 = -66.0;
pub const MOUTH_HALF_WIDTH: f32 = 25.0;
const RESTING_GAP: f32 = 0.3;

// These outlines are (fraction of the way from the middle to a corner, height above `MOUTH_Y`). The
// first knot of each lies past the middle, to round the outline off there.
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

/// An edge loop of the red of the lips: its fraction of the way from the seam to the border, how
/// far the upper and the lower lip stand out from the face there, and its redness.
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
/// Both lips step up together here, which hides the teeth behind the resting gap.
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
pub fn seam_height(along: f32) -> f32 {
    MOUTH_Y + curve(&SEAM, along.abs(), 0.12)
}

fn seam(spoke: &Spoke) -> Vec2 {
    let gap = RESTING_GAP * (8.0 * taper(spoke.along) + 0.3).min(1.0);
    vec2(MOUTH_HALF_WIDTH * spoke.along, seam_height(spoke.along) + 0.5 * gap * spoke.level)
}

/// Returns the lips' outer edge. It avoids the seam even at the corners, so that no loop collapses.
fn border(spoke: &Spoke) -> Vec2 {
    let across = spoke.along.abs();
    let height = if spoke.level > 0.0 {
        curve(&UPPER_BORDER, across, 0.1)
    } else {
        curve(&LOWER_BORDER, across, 0.14)
    };
    vec2((MOUTH_HALF_WIDTH + 1.0) * spoke.along, MOUTH_Y + height + 0.6 * spoke.level)
}

/// Returns the face's surface at `projected`, raised by the lip that the spoke crosses.
fn on_lip(spoke: &Spoke, projected: Vec2, upper: f32, lower: f32) -> Vec3 {
    let fullness = taper(spoke.along);
    let height = if spoke.level > 0.0 { upper * fullness } else { lower * fullness.powf(1.3) };
    on_face(projected.x, projected.y) + Vec3::Z * height
}

fn surround_vertex(spoke: &Spoke, t: f32) -> Vertex {
    let projected = border(spoke).lerp(spoke.outer.truncate(), t);
    let position = on_lip(spoke, projected, 3.6 * (1.0 - t).powi(2), 3.0 * (1.0 - t).powi(3));
    Vertex { position, colour: skin_colour(position), region: Region::Lip { level: spoke.level } }
}

fn lip_vertex(spoke: &Spoke, [t, upper, lower, redness]: LipLoop) -> Vertex {
    let fullness = taper(spoke.along);
    let corner_tuck = 0.8 * (1.0 - fullness) * (1.0 - t);
    let projected = seam(spoke).lerp(border(spoke), t);
    let position = on_lip(spoke, projected, upper, lower) - Vec3::Z * corner_tuck;
    let colour = skin_colour(position)
        .lerp(LIP, redness * lerp(0.75, 1.0, ease(0.0, 0.3, fullness)))
        .lerp(SEAM_SHADE, 0.8 * ease(0.25, 0.0, t));
    Vertex { position, colour, region: Region::Lip { level: spoke.level } }
}

fn lining_vertex(spoke: &Spoke, seam: Vec3, front: f32, shape: LiningLoop) -> Vertex {
    let [half_width, half_height, raise, depth, flatness, darkness] = shape;
    let arch = half_height * spoke.level * taper(spoke.along).powf(0.4);
    let y = lerp(seam.y, MOUTH_Y, flatness) + arch + raise;
    Vertex {
        position: vec3(half_width * spoke.along, y, lerp(seam.z, front, flatness) - depth),
        colour: LINING.lerp(THROAT, darkness),
        region: Region::MouthLining { level: spoke.level },
    }
}

/// Fills the mouth's hole, whose rim is `edge`, with the lips and the lining.
pub fn add_mouth(mesh: &mut Mesh, mut edge: Vec<u32>, spokes: &[Spoke], detail: Detail) {
    for &t in detail.pick(FINE_SURROUND, COARSE_SURROUND) {
        mesh.extend(&mut edge, spokes.iter().map(|spoke| surround_vertex(spoke, t)));
    }
    for &shape in detail.pick(FINE_LIPS, COARSE_LIPS) {
        mesh.extend(&mut edge, spokes.iter().map(|spoke| lip_vertex(spoke, shape)));
    }

    let seam: Vec<Vec3> = edge.iter().map(|&index| mesh.position(index)).collect();
    let front = seam.iter().map(|p| p.z).fold(f32::MIN, f32::max);
    let entrance = detail.pick(vec![LIP_STEP, INNER_LIP], vec![LIP_STEP]);
    for shape in entrance.into_iter().chain(CAVITY) {
        let ring =
            spokes.iter().zip(&seam).map(|(spoke, &p)| lining_vertex(spoke, p, front, shape));
        mesh.extend(&mut edge, ring);
    }
    let region = Region::MouthLining { level: 0.0 };
    mesh.cap(&edge, Vertex { position: BACK_OF_MOUTH, colour: THROAT, region });
}
