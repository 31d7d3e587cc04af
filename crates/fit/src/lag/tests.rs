use ndarray::Array2;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::*;

/// Returns a signal over time: a minute of syllable-like bumps at random times.
fn syllables(seed: u64) -> impl Fn(f64) -> f32 {
    let mut rng = ChaCha8Rng::seed_from_u64(seed);
    let times: Vec<f64> = (0..180).map(|_| rng.random_range(0.0..60.0)).collect();
    move |now| times.iter().map(|time| (-((now - time) / 0.06).powi(2)).exp() as f32).sum()
}

/// The mouth follows `syllables(1)`, and `audio` gives the loudness at each time.
fn recording(audio: impl Fn(f64) -> f32) -> (LagMeter, Vec<OpeningTrace>) {
    let mouth = syllables(1);
    let opening = |frame: u32| mouth(f64::from(frame) / 25.0);
    let clip = |first_frame: u32| OpeningTrace {
        first_frame,
        openings: (first_frame..first_frame + 140).map(opening).collect(),
    };
    let traces: Vec<_> = (0..10).map(|index| clip(150 * index)).collect();
    let decibels = Array2::from_shape_fn((12_000, 2), |(row, band)| {
        20.0 * audio(row as f64 / 200.0).powi(band as i32 + 1)
    });
    let settings = LagSettings { search_ms: 600 };
    (LagMeter::new(decibels.view(), 200.0, "25".parse().unwrap(), &settings), traces)
}

fn measure(audio: impl Fn(f64) -> f32) -> LagReport {
    let (meter, traces) = recording(audio);
    meter.measure(&traces, |_| true)
}

/// Returns each section's start in seconds, and its lag.
fn sections(audio: impl Fn(f64) -> f32) -> Vec<(u32, i32)> {
    let (meter, traces) = recording(audio);
    let sections = meter.find_sections(&traces, Lag { delay_ms: 0 }).into_iter();
    sections.map(|section| (section.first_frame / 25, section.lag.milliseconds())).collect()
}

#[test]
fn jumps_and_drift_give_sections_and_unrelated_audio_does_not() {
    let (speech, unrelated) = (syllables(1), syllables(2));
    assert_eq!(sections(|time| speech(time - 0.1)), []);
    assert_eq!(sections(&unrelated), []);
    assert_eq!(sections(|t| if (20.0..40.0).contains(&t) { unrelated(t) } else { speech(t) }), []);
    let late = |time: f64| if (18.0..42.0).contains(&time) { 0.15 } else { 0.0 };
    assert_eq!(sections(|time| speech(time - late(time))), [(0, 0), (18, 150), (42, 0)]);

    let drifting = sections(|time| speech(time * 0.998));
    let ends = drifting.iter().skip(1).map(|section| section.0).chain([60]);
    assert!(drifting.len() >= 3, "{drifting:?}");
    for (&(start, lag_ms), end) in drifting.iter().zip(ends) {
        assert!((lag_ms - (start + end) as i32).abs() <= 10, "{drifting:?}");
    }
}

#[test]
fn sections_that_are_all_near_the_current_lag_are_not_proposed() {
    let speech = syllables(1);
    let (meter, traces) = recording(|time| speech(if time < 30.0 { time } else { time - 0.06 }));
    assert!(!meter.find_sections(&traces, Lag { delay_ms: 0 }).is_empty());
    assert_eq!(meter.find_sections(&traces, Lag { delay_ms: 30 }), []);
}

#[test]
fn late_audio_gives_a_positive_lag_and_early_audio_a_negative_one() {
    let speech = syllables(1);
    for late_ms in [110, -105, 0, 480] {
        let delayed = |time: f64| speech(time - f64::from(late_ms) / 1000.0);
        let report = measure(delayed);
        assert_eq!(report.peak.lag.milliseconds(), late_ms);
        assert_eq!(report.warnings(), [""; 0]);
        // The lag must line the audio up with the mouth, which a wrong sign would not do.
        let is_in_sync =
            |time: f64| (delayed(report.peak.lag.audio_time(time)) - speech(time)).abs() < 1e-3;
        assert!((0..600).all(|tenth| is_in_sync(f64::from(tenth) / 10.0)));
    }
}

#[test]
fn unrelated_or_drifting_audio_gives_warnings() {
    assert!(measure(syllables(2)).warnings()[0].contains("no clear peak"));
    assert!(measure(|_| 0.0).warnings()[0].contains("no clear peak"));
    let speech = syllables(1);
    assert!(measure(|time| speech(time * 0.998)).warnings().concat().contains("drifts by"));
}
