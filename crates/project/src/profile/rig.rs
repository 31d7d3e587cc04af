//! Loads the stock rig: the rig that the profile names, before any reshaping.

use std::path::Path;

use alive_avatar::{AvatarError, StockRig};
use alive_files::text::keys;
use alive_retarget::RigAnatomy;
use alive_rig::{Mapping, Rig, arkit_aliases};
use alive_rig_import::{head, rig_files};

use crate::hash_cache::HashCache;
use crate::job::input;
use crate::{Profile, ProjectError, Result};

impl Profile {
    pub fn stock_rig(&self) -> Result<StockRig> {
        StockRig::open(self.rig.as_deref(), &self.mapping).map_err(|error| match error {
            AvatarError::UnknownControl { name, controls } => unknown_control(
                &name,
                &Vec::from_iter(controls.iter().map(String::as_str)),
                &self.path,
            ),
            error => error.into(),
        })
    }

    /// Returns the fingerprint inputs of a job that reads the stock rig.
    pub fn rig_inputs(&self, hashes: &HashCache) -> Result<[(String, String); 2]> {
        let contents = match &self.rig {
            Some(path) => hashes.of_files(&rig_files(path)?)?,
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
    let unknown = names.find(|name| !controls.contains(&name.as_str()));
    unknown.map_or(Ok(()), |name| Err(unknown_control(name, controls, profile)))
}

fn unknown_control(name: &str, controls: &[&str], profile: &Path) -> ProjectError {
    let advice = keys::suggestion(name, controls);
    let cause = format!("[mapping] names {name:?}, which is not a control of the rig. {advice}");
    ProjectError::Profile { path: profile.into(), cause }
}
