use alive_controls::{Explanation, STANDARD, Sources, Transport};
use alive_rig::{BodyPose, metahuman};

use crate::*;

#[test]
fn leaves_come_from_the_asset_and_each_has_a_channel_with_a_range_and_a_default() {
    let defaults = defaults_for(&make_rig(["jaw open", "a.b", "a/b"]));
    let paths = Vec::from_iter(defaults.0.items.iter().map(|leaf| leaf.path.as_str()));
    assert_eq!(
        paths[..4],
        ["morph/jaw_open", "morph/a/b", "morph/a/b_2", "transform/head/rotation/x"]
    );
    assert_eq!((paths.len(), paths[22]), (23, "material/left_eye/glow"));

    let mut mixer =
        load_over(&defaults, "channels.'/propsrig/a.b' = { min = 0.1, max = 0.5, default = 0.2 }")
            .unwrap();
    assert_eq!(mixer.leaves()[1], 0.2);
    for (path, value) in
        [("rig/me/propsrig/a/b", 0.9), ("head/pitch", 10.0), ("/propsrig/material/skin/green", 0.5)]
    {
        write(&mut mixer, path, value).unwrap();
    }
    let mut body_pose = BodyPose::default();
    defaults.0.read_body_pose(mixer.leaves(), &mut body_pose);
    assert_eq!(
        (mixer.leaves()[1], body_pose.head.degrees.x, body_pose.tints[0].colour.y),
        (0.5, -10.0, 0.5)
    );
}

#[test]
fn vizijs_standard_drives_an_arkit_rig_and_a_metahuman() {
    let metahuman = defaults_for(&make_rig(metahuman::raw_names()));
    let cases = [
        ("blink", 1.0, "eyeBlinkRight", "eyeBlinkR", 1.0),
        ("face/cheek_raise_left", 0.5, "cheekSquintLeft", "eyeCheekRaiseL", 0.5),
        ("expression/happy", 1.0, "mouthSmileLeft", "mouthCornerPullL", 0.7),
        ("viseme/aa", 1.0, "jawOpen", "jawOpen", 0.5),
        // This is 0.195 radians to the face's right, which is inward for its left eye.
        ("left_eye/pos/x", 0.25, "eyeLookInLeft", "eyeLookRightL", 0.195f32.to_degrees() / 20.0),
        ("right_eye/pos/x", 0.25, "eyeLookOutRight", "eyeLookRightR", 0.195f32.to_degrees() / 40.0),
    ];
    for (key, value, arkit, raw, expected) in cases {
        for (rig, name) in [(&*ARKIT, arkit.into()), (&metahuman, metahuman::raw_name(raw))] {
            let mut mixer = load_over(rig, "").unwrap();
            write(&mut mixer, &format!("{STANDARD}{key}"), value).unwrap();
            assert_value(&mixer, &format!("propsrig/{name}"), expected);
        }
    }
    let mut mixer = load_over(&metahuman, &metahuman.1).unwrap();
    assert_eq!(
        mixer.stack().keys().iter().filter(|key| key.path.starts_with(STANDARD)).count(),
        94
    );
    write(&mut mixer, "arkit/mouthClose", 1.0).unwrap();
    assert_value(&mixer, "propsrig/CTRL_expressions.mouthLipsTogetherUL", 1.0);
    assert_value(&mixer, "propsrig/head.qw", 1.0);
    assert!(write(&mut mixer, "propsrig/head.qw", 0.0).is_err());
}

#[test]
fn chained_controls_add_to_speech_and_direct_writes() {
    let mut mixer = load(
        "[controls]\nyawn.drives = { gape = 0.5 }\ngape.drives = { 'propsrig/jawOpen' = 0.8 }",
    );
    mixer.feed_speech(&[0.25; 52]);
    write(&mut mixer, "yawn", 1.0).unwrap();
    write(&mut mixer, "propsrig/jawOpen", 0.1).unwrap();
    assert_value(&mixer, "propsrig/jawOpen", 0.75);
    assert_value(&mixer, "propsrig/eyeBlinkLeft", 0.0);
    assert_value(&load("controls.'head/yaw'.default = 5"), "propsrig/head/rotation/y", 5.0);
}

#[test]
fn blending_matches_vizijs_worked_example_within_and_across_groups() {
    let cases = [
        ("g", "additive", "additive", 1.0),
        ("g", "average", "additive", 0.667),
        ("h", "average", "additive", 1.0),
        ("h", "average", "average", (0.8 * 0.8 + 0.4 * 0.2) * 0.8 / 1.2),
    ];
    for (second, within, across, expected) in cases {
        let mut mixer = load(&format!(
            "across_groups = '{across}'\ncontrols.x = {{ min = -2, max = 1.25, default = 0.25 }}\n\
             groups = {{ g.blend = '{within}', h.blend = '{within}' }}\n[poses]\n\
             a = {{ groups = ['g'], values.x = 7 }}\nb = {{ groups = ['{second}'], values.x = 0.75 }}\n\
             idle = {{ groups = ['g', 'h'], values.x = 0.25 }}"
        ));
        write(&mut mixer, "x", -1.0).unwrap();
        for (pose, weight) in [("a", 0.8), ("b", 0.4), ("idle", 1.0)] {
            write(&mut mixer, &format!("poses/{pose}.weight"), weight).unwrap();
        }
        assert_value(&mixer, "x", expected - 1.0);
    }
}

