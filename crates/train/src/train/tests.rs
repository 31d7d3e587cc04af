use std::ops::Range;

use alive_lipsync::NetworkSettings;
use alive_retarget::SampledFace;
use alive_speech::{FadeEnvelope, SegmentedFeatures, SpeechFeatures, UtteranceFeatures};

use ndarray::Array2;

use super::*;
use crate::SolvedFrame;
use crate::head::Head;
use crate::loss::cpu::{Blocks, CpuLoss};
use crate::test_face::{LOSS, assert_close, lips, targets};

const REST: [f32; 3] = [0.1, 0.2, 0.0];

fn jaw(seconds: f64) -> f32 {
    (0.5 + 0.25 * (7.0 * seconds).sin() + 0.2 * (11.3 * seconds).sin()) as f32
}

/// Makes 70 s of features. The one feature is the jaw 60 ms ahead, and the one curve only
/// roughly follows the jaw.
fn test_features() -> SpeechFeatures {
    let table = |value: fn(f64) -> f32| {
        Array2::from_shape_fn((3500, 1), |(row, _)| value(row as f64 / 50.0))
    };
    let (features, curves) = (table(|t| jaw(t + 0.06)), table(|t| (7.0 * t).sin() as f32));
    SpeechFeatures { features, curves, seconds: 70.0 }
}

fn test_speech() -> SegmentedFeatures {
    SegmentedFeatures::unsegmented(test_features())
}

fn times(frames: Range<u32>) -> Vec<f64> {
    frames.map(|frame| f64::from(frame) / 30.0).collect()
}

fn untrained(sampled: &SampledFace, examples: &[TrainingExample]) -> Correction {
    let TrainingExample { features, times, .. } = &examples[0];
    let controls = Vec::from_iter(times.iter().map(|&time| [jaw(time), 0.0, 0.0]));
    let frames = times.iter().zip(&controls);
    let solved =
        Vec::from_iter(frames.map(|(&time, controls)| SolvedFrame { features, time, controls }));
    let network = NetworkSettings { width: 16, dilations: vec![1, 3] };
    let rig = sampled.face.rig();
    crate::init_correction(rig.controls(), &["jawOpen"], &network, examples, &solved, &REST)
}

fn settings() -> TrainSettings {
    TrainSettings {
        seeds: vec![],
        steps: 200,
        validate_every: 100,
        batch_size: 2,
        window_rows: 40,
        learning_rate: 0.01,
        weight_decay: 0.0,
        dropout: 0.01,
        input_dropout: 0.01,
        augmented_share: 0.5,
    }
}

/// Returns the negated mean error of the jaw on held-out frames.
fn validate(correction: &Correction) -> f32 {
    let times = times(900..1000);
    let controls = correction.controls_at(&test_speech(), &times);
    assert!(controls.iter().all(|frame| frame[2] == 0.0), "speech moved an eye");
    -controls.iter().zip(&times).map(|(frame, &time)| (frame[0] - jaw(time)).abs()).sum::<f32>()
        / 100.0
}

fn with_setup(test: impl FnOnce(TrainingSetup)) {
    let (sampled, speech, times) = (lips(), test_speech(), times(0..600));
    let targets = targets(&sampled, &Vec::from_iter(times.iter().map(|&time| jaw(time))));
    let examples = &TrainingExample::per_utterance(&speech, &times, &targets, 0);
    let untrained = &untrained(&sampled, examples);
    let loss = &LossTables::new(&sampled, &untrained.driven, &LOSS);
    let (settings, device) = (&settings(), &ComputeDevice::Cpu);
    test(TrainingSetup { untrained, examples, augmented: &[], loss, settings, device });
}

fn advance(trainer: &mut Trainer) {
    trainer.advance(|| (), |current| Ok::<_, TrainError>(validate(current))).unwrap();
}

