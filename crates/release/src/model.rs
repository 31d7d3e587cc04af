//! A trained model with everything that inference needs.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use alive_animation::life::Habits;
use alive_files::Name;
use alive_lipsync::RigLips;
use alive_retarget::Correspondence;
use alive_rig::{Face, Look, Materials, SkinTexture};
use alive_rig_import::gltf_file::Avatar;

use crate::avatar::{read_avatar, read_materials};
use crate::checkpoint::{self, Parts};
use crate::habits::read_habits;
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
    },
    /// A base model on a stock rig, with no correction.
    Base {
        /// The file or folder that a message about the driver names.
        driver_settings: PathBuf,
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
    /// The stock rig's own file, and its materials, if it is glTF.
    pub avatar: Option<Arc<Avatar>>,
    pub materials: Option<Materials>,
    /// A picture of the creator, for a rig that has no texture.
    pub skin: Option<SkinTexture>,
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
            avatar: read_avatar(&folder, &manifest, parts.face.rig())?.map(Arc::new),
            materials: read_materials(&folder, &manifest)?,
            skin: manifest
                .skin_hash()
                .map(|_| SkinTexture::load(&folder.join("rig"), vertices))
                .transpose()?,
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

    /// `face` is this model's face, or one that was made from it.
    pub fn look(&self, face: &Face) -> Look {
        Look::new(face.rig(), self.materials.as_ref()).with_skin(self.skin.as_ref())
    }
}
