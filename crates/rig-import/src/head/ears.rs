//! The ears: nested copies of one outline, from a root inside the skull over the rim to the canal.

use glam::{Vec3, vec3};

use crate::head::colours::SKIN;
use crate::head::math::{bell, curve, ease, lerp, mirrored, turn};
use crate::head::mesh::{Mesh, Point, Region};
use crate::head::{Detail, SIDES};

const CENTRE: Vec3 = vec3(75.0, -17.0, -5.0);
const ROOT: Vec3 = vec3(55.0, -17.0, -5.0);
const CANAL: Vec3 = vec3(70.6, -17.0, -4.0);
// The ear's own axes: it stands off the head at the back and the top, and leans backwards.
const BACKWARD: Vec3 = vec3(0.36, 0.0, -0.92);
const UPWARD: Vec3 = vec3(0.13, 1.0, -0.2);

const EAR: Vec3 = vec3(222.0, 166.0, 146.0);
const FOLD_SHADE: Vec3 = vec3(150.0, 92.0, 82.0);
const CANAL_SHADE: Vec3 = vec3(110.0, 64.0, 58.0);

/// (degrees from backward towards up, radius). It runs past a full turn to join smoothly.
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

/// A loop: its size as a share of the outline, how far it stands out, how dark it is, and 1 if
/// it is a fold that the lobe smooths away.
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

/// Position and colour on the left ear.
fn sample(angle: f32, [size, height, shade, fold]: EarLoop) -> (Vec3, Vec3) {
    let radius = size * curve(&OUTLINE, angle.to_degrees(), 18.0);
    let lobe = fold * bell((angle.to_degrees() - LOBE_DEGREES) / 35.0);
    // The front of the rim sinks into the cheek.
    let sunk = 5.0 * ease(-0.25, -0.95, (angle - 0.1).cos()) * ease(0.6, 1.0, size);
    let position = CENTRE
        + (BACKWARD * angle.cos() + UPWARD * angle.sin()) * radius
        + Vec3::X * (lerp(height, LOBE_HEIGHT, lobe) - sunk);
    (position, EAR.lerp(FOLD_SHADE, shade * (1.0 - lobe)))
}

pub fn add_ears(mesh: &mut Mesh, detail: Detail) {
    for (_, sign) in SIDES {
        let point = |(position, colour): (Vec3, Vec3)| Point {
            position: mirrored(position, sign),
            colour,
            region: Region::Ear,
        };
        let rings = LOOPS.map(|shape| {
            let mut ring: Vec<Point> =
                turn(detail.pick(40, 24)).map(|angle| point(sample(angle, shape))).collect();
            // Mirroring turns the winding round.
            if sign < 0.0 {
                ring.reverse();
            }
            ring
        });
        mesh.loft(point((ROOT, SKIN)), &rings, point((CANAL, CANAL_SHADE)));
    }
}