#[test]
fn a_run_starts_as_the_scaled_driver_learns_and_resumes_exactly() {
    with_setup(|setup| {
        let [mut original, mut resumed] = [(); 2].map(|()| Trainer::new(setup, 1).unwrap());
        // The best gain and offset leave only the second sine, whose mean magnitude is 0.127.
        assert!((validate(original.result().0) + 0.127).abs() < 0.01);

        let folder = tempfile::tempdir().unwrap();
        advance(&mut original);
        original.save(&folder.path().join("state.npz")).unwrap();
        advance(&mut original);
        resumed.resume(&folder.path().join("state.npz")).unwrap();
        advance(&mut resumed);
        assert_eq!(resumed.result(), original.result());
        let correction = original.result().0;
        assert!(validate(correction) > -0.02, "{:?}", original.result().1);

        correction.save(folder.path()).unwrap();
        assert_eq!(&Correction::load(folder.path(), &correction.controls).unwrap(), correction);

        // Inference starts a new block at 60 s, which must not change the result.
        let (speech, seam_times) = (test_speech(), times(1790..1810));
        for (frame, time) in correction.controls_at(&speech, &seam_times).iter().zip(seam_times) {
            assert!((frame[0] - correction.controls_at(&speech, &[time])[0][0]).abs() < 1e-5);
        }
    });
}

/// Wraps the features as one utterance that starts at 100 s.
fn delayed(features: SpeechFeatures) -> SegmentedFeatures {
    let (full_audio, fade) = (features.curves_only(), FadeEnvelope([104.0, 105.0, 115.0, 116.0]));
    let utterances = vec![UtteranceFeatures { features, start_seconds: 100.0, fade }];
    SegmentedFeatures { full_audio, utterances }
}

#[test]
fn an_utterance_uses_local_time_and_fades_to_the_resting_face() {
    with_setup(|setup| {
        let trainer = Trainer::new(setup, 1).unwrap();
        let (correction, mut speech) = (trainer.result().0, delayed(test_features()));
        let alone = correction.controls_at(&test_speech(), &[4.5, 10.0]);
        let times = [3.0, 104.5, 110.0, 116.0];
        let expected = [REST[0], (REST[0] + alone[0][0]) / 2.0, alone[1][0], REST[0]];
        let jaw = |speech: &SegmentedFeatures| {
            Vec::from_iter(correction.controls_at(speech, &times).iter().map(|frame| frame[0]))
        };
        assert_close(&jaw(&speech), &expected, 1e-5);
        speech.utterances.push(speech.utterances[0].clone());
        assert_close(&jaw(&speech)[1..3], &[alone[0][0], alone[1][0]], 1e-5);
    });
}

#[test]
fn a_start_that_training_never_beats_is_kept() {
    with_setup(|setup| {
        let mut trainer = Trainer::new(setup, 1).unwrap();
        let start = trainer.result().0.clone();
        trainer.advance(|| (), |current| Ok::<_, TrainError>(-validate(current))).unwrap();
        assert_eq!(trainer.result().0, &start);
    });
}

#[test]
fn augmented_examples_teach_features_that_the_originals_lack() {
    with_setup(|setup| {
        let SpeechFeatures { features, curves, seconds } = test_features();
        let speech = delayed(SpeechFeatures { features: features - 1.0, curves, seconds });
        let targets = setup.examples[0].targets;
        let augmented = &TrainingExample::per_utterance(&speech, &times(3030..3600), targets, 30);
        let [plain_error, error] = [setup, TrainingSetup { augmented, ..setup }].map(|setup| {
            let mut trainer = Trainer::new(setup, 1).unwrap();
            (0..2).for_each(|_| advance(&mut trainer));
            let times = times(3200..3400);
            let controls = trainer.current_correction().unwrap().controls_at(&speech, &times);
            let errors = controls.iter().zip(times).map(|(c, t)| (c[0] - jaw(t - 100.0)).abs());
            errors.sum::<f32>() / 200.0
        });
        assert!(4.0 * error < plain_error, "{error} {plain_error}");
    });
}

