//! Draws windows from the training examples, and computes the loss of the network's output on them.

use std::ops::Range;

use alive_lipsync::{Correction, rows_around};
use burn::tensor::{Device, Int, Tensor, TensorData};
use rand::RngExt;
use rand_chacha::ChaCha8Rng;

use crate::TrainingExample;
use crate::loss::{FaceLoss, Frame, LossTables};
use crate::prior::Prior;
use crate::tensors::tensor;

/// The loss in millimetres is this times the squared amount by which a control exceeds its range.
const OUT_OF_RANGE_PENALTY: f32 = 0.3;

/// A range of network output rows in one example, and the video frames within them.
pub(crate) struct Window<'a> {
    pub example: &'a TrainingExample<'a>,
    pub rows: Range<i64>,
    pub frames: Range<usize>,
}

impl<'a> Window<'a> {
    /// Centres a window on a random frame, then shifts it to fit inside its example if possible.
    pub fn draw(examples: &'a [TrainingExample<'a>], rows: usize, rng: &mut ChaCha8Rng) -> Self {
        let mut frame = rng.random_range(0..examples.iter().map(|e| e.times.len()).sum::<usize>());
        let mut examples = examples.iter();
        let example = loop {
            let example = examples.next().expect("the frame is in one of the examples");
            match frame.checked_sub(example.times.len()) {
                Some(remainder) => frame = remainder,
                None => break example,
            }
        };
        let row = |time: &f64| rows_around(*time)[0].0;
        let (times, length) = (&example.times, rows as i64);
        let last_start = row(&times[times.len() - 1]) + 2 - length;
        let start = (row(&times[frame]) + 1 - length / 2).min(last_start).max(row(&times[0]));
        let first_at = |limit: i64| times.partition_point(|t| row(t) < limit);
        let (first, end) = (first_at(start), first_at(start + length - 1));
        Self { example, rows: start..start + length, frames: first..end }
    }

    fn targets(&self) -> impl Iterator<Item = Frame<'a>> {
        let first = self.example.first_frame;
        self.example.targets.frames(first + self.frames.start..first + self.frames.end)
    }
}

/// Converts the network's residuals to controls, poses the rig with them, and computes the loss.
pub(crate) struct Head<'a> {
    correction: &'a Correction,
    loss: Box<dyn FaceLoss + 'a>,
    prior: Prior,
    device: Device,
    /// The scale and the limits of each output. Each tensor is `[1, outputs]`.
    scales: Tensor<2>,
    min: Tensor<2>,
    max: Tensor<2>,
}

pub(crate) struct BatchLoss {
    /// The loss, averaged over the frames.
    pub mean_mm: Tensor<1>,
    /// Backpropagate through this. It has the loss's gradient, which was computed outside burn.
    pub surrogate: Tensor<1>,
}

impl<'a> Head<'a> {
    pub fn new(
        correction: &'a Correction,
        tables: &LossTables,
        loss: Box<dyn FaceLoss + 'a>,
        device: &Device,
    ) -> Self {
        let row = |values: Vec<f32>| tensor(values, [1, correction.driven.len()], device);
        let controls = || correction.driven.iter().map(|&control| &correction.controls[control]);
        Self {
            correction,
            loss,
            prior: Prior::new(tables, &correction.driven, device),
            device: device.clone(),
            scales: row(correction.layout.outputs.iter().map(|output| output.scale).collect()),
            min: row(controls().map(|control| control.min).collect()),
            max: row(controls().map(|control| control.max).collect()),
        }
    }

    /// `residuals` is `[windows, rows, outputs]`.
    pub fn loss(&mut self, windows: &[Window], residuals: Tensor<3>) -> BatchLoss {
        let frames: Vec<Frame> = windows.iter().flat_map(Window::targets).collect();
        self.loss.set_targets(&frames);
        let (baseline, residuals) = self.interpolate(windows, residuals);
        let outputs = baseline + residuals.clone().inner() * self.scales.clone();
        let controls = outputs.clone().max_pair(self.min.clone()).min_pair(self.max.clone());
        let (loss, gradient) = self.loss.loss(controls.clone());
        let (prior_loss, prior_gradient) = self.prior.loss(&frames, controls.clone());
        let (loss, gradient) = (loss + prior_loss, gradient + prior_gradient);

        // A hard clamp has no gradient outside the range, so a control could get stuck there. We keep
        // gradients that point back into the range, and add a weak penalty.
        let excess = outputs - controls;
        let is_outward = (excess.clone() * gradient.clone()).lower_scalar(0.0);
        let gradient = gradient.mask_fill(is_outward, 0.0) + excess * (2.0 * OUT_OF_RANGE_PENALTY);
        let per_frame = (frames.len() as f32).recip();
        let grad_residuals = Tensor::from_inner(gradient * self.scales.clone() * per_frame);
        BatchLoss { mean_mm: loss * per_frame, surrogate: (residuals * grad_residuals).sum() }
    }

    /// Interpolates the driver's baseline and the residuals at each frame, as `[frames, outputs]`.
    fn interpolate(&self, windows: &[Window], residuals: Tensor<3>) -> (Tensor<2>, Tensor<2>) {
        let [_, rows, outputs] = residuals.dims();
        let (mut baseline, mut indices, mut weights) = (Vec::new(), Vec::new(), Vec::new());
        for (first_row, Window { example, rows, frames }) in (0..).step_by(rows).zip(windows) {
            for &time in &example.times[frames.clone()] {
                let outputs = self.correction.layout.outputs.iter();
                baseline.extend(outputs.map(|output| output.baseline(example.features, time)));
                for (row, weight) in rows_around(time) {
                    indices.push((first_row + row - rows.start) as i32);
                    weights.push(weight);
                }
            }
        }
        let (frames, device) = (indices.len() / 2, &residuals.device());
        let indices = Tensor::<1, Int>::from_data(TensorData::new(indices, [2 * frames]), device);
        let pairs = residuals.reshape([windows.len() * rows, outputs]).select(0, indices)
            * tensor(weights, [2 * frames, 1], device);
        let residuals = pairs.reshape([frames, 2, outputs]).sum_dim(1).reshape([frames, outputs]);
        (tensor(baseline, [frames, outputs], &self.device), residuals)
    }
}
