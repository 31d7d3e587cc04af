//! A face's control stack, which mixes speech, poses, clips and programs into one frame.
//!
//! A *key* is a named number that can drive other keys. A *leaf* is a property that a renderer can
//! move, and a *channel* is the key that sets one leaf. See `docs/controls.md` for more.
//!
//! A [`StackFile`] is validated once to give a [`Stack`]. A [`Mixer`] then runs it without allocating.

mod clip;
mod default;
mod error;
mod explain;
mod file;
mod leaves;
mod mixer;
mod order;
mod path;
mod player;
mod poses;
mod program;
mod stack;

pub use clip::{Clip, Track, write_baked_clip};
pub use default::{DefaultStack, EyeRange, default_stack, standard_muscles};
pub use error::StackError;
pub use explain::{Cause, Explanation};
pub use file::StackFile;
pub use leaves::{Leaf, Leaves};
pub use mixer::{Mixer, Sources};
pub use path::{STANDARD, canonical};
pub use player::{PlayState, Player, Transport};
pub use stack::{Key, KeyInfo, Stack};
