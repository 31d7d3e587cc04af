//! Reading a rig from glTF or GLB: meshes with named morph targets.

mod arrays;
mod materials;
mod meshes;
mod placement;
#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};

use alive_rig::{Materials, Rig, RigError};
use base64::Engine;
use gltf::Gltf;
use gltf::buffer::Source;
use gltf::json::validation::{self, Validate};

/// Extensions that change how geometry is stored. Others, for materials say, do not matter here.
const GEOMETRY_EXTENSIONS: [&str; 4] = [
    "KHR_draco_mesh_compression",
    "EXT_meshopt_compression",
    "KHR_meshopt_compression",
    "KHR_mesh_quantization",
];
/// For a material whose colour is in a texture, which our pictures do not show.
const CLAY: [f32; 3] = [0.62, 0.45, 0.36];

/// Loads every mesh in file order. Morph targets of one name, in any mesh, share a control.
pub fn load_gltf(path: &Path) -> Result<Rig, RigError> {
    let (file, buffers) = open_with_buffers(path)?;
    let parts = meshes::parts(&file, &buffers).map_err(|cause| unreadable(path, cause))?.0;
    if parts.controls.is_empty() {
        return Err(RigError::NoControls { path: path.into() });
    }
    Rig::new(parts).map_err(|cause| unreadable(path, cause))
}

pub fn load_materials(path: &Path) -> Result<Materials, RigError> {
    let (file, buffers) = open_with_buffers(path)?;
    let surfaces = meshes::parts(&file, &buffers).map_err(|cause| unreadable(path, cause))?.1;
    materials::read_materials(path, &buffers, surfaces)
}

fn open_with_buffers(path: &Path) -> Result<(Gltf, Vec<Vec<u8>>), RigError> {
    let file = open(path)?;
    let read = |buffer: gltf::Buffer| match buffer.source() {
        Source::Bin => file.blob.clone().ok_or_else(|| unreadable(path, "its data is missing")),
        Source::Uri(uri) => read_uri(path, uri),
    };
    let buffers = file.buffers().map(read).collect::<Result<_, _>>()?;
    Ok((file, buffers))
}

/// The other files that hold a glTF file's geometry.
pub fn gltf_buffer_files(path: &Path) -> Result<Vec<PathBuf>, RigError> {
    let beside = |buffer: gltf::Buffer| match buffer.source() {
        Source::Uri(uri) if !uri.starts_with("data:") => Some(file_beside(path, uri)),
        _ => None,
    };
    Ok(open(path)?.buffers().filter_map(beside).collect())
}

fn unreadable(path: &Path, cause: impl ToString) -> RigError {
    RigError::Unreadable { path: path.into(), cause: cause.to_string() }
}

fn read(path: &Path) -> Result<Vec<u8>, RigError> {
    std::fs::read(path).map_err(|cause| RigError::Io { path: path.into(), cause })
}

fn open(path: &Path) -> Result<Gltf, RigError> {
    let bytes = read(path)?;
    let bytes = bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(&bytes);
    let Gltf { document, blob } =
        Gltf::from_slice_without_validation(bytes).map_err(|cause| unreadable(path, cause))?;
    let mut json = document.into_json();
    let required = std::mem::take(&mut json.extensions_required);
    if let Some(extension) =
        required.into_iter().find(|e| GEOMETRY_EXTENSIONS.contains(&e.as_str()))
    {
        return Err(RigError::Extension { path: path.into(), extension });
    }
    // The crate's own validation indexes these before it checks them.
    let mut attributes =
        json.meshes.iter().flat_map(|m| &m.primitives).flat_map(|p| p.attributes.values());
    if attributes.any(|accessor| accessor.value() >= json.accessors.len()) {
        return Err(unreadable(path, "a mesh names a missing array"));
    }
    // Textures are not needed to pose, and may name images through extensions that the crate lacks.
    json.textures.clear();
    json.animations.clear();
    for material in &mut json.materials {
        let mut plain = gltf::json::Material::default();
        let colour = &material.pbr_metallic_roughness;
        plain.pbr_metallic_roughness.base_color_factor.0 = match colour.base_color_texture {
            Some(_) => [CLAY[0], CLAY[1], CLAY[2], 1.0],
            None => colour.base_color_factor.0,
        };
        *material = plain;
    }
    match first_fault(&json) {
        Some(fault) => Err(unreadable(path, fault)),
        None => Ok(Gltf { document: gltf::Document::from_json_without_validation(json), blob }),
    }
}

fn first_fault(json: &gltf::json::Root) -> Option<String> {
    let mut first = None;
    json.validate(json, gltf::json::Path::new, &mut |place, fault| {
        let place = place().0;
        // The crate wants data for every array, but glTF reads one without any as zeros.
        let all_zeros = fault == validation::Error::Missing && place.ends_with("].bufferView");
        if !all_zeros {
            first.get_or_insert(format!("{place}: {fault}"));
        }
    });
    first
}

/// Resolves a relative URI, undoing escapes such as `%20`.
fn file_beside(path: &Path, uri: &str) -> PathBuf {
    let mut pieces = uri.split('%');
    let mut name = pieces.next().unwrap_or_default().as_bytes().to_vec();
    for piece in pieces {
        match piece.get(..2).and_then(|code| u8::from_str_radix(code, 16).ok()) {
            Some(byte) => name.extend([&[byte], &piece.as_bytes()[2..]].concat()),
            None => name.extend([b"%", piece.as_bytes()].concat()),
        }
    }
    path.with_file_name(String::from_utf8_lossy(&name).as_ref())
}

fn read_uri(path: &Path, uri: &str) -> Result<Vec<u8>, RigError> {
    match uri.strip_prefix("data:").and_then(|uri| uri.split_once(',')) {
        Some((_, data)) => {
            base64::prelude::BASE64_STANDARD.decode(data).map_err(|e| unreadable(path, e))
        }
        None => read(&file_beside(path, uri)),
    }
}
