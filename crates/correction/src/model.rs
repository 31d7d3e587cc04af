//! A trained correction: what a driver heard in, a rig's controls out.

use std::ops::Range;
use std::path::Path;

use alive_arrays::{NpzReader, NpzWriter};
use alive_rig::{Control, Role};
use alive_speech::{Heard, ROWS_PER_SECOND};
use burn::tensor::{Device, Tensor};
use ndarray::Array2;
use serde::{Deserialize, Serialize};

use crate::network::Network;
use crate::processor::{tensor, values_on_cpu};
use crate::{CorrectionError, NetworkSettings};

/// The files that [`Correction::save`] writes: its layout, then its weights.
pub const CORRECTION_FILES: [&str; 2] = ["correction.json", "correction.npz"];

/// Seconds of sound that go through the network at once, which bounds its memory.
const BLOCK_SECONDS: f64 = 60.0;

/// One control that speech moves: `gain × curve + offset + spread × network output`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Output {
    pub control: String,
    /// The column of the driver's curves for it, if there is one.
    pub curve: Option<usize>,
    pub gain: f32,
    pub offset: f32,
    pub spread: f32,
}

impl Output {
    /// The driver's curve as it is, or the value at which the control is held.
    pub fn unlearned(control: &Control, curve_names: &[&str]) -> Self {
        let (curve, offset) = match control.role() {
            Role::Held(value) => (None, value),
            Role::Learned | Role::Passed => (curve_for(control, curve_names), 0.0),
        };
        Self { control: control.name.clone(), curve, gain: 1.0, offset, spread: 0.0 }
    }

