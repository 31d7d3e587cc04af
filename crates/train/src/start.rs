//! Where training starts: the driver with the best gain and offset for each control.

use alive_lipsync::{
    Correction, Layout, NetworkSettings, Output, curve_at, curve_for, held, rows_around,
};
use alive_rig::{Control, Role};
use alive_speech::SpeechFeatures;
use ndarray::{Array1, Axis, concatenate};

use crate::TrainingExample;

/// So that a control which the ceiling left still can still learn to move.
const MIN_OUTPUT_SPREAD: f32 = 0.03;
/// So that an input that never changed in training is not blown up when it does.
const MIN_INPUT_SPREAD: f32 = 0.02;

/// The controls that best fit a training frame, and its time in the sound.
pub struct SolvedFrame<'a> {
    pub heard: &'a SpeechFeatures,
    pub time: f64,
    pub controls: &'a [f32],
}

/// The normalisation, gains and offsets of a new correction. [`crate::Trainer`] adds the weights.
///
/// `rest` has a value for each of the `controls`, for where nobody speaks.
pub fn untrained<'a>(
    controls: &[Control],
    curve_names: &[&str],
    network: &NetworkSettings,
    lessons: impl IntoIterator<Item = &'a TrainingExample<'a>>,
    solved: &[SolvedFrame],
    rest: &[f32],
) -> Correction {
    let moves = |control: &Control| {
        let output = Output::unlearned(control, curve_names);
        control.role() == Role::Learned || output.curve.is_some() || output.offset != 0.0
    };
    let driven: Vec<usize> = (0..controls.len()).filter(|&c| moves(&controls[c])).collect();
    let output = |&c: &usize| {
        if controls[c].role() != Role::Learned {
            return Output::unlearned(&controls[c], curve_names);
        }
        let curve = curve_for(&controls[c], curve_names);
        let heard = |frame: &SolvedFrame| {
            curve.map_or(0.0, |curve| curve_at(frame.heard, curve, frame.time))
        };
        let x = Array1::from_iter(solved.iter().map(heard));
        let y = Array1::from_iter(solved.iter().map(|frame| frame.controls[c]));
        let [mean_x, mean_y] = [&x, &y].map(|values| values.mean().unwrap_or(0.0));
        let gain =
            ((&x - mean_x) * &y).mean().unwrap_or(0.0) / (x.var(0.0) + MIN_INPUT_SPREAD.powi(2));
        let spread = y.std(0.0).max(MIN_OUTPUT_SPREAD);
        Output {
            control: controls[c].name.clone(),
            curve,
            gain,
            offset: mean_y - gain * mean_x,
            spread,
        }
    };

    let (mut sums, mut squares, mut count) =
        (Array1::<f64>::zeros(1), Array1::<f64>::zeros(1), 0.0);
    for lesson in lessons {
        let rows: Vec<usize> =
            lesson.times.iter().map(|&t| held(lesson.heard, rows_around(t)[0].0)).collect();
        let [features, curves] =
            [&lesson.heard.features, &lesson.heard.curves].map(|t| t.select(Axis(0), &rows));
        let inputs = concatenate![Axis(1), features, curves].mapv(f64::from);
        sums = inputs.sum_axis(Axis(0)) + sums;
        squares = inputs.pow2().sum_axis(Axis(0)) + squares;
        count += rows.len() as f64;
    }
    let means = sums / count;
    let variances = squares / count - means.pow2();
    let layout = Layout {
        network: network.clone(),
        outputs: driven.iter().map(output).collect(),
        input_means: means.iter().map(|&mean| mean as f32).collect(),
        input_spreads: variances.iter().map(|&v| (v.sqrt() as f32).max(MIN_INPUT_SPREAD)).collect(),
        rest: driven.iter().map(|&control| rest[control]).collect(),
    };
    Correction { layout, weights: Vec::new(), controls: controls.into(), driven }
}
