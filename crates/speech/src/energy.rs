use std::path::Path;

use alive_files::arrays::{NpzReader, NpzWriter};
use alive_media::{SAMPLE_RATE, Sound};
use ndarray::{Array2, Axis};

use crate::SpeechError;
use crate::bands::{QUIETEST_SPEECH_POWER, Spectrum};

const BANDS: usize = 16;
/// Speech swings by far more than this between syllables and pauses; hum and hiss do not.
const MIN_SPEECH_SWING_DB: f32 = 4.0;

/// Coarse band energies, fine in time: the sound itself, free of any driver's delay.
pub struct BandEnergies {
    /// Decibels against the level of the speech. Row `k` is centred on `k / ROWS_PER_SECOND` seconds.
    pub decibels: Array2<f32>,
    pub seconds: f64,
    /// Whether it is loud enough, and changes enough, to be someone speaking.
    pub has_speech: bool,
}

impl BandEnergies {
    pub const ROWS_PER_SECOND: f64 = 200.0;

    pub fn of_file(sound: &Path) -> Result<Self, SpeechError> {
        let hop = (f64::from(SAMPLE_RATE) / Self::ROWS_PER_SECOND) as usize;
        let spectrum = Spectrum::of(Sound::File(sound), BANDS, hop)?;
        let level = spectrum.speech_power();
        let mut tenths: Vec<f32> =
            spectrum.power.axis_chunks_iter(Axis(0), 20).map(|tenth| tenth.sum()).collect();
        tenths.sort_by(f32::total_cmp);
        let swing = tenths[tenths.len() * 99 / 100] / tenths[tenths.len() / 10];
        let has_speech =
            level > QUIETEST_SPEECH_POWER && 10.0 * swing.log10() > MIN_SPEECH_SWING_DB;
        let level = level.max(QUIETEST_SPEECH_POWER);
        let decibels = spectrum.power.mapv_into(|power| 10.0 * (power / level + 1e-6).log10());
        Ok(Self { decibels, seconds: spectrum.seconds, has_speech })
    }

    /// All bands together at `seconds` into the sound, in decibels; `None` outside it.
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
        let facts: Vec<f32> = file.flat("seconds_and_has_speech", &[Some(2)])?;
        Ok(Self {
            decibels: file.matrix("decibels")?,
            seconds: facts[0].into(),
            has_speech: facts[1] > 0.0,
        })
    }
}
