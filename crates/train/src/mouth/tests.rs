use alive_lipsync::Correction;
use alive_math::statistics::correlation;
use alive_retarget::SampledFace;
use alive_rig::{ExtraShapes, Face};
use alive_speech::{SegmentedFeatures, SpeechFeatures};
use glam::Vec3;
use ndarray::Array2;

use super::*;
use crate::TrainingExample;
use crate::test_face::{lips, targets};

const ROWS: usize = 1500;

/// Returns the jaw of a correction that copies `curve`, after its blend is fitted to `jaw`.
fn blended(
    sampled: SampledFace,
    jaw: &[f32],
    curve: impl Fn(usize) -> f32,
    feature: impl Fn(usize) -> f32,
) -> Vec<f32> {
    let times = Vec::from_iter((0..ROWS).map(|row| row as f64 / 50.0));
    let speech = SegmentedFeatures::unsegmented(SpeechFeatures {
        features: Array2::from_shape_fn((ROWS, 1), |(row, _)| feature(row)),
        curves: Array2::from_shape_fn((ROWS, 1), |(row, _)| curve(row)),
        seconds: 30.0,
    });
    let mut correction = Correction::pass_through(sampled.face.rig().controls(), &["jawOpen"]);
    (correction.layout.input_means, correction.layout.input_stds) = (vec![0.0], vec![1.0]);
    let targets = targets(&sampled, jaw);
    let examples = TrainingExample::per_utterance(&speech, &times, &targets, 0);
    let mut regression = MouthRegression::new(&correction, &sampled, &examples[0]);
    regression.add(&examples);
    let linear = regression.fit(3000.0);
    correction.layout.mouth = fit_creator_mouth(&correction, &sampled, &linear, &examples, true);
    correction.controls_at(&speech, &times).iter().map(|frame| frame[0]).collect()
}

fn syllables() -> Vec<f32> {
    (0..ROWS).map(|row| (0.3 * row as f32).sin().max(0.0) * 0.6).collect()
}

#[test]
fn a_mouth_that_hedges_comes_to_shut_and_to_open_fully() {
    let jaw = syllables();
    for (actual, expected) in
        blended(lips(), &jaw, |row| 0.12 + 0.7 * jaw[row], |_| 0.0).iter().zip(&jaw)
    {
        assert!((actual - expected).abs() < 0.04, "{actual} for {expected}");
    }
}

#[test]
fn a_feature_corrects_the_opening_and_leaves_closures_shut() {
    let (curve, stress) = (syllables(), |row: usize| (0.023 * row as f32).sin());
    let jaw = Vec::from_iter((0..ROWS).map(|row| curve[row] * (1.0 + 0.6 * stress(row))));
    let actual = blended(lips(), &jaw, |row| curve[row], stress);
    assert!(correlation(&actual, &jaw) > correlation(&curve, &jaw) + 0.03);
    assert!(actual.iter().zip(&jaw).all(|(actual, &jaw)| jaw > 0.0 || *actual < 1e-3));
}

#[test]
fn a_right_mouth_stays_right_when_the_jaw_hardly_parts_nearly_shut_lips() {
    let (plain, jaw) = (lips(), syllables());
    let holds_lips = ExtraShapes {
        controls: vec![0],
        ranges: vec![(0.0, 0.1)],
        mix: vec![vec![1.0]],
        shapes: vec![vec![Vec3::ZERO, 0.008 * Vec3::Y, Vec3::ZERO]],
        constant: vec![Vec3::ZERO; 3],
    };
    let face = Face::new(plain.face.rig().clone(), holds_lips).unwrap();
    let sampled = SampledFace::new(face, plain.regions, plain.mouth, plain.surface_points);
    for (actual, expected) in blended(sampled, &jaw, |row| jaw[row], |_| 0.0).iter().zip(&jaw) {
        assert!((actual - expected).abs() < 0.04, "{actual} for {expected}");
    }
}
