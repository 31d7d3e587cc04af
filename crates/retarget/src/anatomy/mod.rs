//! Finds the lips and eyes from a face's shape and movement, with no landmark file.

mod drawn;
mod lips;
mod outline;
mod rig;
mod seam;
mod skin;

pub use drawn::DrawnMouth;
pub use lips::Lips;
pub use outline::{Lip, MouthShape, Outline, PosedOutline, STATIONS};
pub use rig::{RigAnatomy, trace_eyes};
pub use seam::LipSeam;
pub use skin::{Skin, part_lips};
