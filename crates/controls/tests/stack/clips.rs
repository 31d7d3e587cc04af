use alive_controls::{Clip, PlayState, Transport, write_baked_clip};
use serde_json::json;

use crate::*;

fn sample(clip: &Clip, track: usize, seconds: f64) -> Vec<f32> {
    let mut values = vec![0.0; clip.tracks[track].parts.len()];
    clip.tracks[track].sample(seconds, &mut values);
    values
}

#[track_caller]
fn assert_near(actual: Vec<f32>, expected: &[f32]) {
    assert!(
        actual.len() == expected.len()
            && actual.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-4),
        "{actual:?}"
    );
}

#[test]
fn bundle_clips_interpolate_step_linear_and_cubic_segments() {
    // From 1 s to 3 s the cubic is t³ - 2t.
    let keyframes = json!([
        {"time": 3, "value": 21, "inTangent": 25, "interpolation": "step"},
        {"time": 1, "value": -1, "outTangent": 1},
        {"time": 4, "value": 0, "interpolation": "linear"},
        {"time": 6, "value": 1},
    ]);
    let bare = json!({"id": "a", "tracks": [{"channel": "x", "interpolation": "cubic", "keyframes": keyframes}]});
    for text in [json!({"id": "a", "clip": bare}), bare] {
        let clip = Clip::parse(&text.to_string()).unwrap();
        assert_eq!(clip.seconds, 6.0);
        for (time, value) in [
            (0.0, -1.0),
            (1.5, 0.375),
            (2.0, 4.0),
            (3.9, 21.0),
            (4.0, 0.0),
            (4.5, 0.25),
            (9.0, 1.0),
        ] {
            assert_near(sample(&clip, 0, time), &[value]);
        }
    }
}

#[test]
fn stored_animations_interpolate_numbers_rotations_booleans_and_text() {
    let track = |from, to| json!({"animatableId": "x", "points": [{"stamp": 0, "value": from}, {"stamp": 0.5, "value": to}]});
    let tracks = [
        track(json!(0), json!(1)),
        track(
            json!({"w": 1, "x": 0, "y": 0, "z": 0}),
            json!({"x": 0, "y": -0.6, "z": 0, "w": -0.8}),
        ),
        track(json!(true), json!(false)),
        track(json!("a"), json!("b")),
    ];
    let clip = Clip::parse(&json!({"duration": 2000, "tracks": tracks}).to_string()).unwrap();
    // CSS's ease-in-out has the same handles.
    assert_near(sample(&clip, 0, 0.25), &[0.129162]);
    assert_near(sample(&clip, 1, 0.5), &[0.0, 0.1f32.sqrt(), 0.0, 0.9f32.sqrt()]);
    assert_eq!(
        [0.99, 1.01].map(|time| (sample(&clip, 2, time)[0], clip.tracks[3].text_at(time))),
        [(1.0, Some("a")), (0.0, Some("b"))]
    );

    for invalid in [
        json!({"duration": 0, "tracks": [track(json!(0), json!(1))]}),
        json!({"duration": 9, "tracks": [track(json!(0), json!("a"))]}),
        json!({}),
    ] {
        assert!(Clip::parse(&invalid.to_string()).is_err());
    }
}

#[test]
#[ignore = "needs the fixtures/animations folder of vizij-rs in ALIVE_TEST_VIZIJ_CLIPS"]
fn vizijs_samples_load_and_sample_as_their_format_defines() {
    let folder = std::path::PathBuf::from(std::env::var_os("ALIVE_TEST_VIZIJ_CLIPS").unwrap());
    let [ramp, toggle, pose] = ["simple-scalar-ramp", "state-toggle", "pose-quat-transform"]
        .map(|name| Clip::read(&folder.join(name).with_extension("json")).unwrap());
    assert_eq!([ramp.seconds, toggle.seconds, pose.seconds], [1.0, 2.0, 3.0]);
    [0.0, 0.1, 0.25, 0.8, 1.0]
        .into_iter()
        .for_each(|time| assert_near(sample(&ramp, 0, time), &[time as f32]));
    for (time, flag, text) in
        [(0.5, 1.0, "idle"), (1.0, 1.0, "idle"), (1.5, 0.0, "active"), (2.0, 1.0, "cooldown")]
    {
        assert_eq!(
            (sample(&toggle, 0, time)[0], toggle.tracks[1].text_at(time)),
            (flag, Some(text))
        );
    }
    // These are the (time, value) fractions of the two Bézier curves at a parameter of 0.5.
    let (leaving, arriving) = ((0.5675, 0.6125), (0.395, 0.3875));
    assert_near(sample(&pose, 0, 0.75), &[0.25, 0.1, -0.05]);
    assert_near(
        sample(&pose, 0, 1.5 + 1.5 * leaving.0),
        &[0.5 + 0.5 * leaving.1, 0.2 - 0.2 * leaving.1, -0.1 + 0.35 * leaving.1],
    );
    let turn = glam::Vec4::W
        .lerp(glam::Quat::from_rotation_y(45f32.to_radians()).into(), arriving.1)
        .normalize();
    assert_near(sample(&pose, 1, 1.5 * arriving.0), &turn.to_array());
    let (sine, cosine) = 3.75f32.to_radians().sin_cos();
    assert_near(
        sample(&pose, 2, 0.75),
        &[0.1, 0.05, 0.0, 0.0, sine, 0.0, cosine, 1.025, 0.975, 1.05],
    );
}

#[test]
fn a_baked_clip_reads_back() {
    let (values, mut bytes) = (vec![0.0, 0.0, 0.0, 0.5, 0.25, 0.25, 0.25], Vec::new());
    write_baked_clip(&mut bytes, "\"a\"", 24.0, &[("x".into(), values.clone())]).unwrap();
    let clip = Clip::parse(std::str::from_utf8(&bytes).unwrap()).unwrap();
    assert_near(
        (0..7).map(|frame| sample(&clip, 0, f64::from(frame) / 24.0)[0]).collect(),
        &values,
    );
}

#[test]
fn a_clip_plays_pauses_seeks_loops_and_overrides_writes_until_it_stops() {
    let track = |channel| {
        format!(
            "{{ channel = '{channel}', keyframes = [{{ time = 0, value = 0 }}, {{ time = 2, value = 1 }}] }}"
        )
    };
    let tracks = ["propsrig/cheekPuff", "head/yaw", "poses/happy.weight"].map(track).join(", ");
    let mut mixer = load(&format!("clips.c.tracks = [{tracks}]"));
    let clip = mixer.stack().clip("c").unwrap();
    write(&mut mixer, "head/yaw", 7.0).unwrap();
    let script = [
        (Transport::Play, 0.5, 0.25),
        (Transport::Pause, 1.0, 0.25),
        (Transport::Seek(1.5), 1.0, 0.75),
        (Transport::Loop(true), 0.0, 0.75),
        (Transport::Play, 1.0, 0.25),
        (Transport::Stop, 0.1, 7.0),
        (Transport::Loop(false), 0.0, 7.0),
        (Transport::Play, 2.0, 1.0),
    ];
    for (command, seconds, expected) in script {
        mixer.transport(clip, command).unwrap();
        mixer.step(seconds);
        assert_value(&mixer, "propsrig/head/rotation/y", expected);
    }
    assert_value(&mixer, "propsrig/cheekPuff", 1.0);
    assert_value(&mixer, "propsrig/mouthSmileLeft", 0.7);
    mixer.step(0.1);
    assert_eq!(mixer.players()[clip].state, PlayState::Stopped);
}
