use alive_media::Sound;

use crate::drivers::{Card, Driver, DriverIdentity, Observer, Result};
use crate::{Heard, spectral};

pub(crate) struct Spectral(Card);

impl Spectral {
    pub fn new() -> Result<Self> {
        Ok(Self(Card {
            identity: DriverIdentity::of("spectral", &[""; 0], spectral::REVISION)?,
            about: "the built-in spectral driver".into(),
            curves: spectral::curve_names(),
        }))
    }
}

impl Driver for Spectral {
    fn card(&self) -> &Card {
        &self.0
    }

    fn hears_utterances(&self) -> bool {
        true
    }

    fn hear(&self, sound: Sound, _: Observer) -> Result<Heard> {
        Ok(spectral::hear(sound)?)
    }
}
