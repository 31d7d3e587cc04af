//! Reads a file's materials and images.

use alive_rig::{Image, Materials};
use serde_json::{Map, Value};

use super::document::{Document, entries};
use super::read::image_format;

const COPIED_KEYS: [&str; 3] = ["materials", "textures", "samplers"];

/// The surfaces are left empty. An image that is missing has no bytes.
pub fn read_materials(document: &Document) -> Materials {
    let list = |key: &str| entries(&document.json[key]).iter().cloned();
    let mut gltf = Map::from_iter(COPIED_KEYS.map(|key| (key.into(), list(key).collect())));
    let copied_text = Value::from(gltf.clone()).to_string();
    for key in ["extensionsUsed", "extensionsRequired"] {
        let used = list(key).filter(|name| copied_text.contains(&format!("{name}:")));
        gltf.insert(key.into(), used.collect());
    }
    let image = |image: Value| {
        let bytes = document.view(&image["bufferView"]).unwrap_or_default().to_vec();
        let mime_type = format!("image/{}", image_format(&bytes).unwrap_or("unknown"));
        Image { name: image["name"].as_str().map(String::from), mime_type, bytes }
    };
    Materials { gltf, images: list("images").map(image).collect(), surfaces: Vec::new() }
}
