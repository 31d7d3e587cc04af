use alive_fit::Probe;
use alive_speech::Heard;

use super::*;
use crate::test_face::{LOSS, lips, targets};
use crate::{CpuLoss, NetworkSettings, SolvedFrame};

fn jaw(seconds: f64) -> f32 {
    (0.5 + 0.25 * (7.0 * seconds).sin() + 0.2 * (11.3 * seconds).sin()) as f32
}

/// Seventy seconds whose one feature is the jaw 60 ms later, and whose curve says little.
fn heard() -> Heard {
    let table = |value: fn(f64) -> f32| {
        Array2::from_shape_fn((3500, 1), |(row, _)| value(row as f64 / 50.0))
    };
    Heard {
        features: table(|t| jaw(t + 0.06)),
        curves: table(|t| (7.0 * t).sin() as f32),
        seconds: 70.0,
    }
}

fn times(frames: Range<u32>) -> Vec<f64> {
    frames.map(|frame| f64::from(frame) / 30.0).collect()
}

fn lesson<'a>(heard: &'a Heard, probe: &Probe) -> Lesson<'a> {
    let times = times(0..600);
    Lesson { heard, targets: targets(probe, &Vec::from_iter(times.iter().map(|&t| jaw(t)))), times }
}

fn untrained(probe: &Probe, lessons: &[Lesson]) -> Correction {
    let controls: Vec<_> =
        lessons[0].times.iter().map(|&time| (time, [jaw(time), 0.0, 0.0])).collect();
    let solved: Vec<_> = controls
        .iter()
        .map(|(time, controls)| SolvedFrame { heard: lessons[0].heard, time: *time, controls })
        .collect();
    let network = NetworkSettings { width: 16, dilations: vec![1, 3] };
    Correction::untrained(probe.face.rig().controls(), &["jawOpen"], &network, lessons, &solved)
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
    }
}

/// The mean miss of the jaw on later frames, negated.
fn validate(correction: &Correction) -> f32 {
    let times = times(900..1000);
    let controls = correction.controls_at(&heard(), &times);
    assert!(controls.iter().all(|frame| frame[2] == 0.0), "speech moved an eye");
    -controls.iter().zip(&times).map(|(frame, &time)| (frame[0] - jaw(time)).abs()).sum::<f32>()
        / 100.0
}

#[test]
fn a_run_starts_as_the_scaled_driver_learns_and_resumes_exactly() {
    let (probe, heard, settings) = (lips(), heard(), settings());
    let (lessons, loss) = ([lesson(&heard, &probe)], CpuLoss::new(&probe, &LOSS));
    let start = || Trainer::new(&untrained(&probe, &lessons), &lessons, &loss, &settings, 1);
    let mut whole = start();
    // All that the best gain and offset leave is the second sine, whose mean size is 0.127.
    assert!((validate(whole.result().0) + 0.127).abs() < 0.01);

    let folder = tempfile::tempdir().unwrap();
    whole.advance(|| (), |now| Ok::<_, ()>(validate(now))).unwrap();
    whole.save(&folder.path().join("state.npz")).unwrap();
    whole.advance(|| (), |now| Ok::<_, ()>(validate(now))).unwrap();
    let mut resumed = start().resumed(&folder.path().join("state.npz")).unwrap();
    resumed.advance(|| (), |now| Ok::<_, ()>(validate(now))).unwrap();
    assert_eq!(resumed.result(), whole.result());
    let correction = whole.result().0;
    assert!(validate(correction) > -0.02, "{:?}", whole.result().1);

    correction.save(folder.path()).unwrap();
    assert_eq!(&Correction::load(folder.path(), probe.face.rig().controls()).unwrap(), correction);

    // Blocks change at 60 s, and a frame alone is a block of its own.
    let across = times(1790..1810);
    for (together, time) in correction.controls_at(&heard, &across).iter().zip(across) {
        assert!((together[0] - correction.controls_at(&heard, &[time])[0][0]).abs() < 1e-5);
    }
}

#[test]
fn the_gradient_by_the_networks_output_matches_finite_differences_and_revives_a_clamped_control() {
    let (probe, heard) = (lips(), heard());
    let (lessons, loss) = ([lesson(&heard, &probe)], CpuLoss::new(&probe, &LOSS));
    let correction = untrained(&probe, &lessons);
    let window = Window { lesson: &lessons[0], rows: 10..18, frames: 6..10 };
    let changes: Vec<f32> =
        (0..16).map(|i| if i % 2 == 0 { 0.1 * (i as f32).sin() } else { 5.0 }).collect();
    let (_, gradient) = window.loss(&correction, &loss, &changes);
    for (index, found) in gradient.into_iter().enumerate() {
        let moved = |step: f32| {
            let mut changes = changes.clone();
            changes[index] += step;
            window.loss(&correction, &loss, &changes).0
        };
        let expected = (moved(4e-3) - moved(-4e-3)) / 8e-3;
        assert!((found - expected).abs() < 0.01, "{index}: {found} for {expected}");
    }
    let (_, far_below) = window.loss(&correction, &loss, &[-50.0; 16]);
    assert!(far_below[0] < -1.0, "{far_below:?}");
}
