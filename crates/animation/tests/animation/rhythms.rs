use std::ops::Range;

use alive_animation::life::{Habits, Overrides, TrackedClip};
use glam::{EulerRot, Quat};

use crate::*;

/// Returns ten minutes of utterances that last 1.2 to 5.2 s, with pauses of 0.4 to 0.9 s.
fn utterances() -> Vec<Range<f64>> {
    let next_span = |last: &Range<f64>| {
        let start = last.end + 0.65 + 0.25 * (7.0 * last.end).sin();
        Some(start..start + 3.2 + 2.0 * (3.0 * start).sin())
    };
    std::iter::successors(Some(0.6..3.0), next_span).take_while(|span| span.start < 600.0).collect()
}

fn run_ten_minutes(settings: Settings, seed: u64, speaks: bool) -> (IdleSimulator, Vec<Frame>) {
    let mut idle = traced(settings, seed);
    utterances().into_iter().filter(|_| speaks).for_each(|span| idle.schedule_utterance(span));
    let frames = run(&mut idle, 600.0);
    (idle, frames)
}

fn inhales(idle: &IdleSimulator) -> Vec<(f64, f32)> {
    decisions(
        idle,
        |decision| if let Decision::Inhale { depth, .. } = decision { Some(*depth) } else { None },
    )
}

/// Returns the fractions of the time for which a value rises and falls.
fn rising_and_falling(frames: &[Frame], value: fn(&Frame) -> f32) -> [f32; 2] {
    [1.0, -1.0].map(|sign| {
        frames.windows(2).filter(|pair| sign * (value(&pair[1]) - value(&pair[0])) > 1e-5).count()
            as f32
            / frames.len() as f32
    })
}

/// The accepted ranges surround the published figures that docs/life.md cites.
#[test]
fn ten_minutes_have_human_statistics() {
    for (seed, speaks) in (0..5).flat_map(|seed| [(seed, false), (seed, true)]) {
        let (idle, frames) = run_ten_minutes(Settings::default(), seed, speaks);
        let (count, jumps) = (blinks(&idle).len() as f32, saccades(&idle));
        let [closing, opening] =
            rising_and_falling(&frames, |frame| frame.lid).map(|fraction| 600.0 * fraction / count);
        let peaks =
            frames.chunk_by(|a, b| (a.lid > 0.0) == (b.lid > 0.0)).filter(|run| run[0].lid > 0.0);
        let partial =
            peaks.filter(|run| run.iter().all(|frame| frame.lid < 0.99)).count() as f32 / count;
        let doubles =
            blinks(&idle).iter().filter(|blink| blink.1 == "double").count() as f32 / count;
        let degrees = jumps.iter().map(|saccade| saccade.1.0).sum::<f32>() / jumps.len() as f32;
        let gap = jumps.windows(2).map(|pair| pair[1].0 - pair[0].0).fold(f64::MAX, f64::min);
        let (breaths, [inhaling, _]) =
            (inhales(&idle).len() as f32 / 10.0, rising_and_falling(&frames, |frame| frame.belly));
        println!(
            "seed {seed}, speaking {speaks}: {:.1} blinks a minute, closing {closing:.3} s, opening {opening:.3} s, {partial:.2} partial, \
             {doubles:.2} second; {} saccades of {degrees:.1}°, {gap:.2} s apart at least; {breaths} breaths a minute, inhaling {inhaling:.2}",
            count / 10.0,
            jumps.len()
        );
        assert!((if speaks { 22.0..32.5 } else { 14.0..21.0 }).contains(&(count / 10.0)));
        assert!((0.05..0.1).contains(&closing) && (0.15..0.3).contains(&opening));
        assert!((0.35..0.6).contains(&partial) && (0.04..0.2).contains(&doubles));
        assert!((5.4..8.4).contains(&degrees) && gap >= 0.2);
        assert!((12.0..20.0).contains(&breaths));
        assert!((inhaling - if speaks { 0.1 } else { 0.4 }).abs() < 0.03);

        let (mut axis_aligned, gaze_at) = (0, |seconds: f64| {
            alive_animation::life::to_yaw_pitch(
                frames[((seconds * 120.0).round() as usize).min(71_999)].gaze,
            )
        });
        for &(start, (degrees, seconds, _)) in &jumps[..jumps.len() - 1] {
            let shift =
                gaze_at(start + 0.025 + 0.0024 * f64::from(degrees)) - gaze_at(start - 1.0 / 120.0);
            assert!((shift.length() - degrees).abs() < 0.01 && seconds > 0.025);
            axis_aligned +=
                usize::from(shift.abs().min_element() < 0.4 * shift.abs().max_element());
        }
        assert!(axis_aligned * 10 > jumps.len() * 6);
    }
}

