//! Encodes long audio one block at a time, and joins the results.

use std::ops::Range;

use alive_media::{Audio, SAMPLE_RATE};
use ndarray::{Array2, ArrayView2};

use crate::ROWS_PER_SECOND;
use crate::drivers::{Observer, Progress, Result};

pub(crate) fn samples_in(seconds: f64) -> i64 {
    (seconds * f64::from(SAMPLE_RATE)).round() as i64
}

/// Calls `visit` with each span's index and samples. Samples outside the audio are silent. The
/// spans must be sorted by their start.
pub(crate) fn for_each_span(
    audio: Audio,
    spans: &[Range<i64>],
    observer: Observer,
    mut visit: impl FnMut(usize, &[f32]) -> Result<()>,
) -> Result<()> {
    let mut offset = spans.first().map_or(0, |span| span.start.min(0));
    let mut buffer = vec![0.0; offset.unsigned_abs() as usize];
    let (mut done, mut result) = (0, Ok(()));
    let mut push = |samples: &[f32]| {
        if result.is_ok() && done < spans.len() {
            buffer.extend(samples);
        }
        while let Some(span) = spans
            .get(done)
            .filter(|span| result.is_ok() && span.end <= offset + buffer.len() as i64)
        {
            buffer.drain(..(span.start - offset) as usize);
            offset = span.start;
            result = visit(done, &buffer[..(span.end - offset) as usize]);
            done += 1;
            observer(Progress::Encoding { done, total: spans.len() });
        }
    };
    let length = samples_in(audio.stream(&mut push)?);
    let end = spans.iter().map(|span| span.end).max().unwrap_or(0);
    push(&vec![0.0; (end - length).max(0) as usize]);
    result
}

/// Joins overlapping blocks of rows, fading each into the next so that there is no seam.
pub(crate) struct Crossfade {
    pub blocks: Vec<Range<usize>>,
    overlap: usize,
    joined: Array2<f32>,
    /// The total weight that has been added to each row.
    weights: Vec<f32>,
}

impl Crossfade {
    /// The last block starts early, so that it has full length. `overlap` is in rows.
    pub fn new(rows: usize, columns: usize, block_rows: usize, overlap: usize) -> Self {
        let last = rows.saturating_sub(block_rows);
        let starts = (0..last).step_by(block_rows - overlap).chain([last]);
        let blocks = starts.map(|start| start..rows.min(start + block_rows)).collect();
        Self { blocks, overlap, joined: Array2::zeros((rows, columns)), weights: vec![0.0; rows] }
    }

    pub fn add(&mut self, block_index: usize, values: ArrayView2<f32>) {
        let rows = self.blocks[block_index].clone();
        for (row, values) in rows.clone().zip(values.outer_iter()) {
            let rising = if rows.start > 0 { row - rows.start + 1 } else { usize::MAX };
            let falling = if rows.end < self.weights.len() { rows.end - row } else { usize::MAX };
            let weight = rising.min(falling).min(self.overlap) as f32;
            self.weights[row] += weight;
            let fraction = weight / self.weights[row];
            self.joined
                .row_mut(row)
                .zip_mut_with(&values, |mean, value| *mean += (value - *mean) * fraction);
        }
    }

    pub fn finish(self) -> Array2<f32> {
        self.joined
    }
}

/// Linearly resamples `values` to [`ROWS_PER_SECOND`]. `times` gives each input row's time, in
/// ascending order. The first and last values repeat outside that range.
pub(crate) fn resample_to_rows(times: &[f64], values: ArrayView2<f32>, rows: usize) -> Array2<f32> {
    let mut resampled = Array2::zeros((rows, values.ncols()));
    for (row, mut out) in resampled.outer_iter_mut().enumerate() {
        let time = row as f64 / ROWS_PER_SECOND;
        let after = times.partition_point(|&other| other <= time).min(times.len() - 1);
        let before = after.saturating_sub(1);
        let fraction = ((time - times[before]) / (times[after] - times[before]).max(1e-9))
            .clamp(0.0, 1.0) as f32;
        out.scaled_add(1.0 - fraction, &values.row(before));
        out.scaled_add(fraction, &values.row(after));
    }
    resampled
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn blocks_that_disagree_join_without_a_step() {
        for rows in [1, 100, 101, 180, 181, 777] {
            let mut fade = Crossfade::new(rows, 1, 100, 20);
            for (index, block) in fade.blocks.clone().into_iter().enumerate() {
                let values = Array2::from_elem((block.len(), 1), 1.0 + (index % 2) as f32);
                fade.add(index, values.view());
            }
            let joined = fade.finish().into_raw_vec_and_offset().0;
            assert!(joined.iter().all(|value| (1.0..=2.0).contains(value)), "{rows}");
            assert!(joined.windows(2).all(|pair| (pair[1] - pair[0]).abs() < 0.1), "{joined:?}");
        }
    }
}
