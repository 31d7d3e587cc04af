//! A trained model with everything that inference needs.

use std::path::{Path, PathBuf};

use alive_animation::life::Habits;
use alive_files::Name;
use alive_lipsync::RigLips;
use alive_retarget::Correspondence;
use alive_rig::{Face, Materials};
use alive_rig_import::gltf_file::load_materials;

use crate::checkpoint::{self, Parts};
use crate::habits::read_habits;
use crate::materials::read_materials;
use crate::{ReleaseError, Result};

#[derive(Clone, Debug)]
pub enum Origin {
    Release {
        name: String,
        folder: PathBuf,
    },
    /// The training run with the best validation score, which has not been promoted.
    Unreleased {
        run: String,
        /// The file that says which driver the run was trained with.
        driver_settings: PathBuf,
        /// The stock rig's file, if it is glTF. Materials are read from it.
        gltf: Option<PathBuf>,
    },
    /// A base model on a stock rig, with no correction.
    Base {
        /// The file or folder that a message about the driver names.
        driver_settings: PathBuf,
        gltf: Option<PathBuf>,
        lips: RigLips,
    },
}

/// Paths that override those recorded at training time, for files that have since moved.
#[derive(Clone, Debug, Default)]
pub struct DriverPaths {
    pub folder: Option<PathBuf>,
    pub onnxruntime: Option<PathBuf>,
}

pub struct LoadedModel {
    pub creator: Name,
    pub origin: Origin,
    pub parts: Parts,
    pub correspondence: Correspondence,
    pub habits: Habits,
    /// The creator's `face.toml`, which is used if it exists.
    pub control_stack_file: Option<PathBuf>,
    pub driver_paths: DriverPaths,
}

impl LoadedModel {
    /// Loads the release in `folder`, after checking every file against its manifest.
    pub fn from_release(folder: PathBuf) -> Result<Self> {
        let (manifest, parts) = checkpoint::load(&folder)?;
        let path = folder.join("rig").join(checkpoint::CORRESPONDENCE);
        let correspondence = Correspondence::load(&path)?;
        let vertices = parts.face.rig().rest().len();
        let scored_vertices = correspondence.rig_vertices().iter().copied();
        let is_out_of_range = |vertex: u32| vertex as usize >= vertices;
        if scored_vertices.chain(correspondence.rig_mouth().vertices()).any(is_out_of_range) {
            return Err(ReleaseError::BrokenPart { path, fault: "belongs to another rig" });
        }
        Ok(Self {
            creator: manifest.creator,
            parts,
            correspondence,
            habits: read_habits(&folder.join("motion"))?,
            control_stack_file: None,
            driver_paths: DriverPaths::default(),
            origin: Origin::Release { name: manifest.release, folder },
        })
    }

    /// Returns the name of the release, or else of the unreleased run.
    pub fn name(&self) -> &str {
        match &self.origin {
            Origin::Release { name, .. } | Origin::Unreleased { run: name, .. } => name,
            Origin::Base { .. } => self.creator.as_str(),
        }
    }

    pub fn release(&self) -> Option<&Path> {
        if let Origin::Release { folder, .. } = &self.origin { Some(folder) } else { None }
    }

    pub fn face(&self) -> &Face {
        &self.parts.face
    }

    /// Reads the rig's materials. Only a glTF rig has any.
    pub fn materials(&self) -> Result<Option<Materials>> {
        match &self.origin {
            Origin::Release { folder, .. } => read_materials(folder),
            Origin::Unreleased { gltf, .. } | Origin::Base { gltf, .. } => {
                Ok(gltf.as_deref().map(load_materials).transpose()?)
            }
        }
    }
}
