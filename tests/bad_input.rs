//! Tests that bad input gives one message with the file, cause and remedy, and destroys no results.

use std::fs;

use alive_media::{SAMPLE_RATE, write_wav};
use alive_synthetic::Take;
use glam::Vec3;
use serde_json::json;

use crate::sandbox::{LATE, PERSON, PROFILE, Sandbox, copy, recording};

const CLIP: &str = "footage/late/c003.npz";
const AUDIO: &str = "footage/late.wav";

fn use_rig_without_a_jaw(sandbox: &Sandbox) {
    let corners = [0.0f32, 0.0, 0.0, 0.1, 0.0, 0.0, 0.0, 0.1, 0.0];
    sandbox.write("rig.bin", corners.map(f32::to_le_bytes).concat());
    let primitive = json!({"attributes": {"POSITION": 0}, "targets": [{"POSITION": 0}]});
    let rig = json!({
        "asset": {"version": "2.0"},
        "nodes": [{"mesh": 0}],
        "meshes": [{"extras": {"targetNames": ["mouthSmileLeft"]}, "primitives": [primitive]}],
        "buffers": [{"uri": "rig.bin", "byteLength": 36}],
        "bufferViews": [{"buffer": 0, "byteLength": 36}],
        "accessors": [{"bufferView": 0, "componentType": 5126, "type": "VEC3", "count": 3,
                       "min": [0, 0, 0], "max": [0.1, 0.1, 0]}],
    });
    sandbox.write("rig.gltf", rig.to_string());
    sandbox.edit(PROFILE, "faces =", "rig = '../rig.gltf'\nfaces =");
}

fn use_one_clip(sandbox: &Sandbox) {
    let take = Take { name: "few", clips: 1, ..LATE };
    take.write(&PERSON, &sandbox.path("footage")).unwrap();
    sandbox.write(PROFILE, format!("faces = '../footage/faces.npy'\n{}", recording(&take)));
}

#[test]
fn each_fault_is_named_and_nothing_built_is_lost() {
    let (sandbox, original) = (Sandbox::promoted(), Sandbox::promoted());
    let before = sandbox.status();
    let check_and_restore = |words: [&str; 3]| {
        sandbox.refuses("build me", &words);
        for name in ["footage", "profiles"] {
            copy(&original.path(name), &sandbox.path(name));
        }
        assert_eq!(sandbox.status(), before, "{words:?}");
    };
    fs::remove_file(sandbox.path(AUDIO)).unwrap();
    check_and_restore(["late.wav", "does not exist", "Correct `sound`"]);
    sandbox.write(CLIP, &sandbox.bytes(CLIP)[..5000]);
    check_and_restore(["c003.npz", "cut short", "again"]);
    sandbox.edit_clip(CLIP, |frames| frames[5][7].x = f32::NAN);
    check_and_restore(["c003.npz", "frame 230 holds", "Leave out"]);
    sandbox.edit_clip(CLIP, |frames| frames[5].fill(Vec3::ZERO));
    check_and_restore(["c003.npz", "frame 230 is empty", "Leave out"]);
    sandbox.edit_clip(CLIP, |frames| frames.iter_mut().for_each(|frame| frame.truncate(99)));
    check_and_restore(["c003.npz", "has 99 points", "same tracker"]);
    Take { clip_frames: 72, ..LATE }.write_audio(&sandbox.path("footage")).unwrap();
    check_and_restore(["late.wav", "tracks run to 42.0 s", "whole soundtrack"]);
    write_wav(&sandbox.path(AUDIO), &vec![0.0; 42 * SAMPLE_RATE as usize]).unwrap();
    check_and_restore(["late.wav", "is silent", "Name the file"]);
    sandbox.write(AUDIO, "not a sound");
    check_and_restore(["late.wav", "holds no sound", "WAV"]);
    use_one_clip(&sandbox);
    check_and_restore(["me.toml", "only 3.0 s", "Add footage"]);
    use_rig_without_a_jaw(&sandbox);
    check_and_restore(["rig.gltf", "parts a pair of lips", "mouthSmileLeft"]);
    sandbox.edit(PROFILE, "faces =", "# faces =");
    check_and_restore(["footage/late", "no triangles are known", "Add `faces"]);
}

#[test]
fn an_invalid_or_unknown_creator_name_writes_nothing() {
    let sandbox = Sandbox::empty();
    for line in ["new a/b", "build ../me", "status a/b"] {
        assert!(sandbox.expect(2, line).stderr.contains("no slash"));
    }
    sandbox.refuses("build nobody", &["nobody.toml", "alive new nobody"]);
    sandbox.refuses(
        "perform nobody a.wav -o a.npz",
        &["nobody", "neither a creator nor a checkpoint"],
    );
    assert_eq!(sandbox.path("").read_dir().unwrap().count(), 0);
}

#[test]
fn a_refused_command_leaves_existing_files_alone() {
    let sandbox = Sandbox::promoted();
    sandbox.write("out.npz", "earlier");
    sandbox.refuses("perform me gone.wav -o out.npz", &["gone.wav", "Check the path"]);
    sandbox.refuses("perform me footage/line.wav -o out.mov", &["out.mov", ".npz"]);
    sandbox
        .refuses(&format!("perform me footage/line.wav -o {CLIP}"), &["c003.npz", "would be lost"]);
    sandbox.refuses("new me", &["me.toml", "already exists"]);
    assert_eq!(sandbox.bytes("out.npz"), b"earlier");

    sandbox.write("creators/me/build.json", "{\"motion\": ");
    sandbox.refuses("build me --trust-gates", &["build.json", "is damaged"]);
    assert_eq!(sandbox.bytes("creators/me/build.json"), b"{\"motion\": ");
}
