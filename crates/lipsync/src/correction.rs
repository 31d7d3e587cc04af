//! The correction: a network that adapts a driver's generic curves to one creator.

use std::ops::Range;
use std::path::Path;

use alive_files::arrays::{NpzReader, NpzWriter};
use alive_files::{FileError, disk};
use alive_rig::{Control, Role};
use alive_speech::SpeechFeatures;
use ndarray::Array2;
use serde::{Deserialize, Serialize};

use crate::{MouthBlend, NetworkSettings, clamp_row, rows_around};

/// The files that [`Correction::save`] writes: its layout, then its weights.
pub const CORRECTION_FILES: [&str; 2] = ["correction.json", "correction.npz"];

/// How one control is computed: `gain × curve + offset + scale × network output`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Output {
    pub control: String,
    /// The column of the driver's curves that matches the control, if there is one.
    pub curve: Option<usize>,
    pub gain: f32,
    pub offset: f32,
    #[serde(rename = "spread")]
    pub scale: f32,
}

impl Output {
    /// Makes an output that copies the driver's curve, or stays at the control's held value.
    pub fn pass_through(control: &Control, curve_names: &[&str]) -> Self {
        let (curve, offset) = match control.role() {
            Role::Held(value) => (None, value),
            Role::Learned | Role::PassThrough => (curve_for(control, curve_names), 0.0),
        };
        Self { control: control.name.clone(), curve, gain: 1.0, offset, scale: 0.0 }
    }

    /// Returns the control's value before the network's residual is added.
    pub fn baseline(&self, encoded: &SpeechFeatures, time: f64) -> f32 {
        self.gain * self.curve.map_or(0.0, |curve| curve_at(encoded, curve, time)) + self.offset
    }
}

/// Everything that a correction stores, apart from its weights.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Layout {
    pub network: NetworkSettings,
    pub outputs: Vec<Output>,
    /// The training mean of each input: the driver's features, and then its curves.
    pub input_means: Vec<f32>,
    #[serde(rename = "input_spreads")]
    pub input_stds: Vec<f32>,
    /// The value of each output during silence.
    pub rest: Vec<f32>,
    #[serde(default)]
    pub mouth: Option<MouthBlend>,
}

impl Layout {
    pub fn weight_sizes(&self) -> Vec<(usize, usize)> {
        self.network.weight_sizes(self.input_means.len(), self.outputs.len())
    }
}

/// A correction bound to a rig's controls.
#[derive(Clone, Debug, PartialEq)]
pub struct Correction {
    pub layout: Layout,
    pub weights: Vec<Array2<f32>>,
    pub controls: Vec<Control>,
    /// The index in `controls` of each output.
    pub driven: Vec<usize>,
}

pub fn curve_at(encoded: &SpeechFeatures, curve: usize, seconds: f64) -> f32 {
    let term =
        |&(row, weight): &(i64, f32)| weight * encoded.curves[(clamp_row(encoded, row), curve)];
    rows_around(seconds).iter().map(term).sum()
}

pub fn curve_for(control: &Control, curve_names: &[&str]) -> Option<usize> {
    curve_names.iter().position(|&name| name == control.name)
}

/// Returns the uncorrected controls at each of `times`, which are in seconds.
/// The curves must already be retargeted, so `curve_names` are names of controls.
pub fn baseline_controls(
    controls: &[Control],
    curve_names: &[&str],
    encoded: &SpeechFeatures,
    times: &[f64],
) -> Vec<Vec<f32>> {
    let outputs = Vec::from_iter(controls.iter().map(|c| Output::pass_through(c, curve_names)));
    let frame = |&time: &f64| outputs.iter().map(|output| output.baseline(encoded, time)).collect();
    times.iter().map(frame).collect()
}

