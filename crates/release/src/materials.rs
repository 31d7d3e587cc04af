//! Stores a glTF rig's materials and textures in a release, for use in exports.

use std::path::Path;

use alive_files::{FileError, disk};
use alive_rig::Materials;

use crate::Result;

const FILE: &str = "look.json";

pub fn save_materials(materials: &Materials, folder: &Path) -> std::result::Result<(), FileError> {
    for (index, image) in materials.images.iter().enumerate() {
        disk::write(&folder.join(materials.image_file(index)), &image.bytes)?;
    }
    let json = serde_json::to_vec(materials).expect("materials are plain data");
    disk::write(&folder.join(FILE), &json)
}

pub(crate) fn read_materials(folder: &Path) -> Result<Option<Materials>> {
    if !folder.join(FILE).exists() {
        return Ok(None);
    }
    let mut materials: Materials = disk::read_json(&folder.join(FILE))?;
    for index in 0..materials.images.len() {
        let path = folder.join(materials.image_file(index));
        materials.images[index].bytes = std::fs::read(&path).map_err(FileError::io(&path))?;
    }
    Ok(Some(materials))
}
