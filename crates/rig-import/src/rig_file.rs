//! Tells a DNA file from a glTF file by its content.

use std::path::{Path, PathBuf};

use alive_files::{FileError, has_extension, read_start};
use alive_rig::Rig;

use crate::dna::{Dna, DnaError, is_dna};
use crate::gltf_file::gltf_buffer_files;

type Result<T> = std::result::Result<T, RigFileError>;

#[derive(Debug, thiserror::Error)]
pub enum RigFileError {
    #[error("{}: {cause}", path.display())]
    Dna { path: PathBuf, cause: DnaError },
    #[error(transparent)]
    File(#[from] FileError),
    #[error(transparent)]
    Rig(#[from] alive_rig::RigError),
}

impl RigFileError {
    pub fn dna(path: &Path) -> impl Fn(DnaError) -> Self {
        move |cause| Self::Dna { path: path.into(), cause }
    }
}

/// True if the content is DNA, or if the name ends in `.dna` and the content is not GLB. The second
/// case lets a damaged DNA file get a DNA error message.
pub fn should_read_as_dna(path: &Path) -> Result<bool> {
    let start = read_start(path)?;
    let has_dna_name = has_extension(path, "dna");
    Ok(is_dna(&start) || (has_dna_name && !start.starts_with(b"glTF")))
}

pub fn read_dna(path: &Path) -> Result<(Rig, Dna)> {
    let bytes = std::fs::read(path).map_err(FileError::io(path))?;
    let dna = Dna::parse(bytes).map_err(RigFileError::dna(path))?;
    Ok((dna.rig(0).map_err(RigFileError::dna(path))?, dna))
}

/// Lists `path` and any external glTF buffers that hold its geometry.
pub fn rig_files(path: &Path) -> Result<Vec<PathBuf>> {
    let buffers = if should_read_as_dna(path)? { Vec::new() } else { gltf_buffer_files(path)? };
    Ok([vec![path.into()], buffers].concat())
}
