//! Reads a rig from a MetaHuman DNA file, and writes a reshaped rig back.
//!
//! The layout and the evaluation follow Epic's OpenRigLogic, with the neck fixed in its rest pose.

mod codec;
mod error;
mod file;
mod inputs;
pub mod layers;
mod reshape;
mod rig;
mod space;

pub use error::DnaError;
pub use file::{Dna, is_dna};