#[test]
fn in_speech_breaths_and_blinks_favour_the_pauses_and_longer_utterances_get_deeper_breaths() {
    let ((idle, _), utterances) = (run_ten_minutes(Settings::default(), 1, true), utterances());
    let is_pause = |time: f64| !utterances.iter().any(|utterance| utterance.contains(&time));
    let fraction = |times: Vec<f64>| {
        times.iter().filter(|&&time| is_pause(time)).count() as f32 / times.len() as f32
    };
    let pause_share = fraction((0..6000).map(|step| f64::from(step) / 10.0).collect());
    let blink_share = fraction(blinks(&idle).iter().map(|event| event.0).collect());
    let breath_share = fraction(inhales(&idle).iter().map(|event| event.0).collect());
    println!(
        "pauses are {pause_share:.2} of the time, and have {blink_share:.2} of blinks and {breath_share:.2} of breaths"
    );
    assert!(blink_share > 2.0 * pause_share && breath_share > 0.95);

    let depths = |lengths: Range<f64>| {
        let is_next = |time: f64| {
            let next = utterances.iter().find(|span| span.start > time);
            next.is_some_and(|span| lengths.contains(&(span.end - span.start)))
        };
        Vec::from_iter(
            inhales(&idle)
                .into_iter()
                .filter(|inhale| is_pause(inhale.0) && is_next(inhale.0))
                .map(|inhale| inhale.1),
        )
    };
    assert!(
        depths(0.0..2.0).into_iter().fold(0.0, f32::max)
            < depths(4.0..9.0).into_iter().fold(9.0, f32::min)
    );
}

#[test]
fn speech_with_no_pause_still_breathes() {
    let mut idle = calm();
    idle.schedule_utterance(0.0..60.0);
    run(&mut idle, 60.0);
    assert!((7..=9).contains(&inhales(&idle).len()));
}

#[test]
fn resting_breaths_are_asymmetric_vary_in_length_and_reach_the_chest_late() {
    let (idle, frames) = run_ten_minutes(
        Settings { breath_depth: 2.0, chest_share: 0.25, ..Default::default() },
        1,
        false,
    );
    let [inhaling, exhaling] = rising_and_falling(&frames, |frame| frame.belly);
    assert!(inhaling < exhaling && inhaling + exhaling < 0.92);
    let periods = Vec::from_iter(inhales(&idle).windows(2).map(|pair| pair[1].0 - pair[0].0));
    assert!(periods.iter().any(|&period| period < 3.9));
    assert!(periods.iter().any(|&period| period > 4.7));
    assert!(periods.iter().all(|period| (3.4..5.2).contains(period)));
    let mut pairs = frames.iter().zip(&frames[24..]);
    assert!(pairs.all(|(now, later)| (later.chest - now.belly / 3.0).abs() < 1e-5));
    assert!((frames.iter().map(|frame| frame.belly).fold(0.0, f32::max) - 2.4).abs() < 0.01);
    for frame in &frames {
        assert!(!(0.55..0.7).contains(&frame.breath_phase) || frame.exhale > 0.4);
        assert!(!(0.1..0.39).contains(&frame.breath_phase) || frame.exhale < 0.01);
    }
}

#[test]
fn the_same_seed_repeats_the_motion_and_another_changes_it() {
    let frames = |seed| run(&mut traced(Settings::default(), seed), 10.0);
    assert!(frames(1) == frames(1));
    let first = |seed, is_on: fn(&Frame) -> bool| frames(seed).iter().position(is_on);
    assert!(first(1, |frame| frame.lid > 0.0) != first(2, |frame| frame.lid > 0.0));
    assert!(first(1, |frame| frame.belly > 0.0) != first(2, |frame| frame.belly > 0.0));
}

