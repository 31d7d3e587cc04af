//! Lays the network's weights out as one vector, which is how both devices train them.

use std::ops::Range;

use alive_lipsync::Layout;
use ndarray::{Array2, ArrayView2, ArrayViewMut2, s};
use rand::RngExt;
use rand_chacha::ChaCha8Rng;

/// Channels are padded to a multiple of this, which is two of the widest SIMD vectors. The weights
/// of the padding are zero and get no gradient.
pub(crate) const PADDING: usize = 32;
pub(crate) const TAPS: usize = 3;

/// A row-major matrix, followed by its bias as one more row.
#[derive(Clone, Copy)]
pub(crate) struct Layer {
    pub start: usize,
    pub inputs: usize,
    pub outputs: usize,
}

impl Layer {
    pub fn matrix(self) -> Range<usize> {
        self.start..self.start + self.inputs * self.outputs
    }

    pub fn bias(self) -> Range<usize> {
        self.matrix().end..self.matrix().end + self.outputs
    }

    /// The part of a block's matrix that multiplies one of its taps.
    pub fn tap(self, tap: usize) -> Range<usize> {
        let size = self.inputs / TAPS * self.outputs;
        self.start + tap * size..self.start + (tap + 1) * size
    }
}

pub(crate) struct FlatNetwork {
    pub first: Layer,
    /// Each residual block, with its dilation.
    pub blocks: Vec<(Layer, usize)>,
    pub last: Layer,
    /// The number of hidden channels, without padding.
    pub width: usize,
    sizes: Vec<(usize, usize)>,
}

impl FlatNetwork {
    pub fn new(layout: &Layout) -> Self {
        let [width, outputs] =
            [layout.network.width, layout.outputs.len()].map(|n| n.next_multiple_of(PADDING));
        let mut end = 0;
        let mut layer = |inputs, outputs| {
            let layer = Layer { start: end, inputs, outputs };
            end = layer.bias().end;
            layer
        };
        let first = layer(layout.input_means.len(), width);
        let dilations = layout.network.dilations.iter();
        let blocks = dilations.map(|&dilation| (layer(TAPS * width, width), dilation)).collect();
        let last = layer(width, outputs);
        Self { first, blocks, last, width: layout.network.width, sizes: layout.weight_sizes() }
    }

    pub fn weight_count(&self) -> usize {
        self.last.bias().end
    }

    /// For each of a correction's matrices and biases: its place, its padded columns, and its taps.
    fn places(&self) -> impl Iterator<Item = (Range<usize>, usize, usize)> {
        let blocks = self.blocks.iter().map(|&(layer, _)| (layer, TAPS));
        let layers = [(self.first, 1)].into_iter().chain(blocks).chain([(self.last, 1)]);
        layers.flat_map(|(l, taps)| [(l.matrix(), l.outputs, taps), (l.bias(), l.outputs, 1)])
    }

    pub fn flatten(&self, weights: &[Array2<f32>]) -> Vec<f32> {
        let mut flat = vec![0.0; self.weight_count()];
        for ((place, columns, taps), matrix) in self.places().zip(weights) {
            let (rows, size) = (matrix.nrows() / taps, place.len() / taps);
            for (tap, values) in flat[place].chunks_mut(size).enumerate() {
                let padded = ArrayViewMut2::from_shape((size / columns, columns), values);
                let mut part = padded.expect("whole rows").slice_move(s![..rows, ..matrix.ncols()]);
                part.assign(&matrix.slice(s![tap * rows..(tap + 1) * rows, ..]));
            }
        }
        flat
    }

    pub fn unflatten(&self, flat: &[f32]) -> Vec<Array2<f32>> {
        let matrix = |((place, columns, taps), &size): ((Range<usize>, _, _), &(usize, usize))| {
            let padded = ArrayView2::from_shape((place.len() / columns, columns), &flat[place]);
            let padded = padded.expect("whole rows");
            let [rows, padded_rows]: [usize; 2] = [size.0, padded.nrows()].map(|n| n / taps);
            Array2::from_shape_fn(size, |(i, j)| padded[(i / rows * padded_rows + i % rows, j)])
        };
        self.places().zip(&self.sizes).map(matrix).collect()
    }
}

/// The biases and the last layer start at zero, so an untrained network outputs zero.
pub(crate) fn initial_weights(layout: &Layout, rng: &mut ChaCha8Rng) -> Vec<Array2<f32>> {
    let sizes = layout.weight_sizes();
    let fill = |(index, &size): (usize, &(usize, usize))| {
        let is_random = index % 2 == 0 && index + 2 < sizes.len();
        let limit = if is_random { (size.0 as f32).sqrt().recip() } else { 0.0 };
        Array2::from_shape_simple_fn(size, || limit * rng.random_range(-1.0..1.0))
    };
    sizes.iter().enumerate().map(fill).collect()
}
