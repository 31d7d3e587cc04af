use std::ops::Range;

use alive_lipsync::NetworkSettings;
use alive_retarget::SampledFace;
use alive_speech::{FadeEnvelope, SegmentedFeatures, SpeechFeatures, UtteranceFeatures};

use super::*;
use crate::SolvedFrame;
use crate::test_face::{LOSS, assert_close, lips, targets};

const REST: [f32; 3] = [0.1, 0.2, 0.0];

fn jaw(seconds: f64) -> f32 {
    (0.5 + 0.25 * (7.0 * seconds).sin() + 0.2 * (11.3 * seconds).sin()) as f32
}

/// Seventy seconds whose one feature is the jaw 60 ms later, and whose curve says little.
fn heard() -> SpeechFeatures {
    let table = |value: fn(f64) -> f32| {
        Array2::from_shape_fn((3500, 1), |(row, _)| value(row as f64 / 50.0))
    };
    SpeechFeatures {
        features: table(|t| jaw(t + 0.06)),
        curves: table(|t| (7.0 * t).sin() as f32),
        seconds: 70.0,
    }
}

fn times(frames: Range<u32>) -> Vec<f64> {
    frames.map(|frame| f64::from(frame) / 30.0).collect()
}

fn untrained(probe: &SampledFace, lessons: &[TrainingExample]) -> Correction {
    let controls: Vec<_> =
        lessons[0].times.iter().map(|&time| (time, [jaw(time), 0.0, 0.0])).collect();
    let solved: Vec<_> = controls
        .iter()
        .map(|(time, controls)| SolvedFrame { heard: lessons[0].heard, time: *time, controls })
        .collect();
    let network = NetworkSettings { width: 16, dilations: vec![1, 3] };
    crate::untrained(probe.face.rig().controls(), &["jawOpen"], &network, lessons, &solved, &REST)
}

fn settings() -> TrainSettings {
    TrainSettings {
        seeds: vec![],
        steps: 200,
        validate_every: 100,
        windows: 2,
        window_rows: 40,
        learning_rate: 0.01,
        weight_decay: 0.0,
        dropout: 0.01,
        input_dropout: 0.01,
        rehearsed_share: 0.5,
    }
}

/// The mean miss of the jaw on later frames, negated.
fn validate(correction: &Correction) -> f32 {
    let times = times(900..1000);
    let controls = correction.controls_at(&SegmentedFeatures::unsegmented(heard()), &times);
    assert!(controls.iter().all(|frame| frame[2] == 0.0), "speech moved an eye");
    -controls.iter().zip(&times).map(|(frame, &time)| (frame[0] - jaw(time)).abs()).sum::<f32>()
        / 100.0
}

fn with_course(test: impl FnOnce(TrainingSetup)) {
    let (probe, hearing, times) = (lips(), SegmentedFeatures::unsegmented(heard()), times(0..600));
    let targets = targets(&probe, &Vec::from_iter(times.iter().map(|&time| jaw(time))));
    let lessons = &TrainingExample::each_in(&hearing, &times, &targets, 0);
    let untrained = &untrained(&probe, lessons);
    let loss = &LossTables::new(&probe, &untrained.driven, &LOSS);
    test(TrainingSetup {
        untrained,
        lessons,
        rehearsed: &[],
        loss,
        settings: &settings(),
        processor: &ComputeDevice::Cpu,
    });
}

fn advance(trainer: &mut Trainer) {
    trainer.advance(|| (), |now| Ok::<_, TrainError>(validate(now))).unwrap();
}

#[test]
fn a_run_starts_as_the_scaled_driver_learns_and_resumes_exactly() {
    with_course(|course| {
        let [mut whole, mut resumed] = [(); 2].map(|()| Trainer::new(course, 1).unwrap());
        // All that the best gain and offset leave is the second sine, whose mean size is 0.127.
        assert!((validate(whole.result().0) + 0.127).abs() < 0.01);

        let folder = tempfile::tempdir().unwrap();
        advance(&mut whole);
        whole.save(&folder.path().join("state.npz")).unwrap();
        advance(&mut whole);
        resumed.resume(&folder.path().join("state.npz")).unwrap();
        advance(&mut resumed);
        assert_eq!(resumed.result(), whole.result());
        let correction = whole.result().0;
        assert!(validate(correction) > -0.02, "{:?}", whole.result().1);

        correction.save(folder.path()).unwrap();
        assert_eq!(&Correction::load(folder.path(), &correction.controls).unwrap(), correction);

        // Blocks change at 60 s, and a frame alone is a block of its own.
        let (heard, across) = (SegmentedFeatures::unsegmented(heard()), times(1790..1810));
        for (together, time) in correction.controls_at(&heard, &across).iter().zip(across) {
            assert!((together[0] - correction.controls_at(&heard, &[time])[0][0]).abs() < 1e-5);
        }
    });
}

/// The same sound as one passage, a hundred seconds later.
fn much_later(heard: SpeechFeatures) -> SegmentedFeatures {
    let (whole, presence) = (heard.without_features(), FadeEnvelope([104.0, 105.0, 115.0, 116.0]));
    SegmentedFeatures {
        whole,
        utterances: vec![UtteranceFeatures {
            features: heard,
            start_seconds: 100.0,
            fade: presence,
        }],
    }
}

