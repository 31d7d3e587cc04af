//! Loads the stock rig: the rig that the profile names, before any reshaping.

use std::path::Path;

use alive_files::text::keys;
use alive_retarget::RigAnatomy;
use alive_rig::{Mapping, Rig, arkit_aliases};
use alive_rig_import::{RigFile, head};

use crate::hash_cache::HashCache;
use crate::job::input;
use crate::{Profile, ProjectError, Result};

impl Profile {
    pub fn stock_rig(&self) -> Result<RigFile> {
        let Profile { rig, mapping, path, .. } = self;
        let RigFile { rig, dna } = match rig {
            Some(path) => RigFile::read(path)?,
            None => {
                let rig = Rig::new(head::built_in_head()).expect("the built-in head is valid");
                RigFile { rig, dna: None }
            }
        };
        let controls = Vec::from_iter(rig.controls().iter().map(|control| control.name.as_str()));
        check_mapped_controls(mapping, &controls, path)?;
        Ok(RigFile { rig: rig.with_names_from(mapping), dna })
    }

    /// Returns the fingerprint inputs of a job that reads the stock rig.
    pub fn rig_inputs(&self, hashes: &HashCache) -> Result<[(String, String); 2]> {
        let contents = match &self.rig {
            Some(path) => hashes.of_files(&RigFile::files(path)?)?,
            None => vec![format!("built-in head {}", head::REVISION)],
        };
        Ok([
            input("the rig", &contents),
            input("the names in [mapping]", &arkit_aliases(&self.mapping)),
        ])
    }

    pub fn anatomy(&self, rig: &Rig) -> Result<RigAnatomy> {
        RigAnatomy::new(rig)
            .map_err(|cause| ProjectError::Anatomy { path: self.rig_path().into(), cause })
    }

    /// Returns the file that errors about the rig should name.
    pub fn rig_path(&self) -> &Path {
        self.rig.as_ref().unwrap_or(&self.path)
    }
}

pub fn check_mapped_controls(mapping: &Mapping, controls: &[&str], profile: &Path) -> Result<()> {
    let mut names = mapping.values().flat_map(|targets| targets.keys());
    names.find(|name| !controls.contains(&name.as_str())).map_or(Ok(()), |name| {
        let cause = format!(
            "[mapping] names {name:?}, which is not a control of the rig. {}",
            keys::suggestion(name, controls)
        );
        Err(ProjectError::Profile { path: profile.into(), cause })
    })
}
