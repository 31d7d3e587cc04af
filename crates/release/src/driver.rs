//! Opens the driver (the speech model) that a model was trained with.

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
        let DriverPlace { folder, onnxruntime } = &self.driver_place;
        let settings = self.driver_settings();
        choice.onnxruntime =
            onnxruntime.clone().or(choice.onnxruntime.filter(|path| path.exists()));
        match (folder, &choice.model) {
            (Some(path), _) => choice.model = Model::from_path(path),
            (None, Model::Folder(folder)) if !folder.exists() => {
                let driver = trained.to_string();
                return Err(ReleaseError::DriverGone { path: folder.clone(), driver });
            }
            _ => {}
        }
        let driver = match choice.open(curves, &|progress| observer(progress.into())) {
            Err(DriverError::Setting(cause)) => {
                return Err(ReleaseError::DriverSetting { path: settings, cause });
            }
            opened => opened?,
        };
        if driver.info().identity == *trained {
            return Ok(driver);
        }
        if let Some(path) = curves {
            let (info, needed) = (driver.info(), self.parts.retarget_map.curves());
            let without = |all: &[String], others: &[String]| {
                let is_shared = |name: &str| others.iter().any(|it| it.eq_ignore_ascii_case(name));
                let rest = Vec::from_iter(all.iter().filter(|name| !is_shared(name)));
                if rest.is_empty() { "none".into() } else { keys::short_list(&rest) }
            };
            let (missing, extra) = (without(needed, &info.curves), without(&info.curves, needed));
            let found = info.about.clone();
            return Err(ReleaseError::OtherCurves { path: path.into(), found, missing, extra });
        }
        let path =
            if let Model::Folder(folder) = &choice.model { folder.clone() } else { settings };
        let found = driver.info().identity.to_string();
        Err(ReleaseError::OtherDriver { path, found, trained: trained.to_string() })
    }
}
