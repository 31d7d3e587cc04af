//! Hearing a long sound a block at a time, and joining the results.

use std::ops::Range;

use alive_media::{SAMPLE_RATE, Sound};
use ndarray::{Array2, ArrayView2};

use crate::ROWS_PER_SECOND;
use crate::drivers::{Observer, Progress, Result};

pub(crate) fn samples_in(seconds: f64) -> i64 {
    (seconds * f64::from(SAMPLE_RATE)).round() as i64
}

/// Gives `hear` each span's number and samples, with silence outside the sound. Spans start in order.
pub(crate) fn each_span(
    sound: Sound,
    spans: &[Range<i64>],
    observer: Observer,
    mut hear: impl FnMut(usize, &[f32]) -> Result<()>,
) -> Result<()> {
    let mut first = spans.first().map_or(0, |span| span.start.min(0));
    let mut held = vec![0.0; first.unsigned_abs() as usize];
    let (mut done, mut result) = (0, Ok(()));
    let mut take = |samples: &[f32]| {
        if result.is_ok() && done < spans.len() {
            held.extend(samples);
        }
        while let Some(span) =
            spans.get(done).filter(|span| result.is_ok() && span.end <= first + held.len() as i64)
        {
            held.drain(..(span.start - first) as usize);
            first = span.start;
            result = hear(done, &held[..(span.end - first) as usize]);
            done += 1;
            observer(Progress::SegmentedFeatures { done, total: spans.len() });
        }
    };
    let length = samples_in(sound.stream(&mut take)?);
    let end = spans.iter().map(|span| span.end).max().unwrap_or(0);
    take(&vec![0.0; (end - length).max(0) as usize]);
    result
}

/// Rows that are computed in overlapping blocks, each faded into the next so that there is no seam.
pub(crate) struct Crossfade {
    pub blocks: Vec<Range<usize>>,
    overlap: usize,
    joined: Array2<f32>,
    /// For each row, the weight of all that has been added to it.
    weights: Vec<f32>,
}

impl Crossfade {
    /// The last block ends with the rows, and is as long as the others.
    pub fn new(rows: usize, columns: usize, block: usize, overlap: usize) -> Self {
        let last = rows.saturating_sub(block);
        let blocks = (0..last)
            .step_by(block - overlap)
            .chain([last])
            .map(|start| start..rows.min(start + block));
        Self {
            blocks: blocks.collect(),
            overlap,
            joined: Array2::zeros((rows, columns)),
            weights: vec![0.0; rows],
        }
    }

    pub fn add(&mut self, block: usize, values: ArrayView2<f32>) {
        let rows = self.blocks[block].clone();
        for (row, values) in rows.clone().zip(values.outer_iter()) {
            let rising = if rows.start > 0 { row - rows.start + 1 } else { usize::MAX };
            let falling = if rows.end < self.weights.len() { rows.end - row } else { usize::MAX };
            let weight = rising.min(falling).min(self.overlap) as f32;
            self.weights[row] += weight;
            let share = weight / self.weights[row];
            self.joined
                .row_mut(row)
                .zip_mut_with(&values, |mean, value| *mean += (value - *mean) * share);
        }
    }

    pub fn finish(self) -> Array2<f32> {
        self.joined
    }
}

/// `values` at rising `times`, as a driver's rows: straight between them, and held past the ends.
pub(crate) fn at_rows(times: &[f64], values: ArrayView2<f32>, rows: usize) -> Array2<f32> {
    let mut resampled = Array2::zeros((rows, values.ncols()));
    for (row, mut out) in resampled.outer_iter_mut().enumerate() {
        let time = row as f64 / ROWS_PER_SECOND;
        let after = times.partition_point(|&other| other <= time).min(times.len() - 1);
        let before = after.saturating_sub(1);
        let share = ((time - times[before]) / (times[after] - times[before]).max(1e-9))
            .clamp(0.0, 1.0) as f32;
        out.scaled_add(1.0 - share, &values.row(before));
        out.scaled_add(share, &values.row(after));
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
            for (number, block) in fade.blocks.clone().into_iter().enumerate() {
                fade.add(
                    number,
                    Array2::from_elem((block.len(), 1), 1.0 + (number % 2) as f32).view(),
                );
            }
            let joined = fade.finish().into_raw_vec_and_offset().0;
            assert!(joined.iter().all(|value| (1.0..=2.0).contains(value)), "{rows}");
            assert!(joined.windows(2).all(|pair| (pair[1] - pair[0]).abs() < 0.1), "{joined:?}");
        }
    }
}
