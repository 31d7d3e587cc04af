//! Animates a whole face from speech, idle motion and its control stack.
//!
//! A [`CharacterAsset`] holds a face's measurements. A [`Character`] is a running instance of it.

mod asset;
mod director;
mod eyes;
mod files;
mod iris;
mod life_keys;
mod lips;
mod runtime;
mod scene;
mod static_eyes;

pub use asset::CharacterAsset;
pub use files::CharacterError;
pub use runtime::{Character, CharacterOptions, Moment};
pub use scene::RawStimulus;
