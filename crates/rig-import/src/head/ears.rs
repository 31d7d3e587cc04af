//! The ears, each lofted through scaled copies of one outline, from inside the skull to the canal.

use glam::{Vec3, vec3};

use crate::head::colours::SKIN;
use crate::head::conventions::SIDES;
use crate::head::math::{circle_angles, curve, ease, gaussian, lerp, mirrored};
use crate::head::mesh::{Detail, Mesh, Region, Vertex};

const CENTRE: Vec3 = vec3(75.0, -17.0, -5.0);
const ROOT: Vec3 = vec3(55.0, -17.0, -5.0);
const CANAL: Vec3 = vec3(70.6, -17.0, -4.0);
// These are the ear's local axes. The ear leans back, and sticks out at the back and the top.
const BACKWARD: Vec3 = vec3(0.36, 0.0, -0.92);
const UPWARD: Vec3 = vec3(0.13, 1.0, -0.2);

const EAR: Vec3 = vec3(222.0, 166.0, 146.0);
const FOLD_SHADE: Vec3 = vec3(150.0, 92.0, 82.0);
const CANAL_SHADE: Vec3 = vec3(110.0, 64.0, 58.0);

/// Knots of (degrees from backward towards up, radius). They extend past a full turn, so that the
/// outline closes smoothly.
const OUTLINE: [(f32, f32); 14] = [
    (-40.0, 18.5),
    (0.0, 19.0),
    (35.0, 25.0),
    (65.0, 31.0),
    (90.0, 30.0),
    (120.0, 19.0),
    (150.0, 10.5),
    (180.0, 8.5),
    (215.0, 12.0),
    (250.0, 23.0),
    (275.0, 25.0),
    (320.0, 18.5),
    (360.0, 19.0),
    (395.0, 25.0),
];
const LOBE_DEGREES: f32 = 268.0;
const LOBE_HEIGHT: f32 = 1.4;

/// An edge loop. The values are its scale relative to the outline, how far it protrudes, its
/// darkness, and a flag that is 1 if the loop flattens out at the lobe.
type EarLoop = [f32; 4];
const LOOPS: [EarLoop; 13] = [
    [0.8, -16.0, 0.0, 0.0],
    [0.82, -6.0, 0.0, 0.0],
    [0.97, -2.6, 0.0, 0.0],
    [1.02, 0.0, 0.0, 0.0],
    [0.97, 1.9, 0.0, 0.0], // helix
    [0.88, 2.0, 0.0, 1.0],
    [0.82, 0.4, 0.3, 1.0],
    [0.76, -1.8, 0.6, 1.0],
    [0.66, -0.8, 0.2, 1.0],
    [0.56, 0.6, 0.0, 1.0], // antihelix
    [0.46, -0.6, 0.15, 1.0],
    [0.38, -3.2, 0.55, 0.0], // concha
    [0.2, -4.0, 0.75, 0.0],
];

/// Returns a position and a colour on the left ear.
fn sample(angle: f32, [size, height, shade, fold]: EarLoop) -> (Vec3, Vec3) {
    let radius = size * curve(&OUTLINE, angle.to_degrees(), 18.0);
    let lobe = fold * gaussian((angle.to_degrees() - LOBE_DEGREES) / 35.0);
    // The front of the rim sinks into the cheek.
    let recess = 5.0 * ease(-0.25, -0.95, (angle - 0.1).cos()) * ease(0.6, 1.0, size);
    let position = CENTRE
        + (BACKWARD * angle.cos() + UPWARD * angle.sin()) * radius
        + Vec3::X * (lerp(height, LOBE_HEIGHT, lobe) - recess);
    (position, EAR.lerp(FOLD_SHADE, shade * (1.0 - lobe)))
}

pub fn add_ears(mesh: &mut Mesh, detail: Detail) {
    for (_, sign) in SIDES {
        let vertex = |(position, colour): (Vec3, Vec3)| Vertex {
            position: mirrored(position, sign),
            colour,
            region: Region::Ear,
        };
        let rings = LOOPS.map(|shape| {
            let mut ring: Vec<Vertex> = circle_angles(detail.pick(40, 24))
                .map(|angle| vertex(sample(angle, shape)))
                .collect();
            // Mirroring reverses the winding order.
            if sign < 0.0 {
                ring.reverse();
            }
            ring
        });
        mesh.loft(vertex((ROOT, SKIN)), &rings, vertex((CANAL, CANAL_SHADE)));
    }
}
