use alive_animation::life::AttentionState;
use alive_animation::life::AttentionState::*;
use alive_animation::life::{Behaviour, Overrides, Part, Reaction};

use crate::*;

fn states(idle: &IdleSimulator) -> Vec<(f64, AttentionState)> {
    decisions(idle, |decision| {
        if let Decision::Attention { state, .. } = decision { Some(*state) } else { None }
    })
}

#[test]
fn only_what_is_important_enough_is_noticed() {
    for (strength, importance, is_noticed) in
        [(0.25, 1.0, false), (0.35, 1.0, true), (0.25, 2.0, true), (1.0, 0.0, false)]
    {
        let overrides =
            Overrides { importance: [("leaf".into(), importance)].into(), ..Default::default() };
        let mut idle = calm_with(Settings::default().with_overrides(&overrides).unwrap());
        idle.set_stimulus(&stimulus("leaf", 10.0, strength));
        run(&mut idle, 1.0);
        assert_eq!(idle.target().is_some(), is_noticed, "{strength} {importance}");
    }
}

#[test]
fn attention_lingers_returns_and_cools_down_after_the_longest_dwell() {
    let mut idle = calm();
    idle.set_stimulus(&stimulus("leaf", 10.0, 1.0));
    let frames = run(&mut idle, 8.7);
    let expected = [
        (0.0, Noticing),
        (0.19, Tracking),
        (6.69, Losing),
        (7.19, Returning),
        (7.59, Idle),
        (8.59, Noticing),
    ];
    assert_eq!(states(&idle).len(), expected.len());
    for (actual, expected) in states(&idle).into_iter().zip(expected) {
        assert!(actual.1 == expected.1 && (actual.0 - expected.0).abs() < 0.04, "{actual:?}");
    }
    for (state, degrees) in [(Losing, 10.0), (Idle, 0.0)] {
        let mut in_state = frames.iter().filter(|frame| frame.attention == state);
        assert!(in_state.all(|frame| (yaw(frame) - degrees).abs() < 0.01));
    }
}

#[test]
fn a_target_is_kept_through_a_short_absence_and_lost_after_a_long_one() {
    for (absence, state) in [(0.3, Tracking), (0.6, Losing)] {
        let mut idle = calm();
        idle.set_stimulus(&stimulus("leaf", 10.0, 1.0));
        run(&mut idle, 1.0);
        idle.remove_stimulus("leaf");
        run(&mut idle, absence);
        idle.set_stimulus(&stimulus("leaf", 10.0, 1.0));
        assert_eq!(idle.tick().attention, state);
    }
}

#[test]
fn two_rivals_trading_places_do_not_move_the_gaze() {
    // In the first case the lead lasts but is too small. In the second it is large but too brief.
    for (lead, seconds) in [(0.1, 1.5), (0.5, 0.4)] {
        let mut idle = calm();
        let frames = run_with(&mut idle, 6.0, |idle, time| {
            let lead = if ((time / seconds) as u32).is_multiple_of(2) { lead } else { -lead };
            idle.set_stimulus(&stimulus("a", 15.0, 1.0 + lead / 2.0));
            idle.set_stimulus(&stimulus("b", -15.0, 1.0 - lead / 2.0));
        });
        assert!(frames[60..].iter().all(|frame| (yaw(frame) - 15.0).abs() < 0.01));
        assert_eq!(saccades(&idle).len(), 1);
    }
}

#[test]
fn a_rival_that_keeps_its_lead_wins_but_only_after_the_dwell() {
    let mut idle = calm();
    idle.set_stimulus(&stimulus("a", 15.0, 0.5));
    run(&mut idle, 0.3);
    idle.set_stimulus(&stimulus("b", -15.0, 1.0));
    run(&mut idle, 1.6);
    assert_eq!(idle.target(), Some("a"));
    run(&mut idle, 0.2);
    assert_eq!(idle.target(), Some("b"));
}

#[test]
fn an_urgent_stimulus_interrupts_at_once() {
    let mut idle = calm();
    idle.set_stimulus(&stimulus("leaf", 15.0, 5.0));
    run(&mut idle, 0.3);
    idle.set_stimulus(&Stimulus { urgent: true, ..stimulus("tap", -10.0, 0.4) });
    let frames = run(&mut idle, 0.1);
    assert!(idle.target() == Some("tap"));
    assert!(yaw(&frames[0]) < 14.9);
    assert!((yaw(&frames[11]) + 10.0).abs() < 0.01);
}

