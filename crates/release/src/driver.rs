//! Opens the driver (the speech model) that a model was trained with.

use std::path::{Path, PathBuf};

use alive_files::text::keys;
use alive_speech::drivers::{Driver, DriverError, Model};

use crate::event::Observer;
use crate::model::{DriverPaths, LoadedModel, Origin};
use crate::{ReleaseError, Result, checkpoint};

impl LoadedModel {
    fn driver_settings_file(&self) -> PathBuf {
        match &self.origin {
            Origin::Release { folder, .. } => folder.join(checkpoint::MANIFEST),
            Origin::Unreleased { driver_settings, .. } | Origin::Base { driver_settings, .. } => {
                driver_settings.clone()
            }
        }
    }

    /// Opens the driver, and checks that it is the one that the correction was trained with.
    pub(crate) fn open_driver(
        &self,
        curves: Option<&Path>,
        observer: Observer,
    ) -> Result<Box<dyn Driver>> {
        let (mut choice, expected) = (self.parts.driver_choice.clone(), &self.parts.driver);
        let DriverPaths { folder, onnxruntime } = &self.driver_paths;
        let settings_file = self.driver_settings_file();
        choice.onnxruntime = onnxruntime.clone().or(choice.onnxruntime);
        match (folder, &choice.model) {
            (Some(path), _) => choice.model = Model::from_path(path),
            (None, Model::Folder(folder)) if !folder.exists() => {
                let driver = expected.to_string();
                return Err(ReleaseError::DriverMissing { path: folder.clone(), driver });
            }
            _ => {}
        }
        let lips =
            if let Origin::Base { lips, .. } = &self.origin { Some(lips.clone()) } else { None };
        let opened = choice.open(curves, &|progress| observer(progress.into()));
        let driver = match opened.and_then(|driver| match &self.parts.base {
            // A driver that does not fit is reported below, as a mismatch.
            Some(base) if base.fits(&*driver) => base.clone().over(driver, lips),
            _ => Ok(driver),
        }) {
            Err(DriverError::Setting(cause)) => {
                return Err(ReleaseError::DriverSetting { path: settings_file, cause });
            }
            result => result?,
        };
        if driver.info().identity == *expected {
            return Ok(driver);
        }
        if let Some(path) = curves {
            let (info, needed) = (driver.info(), self.parts.retarget_map.curves());
            let subtract = |list: &[String], others: &[String]| {
                let is_shared = |name: &str| others.iter().any(|o| o.eq_ignore_ascii_case(name));
                let names = Vec::from_iter(list.iter().filter(|name| !is_shared(name)));
                if names.is_empty() { "none".into() } else { keys::short_list(&names) }
            };
            let (missing, extra) = (subtract(needed, &info.curves), subtract(&info.curves, needed));
            let found = info.description.clone();
            return Err(ReleaseError::CurvesMismatch { path: path.into(), found, missing, extra });
        }
        let path =
            if let Model::Folder(folder) = &choice.model { folder.clone() } else { settings_file };
        let found = driver.info().identity.to_string();
        Err(ReleaseError::DriverMismatch { path, found, expected: expected.to_string() })
    }
}
