//! The tongue, lying behind the lower teeth.

use glam::{Vec3, vec3};

use crate::head::math::{circle_angles, ease, gaussian};
use crate::head::mesh::{Detail, Mesh, Region, Vertex};

const ROOT: Vec3 = vec3(0.0, -79.0, 31.0);
const TIP: Vec3 = vec3(0.0, -73.0, 80.6);
const ROOT_COLOUR: Vec3 = vec3(80.0, 30.0, 36.0);
const TIP_COLOUR: Vec3 = vec3(196.0, 102.0, 108.0);

/// Each cross-section is z, y, half width and half height.
const SECTIONS: [[f32; 4]; 8] = [
    [34.0, -78.0, 12.0, 6.0],
    [42.0, -75.0, 17.0, 8.0],
    [52.0, -73.5, 18.0, 8.0],
    [61.0, -73.0, 17.0, 6.5],
    [68.0, -73.0, 15.0, 5.0],
    [74.0, -73.0, 12.0, 3.8],
    [78.0, -73.0, 8.0, 2.7],
    [80.0, -73.0, 4.0, 1.5],
];

pub fn add_tongue(mesh: &mut Mesh, detail: Detail) {
    let vertex = |position: Vec3| Vertex {
        position,
        colour: ROOT_COLOUR.lerp(TIP_COLOUR, ease(30.0, 72.0, position.z)),
        region: Region::Tongue,
    };
    let rings: [Vec<Vertex>; 8] = SECTIONS.map(|[z, y, half_width, half_height]| {
        let ring_vertex = |angle: f32| {
            let (x, up) = (half_width * angle.cos(), angle.sin());
            let groove = 0.18 * gaussian(x / 4.0) * up.max(0.0);
            vertex(vec3(x, y + half_height * (up - groove), z))
        };
        circle_angles(detail.pick(20, 12)).map(ring_vertex).collect()
    });
    mesh.loft(vertex(ROOT), &rings, vertex(TIP));
}

/// Returns the offset of `tongueOut`: up over the lower teeth and forward, with the tip drooping.
pub fn stick_out(p: Vec3) -> Vec3 {
    let lift = 7.5 * ease(30.0, 60.0, p.z) - 3.0 * ease(66.0, 82.0, p.z);
    vec3(0.0, lift, 32.0 * ease(25.0, 78.0, p.z))
}
