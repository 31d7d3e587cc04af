//! A rig's file, whose format is told by content.

use std::io::Read;
use std::path::{Path, PathBuf};

use alive_rig::Rig;
use alive_rig_import::dna::{Dna, DnaError, is_dna};
use alive_rig_import::gltf_file::{gltf_buffer_files, load_gltf};

use crate::{Error, Result};

pub(crate) struct RigFile {
    pub rig: Rig,
    /// What it was read from, if that was a DNA file.
    pub dna: Option<Dna>,
}

/// Up to 512 bytes.
pub(crate) fn start_of(path: &Path) -> Result<Vec<u8>> {
    let mut start = Vec::new();
    std::fs::File::open(path)
        .and_then(|file| file.take(512).read_to_end(&mut start))
        .map_err(Error::io(path))?;
    Ok(start)
}

pub(crate) fn dna_error(path: &Path) -> impl Fn(DnaError) -> Error {
    move |cause| Error::Dna { path: path.into(), cause }
}

/// A file that is named as one gets a DNA file's messages, whatever it holds.
pub(crate) fn is_meant_as_dna(path: &Path) -> Result<bool> {
    let start = start_of(path)?;
    let named = path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("dna"));
    Ok(is_dna(&start) || (named && !start.starts_with(b"glTF")))
}

impl RigFile {
    pub fn read(path: &Path) -> Result<Self> {
        if !is_meant_as_dna(path)? {
            return Ok(Self { rig: load_gltf(path)?, dna: None });
        }
        let dna =
            Dna::parse(std::fs::read(path).map_err(Error::io(path))?).map_err(dna_error(path))?;
        Ok(Self { rig: dna.rig(0).map_err(dna_error(path))?, dna: Some(dna) })
    }

    /// It and the files beside it that hold its geometry.
    pub fn files(path: &Path) -> Result<Vec<PathBuf>> {
        let beside = if is_meant_as_dna(path)? { Vec::new() } else { gltf_buffer_files(path)? };
        Ok([vec![path.into()], beside].concat())
    }
}
