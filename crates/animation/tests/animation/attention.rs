use alive_animation::life::AttentionState;
use alive_animation::life::AttentionState::*;
use alive_animation::life::{Behaviour, Overrides, Part, Reaction};

use crate::*;

fn states(life: &Life) -> Vec<(f64, AttentionState)> {
    decisions(life, |decision| {
        if let Decision::Attention { state, .. } = decision { Some(*state) } else { None }
    })
}

#[test]
fn only_what_is_important_enough_is_noticed() {
    for (strength, importance, noticed) in
        [(0.25, 1.0, false), (0.35, 1.0, true), (0.25, 2.0, true), (1.0, 0.0, false)]
    {
        let overrides =
            Overrides { importance: [("leaf".into(), importance)].into(), ..Default::default() };
        let mut life = calm_with(Settings::default().with(&overrides).unwrap());
        life.set_stimulus(&stimulus("leaf", 10.0, strength));
        run(&mut life, 1.0);
        assert_eq!(life.target().is_some(), noticed, "{strength} {importance}");
    }
}

#[test]
fn attention_lingers_returns_and_cools_down_after_the_longest_dwell() {
    let mut life = calm();
    life.set_stimulus(&stimulus("leaf", 10.0, 1.0));
    let frames = run(&mut life, 8.7);
    let expected = [
        (0.0, Noticing),
        (0.19, Tracking),
        (6.69, Losing),
        (7.19, Returning),
        (7.59, Idle),
        (8.59, Noticing),
    ];
    assert_eq!(states(&life).len(), expected.len());
    for (found, expected) in states(&life).into_iter().zip(expected) {
        assert!(found.1 == expected.1 && (found.0 - expected.0).abs() < 0.04, "{found:?}");
    }
    for (state, at) in [(Losing, 10.0), (Idle, 0.0)] {
        assert!(
            frames
                .iter()
                .filter(|frame| frame.attention == state)
                .all(|frame| (yaw(frame) - at).abs() < 0.01)
        );
    }
}

#[test]
fn a_short_absence_is_forgiven_and_a_long_one_is_not() {
    for (gone, state) in [(0.3, Tracking), (0.6, Losing)] {
        let mut life = calm();
        life.set_stimulus(&stimulus("leaf", 10.0, 1.0));
        run(&mut life, 1.0);
        life.remove_stimulus("leaf");
        run(&mut life, gone);
        life.set_stimulus(&stimulus("leaf", 10.0, 1.0));
        assert_eq!(life.tick().attention, state);
    }
}

#[test]
fn two_rivals_trading_places_do_not_move_the_gaze() {
    // The first lead is long but too small. The second is large but too short.
    for (lead, seconds) in [(0.1, 1.5), (0.5, 0.4)] {
        let mut life = calm();
        let frames = run_with(&mut life, 6.0, |life, time| {
            let lead = if ((time / seconds) as u32).is_multiple_of(2) { lead } else { -lead };
            life.set_stimulus(&stimulus("a", 15.0, 1.0 + lead / 2.0));
            life.set_stimulus(&stimulus("b", -15.0, 1.0 - lead / 2.0));
        });
        assert!(frames[60..].iter().all(|frame| (yaw(frame) - 15.0).abs() < 0.01));
        assert_eq!(saccades(&life).len(), 1);
    }
}

#[test]
fn a_rival_that_keeps_its_lead_wins_but_only_after_the_dwell() {
    let mut life = calm();
    life.set_stimulus(&stimulus("a", 15.0, 0.5));
    run(&mut life, 0.3);
    life.set_stimulus(&stimulus("b", -15.0, 1.0));
    run(&mut life, 1.6);
    assert_eq!(life.target(), Some("a"));
    run(&mut life, 0.2);
    assert_eq!(life.target(), Some("b"));
}

#[test]
fn a_tap_interrupts_at_once() {
    let mut life = calm();
    life.set_stimulus(&stimulus("leaf", 15.0, 5.0));
    run(&mut life, 0.3);
    life.set_stimulus(&Stimulus { urgent: true, ..stimulus("tap", -10.0, 0.4) });
    let frames = run(&mut life, 0.1);
    assert!(life.target() == Some("tap"));
    assert!(yaw(&frames[0]) < 14.9);
    assert!((yaw(&frames[11]) + 10.0).abs() < 0.01);
}

