//! A rig's file, whose format is told by content.

use std::path::{Path, PathBuf};

use alive_files::{FileError, has_extension, start_of};
use alive_rig::Rig;

use crate::dna::{Dna, DnaError, is_dna};
use crate::gltf_file::{gltf_buffer_files, load_gltf};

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

pub struct RigFile {
    pub rig: Rig,
    /// What it was read from, if that was a DNA file.
    pub dna: Option<Dna>,
}

/// A file that is named as one gets a DNA file's messages, whatever it holds.
pub fn is_meant_as_dna(path: &Path) -> Result<bool> {
    let start = start_of(path)?;
    let named = has_extension(path, "dna");
    Ok(is_dna(&start) || (named && !start.starts_with(b"glTF")))
}

impl RigFile {
    pub fn read(path: &Path) -> Result<Self> {
        if !is_meant_as_dna(path)? {
            return Ok(Self { rig: load_gltf(path)?, dna: None });
        }
        let dna = Dna::parse(std::fs::read(path).map_err(FileError::io(path))?)
            .map_err(RigFileError::dna(path))?;
        Ok(Self { rig: dna.rig(0).map_err(RigFileError::dna(path))?, dna: Some(dna) })
    }

    /// It and the files beside it that hold its geometry.
    pub fn files(path: &Path) -> Result<Vec<PathBuf>> {
        let beside = if is_meant_as_dna(path)? { Vec::new() } else { gltf_buffer_files(path)? };
        Ok([vec![path.into()], beside].concat())
    }
}
