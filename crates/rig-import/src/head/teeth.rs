//! The upper and lower rows (arches) of twelve teeth, each with a tube for its gum.

use std::f32::consts::PI;

use glam::{Vec3, vec3};

use crate::head::lips::MOUTH_Y;
use crate::head::math::{circle_angles, ease, lerp};
use crate::head::mesh::{Detail, Mesh, Region, Vertex};

// Teeth and gums darken towards the back of the mouth, where little light would reach.
const ENAMEL: Vec3 = vec3(238.0, 232.0, 218.0);
const BACK_ENAMEL: Vec3 = vec3(120.0, 100.0, 92.0);
const GUM: Vec3 = vec3(200.0, 112.0, 116.0);
const BACK_GUM: Vec3 = vec3(90.0, 40.0, 44.0);
const BETWEEN_TEETH: Vec3 = vec3(150.0, 130.0, 116.0);

const RING_VERTICES: usize = 8;
const INCISOR_HALF_THICKNESS: f32 = 2.4;
/// Cross-sections of a tooth from its biting edge, as fractions of its height, width and thickness.
const TOOTH_SECTIONS: [[f32; 3]; 4] =
    [[0.0, 0.84, 0.5], [0.12, 1.0, 0.7], [0.55, 1.03, 1.0], [1.15, 0.75, 0.9]];

struct Arch {
    region: Region,
    /// This is 1 if the roots point up, and -1 if they point down.
    root_sign: f32,
    half_width: f32,
    front_z: f32,
    biting_y: f32,
    /// The distance from the biting edge of the incisors to the middle of the gum.
    gum_distance: f32,
    /// Each tooth's width, half thickness and height, from the middle backwards.
    teeth: [[f32; 3]; 6],
}

const UPPER: Arch = Arch {
    region: Region::UpperTeeth,
    root_sign: 1.0,
    half_width: 27.0,
    front_z: 86.2,
    biting_y: MOUTH_Y - 3.0,
    gum_distance: 14.0,
    teeth: [
        [8.5, 2.4, 10.5],
        [6.6, 2.4, 9.6],
        [7.4, 3.2, 10.0],
        [6.8, 4.0, 8.5],
        [6.6, 4.2, 8.0],
        [10.0, 5.0, 7.0],
    ],
};
const LOWER: Arch = Arch {
    region: Region::LowerTeeth,
    root_sign: -1.0,
    half_width: 25.0,
    front_z: 83.8,
    biting_y: MOUTH_Y - 1.2,
    gum_distance: 12.0,
    teeth: [
        [5.4, 2.4, 8.0],
        [5.8, 2.4, 8.0],
        [6.6, 3.0, 8.4],
        [7.0, 3.8, 7.5],
        [7.0, 4.0, 7.0],
        [10.0, 4.8, 6.5],
    ],
};

impl Arch {
    /// Returns the point on the biting edge that is about `distance` from the middle of the arch.
    fn position_at(&self, distance: f32) -> Vec3 {
        let x = self.half_width * (distance / self.half_width).tanh();
        vec3(x, self.biting_y, self.front_z - 1.13 * (distance.hypot(19.0) - 19.0))
    }

    /// Returns the arch's tangent and outward normal.
    fn directions(&self, distance: f32) -> (Vec3, Vec3) {
        let along =
            (self.position_at(distance + 0.1) - self.position_at(distance - 0.1)).normalize();
        (along, vec3(-along.z, 0.0, along.x))
    }

    fn vertex(&self, position: Vec3, colour: Vec3) -> Vertex {
        Vertex { position, colour, region: self.region }
    }

    fn add_tooth(&self, mesh: &mut Mesh, distance: f32, size: [f32; 3], colour: Vec3) {
        let [width, half_thickness, height] = size;
        let (along, outward) = self.directions(distance);
        // Thicker teeth are shifted inward, so that all outer surfaces line up.
        let edge = self.position_at(distance) - outward * (half_thickness - INCISOR_HALF_THICKNESS);
        let root = Vec3::Y * (self.root_sign * height);
        let squared_off = |t: f32| t.abs().sqrt().copysign(t);
        let rings: [Vec<Vertex>; 4] = TOOTH_SECTIONS.map(|[up, wide, thick]| {
            let vertex = |angle: f32| {
                let (sin, cos) = (angle + PI / RING_VERTICES as f32).sin_cos();
                let position = edge
                    + root * up
                    + outward * (squared_off(cos) * half_thickness * thick)
                    + along * (self.root_sign * squared_off(sin) * 0.5 * width * wide);
                self.vertex(position, colour.lerp(BETWEEN_TEETH, 0.45 * sin * sin))
            };
            circle_angles(RING_VERTICES).map(vertex).collect()
        });
        mesh.loft(self.vertex(edge, colour), &rings, self.vertex(edge + root * 1.2, colour));
    }

    fn add_gum(&self, mesh: &mut Mesh, half_length: f32, segments: usize) {
        let mut centres = Vec::new();
        let mut rings: Vec<Vec<Vertex>> = Vec::new();
        for i in 0..=segments {
            let distance = lerp(-half_length, half_length, i as f32 / segments as f32);
            let backness = ease(8.0, 40.0, distance.abs());
            let (_, outward) = self.directions(distance);
            let centre = self.position_at(distance) - outward * lerp(0.4, 2.4, backness)
                + Vec3::Y * (self.root_sign * lerp(self.gum_distance, 10.5, backness));
            let (up, out) = (Vec3::Y * 5.6, outward * lerp(3.6, 5.6, backness));
            let colour = GUM.lerp(BACK_GUM, backness);
            let vertex =
                |angle: f32| self.vertex(centre + up * angle.cos() + out * angle.sin(), colour);
            rings.push(circle_angles(RING_VERTICES).map(vertex).collect());
            centres.push(self.vertex(centre, colour));
        }
        mesh.loft(centres[0], &rings, centres[segments]);
    }
}

pub fn add_teeth(mesh: &mut Mesh, detail: Detail) {
    for arch in [UPPER, LOWER] {
        let mut arc_length = 0.0;
        for size in arch.teeth {
            let width = size[0];
            let colour = ENAMEL.lerp(BACK_ENAMEL, ease(10.0, 50.0, arc_length));
            let middle = arc_length + 0.5 * width;
            arch.add_tooth(mesh, middle, size, colour);
            arch.add_tooth(mesh, -middle, size, colour);
            arc_length += width;
        }
        arch.add_gum(mesh, arc_length, detail.pick(24, 14));
    }
}
