//! Runs AdamW on all the weights as one vector.

use fearless_simd::{Level, dispatch};

use crate::matmul::dot;

pub(crate) const BETA_1: f32 = 0.9;
pub(crate) const BETA_2: f32 = 0.999;
const EPSILON: f32 = 1e-7;
/// The gradient's global norm is clipped to this.
pub(crate) const MAX_GRADIENT_NORM: f32 = 1.0;

/// The weights, then the running means of their gradients and of the gradients' squares.
pub(crate) type State = [Vec<f32>; 3];

pub(crate) fn initial_state(weights: Vec<f32>) -> State {
    let zeros = vec![0.0; weights.len()];
    [weights, zeros.clone(), zeros]
}

/// The factors of one step, with the running means' bias already corrected.
#[derive(Clone, Copy)]
pub(crate) struct Update {
    pub shrink: f32,
    pub size: f32,
    pub epsilon: f32,
}

impl Update {
    /// `step` counts from 0.
    pub fn new(step: usize, learning_rate: f32, decay: f32) -> Self {
        let [debias_1, debias_2] = [BETA_1, BETA_2].map(|beta| 1.0 - beta.powi(step as i32 + 1));
        Self {
            shrink: 1.0 - learning_rate * decay,
            size: learning_rate * debias_2.sqrt() / debias_1,
            epsilon: EPSILON * debias_2.sqrt(),
        }
    }

    pub fn apply(self, [weights, means, squares]: &mut State, gradient: &[f32]) {
        let Self { shrink, size, epsilon } = self;
        dispatch!(Level::new(), simd => {
            let clip = (MAX_GRADIENT_NORM / dot(simd, gradient, gradient).sqrt()).min(1.0);
            let state = weights.iter_mut().zip(means.iter_mut()).zip(squares.iter_mut());
            for (((weight, mean), square), gradient) in state.zip(gradient) {
                let gradient = gradient * clip;
                *mean = flush(BETA_1 * *mean + (1.0 - BETA_1) * gradient);
                *square = flush(BETA_2 * *square + (1.0 - BETA_2) * gradient * gradient);
                *weight = *weight * shrink - size * *mean / (square.sqrt() + epsilon);
            }
        });
    }
}

/// A mean that gets no gradient decays to a subnormal number, with which a CPU is many times slower.
#[inline(always)]
fn flush(value: f32) -> f32 {
    if value.abs() < 1e-30 { 0.0 } else { value }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::test_face::assert_close;

    /// The reference is Loshchilov and Hutter's algorithm, one weight at a time.
    #[test]
    fn steps_match_reference_adamw_with_gradient_clipping() {
        let mut weights = [0.5f32, -1.0, 2.0];
        let mut state = initial_state([&weights[..], &[0.0; 29]].concat());
        let (mut means, mut squares) = ([0.0f32; 3], [0.0f32; 3]);
        for (step, size) in (1..).zip([0.1, 5.0, -0.3, 1e-7, 2.0]) {
            let gradient = glam::vec3(size, 0.2, -0.5 * size);
            let padded = [&gradient.to_array()[..], &[0.0; 29]].concat();
            Update::new(step as usize - 1, 0.1, 0.3).apply(&mut state, &padded);
            for (i, grad) in gradient.clamp_length_max(1.0).to_array().into_iter().enumerate() {
                means[i] = 0.9 * means[i] + 0.1 * grad;
                squares[i] = 0.999 * squares[i] + 0.001 * grad * grad;
                let mean = means[i] / (1.0 - 0.9f32.powi(step));
                let square = squares[i] / (1.0 - 0.999f32.powi(step));
                weights[i] -= 0.1 * (0.3 * weights[i] + mean / (square.sqrt() + EPSILON));
            }
        }
        assert_close(&state[0][..3], &weights, 5e-6);
    }
}
