//! Head and body movement, and material tints, applied on top of a posed face.

use alive_math::smoothstep;
use glam::{Affine3A, EulerRot, Quat, Vec3};

use crate::{Materials, Rig};

// The next five constants are measured from the mouth, in units of the mouth-to-eye height.
const TOP_OF_SPINE: Vec3 = Vec3::new(0.0, 0.45, -1.5);
const CHEST: Vec3 = Vec3::new(0.0, -4.0, -1.5);
const UNDER_CHIN_Y: f32 = -1.0;
const NECK_LENGTH: f32 = 0.9;
/// The body's movement fades out between these depths, so that the feet stay put.
const WAIST: [f32; 2] = [6.0, 10.0];
/// The slope of the line between head and neck, which rises from the chin to the nape.
const JAW_SLOPE: f32 = 0.45;

/// Assigns each vertex of a rig to the head, the body or neither.
#[derive(Clone, Debug)]
pub struct BodyRig {
    pub head_pivot: Vec3,
    pub body_pivot: Vec3,
    /// Each vertex's weight, from 0 on the body to 1 on the head.
    pub head_weights: Vec<f32>,
    /// How much each vertex moves at all, from 0 on the legs to 1 on the chest and above.
    pub body_weights: Vec<f32>,
    /// The names of a glTF rig's materials. For other rigs, each mesh counts as a material.
    pub materials: Vec<String>,
}

/// What an avatar's own skeleton says of a [`BodyRig`].
pub struct BodyBones {
    pub head_pivot: Vec3,
    pub body_pivot: Option<Vec3>,
    pub head_weights: Vec<f32>,
    pub body_weights: Vec<f32>,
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

    pub fn transform_about(&self, pivot: Vec3) -> Affine3A {
        let rotation = self.rotation();
        Affine3A::from_rotation_translation(rotation, pivot - rotation * pivot + self.metres)
    }
}

impl BodyRig {
    /// `mouth` is where the lips meet at rest, and `eye_height` is measured up from there.
    pub fn new(
        rig: &Rig,
        materials: Option<&Materials>,
        bones: Option<BodyBones>,
        mouth: Vec3,
        eye_height: f32,
    ) -> Self {
        let from_mouth = || rig.rest().iter().map(|&vertex| (vertex - mouth) / eye_height);
        let head_weight = |p: Vec3| {
            let under_jaw = UNDER_CHIN_Y - JAW_SLOPE * p.z.clamp(-2.5, 0.0) - p.y;
            smoothstep(1.0 - under_jaw / NECK_LENGTH)
        };
        let body_weight = |p: Vec3| smoothstep((WAIST[1] + p.y) / (WAIST[1] - WAIST[0]));
        let BodyBones { head_pivot, body_pivot, head_weights, body_weights } = bones
            .unwrap_or_else(|| BodyBones {
                head_pivot: mouth + eye_height * TOP_OF_SPINE,
                body_pivot: None,
                head_weights: from_mouth().map(head_weight).collect(),
                body_weights: from_mouth().map(body_weight).collect(),
            });
        let body_pivot = body_pivot.unwrap_or(mouth + eye_height * CHEST);
        Self {
            head_pivot,
            body_pivot,
            head_weights,
            body_weights,
            materials: material_names(rig, materials),
        }
    }

    /// The transforms of the head and of the body.
    pub fn transforms(&self, pose: &BodyPose) -> [Affine3A; 2] {
        let body = pose.body.transform_about(self.body_pivot);
        [body * pose.head.transform_about(self.head_pivot), body]
    }

    pub fn apply(&self, pose: &BodyPose, vertices: &mut [Vec3]) {
        let [head, body] = self.transforms(pose);
        for ((vertex, &weight), &share) in
            vertices.iter_mut().zip(&self.head_weights).zip(&self.body_weights)
        {
            let moved = body.transform_point3(*vertex).lerp(head.transform_point3(*vertex), weight);
            *vertex = vertex.lerp(moved, share);
        }
    }
}

fn material_names(rig: &Rig, materials: Option<&Materials>) -> Vec<String> {
    let Some(materials) = materials else {
        return rig.parts().meshes.iter().map(|mesh| mesh.name.clone()).collect();
    };
    let entries = materials.gltf.get("materials").and_then(|list| list.as_array());
    let entries = entries.into_iter().flatten().enumerate();
    entries
        .map(|(index, m)| m["name"].as_str().map_or_else(|| index.to_string(), String::from))
        .collect()
}
