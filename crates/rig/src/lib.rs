//! Poses a face rig: maps named curves to controls and controls to vertices, with gradients.

pub mod arkit;
mod body_rig;
mod control;
mod error;
mod evaluate;
mod face;
pub mod fast;
mod flat;
mod framing;
mod look;
mod materials;
pub mod metahuman;
mod parts;
mod retarget_map;
mod rig;
mod skeleton;
mod skin_texture;
mod sparse;
mod store;
#[cfg(test)]
mod test_rig;
mod warp;

pub use body_rig::{BodyBones, BodyPose, BodyRig, Movement, Tint};
pub use control::{Control, Role};
pub use error::{InvalidRig, RigError};
pub use evaluate::Pose;
pub use face::{ExtraShapes, Face, FacePose};
pub use flat::{FlatFace, FlatJoint, Term};
pub use framing::Framing;
pub use look::{Alpha, Layer, Look, UNKNOWN_COLOUR, mesh_opacity};
pub use materials::{Image, Materials, Surface};
pub use parts::{
    BlendShape, GuiCurve, Influence, JOINT_CHANNELS, Joint, JointGroup, MeshPart, Piece, Product,
    RigParts, Uvs,
};
pub use retarget_map::{Mapping, RetargetMap, Retargeter, arkit_aliases};
pub use rig::Rig;
pub use skin_texture::{SKIN_FILES, SkinTexture};
pub use sparse::Sparse;
pub use store::{RIG_FILES, SHAPES_FILE};
