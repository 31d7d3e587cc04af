//! Implements the correction's network in burn, for automatic differentiation.

use alive_lipsync::{Layout, RMS_EPSILON};
use burn::tensor::Tensor;
use burn::tensor::activation::silu;
use ndarray::Array2;
use rand::RngExt;
use rand_chacha::ChaCha8Rng;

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

pub(crate) struct Network {
    weights: Vec<Tensor<2>>,
}

impl Network {
    /// Splits the flat weights into layers that track gradients for one [`Network::gradient`] call.
    pub fn trainable(flat: &Tensor<1>, sizes: &[(usize, usize)]) -> Self {
        let mut end = 0;
        let layer = |&(m, n): &(usize, usize)| {
            end += m * n;
            let part = flat.clone().narrow(0, end - m * n, m * n).reshape([m, n]);
            Tensor::from_inner(part).require_grad()
        };
        Self { weights: sizes.iter().map(layer).collect() }
    }

    /// Returns the gradient of all the weights, as one vector.
    pub fn gradient(self, loss: Tensor<1>) -> Tensor<1> {
        let mut gradients = loss.backward();
        let flat = |weights: &Tensor<2>| {
            weights.grad_remove(&mut gradients).expect("every weight is used").flatten(0, 1)
        };
        Tensor::cat(self.weights.iter().map(flat).collect(), 0)
    }

    /// Maps `[batch, rows, inputs]` to `[batch, rows - 2 * context, outputs]`.
    pub fn forward(
        &self,
        input: Tensor<3>,
        dilations: &[usize],
        mut dropout: impl FnMut(Tensor<3>) -> Tensor<3>,
    ) -> Tensor<3> {
        let mut hidden = self.layer(0, input);
        for (index, &dilation) in dilations.iter().enumerate() {
            let rows = hidden.dims()[1] - 2 * dilation;
            let normed = rms_norm(hidden.clone());
            let taps = (0..3).map(|tap| normed.clone().narrow(1, tap * dilation, rows)).collect();
            let update = silu(self.layer(index + 1, Tensor::cat(taps, 2)));
            hidden = hidden.narrow(1, dilation, rows) + dropout(update);
        }
        self.layer(dilations.len() + 1, hidden)
    }

    fn layer(&self, index: usize, input: Tensor<3>) -> Tensor<3> {
        let [batch, rows, fan_in] = input.dims();
        let output = input.reshape([batch * rows, fan_in]).matmul(self.weights[2 * index].clone())
            + self.weights[2 * index + 1].clone();
        let fan_out = output.dims()[1];
        output.reshape([batch, rows, fan_out])
    }
}

fn rms_norm(hidden: Tensor<3>) -> Tensor<3> {
    let rms = ((hidden.clone() * hidden.clone()).mean_dim(2) + RMS_EPSILON).sqrt();
    hidden * rms.recip()
}

#[cfg(test)]
mod tests {
    use alive_lipsync::NetworkSettings;
    use rand::SeedableRng;

    use super::*;
    use crate::tensors::{read_cpu_tensor, tensor};
    use crate::test_face::assert_close;

    #[test]
    fn inference_without_burn_gives_the_same_outputs() {
        let (mut rng, device) = (ChaCha8Rng::seed_from_u64(1), burn::tensor::Device::flex());
        let mut random = |size| Array2::from_shape_simple_fn(size, || rng.random_range(-0.5..0.5));
        let settings = NetworkSettings { width: 12, dilations: vec![1, 7, 2] };
        let (sizes, input) = (settings.weight_sizes(5, 3), random((600, 5)));
        let weights = Vec::from_iter(sizes.iter().map(|&size| random(size)));
        let flat = Vec::from_iter(weights.iter().flatten().copied());
        let network = Network::trainable(&tensor(flat.clone(), [flat.len()], &device), &sizes);
        let rows =
            Tensor::from_inner(tensor(input.iter().copied().collect(), [1, 600, 5], &device));
        let expected = read_cpu_tensor(network.forward(rows, &settings.dilations, |x| x).inner());
        let actual = Vec::from_iter(settings.forward(&weights, input.view()));
        assert_close(&actual, &expected, 1e-5);
    }
}
