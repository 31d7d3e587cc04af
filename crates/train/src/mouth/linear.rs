//! Fits the linear model of the mouth: the driver's own lengths, corrected by a ridge regression.

use alive_lipsync::{Correction, rows_around, smoothed_features};
use alive_math::statistics::evenly_spaced;
use alive_math::{MM, Ridge};
use alive_retarget::SampledFace;
use alive_rig::Control;
use ndarray::{Array1, aview1};
use rayon::prelude::*;

use super::slopes::{lengths, slopes};
use crate::TrainingExample;

/// The penalty on features of unit variance is `MIN_PENALTY`, plus this over the seconds of footage.
const PENALTY_SECONDS: f32 = 90.0;
const MIN_PENALTY: f32 = 0.1;
/// One call adds at most this many frames, which bounds its time.
const MAX_FRAMES: usize = 24_000;
const BATCH_FRAMES: usize = 512;
/// The frames are summed in this many parts, so the result is the same on any number of cores.
const PARTS: usize = 4;
/// Keeps the gain finite for a driver whose mouth does not move, in square millimetres.
const MIN_DRIVER_VARIANCE: f32 = 0.01;

/// One length in metres is the weighted curves, plus the weighted features, plus `offset`.
pub(super) struct LinearLength {
    pub curve_weights: Array1<f32>,
    pub feature_weights: Array1<f32>,
    pub offset: f32,
}

pub struct LinearMouth(pub(super) [LinearLength; 2]);

pub struct MouthRegression<'a> {
    correction: &'a Correction,
    /// The slopes of the rig without its extra shapes, which is what a driver moves.
    driver_slopes: [Array1<f32>; 2],
    features: usize,
    /// The targets are the tracked lengths and then the driver's, in millimetres.
    ridge: Ridge,
}

impl<'a> MouthRegression<'a> {
    /// Any `example` will do, as it gives only the number of features.
    pub fn new(
        correction: &'a Correction,
        sampled: &SampledFace,
        example: &TrainingExample,
    ) -> Self {
        let rest = Control::resting_values(&correction.controls);
        let driver_slopes = slopes(correction, sampled, &rest, |v| sampled.face.rig().pose(v));
        let features = example.features.features.ncols();
        Self { correction, driver_slopes, features, ridge: Ridge::new(features, 4) }
    }

    fn means_and_stds(&self) -> [&[f32]; 2] {
        let layout = &self.correction.layout;
        [&layout.input_means, &layout.input_stds].map(|values| &values[..self.features])
    }

    fn row(&self, example: &TrainingExample, frame: usize) -> Vec<f32> {
        let (time, [means, stds]) = (example.times[frame], self.means_and_stds().map(aview1));
        let [before, after] = rows_around(time)
            .map(|(row, weight)| smoothed_features(example.features.features.view(), row) * weight);
        let curves = Array1::from(self.correction.output_curves(example.features, time));
        let tracked = lengths(&example.targets.mouths[example.first_frame + frame]);
        let driver = self.driver_slopes.iter().map(|slopes| slopes.dot(&curves));
        let targets = tracked.into_iter().chain(driver).map(|length| length / MM);
        ((before + after - means) / stds).into_iter().chain(targets).collect()
    }

    pub fn add(&mut self, examples: &[TrainingExample]) {
        let frames = Vec::from_iter(examples.iter().flat_map(TrainingExample::frames));
        let frames = Vec::from_iter(evenly_spaced(frames.len(), MAX_FRAMES).map(|n| frames[n]));
        let sum = |part: &[(&TrainingExample, usize)]| {
            let mut ridge = Ridge::new(self.features, 4);
            for batch in part.chunks(BATCH_FRAMES) {
                ridge.add_rows(&Vec::from_iter(batch.iter().flat_map(|&(e, f)| self.row(e, f))));
            }
            ridge
        };
        let parts: Vec<_> =
            frames.par_chunks(frames.len().div_ceil(PARTS).max(1)).map(sum).collect();
        self.ridge = parts.iter().fold(self.ridge.clone(), Ridge::merge);
    }

    /// Augmented copies do not count towards `footage_seconds`.
    pub fn fit(&self, footage_seconds: f64) -> LinearMouth {
        let (ridge, [means, stds]) = (&self.ridge, self.means_and_stds().map(aview1));
        let weights =
            ridge.fit(|_| MIN_PENALTY + PENALTY_SECONDS / footage_seconds.max(1.0) as f32);
        let feature_means = Array1::from_shape_fn(self.features, |n| ridge.mean(n)) * stds + means;
        LinearMouth([0, 1].map(|length| {
            let [tracked, driver] = [length, 2 + length].map(|target| self.features + target);
            // The gap is scaled about zero, so that the driver's closures stay shut.
            let moment = |a: usize, b: usize| {
                ridge.covariance(a, b) + f32::from(length == 0) * ridge.mean(a) * ridge.mean(b)
            };
            let gain =
                moment(tracked, driver).max(0.0) / (moment(driver, driver) + MIN_DRIVER_VARIANCE);
            let feature_weights =
                (&aview1(&weights[length]) - &aview1(&weights[2 + length]) * gain) * MM / stds;
            let mean_error = (ridge.mean(tracked) - gain * ridge.mean(driver)) * MM;
            LinearLength {
                curve_weights: &self.driver_slopes[length] * gain,
                offset: mean_error - feature_weights.dot(&feature_means),
                feature_weights,
            }
        }))
    }
}
