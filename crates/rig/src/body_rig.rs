//! Head and body movement, and material tints, applied on top of a posed face.

use alive_math::smoothstep;
use glam::{Affine3A, EulerRot, Quat, Vec3};

use crate::{Materials, Rig};

// The next four constants are measured from the mouth, in units of the mouth-to-eye height.
const TOP_OF_SPINE: Vec3 = Vec3::new(0.0, 0.45, -1.5);
const CHEST: Vec3 = Vec3::new(0.0, -4.0, -1.5);
const UNDER_CHIN_Y: f32 = -1.0;
const NECK_LENGTH: f32 = 0.9;
/// The slope of the line between head and neck, which rises from the chin to the nape.
const JAW_SLOPE: f32 = 0.45;

/// Assigns each vertex of a rig to the head or the body, and to a material.
#[derive(Clone, Debug)]
pub struct BodyRig {
    pub head_pivot: Vec3,
    pub body_pivot: Vec3,
    /// Each vertex's weight, from 0 on the body to 1 on the head.
    pub head_weights: Vec<f32>,
    /// The names of a glTF rig's materials. For other rigs, each mesh counts as a material.
    pub materials: Vec<String>,
    pub vertex_materials: Vec<Option<u16>>,
}

/// A rotation about a pivot, followed by a translation.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Movement {
    /// Euler angles about x, y and z. They are applied in the order z, x, y.
    pub degrees: Vec3,
    pub metres: Vec3,
}

/// Multiplies a material's base colour, in linear light, and adds a white glow.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Tint {
    pub colour: Vec3,
    pub glow: f32,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct BodyPose {
    /// The head's movement relative to the body.
    pub head: Movement,
    pub body: Movement,
    /// The tints, in the order of [`BodyRig::materials`].
    pub tints: Vec<Tint>,
}

impl Tint {
    pub const NONE: Self = Self { colour: Vec3::ONE, glow: 0.0 };
}

impl Movement {
    pub fn rotation(&self) -> Quat {
        let [x, y, z] = self.degrees.to_array().map(f32::to_radians);
        Quat::from_euler(EulerRot::YXZ, y, x, z)
    }

    fn transform_about(&self, pivot: Vec3) -> Affine3A {
        let rotation = self.rotation();
        Affine3A::from_rotation_translation(rotation, pivot - rotation * pivot + self.metres)
    }
}

impl BodyRig {
    /// `mouth` is where the lips meet at rest, and `eye_height` is measured up from there.
    pub fn new(rig: &Rig, materials: Option<&Materials>, mouth: Vec3, eye_height: f32) -> Self {
        let weight = |&vertex: &Vec3| {
            let p = (vertex - mouth) / eye_height;
            let under_jaw = UNDER_CHIN_Y - JAW_SLOPE * p.z.clamp(-2.5, 0.0) - p.y;
            smoothstep(1.0 - under_jaw / NECK_LENGTH)
        };
        let (names, vertex_materials) = assign_materials(rig, materials);
        Self {
            head_pivot: mouth + eye_height * TOP_OF_SPINE,
            body_pivot: mouth + eye_height * CHEST,
            head_weights: rig.rest().iter().map(weight).collect(),
            materials: names,
            vertex_materials,
        }
    }

    /// The transforms of the head and of the body.
    pub fn transforms(&self, pose: &BodyPose) -> [Affine3A; 2] {
        let body = pose.body.transform_about(self.body_pivot);
        [body * pose.head.transform_about(self.head_pivot), body]
    }

    pub fn apply(&self, pose: &BodyPose, vertices: &mut [Vec3]) {
        let [head, body] = self.transforms(pose);
        for (vertex, &weight) in vertices.iter_mut().zip(&self.head_weights) {
            *vertex = body.transform_point3(*vertex).lerp(head.transform_point3(*vertex), weight);
        }
    }

    /// The vertices' sRGB colours with the pose's tints applied.
    pub fn tinted(&self, pose: &BodyPose, colours: &[[u8; 3]]) -> Vec<[u8; 3]> {
        let apply_tint = |(colour, material): (&[u8; 3], &Option<u16>)| {
            let tint = material.map_or(Tint::NONE, |index| pose.tints[usize::from(index)]);
            if tint == Tint::NONE {
                return *colour;
            }
            let linear = (Vec3::from_array(colour.map(f32::from)) / 255.0).powf(2.2);
            let srgb = 255.0 * (linear * tint.colour + tint.glow).powf(1.0 / 2.2);
            srgb.to_array().map(|value| value.round() as u8)
        };
        colours.iter().zip(&self.vertex_materials).map(apply_tint).collect()
    }
}

fn assign_materials(rig: &Rig, materials: Option<&Materials>) -> (Vec<String>, Vec<Option<u16>>) {
    let parts = rig.parts();
    let Some(materials) = materials else {
        let meshes = (0..).zip(&parts.meshes);
        let per_vertex = meshes.flat_map(|(index, mesh)| vec![Some(index); mesh.vertices as usize]);
        return (parts.meshes.iter().map(|mesh| mesh.name.clone()).collect(), per_vertex.collect());
    };
    let entries = materials.gltf.get("materials").and_then(|list| list.as_array());
    let names =
        Vec::from_iter(entries.into_iter().flatten().enumerate().map(|(index, material)| {
            material["name"].as_str().map_or_else(|| index.to_string(), String::from)
        }));
    let (mut per_vertex, mut triangles) = (vec![None; rig.rest().len()], parts.triangles.iter());
    for surface in &materials.surfaces {
        let material = surface.material.filter(|&index| index < names.len());
        for &vertex in triangles.by_ref().take(surface.triangles).flatten() {
            per_vertex[vertex as usize] = material.and_then(|index| index.try_into().ok());
        }
    }
    (names, per_vertex)
}
