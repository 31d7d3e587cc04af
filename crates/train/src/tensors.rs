//! Copies values into and out of burn's tensors.

use burn::tensor::{Device, Tensor, TensorData};

use crate::{Result, TrainError};

pub(crate) fn tensor<const D: usize>(values: Vec<f32>, size: [usize; D], on: &Device) -> Tensor<D> {
    Tensor::from_data(TensorData::new(values, size), on)
}

/// Waits for all the work that the tensor depends on.
pub(crate) fn values<const D: usize>(tensor: Tensor<D>) -> Result<Vec<f32>> {
    tensor.try_into_vec_as().map_err(|cause| {
        let cause = cause.to_string().split_whitespace().take(60).collect::<Vec<_>>().join(" ");
        TrainError::GpuFailed { cause }
    })
}

pub(crate) fn values_on_cpu<const D: usize>(tensor: Tensor<D>) -> Vec<f32> {
    values(tensor).expect("a float tensor on the CPU can be read")
}
