//! Tests lip sync with the base model alone, and creators who start from it.

use alive_lipsync::Shipped;
use alive_retarget::RigAnatomy;
use alive_rig::{Rig, arkit};
use alive_rig_import::head::built_in_head;
use alive_synthetic::Take;
use glam::Vec3;

use crate::sandbox::{
    FACE, Json, LATE, OFFLINE_DRIVER, PERSON, PROFILE, SMALL_SETTINGS, Sandbox, recording,
};

const LIPSYNC: &str = "lipsync line.wav --driver spectral";

fn with_line() -> Sandbox {
    let sandbox = Sandbox::empty();
    sandbox.say("en-us", "My father put a map by the palm, and Bob bought a bar", "line.wav");
    sandbox
}

/// Returns the lip gap and the gap between the front teeth in each frame, on the built-in head.
fn lips_and_teeth(sandbox: &Sandbox, name: &str) -> Vec<[f32; 2]> {
    let rig = Rig::new(built_in_head()).unwrap();
    let (mouth, open) =
        (RigAnatomy::new(&rig).unwrap().mouth, rig.pose(&rig.arkit_values(&[("jawOpen", 0.5)])));
    let meshes = &rig.parts().meshes;
    let index = meshes.iter().position(|mesh| mesh.name == "teeth").unwrap();
    let first = meshes[..index].iter().map(|mesh| mesh.vertices as usize).sum::<usize>();
    let teeth = first..first + meshes[index].vertices as usize;
    let front = teeth.clone().map(|v| rig.rest()[v].z).fold(f32::MIN, f32::max) - 0.01;
    let (upper, lower): (Vec<_>, Vec<_>) = teeth
        .filter(|&v| rig.rest()[v].x.abs() < 0.005 && rig.rest()[v].z > front)
        .partition(|&v| open[v].distance(rig.rest()[v]) < 1e-4);
    let gaps = |frame: &Vec<Vec3>| {
        let top = upper.iter().map(|&v| frame[v].y).fold(f32::MAX, f32::min);
        [
            mouth.shape(frame).opening(),
            top - lower.iter().map(|&v| frame[v].y).fold(f32::MIN, f32::max),
        ]
    };
    let mut gaps = Vec::from_iter(sandbox.npz(name).point_sets("verts").unwrap().iter().map(gaps));
    gaps.sort_by(|a, b| b[0].total_cmp(&a[0]));
    gaps
}

#[track_caller]
fn assert_teeth_part(gaps: &[[f32; 2]]) {
    let [lips, teeth] =
        [0, 1].map(|n| gaps[..gaps.len() / 10].iter().map(|pair| pair[n]).sum::<f32>());
    assert!(lips > 0.0 && teeth > lips / 3.0, "{teeth} for {lips}");
}

#[test]
fn the_base_speaks_with_no_creator_symmetrically_and_with_its_jaw() {
    let sandbox = with_line();
    sandbox.expect(0, &format!("{LIPSYNC} -o a.npz"));
    let controls = sandbox.npz("a.npz").matrix("controls").unwrap();
    assert!(controls.iter().all(|value| (0.0..=1.0).contains(value)));
    let column =
        |name: &str| controls.column(arkit::NAMES.iter().position(|n| *n == name).unwrap());
    for name in arkit::NAMES.iter().filter(|name| name.ends_with("Left")) {
        assert_eq!(column(name), column(&name.replace("Left", "Right")), "{name}");
    }
    let gaps = lips_and_teeth(&sandbox, "a.npz");
    assert!(gaps[0][0] > 0.008 && (-0.001..0.0).contains(&gaps[gaps.len() - 1][0]), "{gaps:?}");
    assert_teeth_part(&gaps);
}

#[test]
fn the_base_writes_every_format_for_a_file_or_a_folder_and_takes_a_rig() {
    let sandbox = with_line();
    for out in [
        "a.csv",
        "a.json",
        "a.vizij.json",
        "a.glb",
        "a.html",
        "a.gif --height 64",
        "a.mp4 --height 64",
    ] {
        let report = sandbox.run_json(0, &format!("{LIPSYNC} --fps 5 -o {out}"));
        assert!(report["life"].is_object() && report["resting_frames"] == 0, "{report}");
    }
    sandbox.write("lines/act1/one.wav", sandbox.bytes("line.wav"));
    sandbox.expect(0, "lipsync lines --driver spectral -o out --format livelink");
    assert!(sandbox.text("out/act1/one.csv").starts_with("Timecode"));

    sandbox.expect(0, &format!("{LIPSYNC} --fps 1 --format glb-morphs -o other.glb"));
    sandbox.refuses(
        &format!("{LIPSYNC} --rig other.glb -o other.glb"),
        &["other.glb", "would be lost"],
    );
    sandbox.write("face.dna", crate::formats::small_dna());
    sandbox.expect(0, &format!("{LIPSYNC} --rig face.dna -o b.npz --controls-only"));
    assert!(sandbox.npz("b.npz").matrix("controls").unwrap().iter().any(|&value| value > 0.15));
    sandbox.refuses("lipsync line.wav -o b.csv", &["whisper-base", "`spectral`"]);
}

