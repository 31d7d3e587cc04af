//! The eyeballs, and the loops of skin that wrap them as lids.

use glam::{Vec3, vec3};

use crate::head::colours::skin_colour;
use crate::head::math::{circle_angles, ease, lerp, mirrored, taper};
use crate::head::mesh::{Detail, Mesh, Region, Spoke, Vertex};
use crate::head::sdf::{EYE_CENTRE, EYEBALL_RADIUS, LID_RADIUS, face_point};

/// The last loop ends inside the eyeball, so that no gap shows from any side.
const TUCKED_RADIUS: f32 = EYEBALL_RADIUS - 0.6;
const OPENING_HALF_WIDTH: f32 = 13.0;

const LASHES: Vec3 = vec3(52.0, 36.0, 32.0);
const WATERLINE: Vec3 = vec3(200.0, 128.0, 120.0);

/// An edge loop of the lids. The values are its position from the lid's edge (0) to the face (1),
/// the depth of the upper lid's crease, and its darkness on the lower and on the upper lid.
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

/// Returns a point on a left lid's edge, relative to the eye. `along` is 1 at the outer corner.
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

/// Returns the angle between the upper and the lower lid, about the x axis.
pub fn opening_angle(along: f32) -> f32 {
    let elevation = |p: Vec3| p.y.atan2(p.z);
    elevation(margin(along, true)) - elevation(margin(along, false))
}

/// Fills the hole inside `rim` with eyelids. `sign` is 1 for the left eye and -1 for the right.
pub fn add_lids(mesh: &mut Mesh, mut rim: Vec<u32>, spokes: &[Spoke], sign: f32, detail: Detail) {
    let centre = mirrored(EYE_CENTRE, sign);
    let lid_edge =
        |spoke: &Spoke| centre + mirrored(margin(sign * spoke.along, spoke.y_sign > 0.0), sign);
    let upper_lid = |spoke: &Spoke| spoke.y_sign.max(0.0) * taper(spoke.along).sqrt();
    let region = |spoke: &Spoke, closeness: f32| Region::Lid {
        y_sign: spoke.y_sign,
        closeness,
        along: sign * spoke.along,
    };

    for &[outward, groove, lower_shade, upper_shade] in detail.pick(FINE_LOOPS, COARSE_LOOPS) {
        let ring = spokes.iter().map(|spoke| {
            let (lid_edge, upper) = (lid_edge(spoke), upper_lid(spoke));
            let projected = lid_edge.lerp(spoke.outer, outward);
            // The distance field only approximates the lid's radius, so correct z near the edge.
            let to_eyeball =
                (lid_edge.z - face_point(lid_edge.x, lid_edge.y).z) * ease(0.7, 0.0, outward);
            let position =
                face_point(projected.x, projected.y) + Vec3::Z * (to_eyeball - groove * upper);
            let colour = skin_colour(position).lerp(LASHES, lerp(lower_shade, upper_shade, upper));
            Vertex { position, colour, region: region(spoke, 1.0 - outward) }
        });
        mesh.extend(&mut rim, ring);
    }
    let tucked = spokes.iter().map(|spoke| Vertex {
        position: centre + (lid_edge(spoke) - centre).normalize() * TUCKED_RADIUS,
        colour: WATERLINE.lerp(LASHES, upper_lid(spoke)),
        region: region(spoke, 1.0),
    });
    mesh.extend(&mut rim, tucked);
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
