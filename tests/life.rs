//! A performance with its control stack and its life.

use std::process::Command;

use alive_files::arrays::NpzReader;
use alive_footage::LiveLinkTake;
use alive_synthetic::Take;
use glam::Vec3;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::exports::{document, metahuman};
use crate::studio::{FACE, LINE, Studio, copy};

const SHORT: Take = Take { name: "short", clip_frames: 100, ..LINE };
const LOOKS_LEFT: &str =
    "[[gaze]]\nat = 0\nplace = [0.8, 0.3, 1.5]\n[[react]]\nat = 1\nkind = 'blink'";

fn speaking() -> Studio {
    let studio = Studio::promoted();
    SHORT.write_audio(&studio.path("footage")).unwrap();
    studio
}

fn control(studio: &Studio, file: &str, name: &str) -> Vec<f32> {
    let mut file = NpzReader::open(&studio.path(file)).unwrap();
    let column = file.texts("control_names").unwrap().iter().position(|own| own == name).unwrap();
    file.matrix("controls").unwrap().column(column).to_vec()
}

fn most(values: impl IntoIterator<Item = f32>) -> f32 {
    values.into_iter().fold(f32::MIN, f32::max)
}

#[test]
fn an_npz_is_the_model_alone_until_life_is_asked_for_and_then_blinks_looks_and_breathes() {
    let studio = Studio::promoted();
    let perform =
        |more: &str| studio.answer(0, &format!("perform me footage/line.wav --fps 25 {more}"));
    assert!(perform("-o alone.npz").get("life").is_none());
    let said = perform("-o a.npz --life --trace trace.json");
    assert_eq!(
        (&said["life"], &said["beside"]),
        (&json!({"seed": 0, "missing": ["life/tail"]}), &json!(["trace.json", "trace.plot.png"]))
    );
    for (name, least) in [("eyeBlinkLeft", 0.6), ("eyeLookOutLeft", 0.05)] {
        assert!(
            most(control(&studio, "alone.npz", name)) == 0.0
                && most(control(&studio, "a.npz", name)) > least
        );
    }
    assert_eq!(control(&studio, "alone.npz", "jawOpen"), control(&studio, "a.npz", "jawOpen"));
    let mut file = NpzReader::open(&studio.path("a.npz")).unwrap();
    let (verts, shares) =
        (file.point_sets("verts").unwrap(), file.list::<f32>("head_share").unwrap());
    let moved =
        |point: usize| most(verts.iter().map(|frame| frame[point].distance(verts[0][point])));
    let [neck, crown] = [-1.0f32, 1.0].map(|up| {
        (0..shares.len())
            .max_by(|&a, &b| (up * verts[0][a].y).total_cmp(&(up * verts[0][b].y)))
            .unwrap()
    });
    assert!(
        moved(neck) > 0.001
            && moved(crown) > 2.0 * moved(neck)
            && most(file.list::<f32>("breath_exhale").unwrap()) > 0.2
    );

    let trace = studio.json("trace.json");
    for what in ["blink", "saccade", "inhale", "owner"] {
        assert!(
            trace["decisions"].as_array().unwrap().iter().any(|own| own["what"] == what),
            "{what}"
        );
    }
    let seeded = ["", "--seed 0", "--seed 1"].map(|seed| {
        (perform(&format!("-o b.npz --life --controls-only {seed}")), studio.bytes("b.npz")).1
    });
    assert!(seeded[0] == seeded[1] && seeded[0] != seeded[2]);
    studio.expect(2, "perform me footage/line.wav -o a.npz --seed 1");
    studio.expect(2, "perform me footage/line.wav -o a.glb --no-life --scene a.toml");
    studio
        .refuses("perform me footage/line.wav -o a.json --trace a.json", &["a.json", "trace.json"]);
}

