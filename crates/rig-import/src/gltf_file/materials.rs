//! How a glTF rig looks: all of its file that posing does not need and an export must keep.

use std::path::Path;

use alive_rig::{Image, Materials, RigError, Surface};
use serde_json::{Map, Value};

use super::{read, read_uri, unreadable};

const KEPT: [&str; 3] = ["materials", "textures", "samplers"];

pub(super) fn read_materials(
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
    let mut gltf = Map::from_iter(KEPT.map(|key| (key.into(), list(key).into())));
    let kept_text = Value::from(gltf.clone()).to_string();
    for key in ["extensionsUsed", "extensionsRequired"] {
        let used = list(key).into_iter().filter(|name| kept_text.contains(&format!("{name}:")));
        gltf.insert(key.into(), used.collect());
    }
    let in_buffer = |image: &Value| {
        let view = &file["bufferViews"][image["bufferView"].as_u64()? as usize];
        let number = |key: &str| view[key].as_u64().unwrap_or(0) as usize;
        let from_start = buffers.get(number("buffer"))?.get(number("byteOffset")..)?;
        Some(from_start.get(..number("byteLength"))?.to_vec())
    };
    let image = |image: &Value| {
        let bytes = match image["uri"].as_str() {
            Some(uri) => read_uri(path, uri)?,
            None => in_buffer(image).unwrap_or_default(),
        };
        // Only a picture is carried on, whatever file the rig points to.
        let kind = kind_of(&bytes).ok_or_else(|| unreadable(path, "a texture is no picture"))?;
        let name = image["name"].as_str().map(String::from);
        Ok(Image { name, mime_type: format!("image/{kind}"), bytes })
    };
    let images = list("images").iter().map(image).collect::<Result<_, RigError>>()?;
    Ok(Materials { gltf, images, surfaces })
}

fn kind_of(bytes: &[u8]) -> Option<&'static str> {
    let marks: [(usize, &[u8], &str); 5] = [
        (1, b"PNG", "png"),
        (0, b"\xff\xd8", "jpeg"),
        (8, b"WEBP", "webp"),
        (1, b"KTX", "ktx2"),
        (4, b"ftypavif", "avif"),
    ];
    let found =
        marks.into_iter().find(|(at, mark, _)| bytes.get(*at..at + mark.len()) == Some(mark));
    found.map(|(.., kind)| kind)
}
