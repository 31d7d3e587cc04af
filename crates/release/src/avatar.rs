//! Stores a glTF rig's own file and its materials in a release, for exports and drawings.

use std::path::{Path, PathBuf};

use alive_files::{FileError, disk};
use alive_rig::{Materials, Rig};
use alive_rig_import::gltf_file::{Avatar, Model};

use crate::checkpoint::Manifest;
use crate::{ReleaseError, Result};

const MATERIALS: &str = "look.json";
const SOURCE: &str = "source.glb";
const BINDING: &str = "source.json";

pub fn save_avatar(
    Avatar { model, binding }: &Avatar,
    folder: &Path,
) -> std::result::Result<(), FileError> {
    for (index, image) in model.materials.images.iter().enumerate() {
        disk::write(&folder.join(model.materials.image_file(index)), &image.bytes)?;
    }
    let json = serde_json::to_vec(&model.materials).expect("materials are plain data");
    disk::write(&folder.join(MATERIALS), &json)?;
    disk::write(
        &folder.join(SOURCE),
        &model.document.to_glb().expect("it was read within the limit"),
    )?;
    disk::write_json(&folder.join(BINDING), binding)
}

/// Only files that the manifest lists are read. An unlisted link could put any file into an export.
fn listed(release: &Path, manifest: &Manifest, name: &str) -> Result<PathBuf> {
    let (name, fault) = (format!("rig/{name}"), "is not in its manifest");
    let path = release.join(&name);
    if manifest.files.contains_key(&name) {
        Ok(path)
    } else {
        Err(ReleaseError::BrokenPart { path, fault })
    }
}

/// A release of format 2 has only the materials.
pub(crate) fn read_avatar(
    release: &Path,
    manifest: &Manifest,
    rig: &Rig,
) -> Result<Option<Avatar>> {
    let Ok(path) = listed(release, manifest, SOURCE) else { return Ok(None) };
    let (model, binding) =
        (Model::read_alone(&path)?, disk::read_json(&listed(release, manifest, BINDING)?)?);
    let fits = |avatar: &Avatar| {
        avatar.model.parts.triangles == rig.parts().triangles
            && avatar.model.parts.positions.len() == rig.rest().len()
    };
    let avatar = Avatar::with_binding(model, binding).filter(fits);
    avatar.map(Some).ok_or(ReleaseError::BrokenPart { path, fault: "belongs to another rig" })
}

pub(crate) fn read_materials(release: &Path, manifest: &Manifest) -> Result<Option<Materials>> {
    let Ok(path) = listed(release, manifest, MATERIALS) else { return Ok(None) };
    let mut materials: Materials = disk::read_json(&path)?;
    for index in 0..materials.images.len() {
        let path = listed(release, manifest, &materials.image_file(index))?;
        materials.images[index].bytes = std::fs::read(&path).map_err(FileError::io(&path))?;
    }
    Ok(Some(materials))
}
