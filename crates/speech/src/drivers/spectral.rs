use alive_media::Sound;

use crate::drivers::{Driver, DriverIdentity, ModelInfo, Observer, Result};
use crate::{SpeechFeatures, spectral};

pub(crate) struct Spectral(ModelInfo);

impl Spectral {
    pub fn new() -> Result<Self> {
        Ok(Self(ModelInfo {
            identity: DriverIdentity::of("spectral", &[""; 0], spectral::REVISION)?,
            about: "the built-in spectral driver".into(),
            curves: spectral::curve_names(),
        }))
    }
}

impl Driver for Spectral {
    fn card(&self) -> &ModelInfo {
        &self.0
    }

    fn hears_utterances(&self) -> bool {
        true
    }

    fn hear(&self, sound: Sound, _: Observer) -> Result<SpeechFeatures> {
        Ok(spectral::hear(sound)?)
    }
}
