//! Runs AdamW on all the weights as one vector.
//!
//! burn's optimiser is not used, because it launches twenty kernels for each matrix and bias, and
//! tries to load its saved state onto a GPU even on a machine that has none.

use burn::tensor::{Device, Tensor};

use crate::Result;
use crate::tensors::{read_back, tensor};

const BETA_1: f32 = 0.9;
const BETA_2: f32 = 0.999;
const EPSILON: f32 = 1e-7;
/// The gradient's global norm is clipped to this.
const MAX_GRADIENT_NORM: f32 = 1.0;

pub(crate) struct Optimiser {
    pub weights: Tensor<1>,
    mean: Tensor<1>,
    square: Tensor<1>,
}

/// The weights, then the running means of their gradients and of the gradients' squares.
pub(crate) type State = [Vec<f32>; 3];

pub(crate) fn initial_state(weights: Vec<f32>) -> State {
    let zeros = vec![0.0; weights.len()];
    [weights, zeros.clone(), zeros]
}

impl Optimiser {
    pub fn new(state: State, device: &Device) -> Self {
        let count = state[0].len();
        let [weights, mean, square] = state.map(|values| tensor(values, [count], device));
        Self { weights, mean, square }
    }

    pub fn state(&self) -> Result<State> {
        let read = |tensor: &Tensor<1>| read_back(tensor.clone());
        Ok([read(&self.weights)?, read(&self.mean)?, read(&self.square)?])
    }

    /// `step` counts from 0.
    pub fn step(&mut self, step: usize, gradient: Tensor<1>, lr: f32, decay: f32) {
        let norm = gradient.clone().square().sum().sqrt();
        let gradient = gradient / (norm / MAX_GRADIENT_NORM).clamp_min(1.0);
        self.mean = self.mean.clone() * BETA_1 + gradient.clone() * (1.0 - BETA_1);
        self.square = self.square.clone() * BETA_2 + gradient.square() * (1.0 - BETA_2);
        let [debias_1, debias_2] = [BETA_1, BETA_2].map(|beta| 1.0 - beta.powi(step as i32 + 1));
        let direction =
            self.mean.clone() / (self.square.clone().sqrt() + EPSILON * debias_2.sqrt());
        self.weights = self.weights.clone() * (1.0 - lr * decay)
            - direction * (lr * debias_2.sqrt() / debias_1);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tensors::read_cpu_tensor;
    use crate::test_face::assert_close;

    /// The reference is Loshchilov and Hutter's algorithm, one weight at a time.
    #[test]
    fn steps_match_reference_adamw_with_gradient_clipping() {
        let (device, mut weights) = (Device::flex(), [0.5f32, -1.0, 2.0]);
        let mut optimiser = Optimiser::new(initial_state(weights.into()), &device);
        let (mut means, mut squares) = ([0.0f32; 3], [0.0f32; 3]);
        for (step, size) in (1..).zip([0.1, 5.0, -0.3, 1e-7, 2.0]) {
            let gradient = glam::vec3(size, 0.2, -0.5 * size);
            let on_device = tensor(gradient.to_array().into(), [3], &device);
            optimiser.step(step as usize - 1, on_device, 0.1, 0.3);
            for (i, grad) in gradient.clamp_length_max(1.0).to_array().into_iter().enumerate() {
                means[i] = 0.9 * means[i] + 0.1 * grad;
                squares[i] = 0.999 * squares[i] + 0.001 * grad * grad;
                let mean = means[i] / (1.0 - 0.9f32.powi(step));
                let square = squares[i] / (1.0 - 0.999f32.powi(step));
                weights[i] -= 0.1 * (0.3 * weights[i] + mean / (square.sqrt() + EPSILON));
            }
        }
        assert_close(&read_cpu_tensor(optimiser.weights), &weights, 5e-6);
    }
}
