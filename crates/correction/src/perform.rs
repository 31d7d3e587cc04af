//! What a driver heard in, a rig's controls out.

use alive_rig::{Control, Role};
use alive_speech::{Heard, Hearing};
use burn::tensor::Device;

use crate::Correction;
use crate::model::{Output, rows_around};
use crate::network::Network;
use crate::processor::values_on_cpu;

/// Seconds of sound that go through the network at once, which bounds its memory.
const BLOCK_SECONDS: f64 = 60.0;

impl Correction {
    /// False for one that was trained on unbroken sound, and must be given [`Hearing::unbroken`].
    pub fn rests_between_utterances(&self) -> bool {
        self.layout.rest.is_some()
    }

    /// One value a control at each of `times`, which are rising seconds into the sound.
    pub fn controls_at(&self, hearing: &Hearing, times: &[f64]) -> Vec<Vec<f32>> {
        let network = Network::fixed(&self.weights, &Device::flex());
        let mut blends = vec![(0.0, vec![0.0; self.driven.len()]); times.len()];
        for passage in &hearing.passages {
            let frames = passage.presence.among(times);
            let own =
                Vec::from_iter(times[frames.clone()].iter().map(|t| t - passage.start_seconds));
            for (frame, outputs) in frames.zip(self.outputs(&network, &passage.heard, &own)) {
                let (share, (shares, sums)) =
                    (passage.presence.at(times[frame]), &mut blends[frame]);
                *shares += share;
                sums.iter_mut().zip(outputs).for_each(|(sum, output)| *sum += share * output);
            }
        }
        let roles = Vec::from_iter(self.controls.iter().map(Control::role));
        let frame = |((shares, sums), &time): ((f32, Vec<f32>), &f64)| {
            let mut values = vec![0.0; self.controls.len()];
            for (number, &control) in self.driven.iter().enumerate() {
                values[control] = if roles[control] == Role::Learned {
                    let rest = self.layout.rest.as_ref().and_then(|rest| rest.get(number));
                    sums[number] / shares.max(1.0) + (1.0 - shares).max(0.0) * rest.unwrap_or(&0.0)
                } else {
                    // A driver's blinks go on through the pauses.
                    self.in_range(
                        number,
                        self.layout.outputs[number].before_network(&hearing.whole, time),
                    )
                };
            }
            values
        };
        blends.into_iter().zip(times).map(frame).collect()
    }

    /// The outputs, held to their ranges, at rising times in one passage.
    fn outputs(&self, network: &Network, heard: &Heard, times: &[f64]) -> Vec<Vec<f32>> {
        let outputs = &self.layout.outputs;
        let block = |time: &f64| (time.max(0.0) / BLOCK_SECONDS).floor();
        let mut frames = Vec::with_capacity(times.len());
        for times in times.chunk_by(|a, b| block(a) == block(b)) {
            let rows = rows_around(times[0])[0].0..rows_around(times[times.len() - 1])[1].0 + 1;
            let input = self.inputs(&[(heard, rows.clone())], &Device::flex());
            let changes =
                values_on_cpu(network.forward(input, &self.layout.network.dilations, |all| all));
            frames.extend(times.iter().map(|&time| {
                let value = |(number, output): (usize, &Output)| {
                    let change = |&(row, weight): &(i64, f32)| {
                        weight * changes[(row - rows.start) as usize * outputs.len() + number]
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
