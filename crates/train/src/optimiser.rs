//! AdamW on all the weights as one vector.
//!
//! burn's own starts twenty kernels for each layer's matrix and bias, and loads its saved state onto
//! a GPU whether or not there is one.

use burn::tensor::{Device, Tensor};

use crate::CorrectionError;
use crate::device::{tensor, values};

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

    pub fn state(&self) -> Result<State, CorrectionError> {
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
    use burn::grad_clipping::GradientClipping;
    use burn::optim::{AdamWConfig, Optimizer};

    use super::*;
    use crate::device::values_on_cpu;

    #[test]
    fn it_steps_as_burns_own_does() {
        let device = Device::flex();
        let mut own = Optimiser::new(Optimiser::first_state(vec![0.5, -1.0, 2.0]), &device);
        let burns = AdamWConfig::new().with_weight_decay(0.3).with_epsilon(EPSILON).build();
        let (mut weights, mut state) = (own.weights.clone(), None);
        for (step, size) in [0.1, 5.0, -0.3, 1e-7, 2.0].into_iter().enumerate() {
            let gradient = tensor(vec![size, 0.2, -0.5 * size], [3], &device);
            own.step(step, gradient.clone(), 0.1, 0.3);
            let clipped = GradientClipping::Norm(LONGEST_GRADIENT).clip_gradient(gradient);
            (weights, state) = burns.step(0.1, weights, clipped, state);
        }
        assert!(values_on_cpu((weights - own.weights).abs().max())[0] < 1e-5);
    }
}
