//! Blends the network's mouth with the linear model's, so that it opens fully and shuts.

use alive_lipsync::{Correction, LengthBlend, MouthBlend};
use alive_math::statistics::{correlation, mean, std_deviation};
use alive_math::{MM, Ridge};
use alive_retarget::SampledFace;
use alive_rig::Role;
use ndarray::{Array1, aview1};

use super::linear::LinearMouth;
use super::slopes::{lengths, slopes};
use crate::TrainingExample;
use crate::loss::SHUT_MM;

/// The shares of the linear model that are tried.
const SHARES: [f32; 6] = [0.0, 0.2, 0.4, 0.6, 0.8, 1.0];
/// A few held-out seconds choose badly. So this share counts for as much as this many frames do.
const USUAL_SHARE: f32 = 0.5;
const USUAL_SHARE_FRAMES: f32 = 400.0;
/// A network that is unsure does not shut the lips, so a base's gap counts from here.
const BASE_HEDGE: f32 = 1.5 * MM;
/// A mouth that would need more gain than this has not learned, and is left to be reported.
const MAX_GAIN: f32 = 1.6;
/// The most by which the linear gap may miss the posed one, as a share of the posed gap's spread.
const MAX_LINEAR_ERROR: f32 = 0.2;
/// The hedge grows in steps until lips that should be shut are this close on average.
const SHUT_ENOUGH: f32 = 0.2 * MM;
const HEDGE_STEP: f32 = 0.1 * MM;
const MAX_HEDGE_STEPS: u8 = 20;
/// A closure has a mouth that is this open within this many frames on both sides.
const OPEN_GAP: f32 = 3.0 * MM;
const CLOSURE_FRAMES: usize = 6;

/// What a blend reads in one frame, and the lengths that it should give.
struct Frame {
    outputs: Vec<f32>,
    curves: Vec<f32>,
    linear_terms: [f32; 2],
    tracked: [f32; 2],
}

/// The network and the linear model, on the same frames.
struct Members {
    /// Holds both at full weight.
    both: MouthBlend,
    frames: Vec<Frame>,
}

/// How much of the linear model each length takes, and the gain and hedge of the gap after that.
#[derive(Clone, Copy)]
struct Mix {
    shares: [f32; 2],
    gain: f32,
    hedge: f32,
}

impl Mix {
    fn plain(shares: [f32; 2]) -> Self {
        Self { shares, gain: 1.0, hedge: 0.0 }
    }
}

/// Returns `None` if the network hardly moves the lips. `share` is the linear model's, and
/// `examples` are training frames.
pub fn fit_base_mouth(
    network: &Correction,
    sampled: &SampledFace,
    (linear, share): (&LinearMouth, f32),
    examples: &[TrainingExample],
) -> Option<MouthBlend> {
    let mix = Mix { hedge: (1.0 - share) * BASE_HEDGE, ..Mix::plain([share; 2]) };
    let mut members = Members::new(network, sampled, linear, examples)?;
    // A base's curves serve any rig, so its gap counts from the rest pose, whatever that has.
    members.both.gap.rest = 0.0;
    Some(members.blend(mix))
}

/// Returns `None` if the correction hardly moves the lips, or if their gap is far from linear in it.
pub fn fit_creator_mouth(
    correction: &Correction,
    sampled: &SampledFace,
    linear: &LinearMouth,
    examples: &[TrainingExample],
    is_held_out: bool,
) -> Option<MouthBlend> {
    let members = Members::new(correction, sampled, linear, examples)?;
    // On training frames the network looks better than it is, so they choose no share.
    let evidence = members.frames.len() as f32 * f32::from(is_held_out);
    let share = |length: usize| {
        let tracked = members.tracked(length);
        let score =
            |share: f32| correlation(&members.lengths(Mix::plain([share; 2]), length), &tracked);
        let scores = SHARES.into_iter().map(|share| (share, score(share)));
        let best = scores.max_by(|a, b| a.1.total_cmp(&b.1)).map_or(USUAL_SHARE, |best| best.0);
        (evidence * best + USUAL_SHARE_FRAMES * USUAL_SHARE) / (evidence + USUAL_SHARE_FRAMES)
    };
    Some(members.blend(members.with_gain_and_hedge(Mix::plain([0, 1].map(share)))))
}