/// Simulates looking at a leaf twice: with the reaction, and without it.
fn watch_leaf(reaction: Reaction) -> [Vec<Frame>; 2] {
    [true, false].map(|reacts| {
        let mut idle = traced(Settings::default(), 3);
        idle.set_stimulus(&stimulus("leaf", 20.0, 1.0));
        run(&mut idle, 2.0);
        reacts.then(|| idle.react(reaction));
        run(&mut idle, 4.0)
    })
}

fn owner(frame: &Frame, part: Part) -> Behaviour {
    frame.owners[part as usize]
}

#[test]
fn a_shake_controls_the_head_and_body_but_not_the_eyes() {
    let [shaken, baseline] = watch_leaf(Reaction::Shake);
    for part in [Part::HeadAim, Part::HeadMovement, Part::Body, Part::Tail] {
        assert_eq!(owner(&shaken[60], part), Behaviour::Shake);
    }
    assert!(shaken.iter().all(|frame| owner(frame, Part::Eyes) == Behaviour::Attention
        && (yaw(frame) - 20.0).abs() < 0.01));
    assert!(shaken.iter().any(|frame| frame.head.x < -5.0));
    assert!(baseline.iter().all(|frame| frame.head.x > 4.0));
    // The envelope fades the shake in and out.
    assert!(shaken[0].head.distance(baseline[0].head) < 0.05);
    assert!(shaken[470].head.distance(baseline[470].head) < 0.05);
    assert_eq!(shaken[470].owners, baseline[470].owners);
}

#[test]
fn a_poke_controls_the_face_without_disturbing_attention() {
    let [poked, baseline] = watch_leaf(Reaction::Poke);
    assert!(owner(&poked[30], Part::Face) == Behaviour::Poke);
    assert!(poked[30].startle == 1.0);
    assert!(baseline[30].startle == 0.0);
    assert!(
        poked
            .iter()
            .zip(&baseline)
            .all(|(a, b)| (a.gaze, a.head, a.attention) == (b.gaze, b.head, Tracking))
    );
}

#[test]
fn a_held_part_does_not_move_and_the_higher_priority_owns_a_part() {
    let [held, baseline] = watch_leaf(Reaction::Still);
    assert!(held[60..280].iter().all(|frame| frame.body.length() < 1e-6 && frame.lid == 0.0));
    assert!(baseline[200].body.length() > 0.01 && held[200].belly == baseline[200].belly);

    let mut idle = calm();
    [Reaction::Shake, Reaction::Poke, Reaction::Still]
        .into_iter()
        .for_each(|reaction| idle.react(reaction));
    let frame = idle.tick();
    assert_eq!(
        [Part::Face, Part::Body].map(|part| owner(&frame, part)),
        [Behaviour::Poke, Behaviour::Shake]
    );
}

#[test]
fn restarting_a_reaction_causes_no_jump() {
    let frames = run_with(&mut calm(), 3.0, |idle, time| {
        if [0.0, 0.5, 1.5].contains(&time) {
            idle.react(Reaction::Shake);
        }
    });
    assert!(frames.windows(2).all(|pair| pair[0].head.distance(pair[1].head) < 1.5));
}

#[test]
fn the_eyes_stay_open_on_a_new_target_and_blink_when_it_is_released() {
    let mut idle = calm_with(Settings {
        blinks_per_minute_resting: 80.0,
        dwell_most_seconds: 1.0,
        dwell_least_seconds: 0.0,
        linger_seconds: 0.0,
        ..Default::default()
    });
    idle.set_stimulus(&stimulus("leaf", 5.0, 1.0));
    run(&mut idle, 1.5);
    assert!(blinks(&idle)[0].0 > 1.15, "{:?}", blinks(&idle));

    let mut idle = calm();
    idle.set_stimulus(&stimulus("leaf", 5.0, 1.0));
    run(&mut idle, 120.0);
    assert!(blinks(&idle).iter().filter(|blink| blink.1 == "release").count() >= 3);
}
