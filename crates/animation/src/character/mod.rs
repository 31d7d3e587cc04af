//! A face with its control stack and its life. Speech goes in, and whole moments come out.
//!
//! A [`Puppet`] is what is measured once on a face. A [`Character`] is one run of it.

mod character;
mod director;
mod eyes;
mod files;
mod iris;
mod life_keys;
mod lips;
mod loose_eyes;
mod puppet;
mod scene;

pub use character::{Casting, Character, Moment};
pub use files::CharacterError;
pub use puppet::Puppet;
pub use scene::WrittenStimulus;
