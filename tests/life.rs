//! Tests a performance with its control stack and idle motion (life).

use std::process::Command;

use alive_footage::LiveLinkTake;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::exports::{glb_json, metahuman};
use crate::sandbox::{FACE, Json, Sandbox, copy};

const LOOKS_LEFT: &str =
    "[[gaze]]\nat = 0\nplace = [0.8, 0.3, 1.5]\n[[react]]\nat = 1\nkind = 'blink'";

fn curve(sandbox: &Sandbox, file: &str, name: &str) -> Vec<f32> {
    let mut file = sandbox.npz(file);
    let column = file.texts("control_names").unwrap().iter().position(|item| item == name).unwrap();
    file.matrix("controls").unwrap().column(column).to_vec()
}

fn max(values: impl IntoIterator<Item = f32>) -> f32 {
    values.into_iter().fold(f32::MIN, f32::max)
}

#[test]
fn an_npz_has_blinks_gaze_and_breathing_only_with_the_life_flag() {
    let sandbox = Sandbox::promoted();
    let perform =
        |flags: &str| sandbox.run_json(0, &format!("perform me footage/line.wav --fps 25 {flags}"));
    assert!(perform("-o alone.npz").get("life").is_none());
    let report = perform("-o a.npz --life --trace trace.json");
    assert_eq!(report["life"], json!({"seed": 0, "missing": ["life/tail"]}));
    assert_eq!(report["beside"], json!(["trace.json", "trace.plot.png"]));
    for (name, min) in [("eyeBlinkLeft", 0.6), ("eyeLookOutLeft", 0.05)] {
        assert!(max(curve(&sandbox, "alone.npz", name)) == 0.0);
        assert!(max(curve(&sandbox, "a.npz", name)) > min);
    }
    assert_eq!(curve(&sandbox, "alone.npz", "jawOpen"), curve(&sandbox, "a.npz", "jawOpen"));
    let mut file = sandbox.npz("a.npz");
    let (verts, weights) =
        (file.point_sets("verts").unwrap(), file.list::<f32>("head_share").unwrap());
    let moved =
        |vertex: usize| max(verts.iter().map(|frame| frame[vertex].distance(verts[0][vertex])));
    let [neck, crown] = [-1.0f32, 1.0].map(|up| {
        (0..weights.len())
            .max_by(|&a, &b| (up * verts[0][a].y).total_cmp(&(up * verts[0][b].y)))
            .unwrap()
    });
    assert!(moved(neck) > 0.001);
    assert!(moved(crown) > 2.0 * moved(neck));
    assert!(max(file.list::<f32>("breath_exhale").unwrap()) > 0.2);

    let trace = sandbox.json("trace.json");
    for kind in ["blink", "saccade", "inhale", "owner"] {
        assert!(
            trace["decisions"].items().iter().any(|decision| decision["what"] == kind),
            "{kind}"
        );
    }
    let seeded = ["", "--seed 0", "--seed 1"].map(|seed| {
        (perform(&format!("-o b.npz --life --controls-only {seed}")), sandbox.bytes("b.npz")).1
    });
    assert!(seeded[0] == seeded[1] && seeded[0] != seeded[2]);
    sandbox.expect(2, "perform me footage/line.wav -o a.npz --seed 1");
    sandbox.expect(2, "perform me footage/line.wav -o a.glb --no-life --scene a.toml");
    sandbox
        .refuses("perform me footage/line.wav -o a.json --trace a.json", &["a.json", "trace.json"]);
}

