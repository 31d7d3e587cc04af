//! The editable form of a rig: plain tables that a loader or a generator fills in.
//!
//! Everything is in metres and radians, with +y up, the face looking along +z, and +x on the
//! face's own left. [`crate::Rig::new`] checks the tables once.

use glam::{Quat, Vec2, Vec3};
use serde::{Deserialize, Serialize};

use crate::Control;

/// Numbers that drive one joint: translation, rotation and scale, each as x, y, z.
pub const JOINT_CHANNELS: usize = 9;

/// A rig before it has been checked.
///
/// Products, joint groups and blend shapes all read one vector of *inputs*: the controls,
/// followed by the products.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct RigParts {
    pub controls: Vec<Control>,
    /// Empty for a rig with no face board.
    pub gui: Vec<GuiCurve>,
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
    pub uvs: Uvs,
    pub shapes: Vec<BlendShape>,
    /// One list a point, with weights that sum to 1. A point with an empty list follows no joint.
    pub skin: Vec<Vec<Influence>>,
}

/// Texture coordinates, from the picture's top left corner as in glTF. Empty for a rig with none.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Uvs {
    pub coordinates: Vec<Vec2>,
    /// For each of the rig's triangles, its corners among `coordinates`.
    pub triangles: Vec<[u32; 3]>,
}

impl Uvs {
    /// Adds the triangles that follow the rig's first `earlier`. Those that got none so far get (0, 0).
    pub fn add(&mut self, earlier: usize, coordinates: Vec<Vec2>, triangles: &[[u32; 3]]) {
        self.fill_up_to(earlier);
        let start = self.coordinates.len() as u32;
        self.coordinates.extend(coordinates);
        self.triangles.extend(triangles.iter().map(|triangle| triangle.map(|c| start + c)));
    }

    /// For a rig of `count` triangles, of which only some may have had coordinates.
    pub fn finish(&mut self, count: usize) {
        if !self.triangles.is_empty() {
            self.fill_up_to(count);
        }
    }

    fn fill_up_to(&mut self, count: usize) {
        if self.triangles.len() < count {
            self.triangles.resize(count, [self.coordinates.len() as u32; 3]);
            self.coordinates.push(Vec2::ZERO);
        }
    }
}

/// How one slider of a MetaHuman's face board moves one control.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct GuiCurve {
    pub name: String,
    pub control: u32,
    pub pieces: Vec<Piece>,
}

/// `slope * x + cut`, for `from <= x <= to`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Piece {
    pub from: f32,
    pub to: f32,
    pub slope: f32,
    pub cut: f32,
}

impl Piece {
    /// 0 where none does.
    pub fn first_that_holds(pieces: &[Self], x: f32) -> f32 {
        let piece = pieces.iter().find(|piece| (piece.from..=piece.to).contains(&x));
        piece.map_or(0.0, |piece| piece.slope * x + piece.cut)
    }
}

/// A corrective input: `min(1, gain * product of its controls, each clamped to 0..=1)`.
///
/// With no controls it is a constant.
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

impl JointGroup {
    /// Each output with its values.
    pub fn rows(&self) -> impl Iterator<Item = (usize, &[f32])> {
        self.outputs
            .iter()
            .map(|&output| output as usize)
            .zip(self.values.chunks(self.inputs.len().max(1)))
    }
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
