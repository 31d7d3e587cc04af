//! A correction's parts, and their files.

use std::ops::Range;
use std::path::Path;

use alive_files::arrays::{NpzReader, NpzWriter};
use alive_rig::{Control, Role};
use alive_speech::{ROWS_PER_SECOND, SpeechFeatures};
use burn::tensor::{Device, Tensor};
use ndarray::Array2;
use serde::{Deserialize, Serialize};

use crate::device::tensor;
use crate::{CorrectionError, NetworkSettings};

/// The files that [`Correction::save`] writes: its layout, then its weights.
pub const CORRECTION_FILES: [&str; 2] = ["correction.json", "correction.npz"];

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

    pub fn before_network(&self, heard: &SpeechFeatures, time: f64) -> f32 {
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
    /// Each output where nobody speaks. A checkpoint of version 1 has none.
    #[serde(default)]
    pub rest: Option<Vec<f32>>,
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
pub(crate) fn held(heard: &SpeechFeatures, row: i64) -> usize {
    row.clamp(0, heard.curves.nrows() as i64 - 1) as usize
}

pub(crate) fn curve_at(heard: &SpeechFeatures, curve: usize, seconds: f64) -> f32 {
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
    heard: &SpeechFeatures,
    times: &[f64],
) -> Vec<Vec<f32>> {
    let outputs: Vec<_> =
        controls.iter().map(|control| Output::unlearned(control, curve_names)).collect();
    let frame =
        |&time: &f64| outputs.iter().map(|output| output.before_network(heard, time)).collect();
    times.iter().map(frame).collect()
}

impl Correction {
    /// Normalised input for windows of one length, each with the context that it needs.
    pub(crate) fn inputs(
        &self,
        windows: &[(&SpeechFeatures, Range<i64>)],
        device: &Device,
    ) -> Tensor<3> {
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
