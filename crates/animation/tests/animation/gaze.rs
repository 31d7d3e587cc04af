use alive_animation::life::{Behaviour, Body, Conversation, PARTNER};

use crate::*;

fn turn_to(degrees: f32, settings: Settings) -> Vec<Frame> {
    let mut idle = calm_with(settings);
    idle.direct_gaze(Some((1, stimulus("", degrees, 0.0).position)));
    run(&mut idle, 3.0)
}

#[test]
fn the_eyes_fixate_first_and_the_head_follows_without_overshoot() {
    let frames = turn_to(20.0, Settings { head_delay_seconds: 0.2, ..Default::default() });
    assert!(frames[9..].iter().all(|frame| (yaw(frame) - 20.0).abs() < 0.01));
    assert!(frames[..24].iter().all(|frame| frame.head.x == 0.0) && frames[40].head.x > 0.5);
    assert!(frames.windows(2).all(|pair| pair[0].head.x <= pair[1].head.x + 1e-5));
    assert!((frames[359].head.x - 0.35 * 20.0).abs() < 0.05);
}

#[test]
fn the_head_takes_more_of_a_large_turn_up_to_its_limit() {
    let head = |degrees| turn_to(degrees, Settings::default())[359].head.x;
    assert!(head(50.0) / 50.0 > 0.55 && 50.0 - head(50.0) < LIMITS.max.x);
    assert!((head(-80.0) + 35.0).abs() < 0.05);
}

#[test]
fn the_head_tilts_and_the_tail_trails_through_a_turn_and_both_settle() {
    let frames = turn_to(40.0, Settings::default());
    assert!(frames.iter().any(|frame| frame.head.z > 1.0 && frame.tail < -0.3));
    assert!(frames[359].head.z.abs() < 0.02);
}

fn follow_target(degrees_per_second: f32) -> (IdleSimulator, Vec<f32>) {
    let (mut idle, target_yaw) = (calm(), |time: f32| -70.0 + degrees_per_second * time);
    let frames = run_with(&mut idle, 2.0, |idle, time| {
        idle.set_stimulus(&stimulus("leaf", target_yaw(time), 1.0))
    });
    let errors =
        (0..).zip(&frames).map(|(tick, frame)| target_yaw(tick as f32 / 120.0) - yaw(frame));
    (idle, errors.skip(60).collect())
}

#[test]
fn a_slow_target_is_pursued_with_no_further_saccade() {
    let (idle, errors) = follow_target(20.0);
    assert!(saccades(&idle).len() == 1 && errors.iter().all(|error| error.abs() < 0.05));
}

#[test]
fn a_fast_target_gets_spaced_catch_up_saccades() {
    let (idle, errors) = follow_target(70.0);
    let jumps = saccades(&idle);
    assert!(jumps.len() >= 5);
    assert!(jumps[1..].iter().all(|saccade| saccade.1.2));
    assert!(errors.iter().all(|error| *error < 12.0));
    assert!(jumps.windows(2).all(|pair| pair[1].0 - pair[0].0 >= f64::from(pair[0].1.1) + 0.199));
}

#[test]
fn without_glances_the_gaze_stays_on_the_partner() {
    let mut idle = calm();
    idle.schedule_utterance(5.0..20.0);
    assert!(run(&mut idle, 30.0).iter().all(|frame| frame.gaze.distance(PARTNER) < 1e-5));
}

#[test]
fn glance_length_and_rate_depend_on_the_conversation() {
    let none = Conversation::default();
    let cases = [
        (Conversation { speaking: true, ..none }, 1.96, 4.75),
        (Conversation { listening: true, ..none }, 1.14, 7.21),
    ];
    for (conversation, length, gap) in cases {
        let mut idle = traced(Settings::default(), 5);
        idle.set_conversation(conversation);
        let is_glancing = Vec::from_iter(
            run(&mut idle, 600.0).iter().map(|frame| frame.owners[0] == Behaviour::Glance),
        );
        let mean = |state: bool| {
            let runs =
                Vec::from_iter(is_glancing.chunk_by(|a, b| a == b).filter(|run| run[0] == state));
            runs.concat().len() as f32 / runs.len() as f32 / 120.0
        };
        assert!((mean(true) / length - 1.0).abs() < 0.1 && (mean(false) / gap - 1.0).abs() < 0.1);
    }
}

#[test]
fn glances_start_with_thinking_or_a_speaking_turn_and_end_before_the_turn_does() {
    let mut idle = traced(Settings::default(), 2);
    idle.set_conversation(Conversation { thinking: true, ..Default::default() });
    assert_eq!(idle.tick().owners[0], Behaviour::Glance);

    let mut idle = traced(Settings::default(), 2);
    idle.set_conversation(Conversation { listening: true, ..Default::default() });
    (0..50).for_each(|i| idle.schedule_utterance(f64::from(12 * i + 3)..f64::from(12 * i + 11)));
    let frames = run(&mut idle, 600.0);
    let glances_at = |tick: usize| {
        frames.chunks(1440).filter(|turn| turn[tick].owners[0] == Behaviour::Glance).count()
    };
    assert!((32..=45).contains(&glances_at(280)), "{}", glances_at(280));
    assert_eq!(glances_at(1200), 0);
}

#[test]
fn a_neckless_body_leans_instead_and_no_further_than_its_limit() {
    let frames = turn_to(60.0, Settings { body: Body::Neckless, ..Default::default() });
    assert!(
        frames.iter().all(|frame| frame.head == glam::Vec3::ZERO && frame.body.length() < 14.001)
    );
    assert!(frames[359].body.x > 13.9 && (yaw(&frames[359]) - 60.0).abs() < 0.01);
}

#[test]
fn a_rigid_body_neither_breathes_nor_sways_and_has_a_servo_and_a_pulse() {
    let mut idle = traced(Settings { body: Body::Rigid, ..Default::default() }, 1);
    idle.direct_gaze(Some((1, stimulus("", 50.0, 0.0).position)));
    let frames = run(&mut idle, 5.0);
    assert!(frames.iter().all(|frame| frame.belly == 0.0 && frame.chest == 0.0));
    assert!(frames.iter().all(|frame| frame.body.length() == 0.0));
    assert!(
        frames[20..60].windows(2).all(|pair| (pair[1].head.x - pair[0].head.x - 0.5).abs() < 1e-3)
    );
    assert!(frames[0].light == 0.0);
    assert!(frames[144].light > 0.99);
    assert!(frames[100].head == frames[500].head);
}
