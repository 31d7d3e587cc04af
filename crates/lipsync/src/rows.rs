//! Finds the rows of speech features that belong to a time.

use alive_speech::{ROWS_PER_SECOND, SpeechFeatures};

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