#[test]
fn every_export_carries_life_and_no_life_takes_it_out() {
    for (studio, lid) in [(speaking(), "eyeBlinkLeft"), (metahuman(), "CTRL_expressions.eyeBlinkL")]
    {
        studio.write("scene.toml", LOOKS_LEFT);
        let perform =
            |more: &str| studio.expect(0, &format!("perform me footage/short.wav --fps 15 {more}"));
        for out in ["a.npz --life --controls-only", "a.csv", "a.json", "a.vizij.json"] {
            perform(&format!("--scene scene.toml -o {out}"));
        }
        let blinks = control(&studio, "a.npz", lid);
        let take = LiveLinkTake::read(&studio.path("a.csv"), |name| {
            name.starts_with("Eye") || name.ends_with("Yaw") || name == "JawOpen"
        })
        .unwrap();
        let column = |name: &str| {
            Vec::from_iter(
                take.rows
                    .iter()
                    .map(|row| row[take.names.iter().position(|own| own == name).unwrap()]),
            )
        };
        assert!(
            most(blinks.clone()) > 0.9
                && column("EyeBlinkLeft").iter().zip(&blinks).all(|(a, b)| (a - b).abs() < 1e-4)
        );
        // The eyes and the head together look at the target.
        let yaw = (column("HeadYaw")[45] - column("RightEyeYaw")[45]).to_degrees();
        assert!((yaw - 28.0).abs() < 3.0 && column("EyeLookOutLeft")[45] > 0.2, "{yaw}");
        let curves = studio.json("a.json");
        let at_45 = |group: &str, name: &str| curves[group][name][45].as_f64().unwrap() as f32;
        assert!(
            (at_45("head_curves", "HeadYaw") - column("HeadYaw")[45].to_degrees()).abs() < 0.01
        );
        assert!(
            (at_45("curves", "CTRL_expressions_eyeLookLeftL") - column("EyeLookOutLeft")[45]).abs()
                < 1e-4
        );

        // Our own stack plays the clip, and life leaves the eyes to it.
        studio.write("replay.toml", "[[clip]]\nat = 0\nfile = 'a.vizij.json'");
        studio.refuses(
            "perform me footage/short.wav --scene replay.toml -o a.vizij.json",
            &["a.vizij.json", "would be lost"],
        );
        let said = studio.answer(0, "explain me eyes/right/yaw --at 3 --scene replay.toml");
        assert!(
            (said["value"].as_f64().unwrap().to_radians() as f32 + column("RightEyeYaw")[45]).abs()
                < 1e-3
        );
    }
    let studio = speaking();
    for (flag, has_life) in [("", true), ("--no-life", false)] {
        studio.expect(0, &format!("perform me footage/short.wav --fps 5 -o a.glb {flag}"));
        assert_eq!(document(&studio.bytes("a.glb"))["nodes"][2]["name"] == "life_head", has_life);
    }
}

#[test]
fn the_build_measures_the_creators_habits_and_a_release_keeps_them() {
    let studio = Studio::promoted();
    let (habits, kept) =
        (&studio.status()["life"], studio.json(&format!("{FACE}/motion/life.json")));
    // The made-up person blinks every 3.7 s, is half shut for 0.12 s, and turns more than they tilt.
    let figure = |value: &Value| value.as_f64().unwrap();
    assert!(
        (figure(&habits["blinks_per_minute"]) - 16.2).abs() < 4.0
            && (figure(&habits["blink_seconds"]) - 0.125).abs() < 0.03,
        "{habits}"
    );
    assert!(
        figure(&habits["head_degrees"][0]) > 2.0 * figure(&habits["head_degrees"][2])
            && kept["blinks"] == habits["blinks"]
    );
}

#[test]
fn a_stack_is_written_edited_checked_and_explained() {
    let (studio, file) = (speaking(), "creators/me/face.toml");
    let performed = || {
        (studio.expect(0, "perform me footage/short.wav -o a.csv --fps 5"), studio.bytes("a.csv")).1
    };
    let by_default = performed();
    assert!(studio.answer(0, "face me")["written"] == true && performed() == by_default);
    studio.edit(
        file,
        "# \"propsrig/jawOpen\" = { min = 0",
        "\"propsrig/jawOpen\" = { speech = 0.5, min = 0",
    );
    assert!(studio.answer(0, "face me")["written"] == false && performed() != by_default);

    studio.expect(0, "perform me footage/short.wav -o alone.npz --controls-only");
    let jaw = control(&studio, "alone.npz", "jawOpen");
    let widest = jaw.iter().position(|own| *own == most(jaw.clone())).unwrap();
    let explain =
        format!("explain me jawOpen --sound footage/short.wav --at {}", widest as f32 / 30.0);
    assert!(
        (studio.answer(0, &explain)["value"].as_f64().unwrap() as f32 - jaw[widest] / 2.0).abs()
            < 1e-5
    );
    assert!(studio.expect(0, &explain).stdout.contains("from the speech model"));
    studio.refuses("explain me jawOpn --at 1", &["jawOpn"]);
    studio.refuses("explain me jawOpen --at 99 --sound footage/short.wav", &["short.wav", "--at"]);

    studio.edit(file, "speech = 0.5,", "speech = 0.5, locked = true,");
    for command in ["face me", "perform me footage/short.wav -o a.glb"] {
        studio.refuses(command, &[file, "propsrig/jawOpen", "locked"]);
    }
    studio.expect(0, "perform me footage/short.wav -o a.csv --fps 5 --no-life");
}

