//! A stock rig is a rig as the user gave it, before any reshaping.

use std::path::Path;
use std::sync::Arc;

use alive_rig::{Look, Mapping, Rig};
use alive_rig_import::dna::Dna;
use alive_rig_import::gltf_file::Avatar;
use alive_rig_import::{head, read_dna, should_read_as_dna};

use crate::AvatarError;
use crate::adapt::{Adapted, adapt};
use crate::own::check_mapping;

pub struct StockRig {
    pub rig: Rig,
    pub dna: Option<Dna>,
    pub avatar: Option<Arc<Avatar>>,
    /// What was done to make an avatar speak, as a subject and a phrase.
    pub notes: Vec<(&'static str, String)>,
}

impl StockRig {
    /// Without a path, this gives the built-in head.
    pub fn open(path: Option<&Path>, mapping: &Mapping) -> Result<Self, AvatarError> {
        let (rig, dna) = match path {
            None => (Rig::new(head::built_in_head()).expect("the built-in head is valid"), None),
            Some(path) if should_read_as_dna(path)? => {
                read_dna(path).map(|(rig, dna)| (rig, Some(dna)))?
            }
            Some(path) => {
                let Adapted { rig, avatar, notes } = adapt(path, mapping)?;
                return Ok(Self { rig, dna: None, avatar: Some(avatar.into()), notes });
            }
        };
        check_mapping(mapping, rig.controls().iter())?;
        Ok(Self { rig: rig.with_names_from(mapping), dna, avatar: None, notes: Vec::new() })
    }

    /// `rig` is this rig, or one that was reshaped from it.
    pub fn look(&self, rig: &Rig) -> Look {
        Look::new(rig, self.avatar.as_ref().map(|avatar| &avatar.model.materials))
    }
}