/// Returns the frames of watching a leaf, with the reaction and without it.
fn watching(reaction: Reaction) -> [Vec<Frame>; 2] {
    [true, false].map(|reacts| {
        let mut life = traced_life(Settings::default(), 3);
        life.set_stimulus(&stimulus("leaf", 20.0, 1.0));
        run(&mut life, 2.0);
        reacts.then(|| life.react(reaction));
        run(&mut life, 4.0)
    })
}

fn owner(frame: &Frame, part: Part) -> Behaviour {
    frame.owners[part as usize]
}

#[test]
fn a_shake_takes_the_head_and_body_while_gaze_keeps_the_eyes() {
    let [shaken, plain] = watching(Reaction::Shake);
    for part in [Part::HeadAim, Part::HeadMovement, Part::Body, Part::Tail] {
        assert_eq!(owner(&shaken[60], part), Behaviour::Shake);
    }
    assert!(shaken.iter().all(|frame| owner(frame, Part::Eyes) == Behaviour::Attention
        && (yaw(frame) - 20.0).abs() < 0.01));
    assert!(shaken.iter().any(|frame| frame.head.x < -5.0));
    assert!(plain.iter().all(|frame| frame.head.x > 4.0));
    // The envelope fades the shake in and out.
    assert!(shaken[0].head.distance(plain[0].head) < 0.05);
    assert!(shaken[470].head.distance(plain[470].head) < 0.05);
    assert_eq!(shaken[470].owners, plain[470].owners);
}

#[test]
fn a_poke_takes_the_face_while_attention_goes_on() {
    let [poked, plain] = watching(Reaction::Poke);
    assert!(owner(&poked[30], Part::Face) == Behaviour::Poke);
    assert!(poked[30].startle == 1.0);
    assert!(plain[30].startle == 0.0);
    assert!(
        poked
            .iter()
            .zip(&plain)
            .all(|(a, b)| (a.gaze, a.head, a.attention) == (b.gaze, b.head, Tracking))
    );
}

#[test]
fn a_reserved_part_does_not_move_and_the_higher_claim_has_it() {
    let [held, plain] = watching(Reaction::Still);
    assert!(held[60..280].iter().all(|frame| frame.body.length() < 1e-6 && frame.lid == 0.0));
    assert!(plain[200].body.length() > 0.01 && held[200].belly == plain[200].belly);

    let mut life = calm();
    [Reaction::Shake, Reaction::Poke, Reaction::Still]
        .into_iter()
        .for_each(|reaction| life.react(reaction));
    let frame = life.tick();
    assert_eq!(
        [Part::Face, Part::Body].map(|part| owner(&frame, part)),
        [Behaviour::Poke, Behaviour::Shake]
    );
}

#[test]
fn a_reaction_that_is_repeated_makes_no_jump() {
    let frames = run_with(&mut calm(), 3.0, |life, time| {
        if [0.0, 0.5, 1.5].contains(&time) {
            life.react(Reaction::Shake);
        }
    });
    assert!(frames.windows(2).all(|pair| pair[0].head.distance(pair[1].head) < 1.5));
}

#[test]
fn the_eyes_hold_open_on_something_new_and_blink_as_they_let_go() {
    let mut life = calm_with(Settings {
        blinks_per_minute_resting: 80.0,
        dwell_most_seconds: 1.0,
        dwell_least_seconds: 0.0,
        linger_seconds: 0.0,
        ..Default::default()
    });
    life.set_stimulus(&stimulus("leaf", 5.0, 1.0));
    run(&mut life, 1.5);
    assert!(blinks(&life)[0].0 > 1.15, "{:?}", blinks(&life));

    let mut life = calm();
    life.set_stimulus(&stimulus("leaf", 5.0, 1.0));
    run(&mut life, 120.0);
    assert!(blinks(&life).iter().filter(|blink| blink.1 == "release").count() >= 3);
}