impl Members {
    fn new(
        correction: &Correction,
        sampled: &SampledFace,
        linear: &LinearMouth,
        examples: &[TrainingExample],
    ) -> Option<Self> {
        let outputs = examples.iter().flat_map(|e| correction.outputs_at(e.features, &e.times));
        let outputs = Vec::from_iter(outputs);
        let (rests, slopes) = linearise(correction, sampled, &outputs)?;
        let directions = directions(correction, &slopes, &outputs)?;
        let [gap, width] = [0, 1].map(|n| LengthBlend {
            rest: rests[n],
            slopes: slopes[n].to_vec(),
            direction: directions[n].clone(),
            gain: 1.0,
            curve_weights: linear.0[n].curve_weights.to_vec(),
            offset: 0.0,
            feature_weights: linear.0[n].feature_weights.to_vec(),
            feature_offset: linear.0[n].offset,
        });
        let both = MouthBlend { gap, width };
        let places = examples.iter().flat_map(TrainingExample::frames);
        let frame = |((example, frame), outputs): ((&TrainingExample, usize), Vec<f32>)| Frame {
            outputs,
            curves: correction.output_curves(example.features, example.times[frame]),
            linear_terms: both.linear_terms_at(example.features, example.times[frame]),
            tracked: lengths(&example.targets.mouths[example.first_frame + frame]),
        };
        let mut members = Self { frames: places.zip(outputs).map(frame).collect(), both };
        // A rig's corners are not quite the tracker's, so only changes of width carry over.
        let mean_width = |share: f32| mean(members.lengths(Mix::plain([share; 2]), 1));
        members.both.width.offset = mean_width(0.0) - mean_width(1.0);
        Some(members)
    }

    fn blend(&self, Mix { shares, gain, hedge }: Mix) -> MouthBlend {
        let scaled = |both: &LengthBlend, share: f32, gain: f32, hedge: f32| {
            let scale = |values: &[f32]| values.iter().map(|value| gain * share * value).collect();
            LengthBlend {
                gain: gain * (1.0 - share),
                curve_weights: scale(&both.curve_weights),
                offset: gain * share * both.offset - hedge,
                feature_weights: scale(&both.feature_weights),
                feature_offset: gain * share * both.feature_offset,
                ..both.clone()
            }
        };
        MouthBlend {
            gap: scaled(&self.both.gap, shares[0], gain, hedge),
            width: scaled(&self.both.width, shares[1], 1.0, 0.0),
        }
    }

    fn lengths(&self, mix: Mix, length: usize) -> Vec<f32> {
        let (blend, [gap_share, width_share]) = (self.blend(mix), mix.shares);
        let wanted = |Frame { outputs, curves, linear_terms: [gap, width], .. }: &Frame| {
            blend.wanted(outputs, curves, [mix.gain * gap_share * gap, width_share * width])[length]
        };
        self.frames.iter().map(wanted).collect()
    }

    fn tracked(&self, length: usize) -> Vec<f32> {
        self.frames.iter().map(|frame| frame.tracked[length]).collect()
    }

