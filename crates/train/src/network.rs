//! A stack of dilated convolutions in time, written as shifted matrix products.
//!
//! Nothing is padded inside: each layer shortens the sequence, so a row's output depends only on
//! the rows within its context, and blocks of any size join without a seam.

use burn::tensor::activation::silu;
use burn::tensor::{Device, Tensor};
use ndarray::Array2;
use rand::RngExt;
use rand_chacha::ChaCha8Rng;
use serde::{Deserialize, Serialize};

use crate::device::tensor;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NetworkSettings {
    pub width: usize,
    pub dilations: Vec<usize>,
}

impl NetworkSettings {
    /// Rows heard on each side of an output row.
    pub fn context_rows(&self) -> usize {
        self.dilations.iter().sum()
    }

    /// The size of each layer's matrix and then its bias, from first to last.
    pub(crate) fn sizes(&self, inputs: usize, outputs: usize) -> Vec<(usize, usize)> {
        let middle = self.dilations.iter().map(|_| (3 * self.width, self.width));
        let layers =
            [(inputs, self.width)].into_iter().chain(middle).chain([(self.width, outputs)]);
        layers.flat_map(|(from, to)| [(from, to), (1, to)]).collect()
    }

    /// Random matrices, with zero biases and a zero last layer: the network starts by adding nothing.
    pub(crate) fn first_weights(
        &self,
        inputs: usize,
        outputs: usize,
        rng: &mut ChaCha8Rng,
    ) -> Vec<Array2<f32>> {
        let sizes = self.sizes(inputs, outputs);
        let fill = |(number, &size): (usize, &(usize, usize))| {
            let is_random = number % 2 == 0 && number + 2 < sizes.len();
            let limit = if is_random { (size.0 as f32).sqrt().recip() } else { 0.0 };
            Array2::from_shape_simple_fn(size, || limit * rng.random_range(-1.0..1.0))
        };
        sizes.iter().enumerate().map(fill).collect()
    }
}

pub(crate) struct Network {
    weights: Vec<Tensor<2>>,
}

impl Network {
    pub fn fixed(weights: &[Array2<f32>], device: &Device) -> Self {
        let layer = |matrix: &Array2<f32>| {
            tensor(matrix.iter().copied().collect(), [matrix.nrows(), matrix.ncols()], device)
        };
        Self { weights: weights.iter().map(layer).collect() }
    }

    /// From all its weights in one vector, for one call of [`Network::gradient`].
    pub fn learning(all: &Tensor<1>, sizes: &[(usize, usize)]) -> Self {
        let mut end = 0;
        let layer = |&(from, to): &(usize, usize)| {
            end += from * to;
            let part = all.clone().narrow(0, end - from * to, from * to).reshape([from, to]);
            Tensor::from_inner(part).require_grad()
        };
        Self { weights: sizes.iter().map(layer).collect() }
    }

    /// By all its weights, in one vector.
    pub fn gradient(self, loss: Tensor<1>) -> Tensor<1> {
        let mut gradients = loss.backward();
        let flat = |weights: &Tensor<2>| {
            weights.grad_remove(&mut gradients).expect("every weight is used").flatten(0, 1)
        };
        Tensor::cat(self.weights.iter().map(flat).collect(), 0)
    }

    /// `[windows, rows, inputs]` to `[windows, rows less the context on each side, outputs]`.
    pub fn forward(
        &self,
        input: Tensor<3>,
        dilations: &[usize],
        mut dropout: impl FnMut(Tensor<3>) -> Tensor<3>,
    ) -> Tensor<3> {
        let mut stream = self.layer(0, input);
        for (number, &dilation) in dilations.iter().enumerate() {
            let rows = stream.dims()[1] - 2 * dilation;
            let normal = unit_rms(stream.clone());
            let taps = (0..3).map(|tap| normal.clone().narrow(1, tap * dilation, rows)).collect();
            let change = silu(self.layer(number + 1, Tensor::cat(taps, 2)));
            stream = stream.narrow(1, dilation, rows) + dropout(change);
        }
        self.layer(dilations.len() + 1, stream)
    }

    fn layer(&self, number: usize, input: Tensor<3>) -> Tensor<3> {
        let [windows, rows, from] = input.dims();
        let output = input.reshape([windows * rows, from]).matmul(self.weights[2 * number].clone())
            + self.weights[2 * number + 1].clone();
        let to = output.dims()[1];
        output.reshape([windows, rows, to])
    }
}

fn unit_rms(stream: Tensor<3>) -> Tensor<3> {
    let size = ((stream.clone() * stream.clone()).mean_dim(2) + 1e-5).sqrt();
    stream * size.recip()
}
