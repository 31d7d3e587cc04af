//! A face rig: controls to points, and the gradient back. It knows nothing of sound or training.

pub mod arkit;
mod control;
mod error;
mod evaluate;
mod face;
pub mod fast;
mod figure;
mod flat;
mod materials;
pub mod metahuman;
mod parts;
mod rig;
mod skeleton;
mod sparse;
mod store;
#[cfg(test)]
mod test_rig;
mod wiring;

pub use control::{Control, Role};
pub use error::{InvalidRig, RigError};
pub use evaluate::Pose;
pub use face::{ExtraShapes, Face, FacePose};
pub use figure::{Bearing, Figure, Movement, Tint};
pub use flat::{FlatFace, FlatJoint, Term};
pub use materials::{Image, Look, Surface};
pub use parts::{
    BlendShape, GuiCurve, Influence, JOINT_CHANNELS, Joint, JointGroup, MeshPart, Piece, Product,
    RigParts, Uvs,
};
pub use rig::Rig;
pub use sparse::Sparse;
pub use store::{RIG_FILES, SHAPES_FILE};
pub use wiring::{Mapping, Poser, Wiring, names_given};
