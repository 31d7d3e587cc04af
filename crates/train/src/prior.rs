//! The loss terms that need no posed face: the jaw opens with the lips, and controls stay small.

use alive_retarget::JawFloor;
use burn::tensor::{Device, Tensor};

use crate::loss::{Frame, LossTables, MM_PER_METRE};
use crate::tensors::tensor;

pub(crate) struct Prior {
    jaw: Option<JawFloor>,
    /// The cost of a squared shortfall in each output, as `[1, outputs]`. Only the jaw has one.
    shortfall_costs: Tensor<2>,
    effort: f32,
}

impl Prior {
    pub fn new(tables: &LossTables, driven: &[usize], device: &Device) -> Self {
        let cost = |&control: &usize| {
            let jaw = tables.jaw.filter(|jaw| jaw.control == control);
            jaw.map_or(0.0, |jaw| tables.settings.jaw * (jaw.gap_metres * MM_PER_METRE).powi(2))
        };
        let shortfall_costs = tensor(driven.iter().map(cost).collect(), [1, driven.len()], device);
        Self { jaw: tables.jaw, shortfall_costs, effort: tables.settings.effort }
    }

    /// Takes `[frames, outputs]`. Returns the loss, summed over frames, and its gradient.
    pub fn loss(&self, frames: &[Frame], controls: Tensor<2>) -> (Tensor<1>, Tensor<2>) {
        let floor = |frame: &Frame| self.jaw.map_or(0.0, |jaw| jaw.at(frame.mouth.opening()));
        let floors =
            tensor(frames.iter().map(floor).collect(), [frames.len(), 1], &controls.device());
        let shortfall = (floors - controls.clone()).clamp_min(0.0);
        let (lift, pull) =
            (shortfall.clone() * self.shortfall_costs.clone(), controls.clone() * self.effort);
        ((shortfall * lift.clone() + controls * pull.clone()).sum(), (pull - lift) * 2.0)
    }
}
