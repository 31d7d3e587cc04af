//! Opens the very driver that a model was trained on.

use std::path::{Path, PathBuf};

use alive_files::text::keys;
use alive_speech::drivers::{Driver, DriverError, Model};

use crate::event::Observer;
use crate::model::{DriverPlace, LoadedModel, Origin};
use crate::{ReleaseError, Result, checkpoint};

impl LoadedModel {
    /// The file that says which driver the model needs.
    fn driver_settings(&self) -> PathBuf {
        match &self.origin {
            Origin::Release { folder, .. } => folder.join(checkpoint::MANIFEST),
            Origin::Unreleased { driver_settings, .. } => driver_settings.clone(),
        }
    }

    /// Refuses any driver but the one that the correction was trained on.
    pub(crate) fn driver(
        &self,
        curves: Option<&Path>,
        observer: Observer,
    ) -> Result<Box<dyn Driver>> {
        let (mut choice, trained) = (self.parts.choice.clone(), &self.parts.driver);
        let (DriverPlace { folder, onnxruntime }, record) =
            (&self.driver_place, &self.driver_settings());
        choice.onnxruntime =
            onnxruntime.clone().or(choice.onnxruntime.filter(|path| path.exists()));
        match (folder, &choice.model) {
            (Some(path), _) => choice.model = Model::from_path(path),
            (None, Model::Folder(folder)) if !folder.exists() => {
                return Err(ReleaseError::DriverGone {
                    path: folder.clone(),
                    driver: trained.to_string(),
                });
            }
            _ => {}
        }
        let driver = choice.open(curves, &|progress| observer(progress.into())).map_err(
            |error| match error {
                DriverError::Setting(cause) => {
                    ReleaseError::DriverSetting { path: record.clone(), cause }
                }
                error => error.into(),
            },
        )?;
        if driver.info().identity == *trained {
            return Ok(driver);
        }
        if let Some(path) = curves {
            let (card, needed) = (driver.info(), self.parts.wiring.curves());
            let without = |all: &[String], others: &[String]| {
                let left =
                    Vec::from_iter(all.iter().filter(|name| {
                        !others.iter().any(|other| other.eq_ignore_ascii_case(name))
                    }));
                if left.is_empty() { "none".into() } else { keys::short_list(&left) }
            };
            let (missing, extra) = (without(needed, &card.curves), without(&card.curves, needed));
            return Err(ReleaseError::OtherCurves {
                path: path.into(),
                found: card.about.clone(),
                missing,
                extra,
            });
        }
        let folder = if let Model::Folder(folder) = &choice.model { folder } else { record };
        let (path, found) = (folder.clone(), driver.info().identity.to_string());
        Err(ReleaseError::OtherDriver { path, found, trained: trained.to_string() })
    }
}
