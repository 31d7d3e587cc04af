//! Draws a step's windows from the training examples, and gathers the network's input for them.

use std::ops::Range;

use alive_lipsync::{Layout, clamp_row, rows_around};
use fearless_simd::{Level, dispatch};
use ndarray::aview_mut1;
use rand::RngExt;
use rand_chacha::ChaCha8Rng;

use crate::TrainingExample;
use crate::dropout::Dropout;
use crate::loss::Frame;

/// A window keeps at most this many frames for each of its rows, which is 400 frames a second.
pub(crate) const MAX_FRAMES_PER_ROW: usize = 8;

/// A range of network output rows in one example, and the video frames within them.
pub(crate) struct Window<'a> {
    pub example: &'a TrainingExample<'a>,
    pub rows: Range<i64>,
    pub frames: Range<usize>,
}

impl<'a> Window<'a> {
    /// Centres a window on a random frame, then shifts it to fit inside its example if possible.
    pub fn draw(examples: &'a [TrainingExample<'a>], rows: usize, rng: &mut ChaCha8Rng) -> Self {
        let mut frame = rng.random_range(0..examples.iter().map(|e| e.times.len()).sum::<usize>());
        let mut examples = examples.iter();
        let example = loop {
            let example = examples.next().expect("the frame is in one of the examples");
            match frame.checked_sub(example.times.len()) {
                Some(remainder) => frame = remainder,
                None => break example,
            }
        };
        let row = |time: &f64| rows_around(*time)[0].0;
        let (times, length) = (&example.times, rows as i64);
        let last_start = row(&times[times.len() - 1]) + 2 - length;
        let start = (row(&times[frame]) + 1 - length / 2).min(last_start).max(row(&times[0]));
        let first_at = |limit: i64| times.partition_point(|t| row(t) < limit);
        let (first, end) = (first_at(start), first_at(start + length - 1));
        let end = end.min(first + rows * MAX_FRAMES_PER_ROW);
        // Rows that no frame reads would be computed for nothing.
        Self { example, rows: row(&times[first])..row(&times[end - 1]) + 2, frames: first..end }
    }

    pub fn row_count(&self) -> usize {
        (self.rows.end - self.rows.start) as usize
    }

    pub fn times(&self) -> &'a [f64] {
        &self.example.times[self.frames.clone()]
    }

    pub fn targets(&self) -> impl Iterator<Item = Frame<'a>> + use<'a> {
        let first = self.example.first_frame;
        self.example.targets.frames(first + self.frames.start..first + self.frames.end)
    }
}

pub(crate) struct Batch<'a> {
    pub windows: Vec<Window<'a>>,
    /// The dropout masks follow from this.
    pub key: u32,
    /// The rows of a batch are numbered as if each window began this many after the last.
    pub window_stride: usize,
    pub input_dropout: Dropout,
}

impl Batch<'_> {
    pub fn frame_count(&self) -> usize {
        self.windows.iter().map(|window| window.frames.len()).sum()
    }

    /// Writes the normalised input of one window and its context, with dropout, row by row.
    pub fn gather_input(&self, index: usize, layout: &Layout, input: &mut Vec<f32>) {
        let (window, columns) = (&self.windows[index], layout.input_means.len());
        let (speech, context) = (window.example.features, layout.network.context_rows());
        input.resize((window.row_count() + 2 * context) * columns, 0.0);
        dispatch!(Level::new(), _ => {
            for (row, values) in input.chunks_exact_mut(columns).enumerate() {
                let source = clamp_row(speech, window.rows.start + row as i64 - context as i64);
                let (features, curves) = values.split_at_mut(speech.features.ncols());
                aview_mut1(features).assign(&speech.features.row(source));
                aview_mut1(curves).assign(&speech.curves.row(source));
                let first = (index * self.window_stride + row) * columns;
                let (means, stds) = (&layout.input_means[..columns], &layout.input_stds[..columns]);
                let (dropout, key) = (self.input_dropout, self.key);
                for (n, value) in values.iter_mut().enumerate() {
                    *value = (*value - means[n]) / stds[n] * dropout.factor(key, first + n);
                }
            }
        });
    }
}
