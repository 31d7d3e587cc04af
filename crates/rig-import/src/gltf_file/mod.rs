//! Reads glTF, GLB and VRM files, and keeps them whole so that an export can give them back.

mod accessors;
mod avatar;
mod compression;
mod document;
mod materials;
mod model;
mod nodes;
mod read;
#[cfg(test)]
mod tests;
mod vrm;

pub use avatar::{Avatar, Binding, Bones, Drive, MorphWeight, NECK_SHARE, Turn};
pub use document::{Document, append, entries};
pub use model::{Model, Morph, VertexSet};
pub use nodes::local_transform;
pub use read::gltf_buffer_files;