#[test]
fn a_passage_is_performed_on_its_own_clock_and_gives_way_to_the_resting_face() {
    with_course(|course| {
        let trainer = Trainer::new(course, 1).unwrap();
        let (correction, mut hearing) = (trainer.result().0, much_later(heard()));
        let alone = correction.controls_at(&SegmentedFeatures::unsegmented(heard()), &[4.5, 10.0]);
        let times = [3.0, 104.5, 110.0, 116.0];
        let expected = [REST[0], (REST[0] + alone[0][0]) / 2.0, alone[1][0], REST[0]];
        let jaw = |hearing: &SegmentedFeatures| {
            Vec::from_iter(correction.controls_at(hearing, &times).iter().map(|frame| frame[0]))
        };
        assert_close(&jaw(&hearing), &expected, 1e-5);
        hearing.utterances.push(hearing.utterances[0].clone());
        assert_close(&jaw(&hearing)[1..3], &[alone[0][0], alone[1][0]], 1e-5);
    });
}

#[test]
fn rehearsed_lessons_teach_a_sound_that_the_others_do_not_hold() {
    with_course(|course| {
        let SpeechFeatures { features, curves, seconds } = heard();
        let hearing = much_later(SpeechFeatures { features: features - 1.0, curves, seconds });
        let rehearsed =
            &TrainingExample::each_in(&hearing, &times(3030..3600), course.lessons[0].targets, 30);
        let [without, with] = [course, TrainingSetup { rehearsed, ..course }].map(|course| {
            let mut trainer = Trainer::new(course, 1).unwrap();
            (0..2).for_each(|_| advance(&mut trainer));
            let times = times(3200..3400);
            let controls = trainer.correction().unwrap().controls_at(&hearing, &times);
            let misses = controls.iter().zip(times).map(|(at, t)| (at[0] - jaw(t - 100.0)).abs());
            misses.sum::<f32>() / 200.0
        });
        assert!(4.0 * with < without, "{with} {without}");
    });
}

#[test]
#[cfg(feature = "gpu")]
#[ignore = "needs a GPU, or Mesa's software Vulkan driver"]
fn gpu_learns_and_its_state_gives_the_same_loss_and_gradient_on_the_cpu() {
    with_course(|course| {
        let (folder, processor) = (tempfile::tempdir().unwrap(), &crate::test_face::gpu());
        let mut on_gpu = Trainer::new(TrainingSetup { processor, ..course }, 1).unwrap();
        advance(&mut on_gpu);
        assert!(validate(on_gpu.result().0) > -0.05, "{:?}", on_gpu.result().1);

        on_gpu.save(&folder.path().join("state.npz")).unwrap();
        let mut on_cpu = Trainer::new(course, 1).unwrap();
        on_cpu.resume(&folder.path().join("state.npz")).unwrap();
        let [found, expected] = [on_gpu, on_cpu].map(|mut trainer| {
            let (loss, gradient) = trainer.loss_and_gradient(100);
            [loss, gradient].map(|tensor| values(tensor).unwrap())
        });
        assert_close(&found[0], &expected[0], 1e-4);
        assert_close(&found[1], &expected[1], 1e-4);
    });
}

#[test]
fn the_gradient_by_the_networks_output_matches_finite_differences() {
    with_course(|TrainingSetup { untrained, lessons, loss, processor, .. }| {
        let mut head = Head::new(untrained, processor.loss(loss, 0).unwrap(), &processor.device());
        let windows = [(10..18, 6..10), (20..28, 12..16)].map(|(rows, frames)| Window {
            lesson: &lessons[0],
            rows,
            frames,
        });
        let mut at = |changes: Vec<f32>| {
            let changes =
                Tensor::from_inner(tensor(changes, [2, 8, 2], &processor.device())).require_grad();
            let loss = head.loss(untrained, &windows, changes.clone());
            let gradient = changes.grad(&loss.tangent.backward()).unwrap();
            (values(loss.millimetres).unwrap()[0], values(gradient).unwrap())
        };
        let changes: Vec<f32> =
            (0..32).map(|i| if i % 2 == 0 { 0.1 * (i as f32).sin() } else { 5.0 }).collect();
        for (index, found) in at(changes.clone()).1.into_iter().enumerate() {
            let mut moved = |step: f32| {
                let mut changes = changes.clone();
                changes[index] += step;
                at(changes).0
            };
            let expected = (moved(4e-3) - moved(-4e-3)) / 8e-3;
            assert!((found - expected).abs() < 0.002, "{index}: {found} for {expected}");
        }
    });
}

#[test]
fn a_control_below_its_range_is_pulled_up_by_the_face_and_never_pushed_down() {
    with_course(|TrainingSetup { untrained, lessons, loss, processor, .. }| {
        let mut head = Head::new(untrained, processor.loss(loss, 0).unwrap(), &processor.device());
        let [open, shut, crossed] = [0.5, 0.0, -0.5].map(|jaw| {
            let (heard, targets) = (lessons[0].heard, targets(&lips(), &[jaw]));
            let lesson =
                &TrainingExample { heard, times: vec![0.2], targets: &targets, first_frame: 0 };
            let changes = tensor(vec![-50.0; 16], [1, 8, 2], &processor.device());
            let changes = Tensor::from_inner(changes).require_grad();
            let window = Window { lesson, rows: 8..16, frames: 0..1 };
            let loss = head.loss(untrained, &[window], changes.clone());
            let gradient = values(changes.grad(&loss.tangent.backward()).unwrap()).unwrap();
            gradient.iter().step_by(2).sum::<f32>()
        });
        assert!(shut < 0.0 && open < shut - 0.1, "{open} {shut}");
        assert!((crossed - shut).abs() < 1e-4, "{crossed} {shut}");
    });
}