    /// Finds the least hedge that shuts the lips, and the gain that then gives the tracked range.
    fn with_gain_and_hedge(&self, mut mix: Mix) -> Mix {
        let tracked = self.tracked(0);
        let shut = Vec::from_iter((0..tracked.len()).filter(|&n| tracked[n] < SHUT_MM * MM));
        // Pauses are easy and many, so they would hide the closures of "p", "b" and "m".
        let has_open = |gaps: &[f32]| gaps.iter().any(|&gap| gap > OPEN_GAP);
        let is_closure = |&n: &usize| {
            has_open(&tracked[n.saturating_sub(CLOSURE_FRAMES)..n])
                && has_open(&tracked[n..tracked.len().min(n + CLOSURE_FRAMES)])
        };
        let closures = Vec::from_iter(shut.iter().copied().filter(is_closure));
        for step in 0..=MAX_HEDGE_STEPS {
            mix.hedge = f32::from(step) * HEDGE_STEP;
            let range =
                std_deviation(&self.lengths(mix, 0)).max(0.01 * MM) / std_deviation(&tracked);
            mix.gain = (mix.gain / range).clamp(1.0, MAX_GAIN);
            let gaps = self.lengths(mix, 0);
            let excess =
                |frames: &[usize]| mean(frames.iter().map(|&n| gaps[n] - tracked[n].max(0.0)));
            // Closures that cannot be predicted are not worth lips that are too tight everywhere.
            if excess(&shut).max(excess(&closures)) <= SHUT_ENOUGH || excess(&shut) < -SHUT_ENOUGH {
                break;
            }
        }
        mix
    }
}

/// Returns the lengths at zero and the outputs' slopes. They are exact where the lips are nearly shut.
fn linearise(
    correction: &Correction,
    sampled: &SampledFace,
    outputs: &[Vec<f32>],
) -> Option<([f32; 2], [Array1<f32>; 2])> {
    let controls = |outputs: &Vec<f32>| {
        let mut values = vec![0.0; correction.controls.len()];
        correction
            .driven
            .iter()
            .zip(outputs)
            .for_each(|(&control, &value)| values[control] = value);
        values
    };
    let mouths = sampled.mouths(&Vec::from_iter(outputs.iter().map(controls)));
    let mut by_gap = Vec::from_iter(mouths.iter().map(|mouth| mouth.opening()).zip(outputs));
    by_gap.sort_by(|a, b| a.0.total_cmp(&b.0));
    let narrow = &by_gap[..by_gap.len().div_ceil(4)];
    let mean = |output: usize| mean(narrow.iter().map(|(_, frame)| frame[output]));
    let centre = Vec::from_iter((0..outputs.first()?.len()).map(mean));
    let slopes = slopes(correction, sampled, &controls(&centre), |v| sampled.face.pose(v));
    let at_centre = lengths(&sampled.mouth.shape(&sampled.face.pose(&controls(&centre))));
    let rests = [0, 1].map(|n| at_centre[n] - slopes[n].dot(&aview1(&centre)));
    // A MetaHuman's lips can shut over an open jaw, which then has no slope there. A blend would
    // take its mouth for far narrower than it is, and tear it open.
    let gaps = Vec::from_iter(by_gap.iter().map(|(gap, _)| *gap));
    let errors = by_gap.iter().map(|(gap, frame)| rests[0] + slopes[0].dot(&aview1(frame)) - gap);
    let is_linear =
        std_deviation(&Vec::from_iter(errors)) <= MAX_LINEAR_ERROR * std_deviation(&gaps);
    is_linear.then_some((rests, slopes))
}

/// Regresses the outputs on the two lengths, so that a change of length looks like the network's own.
fn directions(
    correction: &Correction,
    slopes: &[Array1<f32>; 2],
    outputs: &[Vec<f32>],
) -> Option<[Vec<f32>; 2]> {
    let mut ridge = Ridge::new(2, correction.driven.len());
    let row = |outputs: &Vec<f32>| {
        let lengths = slopes.iter().map(|slopes| slopes.dot(&aview1(outputs)) / MM);
        Vec::from_iter(lengths.chain(outputs.iter().copied()))
    };
    ridge.add_rows(&Vec::from_iter(outputs.iter().flat_map(row)));
    // The penalty, in square millimetres, matters only if the width hardly moves by itself.
    let weights = ridge.fit(|_| 0.003);
    let direction = |length: usize| {
        let step = |(weights, &control): (&Vec<f32>, &usize)| {
            f32::from(correction.controls[control].role() == Role::Learned) * weights[length] / MM
        };
        weights.iter().zip(&correction.driven).map(step).collect()
    };
    (ridge.covariance(0, 0).sqrt() > 0.1).then(|| [0, 1].map(direction))
}
