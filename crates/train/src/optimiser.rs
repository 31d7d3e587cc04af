//! AdamW on all the weights as one vector.
//!
//! burn's own starts twenty kernels for each layer's matrix and bias, and loads its saved state onto
//! a GPU whether or not there is one.

use burn::tensor::{Device, Tensor};

use crate::TrainError;
use crate::tensors::{tensor, values};

const MEAN_KEPT: f32 = 0.9;
const SQUARE_KEPT: f32 = 0.999;
const EPSILON: f32 = 1e-7;
/// Of the gradient by all the weights together.
const LONGEST_GRADIENT: f32 = 1.0;

pub(crate) struct Optimiser {
    pub weights: Tensor<1>,
    mean: Tensor<1>,
    square: Tensor<1>,
}

/// The weights, then the running means of their gradients and of the gradients' squares.
pub(crate) type State = [Vec<f32>; 3];

impl Optimiser {
    pub fn new(state: State, device: &Device) -> Self {
        let count = state[0].len();
        let [weights, mean, square] = state.map(|values| tensor(values, [count], device));
        Self { weights, mean, square }
    }

    pub fn first_state(weights: Vec<f32>) -> State {
        let zeros = vec![0.0; weights.len()];
        [weights, zeros.clone(), zeros]
    }

    pub fn state(&self) -> Result<State, TrainError> {
        Ok([
            values(self.weights.clone())?,
            values(self.mean.clone())?,
            values(self.square.clone())?,
        ])
    }

    /// Steps count from 0.
    pub fn step(&mut self, step: usize, gradient: Tensor<1>, rate: f32, decay: f32) {
        let length = gradient.clone().square().sum().sqrt();
        let gradient = gradient / (length / LONGEST_GRADIENT).clamp_min(1.0);
        self.mean = self.mean.clone() * MEAN_KEPT + gradient.clone() * (1.0 - MEAN_KEPT);
        self.square = self.square.clone() * SQUARE_KEPT + gradient.square() * (1.0 - SQUARE_KEPT);
        let [mean_seen, square_seen] =
            [MEAN_KEPT, SQUARE_KEPT].map(|k| 1.0 - k.powi(step as i32 + 1));
        let direction =
            self.mean.clone() / (self.square.clone().sqrt() + EPSILON * square_seen.sqrt());
        self.weights = self.weights.clone() * (1.0 - rate * decay)
            - direction * (rate * square_seen.sqrt() / mean_seen);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tensors::values_on_cpu;
    use crate::test_face::assert_close;

    /// The reference is Loshchilov and Hutter's algorithm, one weight at a time.
    #[test]
    fn it_steps_as_plain_adamw_with_a_clipped_gradient_does() {
        let (device, mut weights) = (Device::flex(), [0.5f32, -1.0, 2.0]);
        let mut optimiser = Optimiser::new(Optimiser::first_state(weights.into()), &device);
        let (mut means, mut squares) = ([0.0f32; 3], [0.0f32; 3]);
        for (step, size) in (1..).zip([0.1, 5.0, -0.3, 1e-7, 2.0]) {
            let gradient = glam::vec3(size, 0.2, -0.5 * size);
            optimiser.step(
                step as usize - 1,
                tensor(gradient.to_array().into(), [3], &device),
                0.1,
                0.3,
            );
            for (i, slope) in gradient.clamp_length_max(1.0).to_array().into_iter().enumerate() {
                means[i] = 0.9 * means[i] + 0.1 * slope;
                squares[i] = 0.999 * squares[i] + 0.001 * slope * slope;
                let mean = means[i] / (1.0 - 0.9f32.powi(step));
                let square = squares[i] / (1.0 - 0.999f32.powi(step));
                weights[i] -= 0.1 * (0.3 * weights[i] + mean / (square.sqrt() + EPSILON));
            }
        }
        assert_close(&values_on_cpu(optimiser.weights), &weights, 5e-6);
    }
}
