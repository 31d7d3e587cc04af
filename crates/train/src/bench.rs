//! Runs the loss without the network, for benchmarks.

use burn::tensor::Tensor;

use crate::loss::FaceLoss;
use crate::tensors::{read_back, tensor};
use crate::{ComputeDevice, LossTables, Result, Targets};

/// One batch whose controls and targets are already on the device.
pub struct LossBench<'a> {
    loss: Box<dyn FaceLoss + 'a>,
    controls: Tensor<2>,
}

impl<'a> LossBench<'a> {
    pub fn new(
        tables: &'a LossTables,
        device: &ComputeDevice,
        targets: &Targets,
        controls: &[Vec<f32>],
    ) -> Result<Self> {
        let mut loss = device.loss(tables, controls.len())?;
        loss.set_targets(&Vec::from_iter(targets.frames(0..controls.len())));
        let size = [controls.len(), controls[0].len()];
        Ok(Self { loss, controls: tensor(controls.concat(), size, &device.burn_device()) })
    }

    /// Runs the forward and backward passes. Returns the gradient as a flat `[frames, controls]`.
    pub fn gradient(&mut self) -> Result<Vec<f32>> {
        read_back(self.loss.loss(self.controls.clone()).1)
    }
}