#[test]
fn a_file_that_is_no_whole_base_or_needs_another_driver_is_refused() {
    let (sandbox, bytes) = (with_line(), Shipped::Spectral.bytes());
    let refuses = |contents: &[u8], words: &str| {
        sandbox.write("b.safetensors", contents);
        sandbox.refuses(
            &format!("{LIPSYNC} --base b.safetensors -o a.npz"),
            &["b.safetensors", words],
        );
    };
    let replaced = |from: &str, to: &str| {
        let at = bytes.windows(from.len()).position(|window| window == from.as_bytes()).unwrap();
        [&bytes[..at], to.as_bytes(), &bytes[at + from.len()..]].concat()
    };
    refuses(b"hello", "is not a base model");
    refuses(&bytes[..bytes.len() / 2], "is damaged");
    refuses(&replaced(r#"version\":1"#, r#"version\":9"#), "Update alive");
    refuses(&replaced(r#"width\":128"#, r#"width\":127"#), "do not fit");
    refuses(Shipped::Whisper.bytes(), "was trained with");
    assert!(sandbox.expect(0, "inspect b.safetensors").stdout.contains("is a base model"));
}

#[test]
fn fifteen_seconds_build_a_release_that_keeps_its_base_and_has_no_scores() {
    let (sandbox, take) = (Sandbox::with_footage(), Take { name: "short", clips: 5, ..LATE });
    take.write(&PERSON, &sandbox.path("footage")).unwrap();
    sandbox.write("own.safetensors", Shipped::Spectral.bytes());
    let top = "base = '../own.safetensors'\nfaces = '../footage/faces.npy'";
    sandbox.write(PROFILE, format!("{top}\n{}{SMALL_SETTINGS}", recording(&take)));
    let status = sandbox.run_json(3, "build me --trust-gates");
    assert!(status["warnings"].to_string().contains("scores are unknown"), "{status}");
    assert!(status["scores"].is_null() && status["validation"]["luck"].is_null());
    sandbox.refuses("sweep me", &["me.toml", "no validation clips"]);
    sandbox.expect(0, "promote me --wrong short");
    assert!(sandbox.json(&format!("{FACE}/motion/manifest.json"))["scores"].is_null());

    let before = sandbox.perform_line("me");
    sandbox.write("own.safetensors", Shipped::Whisper.bytes());
    assert_eq!(sandbox.perform_line("me"), before);
    sandbox.edit(PROFILE, "faces =", &format!("{OFFLINE_DRIVER}\nfaces ="));
    sandbox.refuses("build me", &["me.toml", "the base model was trained with"]);
}

#[test]
fn a_creators_teeth_part_with_the_lips_and_a_mumble_is_a_broken_relation() {
    let sandbox = Sandbox::promoted();
    sandbox.expect(0, "perform me footage/line.wav -o a.npz --fps 10");
    assert_teeth_part(&lips_and_teeth(&sandbox, "a.npz"));

    let failed_checks = |pointer: &str, value: f32| {
        let mut results = sandbox.json("creators/me/build/cache/mouth/results.json");
        *results.pointer_mut(pointer).unwrap() = value.into();
        serde_json::from_value::<alive_motion::Results>(results).unwrap().failed_checks().concat()
    };
    assert_eq!(failed_checks("/mouth/opening/range", 0.9), "");
    assert!(failed_checks("/mouth/opening/range", 0.62).contains("mumbles"));
    assert!(failed_checks("/mouth/shut_gap_mm", 1.5).contains("mumbles"));
}

#[test]
fn a_signed_lag_stays_as_signed_unless_the_footage_contradicts_it() {
    for (change, state) in [(15, "accepted"), (100, "stale")] {
        let sandbox = Sandbox::promoted();
        let (file, measured) = (
            "creators/me/build/motion/joins_acked.json",
            sandbox.status()["lag_ms"]["late"].number() as i32,
        );
        sandbox.edit(
            file,
            &format!("\"lag_ms\": {measured}"),
            &format!("\"lag_ms\": {}", measured + change),
        );
        sandbox.expect(0, "clean me");
        let status = sandbox.run_json(0, "build me --until lag");
        assert_eq!(
            status["lag_ms"]["late"],
            measured + if state == "accepted" { change } else { 0 }
        );
        assert_eq!(sandbox.review_states()[1], state);
    }
}
