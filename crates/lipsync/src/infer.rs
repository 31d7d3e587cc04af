//! Turns speech features into a rig's controls, cross-fading between utterances.

use std::ops::Range;

use alive_rig::{Control, Role};
use alive_speech::{SegmentedFeatures, SpeechFeatures, UtteranceFeatures};
use ndarray::{Array2, ArrayView2};

use crate::Correction;
use crate::rows::with_unknown_future;
use crate::{Output, rows_around};

/// The network processes this much audio at once, which bounds its memory.
const BLOCK_SECONDS: f64 = 60.0;

/// Accumulates the network's outputs for each utterance, weighted by the utterance's fade.
pub struct Blend<'a> {
    correction: &'a Correction,
    times: &'a [f64],
    /// For each frame, the sum of the fade weights and the weighted sum of each output.
    frames: Vec<(f32, Vec<f32>)>,
}

impl Blend<'_> {
    pub fn add(&mut self, utterance: &UtteranceFeatures) {
        let frames = utterance.fade.active_range(self.times);
        let times = self.times[frames.clone()].iter().map(|time| time - utterance.start_seconds);
        let times = Vec::from_iter(times);
        for (frame, outputs) in frames.zip(self.correction.outputs_at(&utterance.features, &times))
        {
            let weight = utterance.fade.at(self.times[frame]);
            let (total, sums) = &mut self.frames[frame];
            *total += weight;
            sums.iter_mut().zip(outputs).for_each(|(sum, output)| *sum += weight * output);
        }
    }

    /// Returns each frame's controls. `full_audio` holds the driver's curves for all the audio.
    pub fn finish(self, full_audio: &SpeechFeatures) -> Vec<Vec<f32>> {
        let Correction { controls, driven, layout, .. } = self.correction;
        let roles = Vec::from_iter(controls.iter().map(Control::role));
        let frame = |((total, sums), &time): ((f32, Vec<f32>), &f64)| {
            let mut values = vec![0.0; controls.len()];
            for (index, &control) in driven.iter().enumerate() {
                values[control] = if roles[control] == Role::Learned {
                    sums[index] / total.max(1.0) + (1.0 - total).max(0.0) * layout.rest[index]
                } else {
                    // Controls that are not learned, such as blinks, keep moving during pauses.
                    let value = layout.outputs[index].baseline(full_audio, time);
                    self.correction.clamp_output(index, value)
                };
            }
            values
        };
        self.frames.into_iter().zip(self.times).map(frame).collect()
    }
}

impl Correction {
    /// Returns the value of each control at each of `times`, which are ascending and in seconds.
    pub fn controls_at(&self, encoded: &SegmentedFeatures, times: &[f64]) -> Vec<Vec<f32>> {
        let mut blend = self.start_blend(times);
        encoded.utterances.iter().for_each(|utterance| blend.add(utterance));
        blend.finish(&encoded.full_audio)
    }

    /// Starts a blend that computes [`Self::controls_at`] one utterance at a time.
    pub fn start_blend<'a>(&'a self, times: &'a [f64]) -> Blend<'a> {
        let frames = vec![(0.0, vec![0.0; self.driven.len()]); times.len()];
        Blend { correction: self, times, frames }
    }

    /// Returns the outputs at ascending times in one utterance, clamped to their controls' ranges.
    pub fn outputs_at(&self, encoded: &SpeechFeatures, times: &[f64]) -> Vec<Vec<f32>> {
        let outputs = &self.layout.outputs;
        let block = |time: &f64| (time.max(0.0) / BLOCK_SECONDS).floor();
        let mut frames = Vec::with_capacity(times.len());
        for times in times.chunk_by(|a, b| block(a) == block(b)) {
            let rows = rows_around(times[0])[0].0..rows_around(times[times.len() - 1])[1].0 + 1;
            let residuals = self.residuals(encoded, &rows);
            frames.extend(times.iter().map(|&time| {
                let value = |(index, output): (usize, &Output)| {
                    let residual = |&(row, weight): &(i64, f32)| {
                        weight * residuals[((row - rows.start) as usize, index)]
                    };
                    let residual: f32 = rows_around(time).iter().map(residual).sum();
                    let base = output.baseline(encoded, time);
                    self.clamp_output(index, base + output.scale * residual)
                };
                let mut values = Vec::from_iter(outputs.iter().enumerate().map(value));
                if let Some(mouth) = &self.layout.mouth {
                    let curves = self.output_curves(encoded, time);
                    let wanted =
                        mouth.wanted(&values, &curves, mouth.linear_terms_at(encoded, time));
                    mouth.reach(&mut values, wanted, |n, value| self.clamp_output(n, value));
                }
                values
            }));
        }
        frames
    }

    /// Like [`Self::outputs_at`], for features that end at the present. It gives every control, from `resting`.
    pub fn live_controls_at(
        &self,
        heard: &SpeechFeatures,
        times: &[f64],
        resting: &[f32],
    ) -> Vec<Vec<f32>> {
        let means = &self.layout.input_means;
        let (of_features, of_curves) = means.split_at(heard.features.ncols().min(means.len()));
        let encoded = SpeechFeatures {
            features: with_unknown_future(&heard.features, of_features),
            curves: with_unknown_future(&heard.curves, of_curves),
            seconds: heard.seconds,
        };
        let controls = |outputs: Vec<f32>| {
            let mut values = resting.to_vec();
            self.driven.iter().zip(outputs).for_each(|(&control, output)| values[control] = output);
            values
        };
        self.outputs_at(&encoded, times).into_iter().map(controls).collect()
    }

    fn residuals(&self, encoded: &SpeechFeatures, rows: &Range<i64>) -> Array2<f32> {
        if self.weights.is_empty() {
            return Array2::zeros(((rows.end - rows.start) as usize, self.driven.len()));
        }
        let (mut input, columns) = (Vec::new(), self.layout.input_means.len());
        self.append_input(encoded, rows, &mut input);
        let input = ArrayView2::from_shape((input.len() / columns, columns), &input);
        self.layout.network.forward(&self.weights, input.expect("the rows are whole"))
    }

    fn clamp_output(&self, output: usize, value: f32) -> f32 {
        let control = &self.controls[self.driven[output]];
        value.clamp(control.min, control.max)
    }
}
