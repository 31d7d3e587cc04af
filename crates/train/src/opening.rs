//! Fits a correction's [`Opening`], so that the mouth opens as far as the tracked one, and shuts.

use alive_lipsync::{Correction, Opening};
use alive_retarget::SampledFace;
use alive_rig::Role;
use ndarray::{Array1, Array2, Axis};

use crate::loss::{MM_PER_METRE, SHUT_MM};

const MM: f32 = 1.0 / MM_PER_METRE;
/// The shares of the driver in the blend that are tried.
const DRIVER_SHARES: [f32; 5] = [0.0, 0.2, 0.4, 0.6, 0.8];
/// On training frames the network looks better than it is, so there the driver gets this share,
/// provided that it follows the mouth at all.
const UNTESTED_SHARE: f32 = 0.5;
const MIN_DRIVER_CORRELATION: f32 = 0.5;
/// A mouth that would need more gain than this has not learned, and is left to be reported.
const MAX_GAIN: f32 = 1.6;
/// The hedge grows in steps until lips that should be shut are this close on average.
const SHUT_ENOUGH: f32 = 0.2 * MM;
const HEDGE_STEP: f32 = 0.1 * MM;
const MAX_HEDGE_STEPS: u8 = 25;
const PROBE: f32 = 0.05;

/// The same frames, as the correction, the driver alone and the tracker give them.
pub struct OpeningFrames<'a> {
    pub controls: &'a [Vec<f32>],
    pub driver_controls: &'a [Vec<f32>],
    pub tracked_gaps: &'a [f32],
    pub is_held_out: bool,
}

fn correlation(a: &Array1<f32>, b: &Array1<f32>) -> f32 {
    let centred = |values: &Array1<f32>| values - values.mean().unwrap_or(0.0);
    centred(a).dot(&centred(b)) / (a.len() as f32 * a.std(0.0) * b.std(0.0)).max(f32::MIN_POSITIVE)
}

/// Returns `None` if the correction hardly moves the lips.
pub fn fit_opening(
    correction: &Correction,
    sampled: &SampledFace,
    frames: &OpeningFrames,
) -> Option<Opening> {
    let Correction { driven, controls, .. } = correction;
    let table = |frames: &[Vec<f32>]| {
        Array2::from_shape_fn((frames.len(), driven.len()), |(frame, n)| frames[frame][driven[n]])
    };
    let is_learned = |n: usize| f32::from(controls[driven[n]].role() == Role::Learned);
    let learned = Array1::from_shape_fn(driven.len(), is_learned);
    let (outputs, tracked) = (table(frames.controls), Array1::from(frames.tracked_gaps.to_vec()));
    let (rest_gap, gaps) = linearise(correction, sampled, frames.controls)?;
    let gaps = gaps * &learned;
    let own = outputs.dot(&gaps) + rest_gap;
    if own.std(0.0) < 0.1 * MM {
        return None;
    }
    let centred = (&outputs - outputs.mean_axis(Axis(0))?) * &learned;
    let direction = centred.t().dot(&(&own - own.mean()?)) / (own.var(0.0) * own.len() as f32);

    let bare_gaps = bare_gaps(correction, sampled) * &learned;
    let driver = table(frames.driver_controls).dot(&bare_gaps);
    let driver_scale = own.std(0.0) / driver.std(0.0).max(0.1 * MM);
    let blend = |share: f32| &own * (1.0 - share) + &driver * (share * driver_scale);
    let score = |share: &f32| correlation(&blend(*share), &tracked);
    let share = match frames.is_held_out {
        true => DRIVER_SHARES.into_iter().max_by(|a, b| score(a).total_cmp(&score(b)))?,
        false => UNTESTED_SHARE * f32::from(score(&1.0) > MIN_DRIVER_CORRELATION),
    };
    let (gain, hedge) = gain_and_hedge(&blend(share), &tracked);
    Some(Opening {
        rest_gap,
        gaps: gaps.to_vec(),
        gain: gain * (1.0 - share),
        curve_gaps: (bare_gaps * (gain * share * driver_scale)).to_vec(),
        hedge,
        direction: direction.to_vec(),
    })
}

