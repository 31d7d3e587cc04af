//! A glTF rig's materials and textures, kept in a release for its exports.

use std::path::Path;

use alive_rig::Materials;
use alive_rig_import::gltf_file::load_materials;

use crate::profile::Profile;
use crate::rig_file::is_meant_as_dna;
use crate::{Error, Result, disk};

const FILE: &str = "look.json";

/// `None` unless the rig is a glTF file.
pub(crate) fn of_profile(profile: &Profile) -> Result<Option<Materials>> {
    match &profile.rig {
        Some(path) if !is_meant_as_dna(path)? => Ok(Some(load_materials(path)?)),
        _ => Ok(None),
    }
}

pub(crate) fn save(look: &Materials, folder: &Path) -> Result<()> {
    for (number, image) in look.images.iter().enumerate() {
        disk::write(&folder.join(look.image_file(number)), &image.bytes)?;
    }
    disk::write(&folder.join(FILE), &serde_json::to_vec(look).expect("a look is plain data"))
}

pub(crate) fn load(folder: &Path) -> Result<Option<Materials>> {
    if !folder.join(FILE).exists() {
        return Ok(None);
    }
    let mut look: Materials = disk::read_json(&folder.join(FILE))?;
    for number in 0..look.images.len() {
        let path = folder.join(look.image_file(number));
        look.images[number].bytes = std::fs::read(&path).map_err(Error::io(&path))?;
    }
    Ok(Some(look))
}
