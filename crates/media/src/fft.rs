//! Plans real FFTs. The planner is generic and slow to compile, so only this crate instantiates it.

use std::sync::Arc;

pub use realfft::num_complex::Complex;
pub use realfft::{ComplexToReal, RealToComplex};

pub struct Planner(realfft::RealFftPlanner<f32>);

impl Default for Planner {
    fn default() -> Self {
        Self(realfft::RealFftPlanner::new())
    }
}

impl Planner {
    pub fn forward(&mut self, length: usize) -> Arc<dyn RealToComplex<f32>> {
        self.0.plan_fft_forward(length)
    }

    pub fn inverse(&mut self, length: usize) -> Arc<dyn ComplexToReal<f32>> {
        self.0.plan_fft_inverse(length)
    }
}
