//! The loss alone, for timing.

use burn::tensor::Tensor;

use crate::loss::FaceLoss;
use crate::tensors::{tensor, values};
use crate::{ComputeDevice, LossTables, Targets, TrainError};

/// One batch, whose controls and targets are already on the processor.
pub struct LossBench<'a> {
    loss: Box<dyn FaceLoss + 'a>,
    controls: Tensor<2>,
}

impl<'a> LossBench<'a> {
    pub fn new(
        tables: &'a LossTables,
        processor: &ComputeDevice,
        targets: &Targets,
        controls: &[Vec<f32>],
    ) -> Result<Self, TrainError> {
        let mut loss = processor.loss(tables, controls.len())?;
        loss.aim(&Vec::from_iter(targets.frames(0..controls.len())));
        let size = [controls.len(), controls[0].len()];
        Ok(Self { loss, controls: tensor(controls.concat(), size, &processor.device()) })
    }

    /// Goes forward and back, and waits for the gradient by the controls, frame after frame.
    pub fn gradient(&mut self) -> Result<Vec<f32>, TrainError> {
        values(self.loss.loss(self.controls.clone()).1)
    }
}
