//! Turns speech features into a rig's controls, cross-fading between utterances.

use alive_rig::{Control, Role};
use alive_speech::{SegmentedFeatures, SpeechFeatures, UtteranceFeatures};
use ndarray::ArrayView2;

use crate::Correction;
use crate::correction::{Output, rows_around};

/// The network processes this much audio at once, which bounds its memory.
const BLOCK_SECONDS: f64 = 60.0;

pub struct Blend<'a> {
    correction: &'a Correction,
    times: &'a [f64],
    /// For each frame, the total fade weight of the utterances and their weighted outputs.
    frames: Vec<(f32, Vec<f32>)>,
}

impl Blend<'_> {
    pub fn add(&mut self, utterance: &UtteranceFeatures) {
        let frames = utterance.fade.active_range(self.times);
        let times = self.times[frames.clone()].iter().map(|time| time - utterance.start_seconds);
        let times = Vec::from_iter(times);
        for (frame, outputs) in frames.zip(self.correction.outputs(&utterance.features, &times)) {
            let weight = utterance.fade.at(self.times[frame]);
            let (total, sums) = &mut self.frames[frame];
            *total += weight;
            sums.iter_mut().zip(outputs).for_each(|(sum, output)| *sum += weight * output);
        }
    }

    /// Finishes the blend. `whole` holds the driver's curves for all the audio.
    pub fn controls(self, whole: &SpeechFeatures) -> Vec<Vec<f32>> {
        let Correction { controls, driven, layout, .. } = self.correction;
        let roles = Vec::from_iter(controls.iter().map(Control::role));
        let frame = |((total, sums), &time): ((f32, Vec<f32>), &f64)| {
            let mut values = vec![0.0; controls.len()];
            for (number, &control) in driven.iter().enumerate() {
                values[control] = if roles[control] == Role::Learned {
                    sums[number] / total.max(1.0) + (1.0 - total).max(0.0) * layout.rest[number]
                } else {
                    // A driver's blinks go on through the pauses.
                    let value = layout.outputs[number].before_network(whole, time);
                    self.correction.clamp_output(number, value)
                };
            }
            values
        };
        self.frames.into_iter().zip(self.times).map(frame).collect()
    }
}

impl Correction {
    /// The value of each control at each of `times`, which are ascending and in seconds.
    pub fn controls_at(&self, encoded: &SegmentedFeatures, times: &[f64]) -> Vec<Vec<f32>> {
        let mut blend = self.blend(times);
        encoded.utterances.iter().for_each(|utterance| blend.add(utterance));
        blend.controls(&encoded.whole)
    }

    /// Starts a blend that computes [`Self::controls_at`] one utterance at a time.
    pub fn blend<'a>(&'a self, times: &'a [f64]) -> Blend<'a> {
        let frames = vec![(0.0, vec![0.0; self.driven.len()]); times.len()];
        Blend { correction: self, times, frames }
    }

    /// The outputs at ascending times in one utterance, clamped to their controls' ranges.
    fn outputs(&self, encoded: &SpeechFeatures, times: &[f64]) -> Vec<Vec<f32>> {
        let outputs = &self.layout.outputs;
        let block = |time: &f64| (time.max(0.0) / BLOCK_SECONDS).floor();
        let mut frames = Vec::with_capacity(times.len());
        for times in times.chunk_by(|a, b| block(a) == block(b)) {
            let rows = rows_around(times[0])[0].0..rows_around(times[times.len() - 1])[1].0 + 1;
            let (mut input, columns) = (Vec::new(), self.layout.input_means.len());
            self.add_input(encoded, &rows, &mut input);
            let input = ArrayView2::from_shape((input.len() / columns, columns), &input);
            let changes =
                self.layout.network.forward(&self.weights, input.expect("the rows are whole"));
            frames.extend(times.iter().map(|&time| {
                let value = |(number, output): (usize, &Output)| {
                    let change = |&(row, weight): &(i64, f32)| {
                        weight * changes[((row - rows.start) as usize, number)]
                    };
                    let change: f32 = rows_around(time).iter().map(change).sum();
                    let base = output.before_network(encoded, time);
                    self.clamp_output(number, base + output.spread * change)
                };
                outputs.iter().enumerate().map(value).collect()
            }));
        }
        frames
    }

    fn clamp_output(&self, output: usize, value: f32) -> f32 {
        let control = &self.controls[self.driven[output]];
        value.clamp(control.min, control.max)
    }
}
