//! Hearing a sound with the very driver that a model was trained on.

use std::path::{Path, PathBuf};

use alive_speech::SegmentedFeatures;
use alive_speech::drivers::{Driver, Model, Sound, listen};

use super::LoadedModel;
use crate::checkpoint::{self, Parts};
use crate::profile::Profile;
use crate::steps::{driver_error, relay, wired};
use crate::{Creator, Error, Observer, Result, keys};

/// Where the driver's folder and ONNX Runtime are, if not where they were in training.
#[derive(Clone, Debug, Default)]
pub struct DriverPlace {
    pub folder: Option<PathBuf>,
    pub onnxruntime: Option<PathBuf>,
}

impl LoadedModel {
    pub(crate) fn hear(
        &self,
        sound: &Path,
        curves: Option<&Path>,
        observer: Observer,
    ) -> Result<SegmentedFeatures> {
        let (driver, sound) = (self.driver(curves, observer)?, Sound::File(sound));
        let hearing = if self.parts.correction.rests_between_utterances() {
            listen(&*driver, sound, &relay(observer))
        } else {
            driver.hear(sound, &relay(observer)).map(SegmentedFeatures::unbroken)
        };
        Ok(wired(hearing.map_err(driver_error(&self.record()))?, &self.parts.wiring))
    }

    /// The file that says which driver it needs.
    pub(super) fn record(&self) -> PathBuf {
        self.release.as_ref().map_or(self.creator.profile(), |own| own.join(checkpoint::MANIFEST))
    }

    /// Refuses any driver but the one that the correction was trained on.
    pub(super) fn driver(
        &self,
        curves: Option<&Path>,
        observer: Observer,
    ) -> Result<Box<dyn Driver>> {
        let (mut choice, trained) = (self.parts.choice.clone(), &self.parts.driver);
        let (DriverPlace { folder, onnxruntime }, record) = (&self.driver_place, &self.record());
        choice.onnxruntime =
            onnxruntime.clone().or(choice.onnxruntime.filter(|path| path.exists()));
        match (folder, &choice.model) {
            (Some(path), _) => choice.model = Model::at(path),
            (None, Model::Folder(folder)) if !folder.exists() => {
                return Err(Error::DriverGone {
                    path: folder.clone(),
                    driver: trained.to_string(),
                });
            }
            _ => {}
        }
        let driver = choice.open(curves, &relay(observer)).map_err(driver_error(record))?;
        if driver.card().identity == *trained {
            return Ok(driver);
        }
        if let Some(path) = curves {
            let (card, needed) = (driver.card(), self.parts.wiring.curves());
            let without = |all: &[String], others: &[String]| {
                let left =
                    Vec::from_iter(all.iter().filter(|name| {
                        !others.iter().any(|other| other.eq_ignore_ascii_case(name))
                    }));
                if left.is_empty() { "none".into() } else { keys::some_of(&left) }
            };
            let (missing, extra) = (without(needed, &card.curves), without(&card.curves, needed));
            return Err(Error::OtherCurves {
                path: path.into(),
                found: card.about.clone(),
                missing,
                extra,
            });
        }
        let folder = if let Model::Folder(folder) = &choice.model { folder } else { record };
        let (path, found) = (folder.clone(), driver.card().identity.to_string());
        Err(Error::OtherDriver { path, found, trained: trained.to_string() })
    }
}

/// After a root was moved, its profile knows where the driver's files went.
pub(super) fn follow_moved_files(parts: &mut Parts, creator: &Creator) {
    let (Ok(profile), choice) = (Profile::read(&creator.profile()), &mut parts.choice) else {
        return;
    };
    if let (Model::Folder(then), Model::Folder(now)) = (&mut choice.model, profile.driver.model)
        && !then.exists()
    {
        *then = now;
    }
    choice.onnxruntime = profile.driver.onnxruntime.or(choice.onnxruntime.take());
}
