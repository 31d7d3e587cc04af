//! A face with its control stack and its life. Speech goes in, and whole moments come out.
//!
//! A [`CharacterAsset`] is what is measured once on a face. A [`Character`] is one run of it.

mod asset;
mod character;
mod director;
mod eyes;
mod files;
mod iris;
mod life_keys;
mod lips;
mod loose_eyes;
mod scene;

pub use asset::CharacterAsset;
pub use character::{Character, CharacterOptions, Moment};
pub use files::CharacterError;
pub use scene::WrittenStimulus;
