//! Reads a rig from a glTF or GLB file whose meshes have named morph targets.

mod accessors;
mod document;
mod materials;
mod meshes;
#[cfg(test)]
mod tests;
mod transforms;

use std::path::{Path, PathBuf};

use alive_rig::{Materials, Rig, RigError};
use gltf::buffer::Source;

use document::{open, open_with_buffers, resolve_uri, unreadable};

/// Loads every mesh in file order. Morph targets with the same name share a control.
pub fn load_gltf(path: &Path) -> Result<Rig, RigError> {
    let (file, buffers) = open_with_buffers(path)?;
    let parts = meshes::read(&file, &buffers).map_err(|cause| unreadable(path, cause))?.0;
    if parts.controls.is_empty() {
        return Err(RigError::NoControls { path: path.into() });
    }
    Rig::new(parts).map_err(|cause| unreadable(path, cause))
}

pub fn load_materials(path: &Path) -> Result<Materials, RigError> {
    let (file, buffers) = open_with_buffers(path)?;
    let surfaces = meshes::read(&file, &buffers).map_err(|cause| unreadable(path, cause))?.1;
    materials::read_materials(path, &buffers, surfaces)
}

/// Lists the external files that hold a glTF file's geometry.
pub fn gltf_buffer_files(path: &Path) -> Result<Vec<PathBuf>, RigError> {
    let external_file = |buffer: gltf::Buffer| match buffer.source() {
        Source::Uri(uri) if !uri.starts_with("data:") => Some(resolve_uri(path, uri)),
        _ => None,
    };
    Ok(open(path)?.buffers().filter_map(external_file).collect())
}
