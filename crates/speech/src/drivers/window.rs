//! What a driver is given of speech that is still arriving.

use std::ops::Range;

use ndarray::{Array2, Axis};

use crate::drivers::Result;
use crate::{ROWS_PER_SECOND, SAMPLES_PER_ROW, SpeechFeatures};

/// Encodes one window after another. No window starts or ends before the one before it.
pub type Listener<'a> = Box<dyn FnMut(Window) -> Result<SpeechFeatures> + Send + 'a>;

/// The last few seconds of a stream, in whole rows. Rows count from the stream's start.
#[derive(Clone, Copy)]
pub struct Window<'a> {
    pub samples: &'a [f32],
    pub first_row: usize,
    /// A listener returns the rows from this one, or from the first if that is later.
    pub first_wanted: usize,
}

impl Window<'_> {
    pub fn wanted(&self) -> Range<usize> {
        self.first_wanted.max(self.first_row)..self.first_row + self.samples.len() / SAMPLES_PER_ROW
    }

    /// Takes the wanted rows from the encoding of the whole window.
    pub(super) fn cut(&self, encoded: &SpeechFeatures) -> SpeechFeatures {
        let last = encoded.curves.nrows() - 1;
        let rows = Vec::from_iter(self.wanted().map(|row| last.min(row - self.first_row)));
        let cut = |table: &Array2<f32>| table.select(Axis(0), &rows);
        let seconds = rows.len() as f64 / ROWS_PER_SECOND;
        SpeechFeatures { features: cut(&encoded.features), curves: cut(&encoded.curves), seconds }
    }
}
