//! Clips, in both of Vizij's formats.

mod bundle;
mod read;
mod stored;
mod track;

pub use bundle::write_baked_clip;
pub use track::{Clip, Track};