#[test]
fn every_export_has_idle_motion_unless_it_is_turned_off() {
    for (sandbox, blink_control) in [
        (Sandbox::promoted().with_short_audio(), "eyeBlinkLeft"),
        (metahuman(), "CTRL_expressions.eyeBlinkL"),
    ] {
        sandbox.write("scene.toml", LOOKS_LEFT);
        let perform = |flags: &str| {
            sandbox.expect(0, &format!("perform me footage/short.wav --fps 15 {flags}"))
        };
        for out in ["a.npz --life --controls-only", "a.csv", "a.json", "a.vizij.json"] {
            perform(&format!("--scene scene.toml -o {out}"));
        }
        let blinks = curve(&sandbox, "a.npz", blink_control);
        let take = LiveLinkTake::read(&sandbox.path("a.csv"), |name| {
            name.starts_with("Eye") || name.ends_with("Yaw") || name == "JawOpen"
        })
        .unwrap();
        let column = |name: &str| {
            let index = take.names.iter().position(|column| column == name).unwrap();
            Vec::from_iter(take.rows.iter().map(|row| row[index]))
        };
        assert!(max(blinks.clone()) > 0.9);
        assert!(column("EyeBlinkLeft").iter().zip(&blinks).all(|(a, b)| (a - b).abs() < 1e-4));
        // The eyes and the head together look at the target.
        let yaw = (column("HeadYaw")[45] - column("RightEyeYaw")[45]).to_degrees();
        assert!((yaw - 28.0).abs() < 3.0 && column("EyeLookOutLeft")[45] > 0.2, "{yaw}");
        let curves = sandbox.json("a.json");
        let at_45 = |group: &str, name: &str| curves[group][name][45].number() as f32;
        // Unreal calls the turn `HeadRoll`, and takes the three angles in another order.
        assert!(
            (at_45("head_curves", "HeadRoll") - column("HeadYaw")[45].to_degrees()).abs() < 1.0
        );
        assert!(
            (at_45("curves", "CTRL_expressions_eyeLookLeftL") - column("EyeLookOutLeft")[45]).abs()
                < 1e-4
        );

        // When the control stack plays the exported clip, the clip overrides the idle gaze.
        sandbox.write("replay.toml", "[[clip]]\nat = 0\nfile = 'a.vizij.json'");
        sandbox.refuses(
            "perform me footage/short.wav --scene replay.toml -o a.vizij.json",
            &["a.vizij.json", "would be lost"],
        );
        let report = sandbox.run_json(0, "explain me eyes/right/yaw --at 3 --scene replay.toml");
        assert!(
            (report["value"].number().to_radians() as f32 + column("RightEyeYaw")[45]).abs() < 1e-3
        );
    }
    let sandbox = Sandbox::promoted().with_short_audio();
    for (flag, has_life) in [("", true), ("--no-life", false)] {
        sandbox.expect(0, &format!("perform me footage/short.wav --fps 5 -o a.glb {flag}"));
        assert_eq!(glb_json(&sandbox.bytes("a.glb"))["nodes"][2]["name"] == "life_head", has_life);
    }
}

#[test]
fn the_build_measures_the_creators_habits_and_a_release_keeps_them() {
    let sandbox = Sandbox::promoted();
    let (habits, stored) =
        (&sandbox.status()["life"], sandbox.json(&format!("{FACE}/motion/life.json")));
    // The synthetic person blinks for 0.12 s every 3.7 s, and has more head yaw than roll.
    assert!((habits["blinks_per_minute"].number() - 16.2).abs() < 4.0, "{habits}");
    assert!((habits["blink_seconds"].number() - 0.125).abs() < 0.03, "{habits}");
    assert!(habits["head_degrees"][0].number() > 2.0 * habits["head_degrees"][2].number());
    assert_eq!(stored["blinks"], habits["blinks"]);
}

#[test]
fn a_stack_is_written_edited_checked_and_explained() {
    let (sandbox, file) = (Sandbox::promoted().with_short_audio(), "creators/me/face.toml");
    let export_csv = || {
        (sandbox.expect(0, "perform me footage/short.wav -o a.csv --fps 5"), sandbox.bytes("a.csv"))
            .1
    };
    let by_default = export_csv();
    assert!(sandbox.run_json(0, "face me")["written"] == true && export_csv() == by_default);
    sandbox.edit(
        file,
        "# \"propsrig/jawOpen\" = { min = 0",
        "\"propsrig/jawOpen\" = { speech = 0.5, min = 0",
    );
    assert!(sandbox.run_json(0, "face me")["written"] == false && export_csv() != by_default);

    sandbox.expect(0, "perform me footage/short.wav -o alone.npz --controls-only");
    let jaw = curve(&sandbox, "alone.npz", "jawOpen");
    let widest = jaw.iter().position(|value| *value == max(jaw.clone())).unwrap();
    let explain =
        format!("explain me jawOpen --sound footage/short.wav --at {}", widest as f32 / 30.0);
    let explained = sandbox.run_json(0, &explain)["value"].number() as f32;
    assert!((explained - jaw[widest] / 2.0).abs() < 1e-5);
    assert!(sandbox.expect(0, &explain).stdout.contains("from the speech model"));
    sandbox.refuses("explain me jawOpn --at 1", &["jawOpn"]);
    sandbox.refuses("explain me jawOpen --at 99 --sound footage/short.wav", &["short.wav", "--at"]);

    sandbox.edit(file, "speech = 0.5,", "speech = 0.5, locked = true,");
    for command in ["face me", "perform me footage/short.wav -o a.glb"] {
        sandbox.refuses(command, &[file, "propsrig/jawOpen", "locked"]);
    }
    sandbox.expect(0, "perform me footage/short.wav -o a.csv --fps 5 --no-life");
}

