//! Animates a whole face from speech, idle motion and the face's control stack.
//!
//! A [`CharacterAsset`] holds a face's measurements. A [`Character`] animates one asset.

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
pub use runtime::{Character, CharacterOptions, FaceState};
pub use scene::RawStimulus;
