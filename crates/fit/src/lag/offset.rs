//! The offset between a recording's audio and its video.

use std::fmt;
use std::ops::Range;

use alive_media::FrameRate;
use serde::{Deserialize, Serialize};

/// A lag is positive when the audio is late. There is no constructor, so a lag is always measured.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Lag {
    pub(super) delay_ms: i32,
}

impl Lag {
    pub fn milliseconds(self) -> i32 {
        self.delay_ms
    }

    /// Returns this lag after removing the bias that its meter showed on footage that is in sync.
    pub fn calibrated(self, bias: Self) -> Self {
        Self { delay_ms: self.delay_ms - bias.delay_ms }
    }

    /// Whether a reviewer would see no difference, as the lags are within half a frame.
    pub fn looks_like(self, other: Self) -> bool {
        (self.delay_ms - other.delay_ms).abs() <= 20
    }

    /// Returns the time in the audio that matches the mouth at `video_seconds`.
    pub fn audio_time(self, video_seconds: f64) -> f64 {
        video_seconds + f64::from(self.delay_ms) / 1000.0
    }

    pub fn audio_times(self, frames: Range<u32>, rate: FrameRate) -> Vec<f64> {
        frames.map(|frame| self.audio_time(rate.seconds(frame))).collect()
    }
}

impl fmt::Display for Lag {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.delay_ms {
            0 => write!(f, "0 ms (in time)"),
            ms => write!(f, "{ms:+} ms (the sound is {})", if ms > 0 { "late" } else { "early" }),
        }
    }
}
