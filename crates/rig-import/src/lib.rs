//! Makes a rig from a MetaHuman DNA file, from a glTF file, or procedurally.

pub mod dna;
pub mod gltf_file;
pub mod head;
mod rig_file;

pub use rig_file::{RigFileError, read_dna, rig_files, should_read_as_dna};
