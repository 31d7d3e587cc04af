//! What moves a whole posed face: the turn of its head and body, and the tint of its materials.

use glam::{Affine3A, EulerRot, Quat, Vec3};

use crate::{Materials, Rig};

/// These four are in lengths of the way from the mouth up to the eyes, and from the mouth.
const TO_TOP_OF_SPINE: Vec3 = Vec3::new(0.0, 0.45, -1.5);
const TO_CHEST: Vec3 = Vec3::new(0.0, -4.0, -1.5);
const UNDER_CHIN: f32 = -1.0;
const NECK_LENGTH: f32 = 0.9;
/// The line between head and neck rises from the chin to the nape.
const JAW_SLOPE: f32 = 0.45;

/// Which points of a rig are head and which are body, and which material each has.
#[derive(Clone, Debug)]
pub struct BodyRig {
    pub head_pivot: Vec3,
    pub body_pivot: Vec3,
    /// For each point, from 0 on the body to 1 on the head.
    pub head_shares: Vec<f32>,
    /// A glTF rig's own, or else one for each mesh.
    pub materials: Vec<String>,
    pub point_materials: Vec<Option<u16>>,
}

/// A turn about a pivot, and then a shift.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Movement {
    /// About x, y and z. That about z acts first, and that about y last.
    pub degrees: Vec3,
    pub metres: Vec3,
}

/// Multiplies a material's own colour, in linear light, and adds a white glow.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Tint {
    pub colour: Vec3,
    pub glow: f32,
}

/// A [`BodyRig`] at one moment.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct BodyPose {
    /// Relative to the body.
    pub head: Movement,
    pub body: Movement,
    /// One for each material.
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

    fn about(&self, pivot: Vec3) -> Affine3A {
        let rotation = self.rotation();
        Affine3A::from_rotation_translation(rotation, pivot - rotation * pivot + self.metres)
    }
}

impl BodyRig {
    /// `mouth` is where the lips meet at rest, and `to_eyes` the height of the eyes above that.
    pub fn of(rig: &Rig, look: Option<&Materials>, mouth: Vec3, to_eyes: f32) -> Self {
        let share = |&point: &Vec3| {
            let at = (point - mouth) / to_eyes;
            let under_jaw = UNDER_CHIN - JAW_SLOPE * at.z.clamp(-2.5, 0.0) - at.y;
            let share = (1.0 - under_jaw / NECK_LENGTH).clamp(0.0, 1.0);
            share * share * (3.0 - 2.0 * share)
        };
        let (materials, point_materials) = materials(rig, look);
        Self {
            head_pivot: mouth + to_eyes * TO_TOP_OF_SPINE,
            body_pivot: mouth + to_eyes * TO_CHEST,
            head_shares: rig.rest().iter().map(share).collect(),
            materials,
            point_materials,
        }
    }

    /// What happens to a point of the head, and to one of the body.
    pub fn places(&self, bearing: &BodyPose) -> [Affine3A; 2] {
        let body = bearing.body.about(self.body_pivot);
        [body * bearing.head.about(self.head_pivot), body]
    }

    /// Moves the posed face's points.
    pub fn carry(&self, bearing: &BodyPose, points: &mut [Vec3]) {
        let [head, body] = self.places(bearing);
        for (point, &share) in points.iter_mut().zip(&self.head_shares) {
            *point = body.transform_point3(*point).lerp(head.transform_point3(*point), share);
        }
    }

    /// The points' sRGB colours under the bearing's tints.
    pub fn tinted(&self, bearing: &BodyPose, colours: &[[u8; 3]]) -> Vec<[u8; 3]> {
        let one = |(colour, material): (&[u8; 3], &Option<u16>)| {
            let tint = material.map_or(Tint::NONE, |own| bearing.tints[usize::from(own)]);
            if tint == Tint::NONE {
                return *colour;
            }
            let light = (Vec3::from_array(colour.map(f32::from)) / 255.0).powf(2.2);
            let shown = 255.0 * (light * tint.colour + tint.glow).powf(1.0 / 2.2);
            shown.to_array().map(|value| value.round() as u8)
        };
        colours.iter().zip(&self.point_materials).map(one).collect()
    }
}

fn materials(rig: &Rig, look: Option<&Materials>) -> (Vec<String>, Vec<Option<u16>>) {
    let parts = rig.parts();
    let Some(look) = look else {
        let each = (0..).zip(&parts.meshes);
        let of_points = each.flat_map(|(number, mesh)| vec![Some(number); mesh.points as usize]);
        return (parts.meshes.iter().map(|mesh| mesh.name.clone()).collect(), of_points.collect());
    };
    let listed = look.gltf.get("materials").and_then(|all| all.as_array()).into_iter().flatten();
    let names = Vec::from_iter(listed.enumerate().map(|(number, material)| {
        material["name"].as_str().map_or_else(|| number.to_string(), String::from)
    }));
    let (mut of_points, mut triangles) = (vec![None; rig.rest().len()], parts.triangles.iter());
    for surface in &look.surfaces {
        let material = surface.material.filter(|&own| own < names.len());
        for &point in triangles.by_ref().take(surface.triangles).flatten() {
            of_points[point as usize] = material.and_then(|own| own.try_into().ok());
        }
    }
    (names, of_points)
}
