//! The network's forward and backward passes on the CPU, for one window.

use alive_lipsync::RMS_EPSILON;
use fearless_simd::{Level, dispatch};
use rten_simd::SimdUnaryOp;
use rten_vecmath::Sigmoid;

use crate::dropout::{Dropout, layer_offset};
use crate::matmul::{add_product, add_transposed_product, dot};
use crate::weights::{FlatNetwork, Layer, TAPS};

/// The dropout inside the network, for one window.
#[derive(Clone, Copy)]
pub(crate) struct Mask {
    pub dropout: Dropout,
    pub key: u32,
    /// The number of the window's first row within its batch.
    pub first_row: usize,
}

/// One window's values, which are kept between steps so that a step allocates little.
#[derive(Default)]
pub(crate) struct Activations {
    pub input: Vec<f32>,
    /// The forward pass writes this, and the backward pass expects its gradient in its place.
    pub output: Vec<f32>,
    /// Each block updates the middle rows in place. The backward pass turns it into its gradient.
    hidden: Vec<f32>,
    blocks: Vec<BlockValues>,
    scratch: Vec<f32>,
}

#[derive(Default)]
struct BlockValues {
    normalised: Vec<f32>,
    inverse_rms: Vec<f32>,
    /// The derivative of the block's update with respect to its linear layer's output.
    slopes: Vec<f32>,
}

impl Activations {
    pub fn forward(&mut self, network: &FlatNetwork, weights: &[f32], mask: Mask) {
        let FlatNetwork { first, last, .. } = *network;
        let (columns, rows) = (first.outputs, self.input.len() / first.inputs);
        repeat_row(&mut self.hidden, &weights[first.bias()], rows);
        add_product(&mut self.hidden, &self.input, &weights[first.matrix()], columns);
        self.blocks.resize_with(network.blocks.len(), BlockValues::default);
        let mut hidden = &mut self.hidden[..];
        for (index, (&(layer, dilation), values)) in
            network.blocks.iter().zip(&mut self.blocks).enumerate()
        {
            values.normalise(hidden, columns, network.width);
            let (margin, end) = (dilation * columns, hidden.len());
            hidden = &mut hidden[margin..end - margin];
            repeat_row(&mut values.slopes, &weights[layer.bias()], hidden.len() / columns);
            for tap in 0..TAPS {
                let input = &values.normalised[tap * margin..];
                add_product(&mut values.slopes, input, &weights[layer.tap(tap)], columns);
            }
            self.scratch.clone_from(&values.slopes);
            Sigmoid {}.map_mut(&mut self.scratch);
            let key = mask.key.wrapping_add(layer_offset(index + 1));
            let (dropout, first) = (mask.dropout, mask.first_row * columns);
            dispatch!(Level::new(), _ => {
                let count = hidden.len();
                let (slopes, gates) = (&mut values.slopes[..count], &self.scratch[..count]);
                for (n, hidden) in hidden.iter_mut().enumerate() {
                    let (linear, kept) = (slopes[n], gates[n] * dropout.factor(key, first + n));
                    *hidden += linear * kept;
                    slopes[n] = kept * (1.0 + linear * (1.0 - gates[n]));
                }
            });
        }
        repeat_row(&mut self.output, &weights[last.bias()], hidden.len() / columns);
        add_product(&mut self.output, hidden, &weights[last.matrix()], last.outputs);
    }

    /// Adds the weights' gradient to `gradient`. `transposed` is from [`transpose_weights`].
    pub fn backward(&mut self, network: &FlatNetwork, transposed: &[f32], gradient: &mut [f32]) {
        let FlatNetwork { first, last, .. } = *network;
        let (columns, size) = (first.outputs, self.hidden.len());
        let mut start = columns * network.blocks.iter().map(|block| block.1).sum::<usize>();
        add_layer_gradient(gradient, last, &self.hidden[start..], &self.output);
        let grad_hidden = &mut self.hidden;
        grad_hidden.fill(0.0);
        let middle = &mut grad_hidden[start..size - start];
        add_product(middle, &self.output, &transposed[last.matrix()], columns);
        for (&(layer, dilation), values) in network.blocks.iter().zip(&mut self.blocks).rev() {
            let (margin, grad_linear) = (dilation * columns, &mut values.slopes);
            grad_linear.iter_mut().zip(&grad_hidden[start..]).for_each(|(slope, by)| *slope *= by);
            add_rows_to(&mut gradient[layer.bias()], grad_linear);
            self.scratch.clear();
            self.scratch.resize(values.normalised.len(), 0.0);
            for tap in 0..TAPS {
                let (input, place) = (&values.normalised[tap * margin..], layer.tap(tap));
                add_transposed_product(&mut gradient[place.clone()], input, grad_linear, columns);
                let grad_input = &mut self.scratch[tap * margin..][..grad_linear.len()];
                add_product(grad_input, grad_linear, &transposed[place], columns);
            }
            start -= margin;
            values.add_input_gradient(&self.scratch, &mut grad_hidden[start..], network.width);
        }
        add_layer_gradient(gradient, first, &self.input, grad_hidden);
    }
}

impl BlockValues {
    fn normalise(&mut self, hidden: &[f32], columns: usize, width: usize) {
        self.normalised.resize(hidden.len(), 0.0);
        self.inverse_rms.clear();
        let rows = hidden.chunks_exact(columns).zip(self.normalised.chunks_exact_mut(columns));
        dispatch!(Level::new(), simd => {
            for (row, normalised) in rows {
                let inverse = (dot(simd, row, row) / width as f32 + RMS_EPSILON).sqrt().recip();
                for (normalised, value) in normalised.iter_mut().zip(row) {
                    *normalised = value * inverse;
                }
                self.inverse_rms.push(inverse);
            }
        });
    }

