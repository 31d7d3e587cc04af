//! The GPU backend, which is compiled only with the `gpu` feature.

mod adapter;
mod head;
mod kernel;
mod learner;
mod loss;
mod network;
mod product;
mod tables;

pub use adapter::Gpu;
pub(crate) use learner::{BatchSize, GpuLearner};
pub(crate) use loss::GpuLoss;