#[test]
fn articulation_leaves_out_idle_motion_and_emotion_but_not_visemes() {
    let mut mixer = load("");
    mixer.feed(mixer.stack().key("life/blink", "").unwrap(), 1.0);
    ["poses/surprised/weight", "poses/viseme_aa/weight"]
        .iter()
        .for_each(|path| write(&mut mixer, path, 1.0).unwrap());
    assert_value(&mixer, "propsrig/jawOpen", 0.6);
    mixer.resolve(Sources::Articulation);
    assert_value(&mixer, "propsrig/jawOpen", 0.5);
    assert_value(&mixer, "propsrig/eyeBlinkLeft", 0.0);
}

fn run_node(node: &str) -> Mixer {
    let mut mixer = load(&format!(
        "controls = {{ x = {{ min = -9, max = 9 }}, y = {{ min = -9, max = 9 }} }}\n\
         [programs.p]\ninputs = ['x']\noutputs = ['y']\nrunning = true\nseconds = 5\n[programs.p.nodes]\n\
         a = {{ type = 'output', path = 'y', of = ['n'] }}\nn = {{ {node} }}\nx = {{ type = 'input', path = 'x' }}"
    ));
    write(&mut mixer, "x", 2.0).unwrap();
    mixer
}

#[test]
fn each_kind_of_node_gives_its_value_even_if_resolved_twice_per_step() {
    let cases = [
        ("time", "", 1.0),
        ("add", "'x', 3", 5.0),
        ("subtract", "'x', 3", -1.0),
        ("multiply", "'x', 'x'", 4.0),
        ("divide", "'x', 0", 0.0),
        ("divide", "'x', 4", 0.5),
        ("min", "'x', 3", 2.0),
        ("max", "'x', 3", 3.0),
        ("abs", "-3", 3.0),
        ("clamp", "'x', 0, 1", 1.0),
        ("remap", "'x', 1, 5, 4, 0", 3.0),
        ("mix", "'x', 4, 0.25", 2.5),
        ("greater", "'x', 1", 1.0),
        ("if", "0, 1, 'x'", 2.0),
        ("oscillator", "0.25", 1.0),
        ("damp", "'x', 0.5", 1.5),
        ("spring", "'x', 4, 1", 2.0),
        ("slew", "'x', 0.5", 0.5),
    ];
    for (kind, of, expected) in cases {
        let mut mixer = run_node(&format!("type = '{kind}', of = [{of}]"));
        for _ in 0..50 {
            mixer.step(0.02);
            mixer.resolve(Sources::All);
        }
        assert_value(&mixer, "y", expected);
    }
    let mut mixer = run_node("type = 'noise', of = [3]");
    let key = mixer.stack().key("y", "").unwrap();
    let values = Vec::from_iter((0..400).map(|_| (mixer.step(0.01), mixer.value(key)).1));
    assert!(values.windows(2).all(|pair| pair[0].abs() <= 1.0 && (pair[0] - pair[1]).abs() < 0.1));
    assert!(values.iter().any(|value| *value > 0.3) && values.iter().any(|value| *value < -0.3));
}

#[test]
fn a_running_program_owns_its_outputs_until_it_is_halted_or_ends() {
    let mut mixer = run_node("type = 'abs', of = ['x']");
    let program = mixer.stack().program("p").unwrap();
    assert!(
        write(&mut mixer, "y", 1.0)
            .unwrap_err()
            .to_string()
            .contains("belongs to the running program `p`")
    );
    mixer.halt(program);
    write(&mut mixer, "y", 1.0).unwrap();
    assert_value(&mixer, "y", 1.0);
    mixer.start(program).unwrap();
    mixer.step(4.9);
    assert_value(&mixer, "y", 2.0);
    mixer.step(0.2);
    assert_value(&mixer, "y", 1.0);
}

#[test]
fn a_locked_channel_ignores_speech_and_default_poses() {
    let mut mixer = load("channels.'propsrig/jawOpen' = { locked = true, default = 0.1 }");
    mixer.feed_speech(&[0.5; 52]);
    write(&mut mixer, "poses/viseme_aa/weight", 1.0).unwrap();
    assert_value(&mixer, "propsrig/jawOpen", 0.1);
}

#[test]
fn an_explanation_adds_up_and_names_every_source() {
    fn sources(node: &Explanation) -> Vec<String> {
        let total: f32 = node.causes.iter().map(|cause| cause.amount).sum();
        assert!((total - node.value).abs() < 1e-5);
        node.causes
            .iter()
            .flat_map(|cause| cause.inputs.iter().flat_map(sources).chain([cause.source.clone()]))
            .collect()
    }
    let mut mixer = load("");
    mixer.feed_speech(&[0.25; 52]);
    mixer.transport(mixer.stack().clip("wink").unwrap(), Transport::Seek(0.3)).unwrap();
    write(&mut mixer, "standard/vizij/expression/happy", 1.0).unwrap();
    let labels = sources(&mixer.explain(mixer.stack().key("propsrig/mouthSmileLeft", "").unwrap()))
        .join("; ");
    for source in
        ["the speech model", "the clip `wink` at 0.30 s", "poses", "a write", "its range of 0 to 1"]
    {
        assert!(labels.contains(source), "{labels}");
    }
}
