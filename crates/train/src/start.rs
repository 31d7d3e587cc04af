//! Initialises a correction: the least-squares gain and offset of each control, and the base's weights.

use alive_lipsync::{
    Base, Correction, Layout, NetworkSettings, Output, clamp_row, curve_at, curve_for, rows_around,
};
use alive_rig::{Control, Role};
use alive_speech::SpeechFeatures;
use ndarray::{Array1, Array2, Axis, concatenate, s};

use crate::TrainingExample;

/// Lets a control learn to move even if it is constant in the solved frames.
const MIN_OUTPUT_SCALE: f32 = 0.03;
/// Stops normalisation from amplifying an input that was constant in training.
const MIN_INPUT_STD: f32 = 0.02;

/// The controls that best fit a training frame, and its time in the audio.
pub struct SolvedFrame<'a> {
    pub features: &'a SpeechFeatures,
    pub time: f64,
    pub controls: &'a [f32],
}

/// Fits a correction's input normalisation, gains and offsets. Its network weights are left empty.
///
/// `rest` holds the value of each control during silence.
pub fn init_correction<'a>(
    controls: &[Control],
    curve_names: &[&str],
    network: &NetworkSettings,
    examples: impl IntoIterator<Item = &'a TrainingExample<'a>>,
    solved: &[SolvedFrame],
    rest: &[f32],
) -> Correction {
    let is_driven = |control: &Control| {
        let output = Output::pass_through(control, curve_names);
        control.role() == Role::Learned || output.curve.is_some() || output.offset != 0.0
    };
    let driven: Vec<usize> = (0..controls.len()).filter(|&c| is_driven(&controls[c])).collect();
    let output = |&c: &usize| {
        if controls[c].role() != Role::Learned {
            return Output::pass_through(&controls[c], curve_names);
        }
        let curve = curve_for(&controls[c], curve_names);
        let input =
            |f: &SolvedFrame| curve.map_or(0.0, |curve| curve_at(f.features, curve, f.time));
        let x = Array1::from_iter(solved.iter().map(input));
        let y = Array1::from_iter(solved.iter().map(|frame| frame.controls[c]));
        let [mean_x, mean_y] = [&x, &y].map(|values| values.mean().unwrap_or(0.0));
        let gain =
            ((&x - mean_x) * &y).mean().unwrap_or(0.0) / (x.var(0.0) + MIN_INPUT_STD.powi(2));
        let scale = y.std(0.0).max(MIN_OUTPUT_SCALE);
        let offset = mean_y - gain * mean_x;
        Output { control: controls[c].name.clone(), curve, gain, offset, scale }
    };

    let [input_means, input_stds] = input_statistics(examples);
    let layout = Layout {
        network: network.clone(),
        outputs: driven.iter().map(output).collect(),
        input_means,
        input_stds,
        rest: driven.iter().map(|&control| rest[control]).collect(),
        mouth: None,
    };
    Correction { layout, weights: Vec::new(), controls: controls.into(), driven }
}

/// Gives the correction all but the last layer of the base's network, if they are the same shape.
/// The last layer is zero, so the correction starts by changing nothing.
pub fn start_from_base(correction: &mut Correction, base: &Base) {
    let (card, layout) = (base.card(), &mut correction.layout);
    let inputs = card.input_means.len();
    if card.network != layout.network {
        return;
    }
    layout.input_means[..inputs].copy_from_slice(&card.input_means);
    layout.input_stds[..inputs].copy_from_slice(&card.input_stds);
    correction.weights = layout.weight_sizes().into_iter().map(Array2::zeros).collect();
    let shared = base.first_member().iter().take(correction.weights.len() - 2);
    for (weights, learned) in correction.weights.iter_mut().zip(shared) {
        weights.slice_mut(s![..learned.nrows(), ..]).assign(learned);
    }
}

/// Returns the mean and the standard deviation of each feature, and then of each curve.
pub fn input_statistics<'a>(
    examples: impl IntoIterator<Item = &'a TrainingExample<'a>>,
) -> [Vec<f32>; 2] {
    let mut sums = Array1::<f64>::zeros(1);
    let (mut squares, mut count) = (sums.clone(), 0.0);
    for example in examples {
        let speech = example.features;
        let rows =
            Vec::from_iter(example.times.iter().map(|&t| clamp_row(speech, rows_around(t)[0].0)));
        let [features, curves] =
            [&speech.features, &speech.curves].map(|t| t.select(Axis(0), &rows));
        let inputs = concatenate![Axis(1), features, curves].mapv(f64::from);
        sums = inputs.sum_axis(Axis(0)) + sums;
        squares = inputs.pow2().sum_axis(Axis(0)) + squares;
        count += rows.len() as f64;
    }
    let means = sums / count;
    let variances = squares / count - means.pow2();
    [
        means.iter().map(|&mean| mean as f32).collect(),
        variances.iter().map(|&v| (v.sqrt() as f32).max(MIN_INPUT_STD)).collect(),
    ]
}
