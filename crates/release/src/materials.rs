//! Stores a glTF rig's materials and textures in a release, for use in exports.

use std::path::Path;

use alive_files::{FileError, disk};
use alive_rig::Materials;

use crate::{ReleaseError, Result, checkpoint};

const FILE: &str = "look.json";

pub fn save_materials(materials: &Materials, folder: &Path) -> std::result::Result<(), FileError> {
    for (index, image) in materials.images.iter().enumerate() {
        disk::write(&folder.join(materials.image_file(index)), &image.bytes)?;
    }
    let json = serde_json::to_vec(materials).expect("materials are plain data");
    disk::write(&folder.join(FILE), &json)
}

/// Reads only files that the manifest lists. An unlisted link could put any file into an export.
pub(crate) fn read_materials(release: &Path) -> Result<Option<Materials>> {
    let files = checkpoint::read_manifest(release)?.files;
    let listed = |name: &str| {
        let (name, fault) = (format!("rig/{name}"), "is not in its manifest");
        let path = release.join(&name);
        files
            .contains_key(&name)
            .then(|| path.clone())
            .ok_or(ReleaseError::BrokenPart { path, fault })
    };
    let Ok(path) = listed(FILE) else { return Ok(None) };
    let mut materials: Materials = disk::read_json(&path)?;
    for index in 0..materials.images.len() {
        let path = listed(&materials.image_file(index))?;
        materials.images[index].bytes = std::fs::read(&path).map_err(FileError::io(&path))?;
    }
    Ok(Some(materials))
}
