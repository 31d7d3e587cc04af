//! A stack of dilated convolutions in time, written as shifted matrix products.
//!
//! The convolutions have no padding, so an output row depends only on the input rows within its
//! context, and blocks of any size join without a seam. The `train` crate has its own passes
//! for the same network, and tests that the two agree.

use ndarray::linalg::general_mat_mul;
use ndarray::{Array2, ArrayView2, Axis, s};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

/// Added to a row's mean square before the row is normalised, so that zeros stay finite.
pub const RMS_EPSILON: f32 = 1e-5;
/// One core computes this many rows at a time, so that they stay in its cache.
const CHUNK_ROWS: usize = 256;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NetworkSettings {
    pub width: usize,
    pub dilations: Vec<usize>,
}

impl NetworkSettings {
    /// How many input rows on each side of an output row affect it.
    pub fn context_rows(&self) -> usize {
        self.dilations.iter().sum()
    }

    /// Lists the weights' shapes layer by layer, with each matrix followed by its bias.
    pub fn weight_sizes(&self, inputs: usize, outputs: usize) -> Vec<(usize, usize)> {
        let blocks = self.dilations.iter().map(|_| (3 * self.width, self.width));
        let layers =
            [(inputs, self.width)].into_iter().chain(blocks).chain([(self.width, outputs)]);
        layers.flat_map(|(fan_in, fan_out)| [(fan_in, fan_out), (1, fan_out)]).collect()
    }

    /// Maps `[rows, inputs]` to `[rows - 2 × context_rows, outputs]`.
    pub fn forward(&self, weights: &[Array2<f32>], input: ArrayView2<f32>) -> Array2<f32> {
        let layer = |index: usize| &weights[2 * index..][..2];
        let mut hidden = linear(layer(0), &[input], |value| value);
        for (index, &dilation) in self.dilations.iter().enumerate() {
            let rows = hidden.nrows() - 2 * dilation;
            let mut normalised = hidden.clone();
            for mut row in normalised.outer_iter_mut() {
                row *= (row.dot(&row) / self.width as f32 + RMS_EPSILON).sqrt().recip();
            }
            let taps = [0, 1, 2]
                .map(|tap| normalised.slice(s![tap * dilation..tap * dilation + rows, ..]));
            let silu = |value: f32| value / (1.0 + (-value).exp());
            hidden = linear(layer(index + 1), &taps, silu)
                + hidden.slice(s![dilation..dilation + rows, ..]);
        }
        linear(layer(self.dilations.len() + 1), &[hidden.view()], |value| value)
    }
}

/// Computes `activation(input × matrix + bias)`, where the input is `taps` joined side by side.
fn linear(
    layer: &[Array2<f32>],
    taps: &[ArrayView2<f32>],
    activation: impl Fn(f32) -> f32 + Sync,
) -> Array2<f32> {
    let (matrix, bias) = (&layer[0], &layer[1]);
    let mut output = Array2::zeros((taps[0].nrows(), matrix.ncols())) + bias;
    let chunks = Vec::from_iter(output.axis_chunks_iter_mut(Axis(0), CHUNK_ROWS));
    chunks.into_par_iter().enumerate().for_each(|(index, mut chunk)| {
        let rows = index * CHUNK_ROWS..index * CHUNK_ROWS + chunk.nrows();
        for (tap, part) in taps.iter().zip(matrix.axis_chunks_iter(Axis(0), taps[0].ncols())) {
            general_mat_mul(1.0, &tap.slice(s![rows.clone(), ..]), &part, 1.0, &mut chunk);
        }
        chunk.mapv_inplace(&activation);
    });
    output
}
