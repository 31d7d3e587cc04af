//! The editable form of a rig: plain tables that a loader or a generator fills in.
//!
//! Everything is in metres and radians, with +y up, the face looking along +z, and +x on the
//! face's own left. [`crate::Rig::new`] checks the tables once.

use glam::{Quat, Vec3};
use serde::{Deserialize, Serialize};

/// Numbers that drive one joint: translation, rotation and scale, each as x, y, z.
pub const JOINT_CHANNELS: usize = 9;

/// A rig before it has been checked.
///
/// Products, joint groups and blend shapes all read one vector of *inputs*: the controls,
/// followed by the products.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct RigParts {
    pub controls: Vec<Control>,
    pub products: Vec<Product>,
    /// Parents come before their children.
    pub joints: Vec<Joint>,
    pub joint_groups: Vec<JointGroup>,
    /// Consecutive runs of `positions`.
    pub meshes: Vec<MeshPart>,
    /// The resting points of all meshes.
    pub positions: Vec<Vec3>,
    /// One sRGB colour a point, for pictures.
    pub colours: Vec<[u8; 3]>,
    /// Counter-clockwise seen from outside, as indices into `positions`.
    pub triangles: Vec<[u32; 3]>,
    pub shapes: Vec<BlendShape>,
    /// One list a point, with weights that sum to 1. A point with an empty list follows no joint.
    pub skin: Vec<Vec<Influence>>,
}

/// A named slider. It rests at 0.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Control {
    pub name: String,
    pub min: f32,
    pub max: f32,
}

impl Control {
    /// A control that runs from 0 to 1, as ARKit's do.
    pub fn unit(name: impl Into<String>) -> Self {
        Self { name: name.into(), min: 0.0, max: 1.0 }
    }
}

/// A corrective input: `min(1, gain * product of its controls, each clamped to 0..=1)`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Product {
    pub controls: Vec<u32>,
    pub gain: f32,
}

/// A joint at rest, relative to its parent.
#[derive(Clone, Debug, PartialEq)]
pub struct Joint {
    pub name: String,
    pub parent: Option<u32>,
    pub translation: Vec3,
    pub rotation: Quat,
}

/// A dense block of the matrix that takes inputs to changes of the joints.
///
/// A change of rotation is Euler angles with x acting first, applied in the joint's own frame
/// after its resting rotation. A change of translation is in the parent's frame.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct JointGroup {
    pub inputs: Vec<u32>,
    /// `JOINT_CHANNELS * joint + channel`. No two groups name the same one.
    pub outputs: Vec<u32>,
    /// Row-major, outputs by inputs.
    pub values: Vec<f32>,
}

/// A named run of points, such as the skin or the teeth.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct MeshPart {
    pub name: String,
    pub points: u32,
}

/// Offsets of some points, scaled by one input and added before skinning.
#[derive(Clone, Debug, PartialEq)]
pub struct BlendShape {
    pub input: u32,
    pub points: Vec<u32>,
    pub offsets: Vec<Vec3>,
}

/// How strongly a point follows a joint.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Influence {
    pub joint: u32,
    pub weight: f32,
}
