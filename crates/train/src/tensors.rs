//! Copies values into and out of burn's tensors.

use burn::tensor::{Device, Tensor, TensorData};

use crate::{Result, TrainError};

pub(crate) fn tensor<const D: usize>(values: Vec<f32>, size: [usize; D], on: &Device) -> Tensor<D> {
    Tensor::from_data(TensorData::new(values, size), on)
}

/// Copies the tensor to the host, blocking until it is computed.
pub(crate) fn read_back<const D: usize>(tensor: Tensor<D>) -> Result<Vec<f32>> {
    tensor.try_into_vec_as().map_err(|cause| {
        let cause = cause.to_string().split_whitespace().take(60).collect::<Vec<_>>().join(" ");
        TrainError::GpuFailed { cause }
    })
}

pub(crate) fn read_cpu_tensor<const D: usize>(tensor: Tensor<D>) -> Vec<f32> {
    read_back(tensor).expect("a float tensor on the CPU can be read")
}
