//! The editable form of a rig: plain tables that a loader or a generator fills in.
//!
//! Everything is in metres and radians, with +y up, the face looking along +z, and +x on the
//! character's left. [`crate::Rig::new`] checks the tables once.

use glam::{Quat, Vec2, Vec3};
use serde::{Deserialize, Serialize};

use crate::Control;

/// The number of channels per joint: translation, rotation and scale, each as x, y, z.
pub const JOINT_CHANNELS: usize = 9;

/// A rig before validation.
///
/// Joint groups and blend shapes read one vector of *inputs*: the controls, then the products.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct RigParts {
    pub controls: Vec<Control>,
    /// The curves of a MetaHuman's face board (its GUI of sliders). Other rigs have none.
    pub gui: Vec<GuiCurve>,
    pub products: Vec<Product>,
    /// Parents come before their children.
    pub joints: Vec<Joint>,
    pub joint_groups: Vec<JointGroup>,
    /// Each mesh takes the next consecutive range of `positions`.
    pub meshes: Vec<MeshPart>,
    /// The rest positions of the vertices of all meshes.
    pub positions: Vec<Vec3>,
    /// One sRGB colour per vertex, for rendering.
    pub colours: Vec<[u8; 3]>,
    /// Indices into `positions`, counter-clockwise when seen from outside.
    pub triangles: Vec<[u32; 3]>,
    pub uvs: Uvs,
    pub shapes: Vec<BlendShape>,
    /// Each vertex's skin weights, which sum to 1. A vertex with none follows no joint.
    pub skin: Vec<Vec<Influence>>,
}

/// Texture coordinates, from the image's top left corner as in glTF. A rig may have none.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Uvs {
    pub coordinates: Vec<Vec2>,
    /// For each of the rig's triangles, its three indices into `coordinates`.
    pub triangles: Vec<[u32; 3]>,
}

impl Uvs {
    /// Appends a mesh's UVs. `preceding` counts the triangles of all earlier meshes, and any of
    /// those that lack UVs get (0, 0).
    pub fn add(&mut self, preceding: usize, coordinates: Vec<Vec2>, triangles: &[[u32; 3]]) {
        self.pad_to(preceding);
        let start = self.coordinates.len() as u32;
        self.coordinates.extend(coordinates);
        self.triangles.extend(triangles.iter().map(|triangle| triangle.map(|c| start + c)));
    }

    /// Pads the UVs with (0, 0) to cover `count` triangles, unless the rig has no UVs at all.
    pub fn finish(&mut self, count: usize) {
        if !self.triangles.is_empty() {
            self.pad_to(count);
        }
    }

    fn pad_to(&mut self, count: usize) {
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

/// One piece of a piecewise linear function: `slope * x + intercept` for `from <= x <= to`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Piece {
    pub from: f32,
    pub to: f32,
    pub slope: f32,
    #[serde(rename = "cut")]
    pub intercept: f32,
}

impl Piece {
    /// Evaluates the first piece that contains `x`, or returns 0 if none does.
    pub fn evaluate(pieces: &[Self], x: f32) -> f32 {
        let piece = pieces.iter().find(|piece| (piece.from..=piece.to).contains(&x));
        piece.map_or(0.0, |piece| piece.slope * x + piece.intercept)
    }
}

/// A corrective input: `min(1, gain * product of its controls, each clamped to 0..=1)`.
/// A product with no controls is a constant.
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

/// A dense block of the matrix that maps inputs to joint changes (offsets from the rest pose).
///
/// A rotation is Euler angles with x acting first, applied in the joint's local frame
/// after its rest rotation. A translation is in the parent's frame.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct JointGroup {
    pub inputs: Vec<u32>,
    /// Each output is `JOINT_CHANNELS * joint + channel`, and belongs to one group only.
    pub outputs: Vec<u32>,
    /// A row-major matrix with one row per output and one column per input.
    pub values: Vec<f32>,
}

impl JointGroup {
    pub fn rows(&self) -> impl Iterator<Item = (usize, &[f32])> {
        let outputs = self.outputs.iter().map(|&output| output as usize);
        outputs.zip(self.values.chunks(self.inputs.len().max(1)))
    }
}

/// One mesh of a rig, such as the skin or the teeth.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct MeshPart {
    pub name: String,
    #[serde(rename = "points")]
    pub vertices: u32,
}

/// Offsets of some vertices, scaled by one input and added before skinning.
#[derive(Clone, Debug, PartialEq)]
pub struct BlendShape {
    pub input: u32,
    pub vertices: Vec<u32>,
    pub offsets: Vec<Vec3>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Influence {
    pub joint: u32,
    pub weight: f32,
}
