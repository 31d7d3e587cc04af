//! Sets how far the lips part, after the network has run.
//!
//! A network that is unsure hedges: it neither opens the mouth fully nor shuts it. With little
//! footage it also errs where the driver does not, so a blend of the two beats both.

use serde::{Deserialize, Serialize};

/// Outputs that reach their limits leave part of a change undone, so it is made this many times.
const ROUNDS: usize = 3;

/// Gaps are in metres, and each list has one value for each of the correction's outputs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Opening {
    /// The lip gap is close to `rest_gap`, plus the sum of each output times its `gaps` value.
    pub rest_gap: f32,
    pub gaps: Vec<f32>,
    /// The wanted gap is `gain` times that gap, plus each output's curve times its `curve_gaps`
    /// value, less `hedge`.
    pub gain: f32,
    pub curve_gaps: Vec<f32>,
    pub hedge: f32,
    /// How each output changes as the gap grows.
    pub direction: Vec<f32>,
}

impl Opening {
    pub fn gap(&self, outputs: &[f32]) -> f32 {
        self.rest_gap + self.gaps.iter().zip(outputs).map(|(gap, value)| gap * value).sum::<f32>()
    }

    /// `curve` gives the driver's curve for an output, and `clamp` keeps an output in its range.
    pub(crate) fn apply(
        &self,
        outputs: &mut [f32],
        curve: impl Fn(usize) -> f32,
        clamp: impl Fn(usize, f32) -> f32,
    ) {
        let from_curves: f32 = (0..outputs.len()).map(|n| self.curve_gaps[n] * curve(n)).sum();
        let wanted = (self.gain * self.gap(outputs) + from_curves - self.hedge).max(0.0);
        for _ in 0..ROUNDS {
            let change = wanted - self.gap(outputs);
            for (index, (value, direction)) in outputs.iter_mut().zip(&self.direction).enumerate() {
                *value = clamp(index, *value + change * direction);
            }
        }
    }

    pub(crate) fn fits(&self, outputs: usize) -> bool {
        [&self.gaps, &self.curve_gaps, &self.direction].iter().all(|list| list.len() == outputs)
    }
}
