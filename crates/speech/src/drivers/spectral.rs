//! The built-in driver, which needs no download.

use alive_media::Audio;

use crate::drivers::{Driver, DriverIdentity, ModelInfo, Observer, Result};
use crate::{SpeechFeatures, spectral};

pub(crate) struct Spectral(ModelInfo);

impl Spectral {
    pub fn new() -> Result<Self> {
        Ok(Self(ModelInfo {
            identity: DriverIdentity::compute("spectral", &[""; 0], spectral::REVISION)?,
            description: "the built-in spectral driver".into(),
            curves: spectral::curve_names(),
        }))
    }
}

impl Driver for Spectral {
    fn info(&self) -> &ModelInfo {
        &self.0
    }

    fn encodes_per_utterance(&self) -> bool {
        true
    }

    fn starts_with_spectral_features(&self) -> bool {
        true
    }

    fn is_quick(&self) -> bool {
        true
    }

    fn encode(&self, audio: Audio, _: Observer) -> Result<SpeechFeatures> {
        Ok(spectral::encode(audio)?)
    }
}
