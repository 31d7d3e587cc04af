//! The one interface behind which every frozen speech model sits.

use std::path::Path;

use alive_arrays::{NpzReader, NpzWriter};
use ndarray::Array2;
use serde::{Deserialize, Serialize};

use crate::SpeechError;
use crate::spectral::Spectral;

/// The rate of every driver's output. Row `k` is for `k / ROWS_PER_SECOND` seconds into the sound.
pub const ROWS_PER_SECOND: f64 = 50.0;

/// The names that a profile may give as its `driver`.
pub const DRIVER_NAMES: [&str; 1] = [Spectral::NAME];

/// A frozen speech model.
pub trait Driver: Sync {
    fn identity(&self) -> DriverIdentity;

    /// The ARKit name of each column of [`Heard::curves`].
    fn curve_names(&self) -> Vec<&str>;

    fn hear(&self, sound: &Path) -> Result<Heard, SpeechError>;
}

pub fn driver_named(name: &str) -> Option<Box<dyn Driver>> {
    (name == Spectral::NAME).then(|| Box::new(Spectral) as Box<dyn Driver>)
}

/// A correction only works with a driver of the identity that it was trained on.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct DriverIdentity {
    pub name: String,
    /// Differs whenever the same sound would give other features or curves.
    pub revision: String,
}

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