#[test]
fn sampling_exactly_on_a_tick_returns_that_ticks_frame() {
    let (frames, mut idle) =
        (run(&mut traced(Settings::default(), 4), 30.0), traced(Settings::default(), 4));
    for tick in (0..frames.len()).step_by(5) {
        assert_eq!(idle.sample(tick as f64 / 120.0), frames[tick]);
    }
}

#[test]
fn motion_is_smooth_at_any_sampling_rate_and_the_phase_wraps_the_short_way() {
    for fps in [24.0, 60.0, 144.0] {
        let mut idle = traced(Settings::default(), 4);
        let frames = Vec::from_iter(
            (0..(60.0 * fps) as u32).map(|frame| idle.sample(f64::from(frame) / fps)),
        );
        for triple in frames.windows(3) {
            let turn = (triple[1].breath_phase - triple[0].breath_phase).rem_euclid(1.0);
            assert!(turn < 1.0 / fps as f32, "{fps}: {turn}");
            // A held or a skipped frame would double or halve the speed from one frame to the next.
            let [first, second] = [0, 1].map(|index| triple[index + 1].belly - triple[index].belly);
            assert!(
                (0.1..0.3)
                    .contains(&triple[1].breath_phase)
                    .then(|| second / first)
                    .is_none_or(|ratio| (0.9..1.1).contains(&ratio)),
                "{fps}"
            );
            let acceleration = (triple[0].head + triple[2].head - 2.0 * triple[1].head).length()
                * (fps * fps) as f32;
            assert!(acceleration < 600.0, "{fps}: {acceleration}");
        }
    }
}

#[test]
fn habits_are_recovered_from_simulated_footage() {
    let numbers = [
        ("blinks_per_minute_speaking", 12.0),
        ("blink_closing_seconds", 0.1),
        ("blink_opening_seconds", 0.25),
        ("head_yaw_degrees", 3.0),
        ("head_pitch_degrees", 1.0),
        ("head_cycles_per_second", 0.6),
    ];
    let truth = Overrides {
        numbers: numbers.map(|(name, value)| (name.into(), value)).into(),
        ..Default::default()
    };
    let (_, frames) = run_ten_minutes(
        Settings { glance_degrees: 0.0, ..Default::default() }.with_overrides(&truth).unwrap(),
        1,
        true,
    );
    let video_frames = Vec::from_iter(frames.iter().step_by(4));
    let clip = |frames: &[&Frame]| TrackedClip {
        fps: 30.0,
        lids: frames.iter().map(|frame| 0.1 + 0.6 * frame.lid).collect(),
        heads: frames
            .iter()
            .map(|frame| frame.head.map(f32::to_radians))
            .map(|angles| {
                Quat::from_rotation_x(2.0)
                    * Quat::from_euler(EulerRot::YXZ, angles.x, angles.y, angles.z)
            })
            .collect(),
    };
    let estimates =
        Habits::measure(&Vec::from_iter(video_frames.chunks(360).map(clip))).overrides();
    for (name, value) in numbers {
        let estimate = estimates.numbers[name];
        assert!((estimate / value - 1.0).abs() < 0.12, "{name}: {estimate}");
    }
    let still = TrackedClip { fps: 25.0, lids: vec![0.0; 500], heads: vec![Quat::IDENTITY; 500] };
    assert_eq!(Habits::measure(&[still]).overrides(), Overrides::default());
}

#[test]
fn an_invalid_override_is_refused_by_name() {
    for (name, value, words) in [
        ("head_shar", 0.5, "Did you mean `head_share`"),
        ("head_share", 2.0, "from 0 to 1"),
        ("energy", f32::NAN, "energy"),
    ] {
        let overrides = Overrides { numbers: [(name.into(), value)].into(), ..Default::default() };
        assert!(Settings::default().with_overrides(&overrides).unwrap_err().contains(words));
    }
}