#[test]
fn a_version_1_stack_scene_and_habits_open_whole_and_old_checkpoints_come_alive() {
    let (studio, formats) =
        (speaking(), std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/formats"));
    copy(&formats.join("life-1"), &studio.path(""));
    let directed = "--face face.toml --scene scene.toml";
    for (key, value) in [
        ("tongueOut", 0.25),
        ("cheekPuff", 0.25),
        ("material/skin/green", 0.96875),
        ("head/roll", 5.0),
        ("poses/happy/weight", 0.5),
    ] {
        let said = studio.answer(0, &format!("explain me {key} --at 1 {directed}"));
        assert!((said["value"].as_f64().unwrap() - value).abs() < 1e-4, "{said}");
        assert!(said["target"] == "oak" && said["owners"]["face"] == "poke");
    }
    studio.expect(0, &format!("perform me footage/short.wav --fps 5 -o a.glb {directed}"));
    assert_eq!(
        document(&studio.bytes("a.glb"))["extensionsUsed"],
        json!(["KHR_animation_pointer"])
    );

    let (habits, manifest) =
        (format!("{FACE}/motion/life.json"), format!("{FACE}/motion/manifest.json"));
    let [now, then] = [habits.as_str(), "life.json"]
        .map(|name| format!("{:x}", Sha256::digest(studio.bytes(name))));
    std::fs::copy(studio.path("life.json"), studio.path(&habits)).unwrap();
    studio.edit(&manifest, &now, &then);
    studio.expect(0, "face me");
    let text = String::from_utf8(studio.bytes("creators/me/face.toml")).unwrap();
    assert!(
        [
            "blinks_per_minute_speaking = 10 ",
            "head_pitch_degrees = 2 ",
            "blink_opening_seconds = 0.2 "
        ]
        .iter()
        .all(|own| text.contains(own))
    );

    for version in ["1", "2"] {
        let old = Studio::copy_of(&formats.join(version));
        old.expect(0, "perform release speech.wav -o a.npz --life --fps 10");
        let verts = NpzReader::open(&old.path("a.npz")).unwrap().point_sets("verts").unwrap();
        assert!(verts.concat().into_iter().all(Vec3::is_finite));
    }
}

#[test]
#[ignore = "builds tools/vizij_check, which has Vizij's own crates"]
fn outside_tools_of_vizijs_read_our_clip_back_and_know_our_keys() {
    let studio = speaking();
    studio.write("scene.toml", LOOKS_LEFT);
    for out in ["a.vizij.json", "a.csv"] {
        studio.expect(0, &format!("perform me footage/short.wav --scene scene.toml -o {out}"));
    }
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args([
        "run",
        "--quiet",
        "--locked",
        "--manifest-path",
        concat!(env!("CARGO_MANIFEST_DIR"), "/../../tools/vizij_check/Cargo.toml"),
    ]);
    let ran = cargo
        .args(["--target-dir", concat!(env!("CARGO_TARGET_TMPDIR"), "/../vizij")])
        .arg(studio.path("a.vizij.json"))
        .output()
        .unwrap();
    let theirs: Value = serde_json::from_slice(&ran.stdout)
        .unwrap_or_else(|_| panic!("{}", String::from_utf8_lossy(&ran.stderr)));

    let ours = &studio.json("a.vizij.json")["clip"];
    let keys = |clip: &Value| {
        let of_track = |track: &Value| {
            let each = track["keyframes"]
                .as_array()
                .unwrap()
                .iter()
                .map(|key| ["time", "value"].map(|name| key[name].as_f64().unwrap()));
            (track["channel"].as_str().unwrap().to_owned(), Vec::from_iter(each))
        };
        std::collections::BTreeMap::from_iter(
            clip["tracks"].as_array().unwrap().iter().map(of_track),
        )
    };
    assert!(keys(ours) == keys(&theirs["clip"]) && keys(ours) == keys(&theirs["in_a_bundle"]));
    assert_eq!(ours["duration"].as_f64(), theirs["clip"]["duration"].as_f64());
    let take = LiveLinkTake::read(&studio.path("a.csv"), |name| name == "JawOpen").unwrap();
    let jaw = &keys(&theirs["clip"])["standard/vizij/face/jaw_open"];
    assert!(
        jaw.len() > 50
            && jaw.iter().all(|[time, value]| (f64::from(
                take.rows[(time * 30.0).round() as usize][0]
            ) - value)
                .abs()
                < 1e-5)
    );
    println!("{} tracks and {} keyframes", keys(ours).len(), keys(ours).values().flatten().count());

    let (stack, standard) = (studio.answer(0, "face me"), theirs["standard"].as_array().unwrap());
    let numbers = Vec::from_iter(standard.iter().filter(|key| key["value_type"] == "f32"));
    for key in &numbers {
        let own = stack["keys"]
            .as_array()
            .unwrap()
            .iter()
            .find(|own| own["path"] == key["path"])
            .unwrap_or_else(|| panic!("{key}"));
        for (own, their) in [
            (&own["min"], &key["min"]),
            (&own["max"], &key["max"]),
            (&own["default"], &key["default_value"]["f32"]),
        ] {
            assert!(
                their.as_f64().is_none_or(|their| (own.as_f64().unwrap() - their).abs() < 1e-6),
                "{key}"
            );
        }
    }
    let is_theirs = |path: &String| {
        !path.starts_with("standard/") || numbers.iter().any(|key| key["path"] == **path)
    };
    assert!(numbers.len() == 94 && keys(ours).keys().all(is_theirs));
}
