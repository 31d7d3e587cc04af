use std::path::Path;

use alive_arrays::{NpzReader, NpzWriter};
use ndarray::Array2;

use crate::SpeechError;

/// The rate of every driver's output. Row `k` is for `k / ROWS_PER_SECOND` seconds into the sound.
pub const ROWS_PER_SECOND: f64 = 50.0;

/// What a driver makes of one sound. Both tables have the same rows, at least one.
#[derive(Clone, Debug, PartialEq)]
pub struct Heard {
    pub features: Array2<f32>,
    pub curves: Array2<f32>,
    pub seconds: f64,
}

impl Heard {
    pub fn save(&self, path: &Path) -> Result<(), SpeechError> {
        let mut file = NpzWriter::create(path)?;
        file.matrix("features", &self.features)?;
        file.matrix("curves", &self.curves)?;
        file.list("seconds", &[self.seconds])?;
        Ok(file.finish()?)
    }

    pub fn load(path: &Path) -> Result<Self, SpeechError> {
        let mut file = NpzReader::open(path)?;
        let seconds = file.flat::<f32>("seconds", &[Some(1)])?[0].into();
        Ok(Self { features: file.matrix("features")?, curves: file.matrix("curves")?, seconds })
    }
}
