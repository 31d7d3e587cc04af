//! The GPU backend, which is compiled only with the `gpu` feature.

mod adapter;
mod kernel;
mod loss;
mod product;
mod tables;

pub use adapter::Gpu;
pub(crate) use loss::GpuLoss;
