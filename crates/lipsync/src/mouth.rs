//! Sets the lips' gap and the mouth's width, after the network has run.
//!
//! With minutes of footage, a network and a linear model are about as accurate as each other, and
//! err in different places. So a blend of the two beats both.

use alive_speech::SpeechFeatures;
use ndarray::{Array1, ArrayView2, aview1, s};
use serde::{Deserialize, Serialize};

use crate::rows_around;

/// The linear model reads features that are smoothed over this many rows, centred on its own.
const SMOOTHING: [f32; 5] = [0.1, 0.25, 0.3, 0.25, 0.1];
/// A linear model cannot shut the lips. So it adds at most `gap × (1 + gap / NEARLY_SHUT)` metres.
const NEARLY_SHUT: f32 = 0.002;
/// Outputs that reach their limits leave part of a change undone, so it is made this many times.
const ROUNDS: usize = 6;

/// Blends one length of the mouth. Lengths are in metres.
///
/// The wanted length is `gain` times the network's own, plus the weighted curves and `offset`, plus
/// the linear model's term.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LengthBlend {
    /// The network's own length is close to `rest`, plus the sum of each output times its slope.
    pub rest: f32,
    pub slopes: Vec<f32>,
    /// How each output changes as this length grows, and the other stays.
    pub direction: Vec<f32>,
    pub gain: f32,
    /// One for each output, which applies to that output's curve.
    pub curve_weights: Vec<f32>,
    pub offset: f32,
    pub feature_weights: Vec<f32>,
    pub feature_offset: f32,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct MouthBlend {
    pub gap: LengthBlend,
    pub width: LengthBlend,
}

/// Returns what the linear model reads at a row, which may lie outside the audio.
pub fn smoothed_features(features: ArrayView2<f32>, row: i64) -> Array1<f32> {
    let mut sum = Array1::zeros(features.ncols());
    for (row, weight) in (row - SMOOTHING.len() as i64 / 2..).zip(SMOOTHING) {
        sum.scaled_add(weight, &features.row(row.clamp(0, features.nrows() as i64 - 1) as usize));
    }
    sum
}

impl LengthBlend {
    fn length(&self, outputs: &[f32]) -> f32 {
        self.rest + aview1(&self.slopes).dot(&aview1(outputs))
    }
}

impl MouthBlend {
    /// Returns the linear model's terms for the gap and the width.
    pub(crate) fn linear_terms(&self, features: ArrayView2<f32>, row: i64) -> [f32; 2] {
        let features = smoothed_features(features, row);
        [&self.gap, &self.width].map(|length| {
            let count = length.feature_weights.len().min(features.len());
            let weights = aview1(&length.feature_weights[..count]);
            length.feature_offset + weights.dot(&features.slice(s![..count]))
        })
    }

    pub fn linear_terms_at(&self, encoded: &SpeechFeatures, seconds: f64) -> [f32; 2] {
        let [before, after] = rows_around(seconds).map(|(row, weight)| {
            self.linear_terms(encoded.features.view(), row).map(|term| weight * term)
        });
        [0, 1].map(|length| before[length] + after[length])
    }

    /// Returns the gap and the width that the mouth should have. `curves` has one for each output.
    pub fn wanted(&self, outputs: &[f32], curves: &[f32], linear_terms: [f32; 2]) -> [f32; 2] {
        let [gap, width] = [&self.gap, &self.width].map(|length| {
            let from_curves = length.curve_weights.iter().zip(curves).map(|(a, b)| a * b);
            length.gain * length.length(outputs) + from_curves.sum::<f32>() + length.offset
        });
        let limit = gap.max(0.0) * (1.0 + gap / NEARLY_SHUT);
        [(gap + linear_terms[0].min(limit)).max(0.0), width + linear_terms[1]]
    }

    /// Moves the outputs to the `wanted` lengths. `clamp` keeps an output in its range.
    pub(crate) fn reach(
        &self,
        outputs: &mut [f32],
        [gap, width]: [f32; 2],
        clamp: impl Fn(usize, f32) -> f32,
    ) {
        // The gap comes last, as it matters most.
        for (length, wanted) in [(&self.width, width), (&self.gap, gap)] {
            for _ in 0..ROUNDS {
                let change = wanted - length.length(outputs);
                for (index, (value, step)) in outputs.iter_mut().zip(&length.direction).enumerate()
                {
                    *value = clamp(index, *value + change * step);
                }
            }
        }
    }

    pub(crate) fn fits(&self, outputs: usize) -> bool {
        let lists = [&self.gap, &self.width].map(|l| [&l.slopes, &l.curve_weights, &l.direction]);
        lists.as_flattened().iter().all(|list| list.len() == outputs)
    }
}