    pub fn before_network(&self, heard: &Heard, time: f64) -> f32 {
        self.gain * self.curve.map_or(0.0, |curve| curve_at(heard, curve, time)) + self.offset
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Layout {
    pub network: NetworkSettings,
    pub outputs: Vec<Output>,
    /// Of the driver's features and then its curves, over the training clips.
    pub input_means: Vec<f32>,
    pub input_spreads: Vec<f32>,
}

impl Layout {
    pub fn weight_sizes(&self) -> Vec<(usize, usize)> {
        self.network.sizes(self.input_means.len(), self.outputs.len())
    }
}

/// A correction bound to a rig's controls.
#[derive(Clone, Debug, PartialEq)]
pub struct Correction {
    pub(crate) layout: Layout,
    pub(crate) weights: Vec<Array2<f32>>,
    pub(crate) controls: Vec<Control>,
    /// Which control each output is.
    pub(crate) driven: Vec<usize>,
}

/// The two rows around a time in the sound, each with its weight. They may lie outside the sound.
pub(crate) fn rows_around(seconds: f64) -> [(i64, f32); 2] {
    let row = seconds * ROWS_PER_SECOND;
    let later = (row - row.floor()) as f32;
    [(row.floor() as i64, 1.0 - later), (row.floor() as i64 + 1, later)]
}

/// Before its start and after its end, a sound is taken to stay as it was.
pub(crate) fn held(heard: &Heard, row: i64) -> usize {
    row.clamp(0, heard.curves.nrows() as i64 - 1) as usize
}

pub(crate) fn curve_at(heard: &Heard, curve: usize, seconds: f64) -> f32 {
    rows_around(seconds)
        .iter()
        .map(|&(row, weight)| weight * heard.curves[(held(heard, row), curve)])
        .sum()
}

pub(crate) fn curve_for(control: &Control, curve_names: &[&str]) -> Option<usize> {
    curve_names.iter().position(|&name| name == control.name)
}

/// The controls that the driver alone gives at each of `times`, in seconds into the sound.
///
/// Here and in training, the curves are already wired: `curve_names` are names of controls.
pub fn driver_alone(
    controls: &[Control],
    curve_names: &[&str],
    heard: &Heard,
    times: &[f64],
) -> Vec<Vec<f32>> {
    let outputs: Vec<_> =
        controls.iter().map(|control| Output::unlearned(control, curve_names)).collect();
    let frame =
        |&time: &f64| outputs.iter().map(|output| output.before_network(heard, time)).collect();
    times.iter().map(frame).collect()
}

impl Correction {
    /// One value a control at each of `times`, which are rising seconds into the sound.
    pub fn controls_at(&self, heard: &Heard, times: &[f64]) -> Vec<Vec<f32>> {
        let device = Device::flex();
        let network = Network::fixed(&self.weights, &device);
        let block = |time: &f64| (time / BLOCK_SECONDS).floor();
        let mut frames = Vec::with_capacity(times.len());
        for times in times.chunk_by(|a, b| block(a) == block(b)) {
            let rows = rows_around(times[0])[0].0..rows_around(times[times.len() - 1])[1].0 + 1;
            let input = self.inputs(&[(heard, rows.clone())], &device);
            let changes =
                values_on_cpu(network.forward(input, &self.layout.network.dilations, |all| all));
            frames.extend(
                times.iter().map(|&time| {
                    self.in_range(&self.outputs_at(heard, time, rows.start, &changes))
                }),
            );
        }
        frames
    }

    /// Normalised input for windows of one length, each with the context that it needs.
    pub(crate) fn inputs(&self, windows: &[(&Heard, Range<i64>)], device: &Device) -> Tensor<3> {
        let Layout { input_means, input_spreads, network, .. } = &self.layout;
        let context = network.context_rows() as i64;
        let mut all = Vec::new();
        for (heard, rows) in windows {
            for row in (rows.start - context..rows.end + context).map(|row| held(heard, row)) {
                let raw = heard.features.row(row).into_iter().chain(heard.curves.row(row));
                all.extend(
                    raw.zip(input_means)
                        .zip(input_spreads)
                        .map(|((v, mean), spread)| (v - mean) / spread),
                );
            }
        }
        let rows = all.len() / windows.len() / input_means.len();
        tensor(all, [windows.len(), rows, input_means.len()], device)
    }

    /// The outputs at a time, from the network's `changes` for the rows from `first_row` on.
    fn outputs_at(&self, heard: &Heard, time: f64, first_row: i64, changes: &[f32]) -> Vec<f32> {
        let outputs = &self.layout.outputs;
        let value = |(number, output): (usize, &Output)| {
            let change = |&(row, weight): &(i64, f32)| {
                weight * changes[(row - first_row) as usize * outputs.len() + number]
            };
            output.before_network(heard, time)
                + output.spread * rows_around(time).iter().map(change).sum::<f32>()
        };
        outputs.iter().enumerate().map(value).collect()
    }

    /// All the controls: the driven ones held to their ranges, and the others at rest.
    fn in_range(&self, outputs: &[f32]) -> Vec<f32> {
        let mut values = vec![0.0; self.controls.len()];
        for (&control, output) in self.driven.iter().zip(outputs) {
            values[control] = output.clamp(self.controls[control].min, self.controls[control].max);
        }
        values
    }

    /// Which of the rig's controls it moves.
    pub fn driven(&self) -> &[usize] {
        &self.driven
    }

    pub fn network(&self) -> &NetworkSettings {
        &self.layout.network
    }

    pub fn save(&self, folder: &Path) -> Result<(), CorrectionError> {
        let [layout, weights] = CORRECTION_FILES.map(|name| folder.join(name));
        let text = serde_json::to_vec_pretty(&self.layout).expect("the layout is plain data");
        std::fs::write(&layout, text)
            .map_err(|cause| CorrectionError::Io { path: layout, cause })?;
        let mut file = NpzWriter::create(&weights)?;
        write_weights(&mut file, "", &self.weights)?;
        Ok(file.finish()?)
    }

    /// Reads a correction and binds its outputs to `controls` by name.
    pub fn load(folder: &Path, controls: &[Control]) -> Result<Self, CorrectionError> {
        let [path, weights] = CORRECTION_FILES.map(|name| folder.join(name));
        let text = std::fs::read(&path)
            .map_err(|cause| CorrectionError::Io { path: path.clone(), cause })?;
        let layout: Layout =
            serde_json::from_slice(&text).map_err(|e| CorrectionError::damaged(&path, e))?;
        let find = |output: &Output| {
            let missing = || {
                CorrectionError::damaged(
                    &path,
                    format!("the rig has no control {:?}", output.control),
                )
            };
            controls.iter().position(|control| control.name == output.control).ok_or_else(missing)
        };
        let driven = layout.outputs.iter().map(find).collect::<Result<_, _>>()?;
        let weights = read_weights(&mut NpzReader::open(&weights)?, "", &layout)?;
        Ok(Self { layout, weights, controls: controls.into(), driven })
    }
}

fn weight_name(prefix: &str, number: usize) -> String {
    format!("{prefix}layer{}_{}", number / 2, ["matrix", "bias"][number % 2])
}

pub(crate) fn write_weights(
    file: &mut NpzWriter,
    prefix: &str,
    weights: &[Array2<f32>],
) -> Result<(), CorrectionError> {
    Ok((0..)
        .zip(weights)
        .try_for_each(|(number, matrix)| file.matrix(&weight_name(prefix, number), matrix))?)
}

pub(crate) fn read_weights(
    file: &mut NpzReader,
    prefix: &str,
    layout: &Layout,
) -> Result<Vec<Array2<f32>>, CorrectionError> {
    let read = |(number, (from, to))| {
        file.sizes(&weight_name(prefix, number), &[Some(from), Some(to)])?;
        Ok(file.matrix(&weight_name(prefix, number))?)
    };
    layout.weight_sizes().into_iter().enumerate().map(read).collect()
}
