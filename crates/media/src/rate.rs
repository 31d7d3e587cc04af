use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// A rate in frames per second, from 1 to 1,000. Frame `n` shows the time `n / rate`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "f64")]
pub struct FrameRate(f64);

impl FrameRate {
    pub fn per_second(self) -> f64 {
        self.0
    }

    /// Returns the time of a frame, which is also how long that many frames last.
    pub fn seconds(self, frames: impl Into<f64>) -> f64 {
        frames.into() / self.0
    }

    pub fn frame_at(self, seconds: f64) -> u32 {
        (seconds * self.0).round() as u32
    }
}

const RATE_HINT: &str = "give frames a second from 1 to 1000, such as 25, 29.97 or \"30000/1001\"";

impl TryFrom<f64> for FrameRate {
    type Error = &'static str;

    fn try_from(rate: f64) -> Result<Self, Self::Error> {
        (1.0..=1000.0).contains(&rate).then_some(Self(rate)).ok_or(RATE_HINT)
    }
}

impl FromStr for FrameRate {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (frames, seconds) = text.split_once('/').unwrap_or((text, "1"));
        let number = |text: &str| text.trim().parse::<f64>().map_err(|_| RATE_HINT);
        Self::try_from(number(frames)? / number(seconds)?)
    }
}

impl fmt::Display for FrameRate {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}", (self.0 * 1000.0).round() / 1000.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rates_are_numbers_or_ratios_within_reason() {
        let cases = [
            ("25", Some(25.0)),
            ("30000 / 1001", Some(30000.0 / 1001.0)),
            ("0", None),
            ("1/0", None),
            ("NaN", None),
            ("fast", None),
        ];
        for (text, expected) in cases {
            assert_eq!(text.parse().ok().map(FrameRate::per_second), expected, "{text}");
        }
    }
}
