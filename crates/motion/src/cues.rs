//! The two cues against which a lag is measured, and the choice between them.

use std::path::Path;

use alive_fit::{LagMeter, LagSettings, Peak};
use alive_lipsync::{Base, Shipped};
use alive_media::FrameRate;
use alive_speech::ROWS_PER_SECOND;
use alive_speech::drivers::{Audio, Driver, DriverChoice, SegmentedAudio};
use ndarray::Array2;
use serde::{Deserialize, Serialize};

use crate::Result;

/// The lag is searched in steps of 5 ms, so the predicted opening is interpolated this finely.
const STEPS_PER_ROW: usize = 4;
/// Band energies are fitted to the speaker, so they correlate well even at a slightly wrong lag.
/// They are used only if they beat the base by this much.
const BASE_HEAD_START: f32 = 0.15;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Cue {
    /// The mouth's opening, as a base model predicts it.
    Base,
    BandEnergies,
}

impl Cue {
    pub fn better_of(base: &Peak, bands: &Peak) -> Self {
        let is_worse = bands.r > base.r + BASE_HEAD_START || (bands.clear && !base.clear);
        if is_worse { Self::BandEnergies } else { Self::Base }
    }
}

/// A base model that is in time, with its driver.
pub(crate) struct Clock {
    base: Base,
    driver: Box<dyn Driver>,
}

impl Clock {
    pub fn new(base: Base, driver: Box<dyn Driver>) -> Result<Self> {
        Ok(Self { driver: base.clone().over(driver, None)?, base })
    }

    /// This one needs no download, and does not change with a profile's driver.
    pub fn offline() -> Result<Self> {
        Self::new(Shipped::Spectral.load(), DriverChoice::default().open(None, &|_| ())?)
    }

    /// Returns the gap between the lips in millimetres, at the rate of a driver's rows.
    pub fn openings(&self, audio: &Path) -> Result<Vec<f32>> {
        let segments = SegmentedAudio::split_at_pauses(Audio::File(audio))?;
        let encoded = segments.encode(&*self.driver, &|_| (), &mut |utterance| {
            utterance.features = utterance.features.curves_only();
        })?;
        let rows = encoded.full_audio.curves.outer_iter();
        Ok(rows.map(|curves| 1000.0 * self.base.lip_gap(curves.iter().copied())).collect())
    }
}

pub(crate) fn opening_meter(openings: &[f32], rate: FrameRate, settings: &LagSettings) -> LagMeter {
    let cue = Array2::from_shape_fn((openings.len() * STEPS_PER_ROW, 1), |(step, _)| {
        let (row, fraction) =
            (step / STEPS_PER_ROW, (step % STEPS_PER_ROW) as f32 / STEPS_PER_ROW as f32);
        openings[row] + fraction * (openings[(row + 1).min(openings.len() - 1)] - openings[row])
    });
    LagMeter::new(cue.view(), ROWS_PER_SECOND * STEPS_PER_ROW as f64, rate, settings)
}