#[test]
fn a_version_1_stack_scene_and_habits_load_in_full() {
    let (sandbox, formats) = (
        Sandbox::promoted().with_short_audio(),
        std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/formats"),
    );
    copy(&formats.join("life-1"), &sandbox.path(""));
    let flags = "--face face.toml --scene scene.toml";
    for (key, value) in [
        ("tongueOut", 0.25),
        ("cheekPuff", 0.25),
        ("material/skin/green", 0.96875),
        ("head/roll", 5.0),
        ("poses/happy/weight", 0.5),
    ] {
        let report = sandbox.run_json(0, &format!("explain me {key} --at 1 {flags}"));
        assert!((report["value"].number() - value).abs() < 1e-4, "{report}");
        assert!(report["target"] == "oak" && report["owners"]["face"] == "poke");
    }
    let perform = format!("perform me footage/short.wav --fps 5 -o a.glb {flags}");
    assert!(sandbox.expect(0, &perform).stderr.contains("--colour-tints"));
    assert!(
        !glb_json(&sandbox.bytes("a.glb"))["animations"].to_string().contains("baseColorFactor")
    );
    sandbox.expect(0, &format!("{perform} --colour-tints"));
    assert_eq!(
        glb_json(&sandbox.bytes("a.glb"))["extensionsUsed"],
        json!(["KHR_animation_pointer"])
    );

    let (habits, manifest) =
        (format!("{FACE}/motion/life.json"), format!("{FACE}/motion/manifest.json"));
    let [built_hash, fixture_hash] = [habits.as_str(), "life.json"]
        .map(|name| format!("{:x}", Sha256::digest(sandbox.bytes(name))));
    std::fs::copy(sandbox.path("life.json"), sandbox.path(&habits)).unwrap();
    sandbox.edit(&manifest, &built_hash, &fixture_hash);
    sandbox.expect(0, "face me");
    let text = sandbox.text("creators/me/face.toml");
    assert!(text.contains("blinks_per_minute_speaking = 10 "));
    assert!(text.contains("head_pitch_degrees = 2 "));
    assert!(text.contains("blink_opening_seconds = 0.2 "));
}

#[test]
#[ignore = "builds tools/vizij_check, which has Vizij's own crates"]
fn outside_tools_from_vizij_read_our_clip_back_and_know_our_keys() {
    let sandbox = Sandbox::promoted().with_short_audio();
    sandbox.write("scene.toml", LOOKS_LEFT);
    for out in ["a.vizij.json", "a.csv"] {
        sandbox.expect(0, &format!("perform me footage/short.wav --scene scene.toml -o {out}"));
    }
    let mut cargo = Command::new(env!("CARGO"));
    let manifest = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tools/vizij_check/Cargo.toml");
    cargo.args(["run", "--quiet", "--locked", "--manifest-path", manifest]);
    cargo.args(["--target-dir", concat!(env!("CARGO_TARGET_TMPDIR"), "/../vizij")]);
    let output = cargo.arg(sandbox.path("a.vizij.json")).output().unwrap();
    let vizij: Value = serde_json::from_slice(&output.stdout)
        .unwrap_or_else(|_| panic!("{}", String::from_utf8_lossy(&output.stderr)));

    let ours = &sandbox.json("a.vizij.json")["clip"];
    let keys = |clip: &Value| {
        let keyframes = |track: &Value| {
            let pairs = track["keyframes"]
                .items()
                .iter()
                .map(|key| ["time", "value"].map(|name| key[name].number()));
            (track["channel"].string().to_owned(), Vec::from_iter(pairs))
        };
        std::collections::BTreeMap::from_iter(clip["tracks"].items().iter().map(keyframes))
    };
    assert!(keys(ours) == keys(&vizij["clip"]) && keys(ours) == keys(&vizij["in_a_bundle"]));
    assert_eq!(ours["duration"].as_f64(), vizij["clip"]["duration"].as_f64());
    let take = LiveLinkTake::read(&sandbox.path("a.csv"), |name| name == "JawOpen").unwrap();
    let jaw = &keys(&vizij["clip"])["standard/vizij/face/jaw_open"];
    assert!(jaw.len() > 50);
    for [time, value] in jaw {
        assert!((f64::from(take.rows[(time * 30.0).round() as usize][0]) - value).abs() < 1e-5);
    }
    println!("{} tracks and {} keyframes", keys(ours).len(), keys(ours).values().flatten().count());

    let (stack, standard) = (sandbox.run_json(0, "face me"), vizij["standard"].items());
    let float_keys = Vec::from_iter(standard.iter().filter(|key| key["value_type"] == "f32"));
    for key in &float_keys {
        let entry = stack["keys"].items().iter().find(|entry| entry["path"] == key["path"]);
        let entry = entry.unwrap_or_else(|| panic!("{key}"));
        let default = &key["default_value"]["f32"];
        for (field, expected) in [("min", &key["min"]), ("max", &key["max"]), ("default", default)]
        {
            let is_close = |expected: f64| (entry[field].number() - expected).abs() < 1e-6;
            assert!(expected.as_f64().is_none_or(is_close), "{key}");
        }
    }
    let is_known = |path: &String| {
        !path.starts_with("standard/") || float_keys.iter().any(|key| key["path"] == **path)
    };
    assert!(float_keys.len() == 94 && keys(ours).keys().all(is_known));
}
