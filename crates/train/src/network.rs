//! The correction's network in burn's operations, which give its gradient.

use alive_lipsync::{Layout, RMS_EPSILON};
use burn::tensor::Tensor;
use burn::tensor::activation::silu;
use ndarray::Array2;
use rand::RngExt;
use rand_chacha::ChaCha8Rng;

/// Random matrices, with zero biases and a zero last layer: the network starts by adding nothing.
pub(crate) fn first_weights(layout: &Layout, rng: &mut ChaCha8Rng) -> Vec<Array2<f32>> {
    let sizes = layout.weight_sizes();
    let fill = |(number, &size): (usize, &(usize, usize))| {
        let is_random = number % 2 == 0 && number + 2 < sizes.len();
        let limit = if is_random { (size.0 as f32).sqrt().recip() } else { 0.0 };
        Array2::from_shape_simple_fn(size, || limit * rng.random_range(-1.0..1.0))
    };
    sizes.iter().enumerate().map(fill).collect()
}

pub(crate) struct Network {
    weights: Vec<Tensor<2>>,
}

impl Network {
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
    let size = ((stream.clone() * stream.clone()).mean_dim(2) + RMS_EPSILON).sqrt();
    stream * size.recip()
}

#[cfg(test)]
mod tests {
    use alive_lipsync::NetworkSettings;
    use rand::SeedableRng;

    use super::*;
    use crate::tensors::{tensor, values_on_cpu};
    use crate::test_face::assert_close;

    #[test]
    fn inference_without_burn_gives_the_same_outputs() {
        let (mut rng, device) = (ChaCha8Rng::seed_from_u64(1), burn::tensor::Device::flex());
        let mut random = |size| Array2::from_shape_simple_fn(size, || rng.random_range(-0.5..0.5));
        let settings = NetworkSettings { width: 12, dilations: vec![1, 7, 2] };
        let (sizes, input) = (settings.sizes(5, 3), random((600, 5)));
        let weights = Vec::from_iter(sizes.iter().map(|&size| random(size)));
        let flat = Vec::from_iter(weights.iter().flatten().copied());
        let network = Network::learning(&tensor(flat.clone(), [flat.len()], &device), &sizes);
        let rows =
            Tensor::from_inner(tensor(input.iter().copied().collect(), [1, 600, 5], &device));
        let expected = values_on_cpu(network.forward(rows, &settings.dilations, |all| all).inner());
        let found = Vec::from_iter(settings.forward(&weights, input.view()));
        assert_close(&found, &expected, 1e-5);
    }
}
