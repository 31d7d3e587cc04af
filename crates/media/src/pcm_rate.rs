use std::str::FromStr;

use serde::Deserialize;

/// The sample rate of streamed sound, from 8 to 192 kHz.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "u32")]
pub struct PcmRate(u32);

const HINT: &str = "give the samples a second, from 8000 to 192000, such as 24000";

impl PcmRate {
    pub fn hertz(self) -> u32 {
        self.0
    }

    pub fn per_second(self) -> f64 {
        self.0.into()
    }
}

impl TryFrom<u32> for PcmRate {
    type Error = &'static str;

    fn try_from(hertz: u32) -> Result<Self, Self::Error> {
        (8_000..=192_000).contains(&hertz).then_some(Self(hertz)).ok_or(HINT)
    }
}

impl FromStr for PcmRate {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        text.parse::<u32>().map_err(|_| HINT)?.try_into()
    }
}
