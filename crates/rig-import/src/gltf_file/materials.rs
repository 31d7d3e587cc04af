//! Reads a rig's materials and images, which posing does not need but an export must keep.

use std::path::Path;

use alive_rig::{Image, Materials, RigError, Surface};
use serde_json::{Map, Value};

use super::document::{read, read_uri, unreadable};

const COPIED_KEYS: [&str; 3] = ["materials", "textures", "samplers"];

pub fn read_materials(
    path: &Path,
    buffers: &[Vec<u8>],
    surfaces: Vec<Surface>,
) -> Result<Materials, RigError> {
    let bytes = read(path)?;
    let text = match gltf::Glb::from_slice(&bytes) {
        Ok(binary) => binary.json,
        Err(_) => bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(&bytes).into(),
    };
    let file: Value = serde_json::from_slice(&text).map_err(|cause| unreadable(path, cause))?;
    let list = |key: &str| file[key].as_array().cloned().unwrap_or_default();
    let mut gltf = Map::from_iter(COPIED_KEYS.map(|key| (key.into(), list(key).into())));
    let copied_text = Value::from(gltf.clone()).to_string();
    for key in ["extensionsUsed", "extensionsRequired"] {
        let used = list(key).into_iter().filter(|name| copied_text.contains(&format!("{name}:")));
        gltf.insert(key.into(), used.collect());
    }
    let read_view = |image: &Value| {
        let view = &file["bufferViews"][image["bufferView"].as_u64()? as usize];
        let number = |key: &str| view[key].as_u64().unwrap_or(0) as usize;
        let from_start = buffers.get(number("buffer"))?.get(number("byteOffset")..)?;
        Some(from_start.get(..number("byteLength"))?.to_vec())
    };
    let image = |image: &Value| {
        let bytes = match image["uri"].as_str() {
            Some(uri) => read_uri(path, uri)?,
            None => read_view(image).unwrap_or_default(),
        };
        // The URI may point to any file, so only recognised images are copied into exports.
        let kind =
            image_format(&bytes).ok_or_else(|| unreadable(path, "a texture is not an image"))?;
        let name = image["name"].as_str().map(String::from);
        Ok(Image { name, mime_type: format!("image/{kind}"), bytes })
    };
    let images = list("images").iter().map(image).collect::<Result<_, RigError>>()?;
    Ok(Materials { gltf, images, surfaces })
}

fn image_format(bytes: &[u8]) -> Option<&'static str> {
    let signatures: [(usize, &[u8], &str); 5] = [
        (1, b"PNG", "png"),
        (0, b"\xff\xd8", "jpeg"),
        (8, b"WEBP", "webp"),
        (1, b"KTX", "ktx2"),
        (4, b"ftypavif", "avif"),
    ];
    let matching = signatures
        .into_iter()
        .find(|(at, signature, _)| bytes.get(*at..at + signature.len()) == Some(signature));
    matching.map(|(.., kind)| kind)
}