/// Returns the gap at zero and each output's slope. They are exact where the lips are nearly shut.
fn linearise(
    correction: &Correction,
    sampled: &SampledFace,
    frames: &[Vec<f32>],
) -> Option<(f32, Array1<f32>)> {
    let mut by_gap =
        Vec::from_iter(sampled.mouths(frames).iter().map(|mouth| mouth.opening()).zip(frames));
    by_gap.sort_by(|a, b| a.0.total_cmp(&b.0));
    let narrow = &by_gap[..by_gap.len().div_ceil(4)];
    let mean = |control: usize| {
        narrow.iter().map(|(_, frame)| frame[control]).sum::<f32>() / narrow.len() as f32
    };
    let centre = Vec::from_iter((0..frames.first()?.len()).map(mean));
    let gap = |values: &[f32]| sampled.mouth.shape(&sampled.face.pose(values)).opening();
    let slopes = slopes(&correction.driven, &centre, gap);
    let linear_part: f32 =
        slopes.iter().zip(&correction.driven).map(|(slope, &c)| slope * centre[c]).sum();
    Some((gap(&centre) - linear_part, slopes))
}

/// Returns each output's slope on the rig without its extra shapes, which is what a driver moves.
fn bare_gaps(correction: &Correction, sampled: &SampledFace) -> Array1<f32> {
    let rest = Vec::from_iter(correction.controls.iter().map(|control| control.resting_value()));
    slopes(&correction.driven, &rest, |values| {
        sampled.mouth.shape(&sampled.face.rig().pose(values)).opening()
    })
}

fn slopes(driven: &[usize], centre: &[f32], gap: impl Fn(&[f32]) -> f32) -> Array1<f32> {
    let at_centre = gap(centre);
    let slope = |&control: &usize| {
        let mut values = centre.to_vec();
        values[control] += PROBE;
        (gap(&values) - at_centre) / PROBE
    };
    driven.iter().map(slope).collect()
}

/// Finds the least hedge that shuts the lips, and the gain that then gives the tracked range.
fn gain_and_hedge(predicted: &Array1<f32>, tracked: &Array1<f32>) -> (f32, f32) {
    let (mut gain, mut hedge) = (1.0, 0.0);
    for step in 0..=MAX_HEDGE_STEPS {
        hedge = f32::from(step) * HEDGE_STEP;
        let gaps = |gain: f32| predicted.mapv(|gap| (gain * gap - hedge).max(0.0));
        gain = (gain * tracked.std(0.0) / gaps(gain).std(0.0).max(0.01 * MM)).clamp(1.0, MAX_GAIN);
        let shut =
            gaps(gain).into_iter().zip(tracked).filter(|(_, tracked)| **tracked < SHUT_MM * MM);
        let excess: f32 = shut.map(|(gap, tracked)| gap - tracked.max(0.0) - SHUT_ENOUGH).sum();
        if excess <= 0.0 {
            break;
        }
    }
    (gain, hedge)
}

#[cfg(test)]
mod tests {
    use alive_speech::{SegmentedFeatures, SpeechFeatures};

    use super::*;
    use crate::test_face::lips;

    #[test]
    fn a_mouth_that_hedges_comes_to_shut_and_to_open_fully() {
        let (sampled, times) = (lips(), Vec::from_iter((0..500).map(|row| f64::from(row) / 50.0)));
        let jaw = |row: usize| (0.3 * row as f32).sin().max(0.0) * 0.8;
        let curves = Array2::from_shape_fn((500, 1), |(row, _)| 0.12 + 0.7 * jaw(row));
        let speech = SpeechFeatures { features: Array2::zeros((500, 0)), curves, seconds: 10.0 };
        let speech = SegmentedFeatures::unsegmented(speech);
        let mut correction = Correction::pass_through(sampled.face.rig().controls(), &["jawOpen"]);
        let controls = &correction.controls_at(&speech, &times);
        let tracked_gaps = &Vec::from_iter((0..500).map(|row| 0.01 * jaw(row)));
        let frames =
            OpeningFrames { controls, driver_controls: controls, tracked_gaps, is_held_out: true };
        correction.layout.opening = fit_opening(&correction, &sampled, &frames);
        for (row, frame) in correction.controls_at(&speech, &times).iter().enumerate() {
            assert!((frame[0] - jaw(row)).abs() < 0.04, "{row}: {} for {}", frame[0], jaw(row));
        }
    }
}
