//! Turns the network's residuals into controls, and the gradient of the controls into theirs.
//!
//! It adds the loss terms that need no posed face: the jaw opens with the lips, and controls stay small.

use alive_lipsync::{Correction, rows_around};
use alive_retarget::JawFloor;

use crate::batch::Window;
use crate::loss::{LossTables, MM_PER_METRE};

/// The loss in millimetres is this times the squared amount by which a control exceeds its range.
pub(crate) const OUT_OF_RANGE_PENALTY: f32 = 0.3;

pub(crate) struct Head<'a> {
    correction: &'a Correction,
    jaw: Option<JawFloor>,
    pub outputs: Vec<HeadOutput>,
    pub effort: f32,
}

pub(crate) struct HeadOutput {
    pub scale: f32,
    pub min: f32,
    pub max: f32,
    /// The cost of a squared shortfall from the jaw's floor. Only the jaw has one.
    pub shortfall_cost: f32,
}

/// What the head needs to know of one frame.
pub(crate) struct HeadFrame {
    /// The frame lies between this row of its window and the next, and has a weight for each.
    pub row: usize,
    pub weights: [f32; 2],
    pub jaw_floor: f32,
    /// Each output before its residual is added.
    pub baseline: Vec<f32>,
}

impl<'a> Head<'a> {
    pub fn new(correction: &'a Correction, tables: &LossTables) -> Self {
        let cost = |jaw: JawFloor| tables.settings.jaw * (jaw.gap_metres * MM_PER_METRE).powi(2);
        let outputs = correction.driven.iter().zip(&correction.layout.outputs);
        let outputs = outputs.map(|(&control, output)| HeadOutput {
            scale: output.scale,
            min: correction.controls[control].min,
            max: correction.controls[control].max,
            shortfall_cost: tables.jaw.filter(|jaw| jaw.control == control).map_or(0.0, cost),
        });
        let (jaw, effort) = (tables.jaw, tables.settings.effort);
        Self { correction, jaw, outputs: outputs.collect(), effort }
    }

    pub fn frames(&self, window: &Window) -> Vec<HeadFrame> {
        let (outputs, speech) = (&self.correction.layout.outputs, window.example.features);
        let frames = window.times().iter().zip(window.targets()).map(|(&time, target)| {
            let [(row, before), (_, after)] = rows_around(time);
            HeadFrame {
                row: (row - window.rows.start) as usize,
                weights: [before, after],
                jaw_floor: self.jaw.map_or(0.0, |jaw| jaw.at(target.mouth.opening())),
                baseline: outputs.iter().map(|output| output.baseline(speech, time)).collect(),
            }
        });
        frames.collect()
    }

    /// Overwrites `residuals`, whose rows are `stride` apart, with their gradient. Returns the loss.
    /// Both are summed over the frames.
    ///
    /// `face_loss` overwrites `[frames, outputs]` controls with their gradient, and returns their loss.
    pub fn backpropagate(
        &self,
        frames: &[HeadFrame],
        residuals: &mut [f32],
        stride: usize,
        face_loss: impl FnOnce(&mut [f32]) -> f32,
    ) -> f32 {
        let (mut unclamped, mut controls) = (Vec::new(), Vec::new());
        for HeadFrame { row, weights, baseline, .. } in frames {
            for (n, output) in self.outputs.iter().enumerate() {
                let [before, after] = [*row, row + 1].map(|row| residuals[row * stride + n]);
                let value = baseline[n] + output.scale * (weights[0] * before + weights[1] * after);
                unclamped.push(value);
                controls.push(value.clamp(output.min, output.max));
            }
        }
        let mut loss = face_loss(&mut controls);
        residuals.fill(0.0);
        let mut pairs = unclamped.into_iter().zip(controls);
        for HeadFrame { row, weights, jaw_floor, .. } in frames {
            for ((n, output), (value, by_face)) in self.outputs.iter().enumerate().zip(&mut pairs) {
                let control = value.clamp(output.min, output.max);
                let shortfall = (jaw_floor - control).max(0.0);
                let (lift, pull) = (shortfall * output.shortfall_cost, control * self.effort);
                loss += shortfall * lift + control * pull;
                // A hard clamp has no gradient outside the range, so a control could get stuck there.
                // We keep gradients that point back into the range, and add a weak penalty.
                let (gradient, excess) = (by_face + 2.0 * (pull - lift), value - control);
                let inward = if excess * gradient < 0.0 { 0.0 } else { gradient };
                let gradient = (inward + 2.0 * OUT_OF_RANGE_PENALTY * excess) * output.scale;
                residuals[row * stride + n] += weights[0] * gradient;
                residuals[(row + 1) * stride + n] += weights[1] * gradient;
            }
        }
        loss
    }
}