#[test]
#[cfg(feature = "gpu")]
#[ignore = "needs a GPU, or Mesa's software Vulkan driver"]
fn gpu_learns_and_its_state_takes_the_same_step_on_the_cpu() {
    with_setup(|setup| {
        let settings = &TrainSettings { dropout: 0.1, weight_decay: 0.1, ..settings() };
        let setup = TrainingSetup { settings, ..setup };
        let (folder, device) = (tempfile::tempdir().unwrap(), &crate::test_face::gpu());
        let mut on_gpu = Trainer::new(TrainingSetup { device, ..setup }, 1).unwrap();
        advance(&mut on_gpu);
        assert!(validate(on_gpu.result().0) > -0.05, "{:?}", on_gpu.result().1);

        on_gpu.save(&folder.path().join("state.npz")).unwrap();
        let mut on_cpu = Trainer::new(setup, 1).unwrap();
        on_cpu.resume(&folder.path().join("state.npz")).unwrap();
        let [actual, expected] = [on_gpu, on_cpu].map(|mut trainer| {
            // With no history of gradients, the running mean after a step shows that step's gradient.
            let [weights, _, squares] = trainer.learner.state().unwrap();
            trainer.learner.set_state([weights.clone(), vec![0.0; weights.len()], squares]);
            let loss = trainer.train_on(setup.examples, &[], 100..101, || ()).unwrap();
            let [after, means, squares] = trainer.learner.state().unwrap();
            [vec![loss], after.iter().zip(weights).map(|(a, b)| a - b).collect(), means, squares]
        });
        actual.iter().zip(expected).for_each(|(a, expected)| assert_close(a, &expected, 1e-3));
    });
}

/// Takes two residuals for each row. Returns the window's loss and their gradient.
fn head_loss(setup: TrainingSetup, window: &Window, mut residuals: Vec<f32>) -> (f32, Vec<f32>) {
    let (head, face) = (Head::new(setup.untrained, setup.loss), CpuLoss::new(setup.loss));
    let blocks = &mut Blocks::default();
    face.set_targets(blocks, &Vec::from_iter(window.targets()));
    let face_loss = |controls: &mut [f32]| face.backpropagate(blocks, controls);
    (head.backpropagate(&head.frames(window), &mut residuals, 2, face_loss), residuals)
}

#[test]
fn the_gradient_of_the_residuals_matches_finite_differences() {
    with_setup(|setup| {
        let window = &Window { example: &setup.examples[0], rows: 10..28, frames: 6..16 };
        let residuals: Vec<f32> =
            (0..36).map(|i| if i % 2 == 0 { 0.1 * (i as f32).sin() } else { 5.0 }).collect();
        let gradient = head_loss(setup, window, residuals.clone()).1;
        for (index, actual) in gradient.into_iter().enumerate() {
            let loss_at = |step: f32| {
                let mut residuals = residuals.clone();
                residuals[index] += step;
                head_loss(setup, window, residuals).0
            };
            let expected = (loss_at(4e-3) - loss_at(-4e-3)) / 8e-3;
            assert!((actual - expected).abs() < 0.016, "{index}: {actual} for {expected}");
        }
    });
}

#[test]
fn a_control_below_its_range_is_pulled_up_by_the_face_and_never_pushed_down() {
    with_setup(|setup| {
        let [open, shut, crossed] = [0.5, 0.0, -0.5].map(|jaw| {
            let (features, targets) = (setup.examples[0].features, targets(&lips(), &[jaw]));
            let example =
                &TrainingExample { features, times: vec![0.2], targets: &targets, first_frame: 0 };
            let window = Window { example, rows: 8..16, frames: 0..1 };
            head_loss(setup, &window, vec![-50.0; 16]).1.iter().step_by(2).sum::<f32>()
        });
        assert!(shut < 0.0 && open < shut - 0.1, "{open} {shut}");
        assert!((crossed - shut).abs() < 1e-4, "{crossed} {shut}");
    });
}