    /// Backpropagates through [`Self::normalise`].
    fn add_input_gradient(&self, grad_normalised: &[f32], grad_hidden: &mut [f32], width: usize) {
        let columns = self.normalised.len() / self.inverse_rms.len();
        let rows = self.normalised.chunks_exact(columns).zip(grad_normalised.chunks_exact(columns));
        let rows = rows.zip(grad_hidden.chunks_exact_mut(columns)).zip(&self.inverse_rms);
        dispatch!(Level::new(), simd => {
            for (((row, by_row), sums), inverse) in rows {
                let along = dot(simd, row, by_row) / width as f32;
                for ((sum, value), by) in sums.iter_mut().zip(row).zip(by_row) {
                    *sum += inverse * (by - value * along);
                }
            }
        });
    }
}

/// Transposes, each in its own place, the matrices that the backward pass multiplies by.
pub(crate) fn transpose_weights(network: &FlatNetwork, weights: &[f32], transposed: &mut [f32]) {
    let taps = network.blocks.iter().flat_map(|(layer, _)| (0..TAPS).map(|tap| layer.tap(tap)));
    for place in taps.chain([network.last.matrix()]) {
        let (rows, columns) = (network.first.outputs, place.len() / network.first.outputs);
        transpose::transpose(&weights[place.clone()], &mut transposed[place], columns, rows);
    }
}

fn add_layer_gradient(gradient: &mut [f32], layer: Layer, input: &[f32], grad_output: &[f32]) {
    add_transposed_product(&mut gradient[layer.matrix()], input, grad_output, layer.outputs);
    add_rows_to(&mut gradient[layer.bias()], grad_output);
}

fn add_rows_to(sums: &mut [f32], rows: &[f32]) {
    for row in rows.chunks_exact(sums.len()) {
        sums.iter_mut().zip(row).for_each(|(sum, value)| *sum += value);
    }
}

fn repeat_row(matrix: &mut Vec<f32>, row: &[f32], count: usize) {
    matrix.clear();
    (0..count).for_each(|_| matrix.extend_from_slice(row));
}

#[cfg(test)]
mod tests {
    use alive_lipsync::{Layout, NetworkSettings, Output};
    use alive_rig::Control;
    use ndarray::{Array2, ArrayView2, s};
    use rand::{RngExt, SeedableRng};
    use rand_chacha::ChaCha8Rng;

    use super::*;
    use crate::test_face::assert_close;
    use crate::weights::PADDING;

    /// Returns a layout with padding in every layer, its weights, and an input of 41 rows.
    fn example() -> (Layout, Vec<Array2<f32>>, Array2<f32>) {
        let mut rng = ChaCha8Rng::seed_from_u64(1);
        let mut random = |size| Array2::from_shape_simple_fn(size, || rng.random_range(-0.4..0.4));
        let layout = Layout {
            network: NetworkSettings { width: 35, dilations: vec![1, 7, 2] },
            outputs: vec![Output::pass_through(&Control::unit("a"), &[]); 3],
            input_means: vec![0.0; 5],
            input_stds: vec![1.0; 5],
            rest: vec![0.0; 3],
            mouth: None,
        };
        let weights = layout.weight_sizes().into_iter().map(&mut random).collect();
        (layout, weights, random((41, 5)))
    }

    fn forward(network: &FlatNetwork, flat: &[f32], input: &Array2<f32>, rate: f32) -> Activations {
        let input = input.iter().copied().collect();
        let mut values = Activations { input, ..Default::default() };
        values.forward(network, flat, Mask { dropout: Dropout::new(rate), key: 5, first_row: 9 });
        values
    }

    #[test]
    fn the_forward_pass_gives_the_outputs_of_inference() {
        let (layout, weights, input) = example();
        let network = FlatNetwork::new(&layout);
        let flat = network.flatten(&weights);
        assert_eq!(network.unflatten(&flat), weights);
        let output = forward(&network, &flat, &input, 0.0).output;
        let output = ArrayView2::from_shape((21, PADDING), &output).unwrap();
        let expected = layout.network.forward(&weights, input.view());
        let actual = Vec::from_iter(output.slice(s![.., ..3]).iter().copied());
        assert_close(&actual, expected.as_slice().unwrap(), 1e-5);
    }

    #[test]
    fn the_gradient_matches_finite_differences_and_leaves_the_padding_at_zero() {
        let (layout, weights, input) = example();
        let network = FlatNetwork::new(&layout);
        let flat = network.flatten(&weights);
        let slope = |n: usize| if n % PADDING < 3 { (n as f32).sin() } else { 0.0 };
        let mut values = forward(&network, &flat, &input, 0.2);
        values.output = (0..values.output.len()).map(slope).collect();
        let [mut transposed, mut gradient] = [(); 2].map(|()| vec![0.0; flat.len()]);
        transpose_weights(&network, &flat, &mut transposed);
        values.backward(&network, &transposed, &mut gradient);
        let matrices = network.unflatten(&gradient);
        assert_eq!(network.flatten(&matrices), gradient);

        for (index, matrix) in matrices.iter().enumerate() {
            let places = matrix.indexed_iter().step_by(matrix.len().div_ceil(12));
            let (actual, expected): (Vec<f32>, Vec<f32>) = places
                .map(|(place, &actual)| {
                    let loss_at = |step: f32| -> f32 {
                        let mut weights = weights.clone();
                        weights[index][place] += step;
                        let values = forward(&network, &network.flatten(&weights), &input, 0.2);
                        values.output.iter().enumerate().map(|(n, value)| slope(n) * value).sum()
                    };
                    (actual, (loss_at(2e-3) - loss_at(-2e-3)) / 4e-3)
                })
                .unzip();
            assert_close(&actual, &expected, 5e-3);
        }
    }
}