impl Correction {
    /// Makes a correction with no network, whose controls are the retargeted curves.
    pub fn pass_through(controls: &[Control], curve_names: &[&str]) -> Self {
        let layout = Layout {
            network: NetworkSettings { width: 0, dilations: Vec::new() },
            outputs: controls.iter().map(|c| Output::pass_through(c, curve_names)).collect(),
            input_means: Vec::new(),
            input_stds: Vec::new(),
            rest: Control::resting_values(controls),
            mouth: None,
        };
        let driven = (0..controls.len()).collect();
        Self { layout, weights: Vec::new(), controls: controls.into(), driven }
    }

    /// Returns each output's curve at a time, or zero if it has none.
    pub fn output_curves(&self, encoded: &SpeechFeatures, seconds: f64) -> Vec<f32> {
        let curve = |output: &Output| output.curve.map_or(0.0, |c| curve_at(encoded, c, seconds));
        self.layout.outputs.iter().map(curve).collect()
    }

    /// Appends the normalised input for `rows` and their context to `input`, row by row.
    pub fn append_input(&self, encoded: &SpeechFeatures, rows: &Range<i64>, input: &mut Vec<f32>) {
        let Layout { input_means, input_stds, network, .. } = &self.layout;
        let context = network.context_rows() as i64;
        for row in (rows.start - context..rows.end + context).map(|row| clamp_row(encoded, row)) {
            let raw = encoded.features.row(row).into_iter().chain(encoded.curves.row(row));
            let columns = raw.zip(input_means).zip(input_stds);
            input.extend(columns.map(|((value, mean), std_dev)| (value - mean) / std_dev));
        }
    }

    pub fn save(&self, folder: &Path) -> Result<(), FileError> {
        let [layout, weights] = CORRECTION_FILES.map(|name| folder.join(name));
        disk::write_json(&layout, &self.layout)?;
        let mut file = NpzWriter::create(&weights)?;
        write_weights(&mut file, "", &self.weights)?;
        Ok(file.finish()?)
    }

    /// Reads a correction and binds its outputs to `controls` by name.
    pub fn load(folder: &Path, controls: &[Control]) -> Result<Self, FileError> {
        let [path, weights] = CORRECTION_FILES.map(|name| folder.join(name));
        let layout: Layout = disk::read_json(&path)?;
        let count = layout.outputs.len();
        if layout.rest.len() != count || layout.mouth.iter().any(|mouth| !mouth.fits(count)) {
            let cause = "`rest` or `mouth` does not have one value for each output";
            return Err(FileError::damaged(&path, cause));
        }
        let find = |output: &Output| {
            let missing = || {
                FileError::damaged(&path, format!("the rig has no control {:?}", output.control))
            };
            controls.iter().position(|control| control.name == output.control).ok_or_else(missing)
        };
        let driven = layout.outputs.iter().map(find).collect::<Result<_, _>>()?;
        let weights = read_weights(&mut NpzReader::open(&weights)?, "", &layout)?;
        Ok(Self { layout, weights, controls: controls.into(), driven })
    }
}

pub(crate) fn weight_name(prefix: &str, index: usize) -> String {
    format!("{prefix}layer{}_{}", index / 2, ["matrix", "bias"][index % 2])
}

pub fn write_weights(
    file: &mut NpzWriter,
    prefix: &str,
    weights: &[Array2<f32>],
) -> Result<(), FileError> {
    let write = |(index, matrix)| file.matrix(&weight_name(prefix, index), matrix);
    Ok(weights.iter().enumerate().try_for_each(write)?)
}

pub fn read_weights(
    file: &mut NpzReader,
    prefix: &str,
    layout: &Layout,
) -> Result<Vec<Array2<f32>>, FileError> {
    let read = |(index, (rows, columns))| {
        file.sizes(&weight_name(prefix, index), &[Some(rows), Some(columns)])?;
        Ok(file.matrix(&weight_name(prefix, index))?)
    };
    layout.weight_sizes().into_iter().enumerate().map(read).collect()
}
