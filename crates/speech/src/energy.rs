use std::path::Path;

use alive_files::arrays::{NpzReader, NpzWriter};
use alive_media::{Audio, SAMPLE_RATE};
use ndarray::{Array2, Axis};

use crate::SpeechError;
use crate::bands::{MIN_SPEECH_POWER, Spectrum};

const BANDS: usize = 16;
/// The level of speech varies by far more than this, but the level of hum or hiss does not.
const MIN_SPEECH_SWING_DB: f32 = 4.0;

/// The energy in a few frequency bands over time. Unlike a driver's output, it has no delay.
pub struct BandEnergies {
    /// Decibels relative to the speech level. Row `k` is centred on `k / ROWS_PER_SECOND` seconds.
    pub decibels: Array2<f32>,
    pub seconds: f64,
    /// Whether the audio is loud enough, and varies enough, to be speech.
    pub has_speech: bool,
}

impl BandEnergies {
    pub const ROWS_PER_SECOND: f64 = 200.0;

    pub fn from_file(audio: &Path) -> Result<Self, SpeechError> {
        let hop = (f64::from(SAMPLE_RATE) / Self::ROWS_PER_SECOND) as usize;
        let spectrum = Spectrum::compute(Audio::File(audio), BANDS, hop)?;
        let level = spectrum.speech_power();
        let mut powers: Vec<f32> =
            spectrum.power.axis_chunks_iter(Axis(0), 20).map(|chunk| chunk.sum()).collect();
        powers.sort_by(f32::total_cmp);
        let swing = powers[powers.len() * 99 / 100] / powers[powers.len() / 10];
        let has_speech = level > MIN_SPEECH_POWER && 10.0 * swing.log10() > MIN_SPEECH_SWING_DB;
        let level = level.max(MIN_SPEECH_POWER);
        let decibels = spectrum.power.mapv_into(|power| 10.0 * (power / level + 1e-6).log10());
        Ok(Self { decibels, seconds: spectrum.seconds, has_speech })
    }

    /// Returns the total level of all bands in decibels, or `None` outside the audio.
    pub fn loudness_at(&self, seconds: f64) -> Option<f32> {
        let row = (seconds * Self::ROWS_PER_SECOND).round();
        (0.0..self.decibels.nrows() as f64).contains(&row).then(|| {
            10.0 * self.decibels.row(row as usize).mapv(|db| 10f32.powf(db / 10.0)).sum().log10()
        })
    }

    pub fn save(&self, path: &Path) -> Result<(), SpeechError> {
        let mut file = NpzWriter::create(path)?;
        file.matrix("decibels", &self.decibels)?;
        file.list("seconds_and_has_speech", &[self.seconds as f32, self.has_speech.into()])?;
        Ok(file.finish()?)
    }

    pub fn load(path: &Path) -> Result<Self, SpeechError> {
        let mut file = NpzReader::open(path)?;
        let scalars: Vec<f32> = file.flat("seconds_and_has_speech", &[Some(2)])?;
        Ok(Self {
            decibels: file.matrix("decibels")?,
            seconds: scalars[0].into(),
            has_speech: scalars[1] > 0.0,
        })
    }
}
