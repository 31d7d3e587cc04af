//! A stack of dilated convolutions in time, written as shifted matrix products.
//!
//! Nothing is padded inside: each layer shortens the sequence, so a row's output depends only on
//! the rows within its context, and blocks of any size join without a seam.

use burn::module::{Module, Param, ParamId};
use burn::tensor::activation::silu;
use burn::tensor::{Device, Tensor, TensorData};
use ndarray::Array2;
use rand::RngExt;
use rand_chacha::ChaCha8Rng;
use serde::{Deserialize, Serialize};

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

#[derive(Module, Debug)]
pub(crate) struct Network {
    weights: Vec<Param<Tensor<2>>>,
}

impl Network {
    pub fn new(weights: &[Array2<f32>], device: &Device, learns: bool) -> Self {
        // Fixed ids let a saved optimiser find its parameters again.
        let parameter = |(id, matrix): (u64, &Array2<f32>)| {
            let data =
                TensorData::new(matrix.iter().copied().collect(), [matrix.nrows(), matrix.ncols()]);
            let tensor = Tensor::from_data(data, device);
            Param::initialized(
                ParamId::from(id),
                if learns { tensor.require_grad() } else { tensor },
            )
        };
        Self { weights: (1..).zip(weights).map(parameter).collect() }
    }

    pub fn weights(&self) -> Vec<Array2<f32>> {
        let matrix = |parameter: &Param<Tensor<2>>| {
            Array2::from_shape_vec(parameter.val().dims(), values(parameter.val()))
                .expect("its own size")
        };
        self.weights.iter().map(matrix).collect()
    }

    /// `[windows, rows, inputs]` to `[windows, rows less the context on each side, outputs]`.
    pub fn forward(
        &self,
        input: Tensor<3>,
        dilations: &[usize],
        mut dropout: impl FnMut(Tensor<3>) -> Tensor<3>,
    ) -> Tensor<3> {
        let mut stream = self.layer(0, dropout(input));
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
        let output = input.reshape([windows * rows, from]).matmul(self.weights[2 * number].val())
            + self.weights[2 * number + 1].val();
        let to = output.dims()[1];
        output.reshape([windows, rows, to])
    }
}

fn unit_rms(stream: Tensor<3>) -> Tensor<3> {
    let size = ((stream.clone() * stream.clone()).mean_dim(2) + 1e-5).sqrt();
    stream * size.recip()
}

pub(crate) fn values<const D: usize>(tensor: Tensor<D>) -> Vec<f32> {
    tensor.try_into_vec_as().expect("a float tensor on the CPU can be read")
}
