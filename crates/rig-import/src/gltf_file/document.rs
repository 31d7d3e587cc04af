//! Opens and validates a glTF document, and reads the files that it refers to.

use std::path::{Path, PathBuf};

use alive_rig::RigError;
use base64::Engine;
use gltf::Gltf;
use gltf::buffer::Source;
use gltf::json::validation::{self, Validate};
use percent_encoding::percent_decode_str;

/// Extensions that change how geometry is stored. Other extensions do not affect posing.
const GEOMETRY_EXTENSIONS: [&str; 4] = [
    "KHR_draco_mesh_compression",
    "EXT_meshopt_compression",
    "KHR_meshopt_compression",
    "KHR_mesh_quantization",
];
/// The linear colour of a mesh that has no material, or has a texture (which is never rendered).
pub const DEFAULT_COLOUR: [f32; 3] = [0.62, 0.45, 0.36];

pub fn unreadable(path: &Path, cause: impl ToString) -> RigError {
    RigError::Unreadable { path: path.into(), cause: cause.to_string() }
}

pub fn read(path: &Path) -> Result<Vec<u8>, RigError> {
    std::fs::read(path).map_err(|cause| RigError::Io { path: path.into(), cause })
}

pub fn open_with_buffers(path: &Path) -> Result<(Gltf, Vec<Vec<u8>>), RigError> {
    let file = open(path)?;
    let read = |buffer: gltf::Buffer| match buffer.source() {
        Source::Bin => file.blob.clone().ok_or_else(|| unreadable(path, "its data is missing")),
        Source::Uri(uri) => read_uri(path, uri),
    };
    let buffers = file.buffers().map(read).collect::<Result<_, _>>()?;
    Ok((file, buffers))
}

pub fn open(path: &Path) -> Result<Gltf, RigError> {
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
    // The `gltf` crate's validation would panic on an accessor index that is out of range.
    let mut attributes =
        json.meshes.iter().flat_map(|m| &m.primitives).flat_map(|p| p.attributes.values());
    if attributes.any(|accessor| accessor.value() >= json.accessors.len()) {
        return Err(unreadable(path, "a mesh names a missing array"));
    }
    // Posing needs no textures, and they may use extensions that the `gltf` crate lacks.
    json.textures.clear();
    json.animations.clear();
    for material in &mut json.materials {
        let mut untextured = gltf::json::Material::default();
        let colour = &material.pbr_metallic_roughness;
        untextured.pbr_metallic_roughness.base_color_factor.0 = match colour.base_color_texture {
            Some(_) => [DEFAULT_COLOUR[0], DEFAULT_COLOUR[1], DEFAULT_COLOUR[2], 1.0],
            None => colour.base_color_factor.0,
        };
        *material = untextured;
    }
    match first_error(&json) {
        Some(error) => Err(unreadable(path, error)),
        None => Ok(Gltf { document: gltf::Document::from_json_without_validation(json), blob }),
    }
}

fn first_error(json: &gltf::json::Root) -> Option<String> {
    let mut first = None;
    json.validate(json, gltf::json::Path::new, &mut |json_path, error| {
        let json_path = json_path().0;
        // The `gltf` crate requires a buffer view, but glTF reads an accessor without one as zeros.
        let all_zeros = error == validation::Error::Missing && json_path.ends_with("].bufferView");
        if !all_zeros {
            first.get_or_insert(format!("{json_path}: {error}"));
        }
    });
    first
}

/// Resolves a relative URI, undoing escapes such as `%20`.
pub fn resolve_uri(path: &Path, uri: &str) -> PathBuf {
    path.with_file_name(&*percent_decode_str(uri).decode_utf8_lossy())
}

pub fn read_uri(path: &Path, uri: &str) -> Result<Vec<u8>, RigError> {
    match uri.strip_prefix("data:").and_then(|uri| uri.split_once(',')) {
        Some((_, data)) => {
            base64::prelude::BASE64_STANDARD.decode(data).map_err(|e| unreadable(path, e))
        }
        None => read(&resolve_uri(path, uri)),
    }
}
