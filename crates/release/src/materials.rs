//! A glTF rig's materials and textures, kept in a release for its exports.

use std::path::Path;

use alive_files::{FileError, disk};
use alive_rig::Materials;

use crate::Result;

const FILE: &str = "look.json";

pub fn save_materials(look: &Materials, folder: &Path) -> std::result::Result<(), FileError> {
    for (number, image) in look.images.iter().enumerate() {
        disk::write(&folder.join(look.image_file(number)), &image.bytes)?;
    }
    disk::write(&folder.join(FILE), &serde_json::to_vec(look).expect("a look is plain data"))
}

pub(crate) fn read_materials(folder: &Path) -> Result<Option<Materials>> {
    if !folder.join(FILE).exists() {
        return Ok(None);
    }
    let mut look: Materials = disk::read_json(&folder.join(FILE))?;
    for number in 0..look.images.len() {
        let path = folder.join(look.image_file(number));
        look.images[number].bytes = std::fs::read(&path).map_err(FileError::io(&path))?;
    }
    Ok(Some(look))
}
