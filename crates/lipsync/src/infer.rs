//! What a driver heard in, a rig's controls out.

use alive_rig::{Control, Role};
use alive_speech::{SegmentedFeatures, SpeechFeatures, UtteranceFeatures};
use ndarray::ArrayView2;

use crate::Correction;
use crate::correction::{Output, rows_around};

/// Seconds of sound that go through the network at once, which bounds its memory.
const BLOCK_SECONDS: f64 = 60.0;

pub struct Blend<'a> {
    correction: &'a Correction,
    times: &'a [f64],
    /// The passages' shares of the face, and their outputs summed by those.
    frames: Vec<(f32, Vec<f32>)>,
}

impl Blend<'_> {
    pub fn add(&mut self, passage: &UtteranceFeatures) {
        let frames = passage.fade.active_range(self.times);
        let own =
            Vec::from_iter(self.times[frames.clone()].iter().map(|t| t - passage.start_seconds));
        for (frame, outputs) in frames.zip(self.correction.outputs(&passage.features, &own)) {
            let (share, (shares, sums)) =
                (passage.fade.at(self.times[frame]), &mut self.frames[frame]);
            *shares += share;
            sums.iter_mut().zip(outputs).for_each(|(sum, output)| *sum += share * output);
        }
    }

    /// `whole` has the driver's curves from end to end.
    pub fn controls(self, whole: &SpeechFeatures) -> Vec<Vec<f32>> {
        let Correction { controls, driven, layout, .. } = self.correction;
        let roles = Vec::from_iter(controls.iter().map(Control::role));
        let frame = |((shares, sums), &time): ((f32, Vec<f32>), &f64)| {
            let mut values = vec![0.0; controls.len()];
            for (number, &control) in driven.iter().enumerate() {
                values[control] = if roles[control] == Role::Learned {
                    let rest = layout.rest.get(number);
                    sums[number] / shares.max(1.0) + (1.0 - shares).max(0.0) * rest.unwrap_or(&0.0)
                } else {
                    // A driver's blinks go on through the pauses.
                    self.correction
                        .in_range(number, layout.outputs[number].before_network(whole, time))
                };
            }
            values
        };
        self.frames.into_iter().zip(self.times).map(frame).collect()
    }
}

impl Correction {
    /// One value a control at each of `times`, which are rising seconds into the sound.
    pub fn controls_at(&self, hearing: &SegmentedFeatures, times: &[f64]) -> Vec<Vec<f32>> {
        let mut blend = self.blend(times);
        hearing.utterances.iter().for_each(|passage| blend.add(passage));
        blend.controls(&hearing.whole)
    }

    /// The same a passage at a time.
    pub fn blend<'a>(&'a self, times: &'a [f64]) -> Blend<'a> {
        let frames = vec![(0.0, vec![0.0; self.driven.len()]); times.len()];
        Blend { correction: self, times, frames }
    }

    /// The outputs, held to their ranges, at rising times in one passage.
    fn outputs(&self, heard: &SpeechFeatures, times: &[f64]) -> Vec<Vec<f32>> {
        let outputs = &self.layout.outputs;
        let block = |time: &f64| (time.max(0.0) / BLOCK_SECONDS).floor();
        let mut frames = Vec::with_capacity(times.len());
        for times in times.chunk_by(|a, b| block(a) == block(b)) {
            let rows = rows_around(times[0])[0].0..rows_around(times[times.len() - 1])[1].0 + 1;
            let (mut input, columns) = (Vec::new(), self.layout.input_means.len());
            self.add_input(heard, &rows, &mut input);
            let input = ArrayView2::from_shape((input.len() / columns, columns), &input);
            let changes =
                self.layout.network.forward(&self.weights, input.expect("the rows are whole"));
            frames.extend(times.iter().map(|&time| {
                let value = |(number, output): (usize, &Output)| {
                    let change = |&(row, weight): &(i64, f32)| {
                        weight * changes[((row - rows.start) as usize, number)]
                    };
                    let change: f32 = rows_around(time).iter().map(change).sum();
                    self.in_range(
                        number,
                        output.before_network(heard, time) + output.spread * change,
                    )
                };
                outputs.iter().enumerate().map(value).collect()
            }));
        }
        frames
    }

    fn in_range(&self, output: usize, value: f32) -> f32 {
        let control = &self.controls[self.driven[output]];
        value.clamp(control.min, control.max)
    }
}
