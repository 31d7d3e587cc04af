//! A face's control stack: leaves, channels, controls, poses, clips and programs, and the device
//! that resolves them into one frame. It is independent of audio and training.
//!
//! A [`StackFile`] is checked once into a [`Stack`], which a [`Device`] steps without allocating.

mod clip;
mod default;
mod device;
mod error;
mod explain;
mod file;
mod leaves;
mod order;
mod path;
mod player;
mod poses;
mod program;
mod stack;

pub use clip::{Clip, Track, write_baked_clip};
pub use default::{DefaultStack, EyeReach, default_stack, standard_muscles};
pub use device::{Device, Sources};
pub use error::StackError;
pub use explain::{Cause, Explanation};
pub use file::StackFile;
pub use leaves::{Leaf, Leaves};
pub use path::{STANDARD, canonical};
pub use player::{PlayState, Player, Transport};
pub use stack::{Key, KeyInfo, Stack};
