//! Makes a rig from a MetaHuman DNA file, from a glTF file, or from formulas.

pub mod dna;
pub mod gltf_file;
pub mod head;
mod rig_file;

pub use rig_file::{RigFile, RigFileError, is_meant_as_dna};
