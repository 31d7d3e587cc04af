//! The eyeballs, and the loops of skin that wrap them as lids.

use glam::{Vec3, vec3};

use crate::head::colours::skin_colour;
use crate::head::math::{circle_angles, ease, lerp, mirrored, taper};
use crate::head::mesh::{Detail, Mesh, Region, Spoke, Vertex};
use crate::head::sdf::{EYE_CENTRE, EYEBALL_RADIUS, LID_RADIUS, on_face};

/// The last loop ends inside the eyeball, so that no gap shows from any side.
const TUCKED_RADIUS: f32 = EYEBALL_RADIUS - 0.6;
const OPENING_HALF_WIDTH: f32 = 13.0;

const LASHES: Vec3 = vec3(52.0, 36.0, 32.0);
const WATERLINE: Vec3 = vec3(200.0, 128.0, 120.0);

/// An edge loop of the lids: its fraction of the way from the margin to the face, the depth of its
/// groove in the upper lid, and its darkness on the lower and on the upper lid.
type LidLoop = [f32; 4];
const FINE_LOOPS: &[LidLoop] = &[
    [0.8, 0.0, 0.0, 0.0],
    [0.62, -0.25, 0.0, 0.0],
    [0.48, -0.3, 0.0, 0.07],
    [0.38, 0.6, 0.0, 0.32],
    [0.26, 0.0, 0.0, 0.06],
    [0.12, 0.0, 0.04, 0.1],
    [0.05, 0.0, 0.25, 0.7],
    [0.0, 0.2, 0.35, 1.0],
];
const COARSE_LOOPS: &[LidLoop] = &[
    [0.68, -0.2, 0.0, 0.0],
    [0.4, 0.45, 0.0, 0.25],
    [0.15, 0.0, 0.04, 0.1],
    [0.0, 0.2, 0.35, 1.0],
];

const BACK_OF_EYE: Vec3 = vec3(200.0, 150.0, 145.0);
const PUPIL: Vec3 = vec3(12.0, 10.0, 12.0);
/// Each ring's angle from the line of sight, in degrees, and its colour.
const EYEBALL_RINGS: [(f32, Vec3); 12] = [
    (150.0, BACK_OF_EYE),
    (115.0, BACK_OF_EYE),
    (88.0, vec3(214.0, 176.0, 168.0)),
    (68.0, vec3(222.0, 200.0, 194.0)),
    (52.0, vec3(232.0, 222.0, 216.0)),
    (38.0, vec3(236.0, 230.0, 224.0)),
    (27.0, vec3(226.0, 222.0, 218.0)),
    (25.0, vec3(46.0, 48.0, 50.0)), // rim of the iris
    (22.0, vec3(78.0, 98.0, 104.0)),
    (15.0, vec3(104.0, 124.0, 120.0)),
    (10.0, vec3(112.0, 102.0, 76.0)),
    (8.5, PUPIL),
];

/// Returns a point on the left lid margin, relative to the eye. `along` is 1 at the outer corner.
fn margin(along: f32, upper: bool) -> Vec3 {
    // The upper lid peaks nearer the nose and the lower nearer the temple.
    let arch = if upper {
        5.2 * taper(along).powf(0.8) * (1.0 - 0.18 * along)
    } else {
        -4.7 * taper(along).powf(0.9) * (1.0 + 0.2 * along)
    };
    let (x, y) = (OPENING_HALF_WIDTH * along, -0.7 + 0.9 * along + arch);
    vec3(x, y, (LID_RADIUS * LID_RADIUS - x * x - y * y).sqrt())
}

/// Returns the angle about the x axis from the upper margin to the lower.
pub fn opening_angle(along: f32) -> f32 {
    let elevation = |p: Vec3| p.y.atan2(p.z);
    elevation(margin(along, true)) - elevation(margin(along, false))
}

/// Fills the eye's hole, whose rim is `edge`, with lids. `sign` is 1 on the left, -1 on the right.
pub fn add_lids(mesh: &mut Mesh, mut edge: Vec<u32>, spokes: &[Spoke], sign: f32, detail: Detail) {
    let centre = mirrored(EYE_CENTRE, sign);
    let rim =
        |spoke: &Spoke| centre + mirrored(margin(sign * spoke.along, spoke.level > 0.0), sign);
    let upper_lid = |spoke: &Spoke| spoke.level.max(0.0) * taper(spoke.along).sqrt();
    let region = |spoke: &Spoke, closeness: f32| Region::Lid {
        level: spoke.level,
        closeness,
        along: sign * spoke.along,
    };

    for &[outward, groove, lower_shade, upper_shade] in detail.pick(FINE_LOOPS, COARSE_LOOPS) {
        let ring = spokes.iter().map(|spoke| {
            let (rim, upper) = (rim(spoke), upper_lid(spoke));
            let projected = rim.lerp(spoke.outer, outward);
            // The field only roughly follows the eyeball, but the margin must lie on it exactly.
            let to_eyeball = (rim.z - on_face(rim.x, rim.y).z) * ease(0.7, 0.0, outward);
            let position =
                on_face(projected.x, projected.y) + Vec3::Z * (to_eyeball - groove * upper);
            let colour = skin_colour(position).lerp(LASHES, lerp(lower_shade, upper_shade, upper));
            Vertex { position, colour, region: region(spoke, 1.0 - outward) }
        });
        mesh.extend(&mut edge, ring);
    }
    let tucked = spokes.iter().map(|spoke| Vertex {
        position: centre + (rim(spoke) - centre).normalize() * TUCKED_RADIUS,
        colour: WATERLINE.lerp(LASHES, upper_lid(spoke)),
        region: region(spoke, 1.0),
    });
    mesh.extend(&mut edge, tucked);
}

pub fn add_eyeball(mesh: &mut Mesh, sign: f32, detail: Detail) {
    let vertex = |direction: Vec3, colour: Vec3| Vertex {
        position: mirrored(EYE_CENTRE, sign) + direction * EYEBALL_RADIUS,
        colour,
        region: Region::Eyeball,
    };
    let rings: [Vec<Vertex>; 12] = EYEBALL_RINGS.map(|(degrees, colour)| {
        let (radius, forward) = degrees.to_radians().sin_cos();
        circle_angles(detail.pick(32, 24))
            .map(|angle| vertex(vec3(radius * angle.cos(), radius * angle.sin(), forward), colour))
            .collect()
    });
    mesh.loft(vertex(Vec3::NEG_Z, BACK_OF_EYE), &rings, vertex(Vec3::Z, PUPIL));
}
