//! Finds the rows of speech features that belong to a time.

use alive_speech::{ROWS_PER_SECOND, SpeechFeatures};
use ndarray::{Array1, Array2};

/// Returns the feature rows just before and after a time, each with its interpolation weight.
/// The rows may lie outside the audio.
pub fn rows_around(seconds: f64) -> [(i64, f32); 2] {
    let row = seconds * ROWS_PER_SECOND;
    let fraction = (row - row.floor()) as f32;
    [(row.floor() as i64, 1.0 - fraction), (row.floor() as i64 + 1, fraction)]
}

/// Clamps a row to the audio, so the first and last rows repeat beyond its ends.
pub fn clamp_row(encoded: &SpeechFeatures, row: i64) -> usize {
    row.clamp(0, encoded.curves.nrows() as i64 - 1) as usize
}

/// Adds a row of the inputs' training means, which then repeats in place of the sound that has yet
/// to come. Dropout has taught the networks to read a mean as "unknown".
pub(crate) fn with_unknown_future(table: &Array2<f32>, means: &[f32]) -> Array2<f32> {
    let mut row: Array1<f32> = table.row(table.nrows() - 1).to_owned();
    row.iter_mut().zip(means).for_each(|(value, mean)| *value = *mean);
    let mut longer = table.as_standard_layout().into_owned();
    longer.push_row(row.view()).expect("the row is as wide as the table");
    longer
}
