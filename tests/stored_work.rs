//! Tests that no command loses a user's files, and that a checkpoint from elsewhere can do no harm.

use std::fs;
use std::os::unix::fs::symlink;
use std::process::Command;

use serde_json::{Value, json};

use crate::sandbox::{EARLY, FACE, Json, LATE, PROFILE, Sandbox, copy};

const LINKS: [&str; 3] = ["motion", "rig", "current"];
const PERFORM: &str = "perform theirs footage/short.wav -o a.npz --controls-only";

/// A root with two releases, of which the first is current.
fn rolled_back() -> Sandbox {
    let sandbox = Sandbox::promoted();
    sandbox.expect(0, "promote me --wrong second");
    sandbox.expect(0, "rollback me r1");
    sandbox
}

/// A root whose creator `me` shares its name with the checkpoint in `theirs`.
fn with_a_foreign_checkpoint(change: impl FnOnce(&mut Value)) -> Sandbox {
    let sandbox = Sandbox::promoted().with_short_audio();
    copy(&sandbox.path(&format!("{FACE}/releases/r1")), &sandbox.path("theirs"));
    let mut manifest = sandbox.json("theirs/motion/manifest.json");
    manifest["wrong"] = "it is someone else's".into();
    change(&mut manifest);
    sandbox.write("theirs/motion/manifest.json", manifest.to_string());
    sandbox
}

#[test]
fn folders_in_the_place_of_links_are_moved_aside_whole() {
    let original = rolled_back();
    for command in ["rollback me r2", "promote me --wrong second"] {
        let (sandbox, mut cp) = (Sandbox::empty(), Command::new("cp"));
        assert!(
            cp.arg("-RL").arg(original.path(".")).arg(sandbox.path("")).status().unwrap().success()
        );
        LINKS.iter().for_each(|link| sandbox.write(&format!("{FACE}/{link}/notes.txt"), link));
        assert_eq!(sandbox.status()["release"], "r1");

        assert!(sandbox.expect(0, command).stderr.contains("replaced1"));
        for link in LINKS {
            assert_eq!(sandbox.text(&format!("{FACE}/replaced1/{link}/notes.txt")), link);
        }
        assert_eq!(sandbox.json(&format!("{FACE}/motion/manifest.json"))["release"], "r2");
        assert_eq!(sandbox.status()["release"], "r2");
    }
}

#[test]
fn a_root_that_lost_its_links_keeps_its_current_release() {
    let sandbox = rolled_back().with_short_audio();
    let release = |who: &str| {
        let line = format!("perform {who} footage/short.wav -o a.npz --controls-only");
        sandbox.run_json(0, &line)["release"].clone()
    };
    LINKS.iter().for_each(|link| fs::remove_file(sandbox.path(&format!("{FACE}/{link}"))).unwrap());
    assert_eq!([release("me"), release("checkpoints/me")], ["r1", "r1"]);
    // Earlier versions wrote no pointer file.
    fs::remove_file(sandbox.path(&format!("{FACE}/current.txt"))).unwrap();
    assert_eq!(release("me"), "r1");
    sandbox.expect(0, "rollback me r2");
    assert_eq!([release("me"), release("checkpoints/me")], ["r2", "r2"]);
}

#[test]
fn a_checkpoint_cannot_name_a_library_or_a_file_outside_itself() {
    let sandbox = with_a_foreign_checkpoint(|manifest| {
        manifest["driver_choice"]["onnxruntime"] = "footage/short.wav".into();
    });
    let manifest = alive_release::checkpoint::read_manifest(&sandbox.path("theirs")).unwrap();
    assert_eq!(manifest.driver_choice.onnxruntime, None);

    let hub = json!({"hub": {"repository": "../../elsewhere", "revision": "main"}});
    let cases = [
        (["files", "../footage/short.wav"], json!("0"), "outside the release"),
        (["files", "/dev/zero"], json!("0"), "outside the release"),
        (["driver_choice", "model"], hub, "names no model"),
    ];
    for ([table, key], value, words) in cases {
        let sandbox = with_a_foreign_checkpoint(|manifest| manifest[table][key] = value);
        sandbox.refuses(PERFORM, &["manifest.json", words]);
    }
    let sandbox = with_a_foreign_checkpoint(|manifest| manifest["release"] = "../r1".into());
    sandbox.refuses(PERFORM, &["manifest.json", "release name"]);
}

#[test]
fn a_link_in_a_checkpoint_cannot_put_another_file_into_an_export() {
    let sandbox = crate::exports::avatar();
    copy(&sandbox.path(&format!("{FACE}/releases/r1")), &sandbox.path("theirs"));
    let mut manifest = sandbox.json("theirs/motion/manifest.json");
    manifest["files"].as_object_mut().unwrap().remove("rig/texture0.png").unwrap();
    sandbox.write("theirs/motion/manifest.json", manifest.to_string());
    fs::remove_file(sandbox.path("theirs/rig/texture0.png")).unwrap();
    symlink(sandbox.path(PROFILE), sandbox.path("theirs/rig/texture0.png")).unwrap();
    sandbox.refuses("perform theirs footage/short.wav -o a.glb", &["texture0.png", "manifest"]);

    // The source texture is gone too, so a new release would have no materials.
    sandbox.refuses("promote me --wrong again", &["skin.png", "missing"]);
}

