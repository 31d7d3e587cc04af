//! What a device does in a training step.

use crate::Result;
use crate::batch::Batch;
use crate::optimiser::{State, Update};

pub(crate) trait Learner: Send {
    /// Computes the gradient of the batch's mean loss, and updates the weights. A GPU only queues this.
    fn step(&mut self, batch: &Batch, update: Update);

    /// Returns the sum of the mean losses of the steps since the last call, in millimetres.
    fn take_loss(&mut self) -> Result<f32>;

    fn state(&self) -> Result<State>;

    fn set_state(&mut self, state: State);
}