#[test]
fn only_a_creators_own_releases_take_their_control_stack() {
    let sandbox = with_a_foreign_checkpoint(|_| ());
    copy(&sandbox.path(&format!("{FACE}/releases/r1")), &sandbox.path("mine"));
    sandbox.write("creators/me/face.toml", "not a stack");
    sandbox.expect(0, &format!("{PERFORM} --life"));
    sandbox.refuses("face theirs", &["face.toml", "--face"]);
    sandbox.refuses("perform mine footage/short.wav -o a.npz --life", &["face.toml"]);
}

#[test]
fn a_model_that_breaks_a_relation_is_promoted_only_on_request() {
    let sandbox = Sandbox::promoted();
    fs::remove_dir_all(sandbox.path("checkpoints")).unwrap();
    // The model's lips are then apart wherever those of the test clips shut.
    for take in [LATE, EARLY] {
        for first in sandbox.clips_in(&take, "test") {
            let name = format!("footage/{}/c{:03}.npz", take.name, first / 75);
            sandbox.edit_clip(&name, |frames| frames.rotate_left(20));
        }
    }
    sandbox.expect(3, "build me --trust-gates");
    sandbox.refuses("promote me --wrong x", &["mumbles", "--anyway"]);
    sandbox.write("creators/me/build.json", {
        let mut decisions = sandbox.json("creators/me/build.json");
        decisions["motion"].as_object_mut().unwrap().remove("run");
        decisions.to_string()
    });
    sandbox.refuses("build me", &["--anyway"]);
    assert!(!sandbox.path("checkpoints").exists());

    sandbox.expect(0, "promote me --wrong x --anyway");
    let reasons = &sandbox.json(&format!("{FACE}/motion/manifest.json"))["anyway"];
    assert!(reasons.items().iter().any(|reason| reason.string().contains("mumbles")), "{reasons}");
    sandbox.expect(0, "build me");
}

#[test]
fn perform_replaces_only_what_it_wrote() {
    let sandbox = Sandbox::promoted().with_short_audio();
    let perform = |out: &str| format!("perform me footage/short.wav --fps 5 -o {out}");
    sandbox.expect(0, &perform("a.glb"));
    sandbox.edit("a.blender.py", "import json", "import json, os");
    let edited = sandbox.text("a.blender.py");
    assert!(sandbox.expect(0, &perform("a.glb")).stderr.contains("a.blender.py was edited"));
    assert_eq!(sandbox.text("a.blender.py"), edited);

    let sound = sandbox.bytes("a.wav");
    let report = sandbox.run_json(0, "perform me footage/line.wav --fps 5 -o a.json");
    assert!(report["beside"][0] == "a.sound.wav" && sandbox.bytes("a.wav") == sound);

    sandbox.ffmpeg("-f lavfi -i nullsrc=s=32x32:d=0.2 film.mp4");
    sandbox.write("take.csv", "Timecode,BlendShapeCount,JawOpen\n14:02:10:07.652,61,0.5\n");
    sandbox.write("head.glb", b"glTF\x02\0\0\0\x16\0\0\0\x02\0\0\0JSON{}");
    sandbox.write("index.html", "<!doctype html><p>Mine");
    sandbox.write("list.json", "[1, 2]");
    sandbox.write("costs.csv", "item,cost\ntea,2\n");
    for out in ["b.mp4 --height 64", "b.csv", "b.json", "b.vizij.json", "b.html"].repeat(2) {
        sandbox.expect(0, &perform(out));
    }
    sandbox.ffmpeg("-i b.mp4 -vf hflip edited.mp4");
    let names = "film.mp4 edited.mp4 take.csv costs.csv head.glb index.html list.json creators/me/build.json";
    for name in names.split(' ') {
        sandbox.refuses(&perform(name), &[name, "would be lost"]);
    }
}

#[test]
fn clean_and_demo_leave_what_is_not_theirs() {
    let sandbox = Sandbox::promoted();
    let cache = sandbox.path("creators/me/build/cache");
    fs::rename(&cache, sandbox.path("big disk")).unwrap();
    symlink(sandbox.path("big disk"), cache).unwrap();
    sandbox.write("big disk/holiday/1.jpg", "mine");
    sandbox.expect(0, "clean me");
    assert_eq!(Vec::from_iter(sandbox.hashes("big disk").into_keys()), ["big disk/holiday/1.jpg"]);

    sandbox.write("creators/demo/build.json", "{}");
    sandbox.refuses("demo", &["build.json", "of your own"]);
}
