//! Bad input gets one message with the file, the cause and the remedy, and costs nothing built.

use std::fs;

use alive_media::{SAMPLE_RATE, write_wav};
use glam::Vec3;
use serde_json::json;

use crate::studio::{LATE, PERSON, PROFILE, Studio, copy, recording};

const CLIP: &str = "footage/late/c003.npz";
const SOUND: &str = "footage/late.wav";

fn use_rig_without_a_jaw(studio: &Studio) {
    let corners = [0.0f32, 0.0, 0.0, 0.1, 0.0, 0.0, 0.0, 0.1, 0.0];
    fs::write(studio.path("rig.bin"), corners.map(f32::to_le_bytes).concat()).unwrap();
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
    studio.write("rig.gltf", &rig.to_string());
    studio.edit(PROFILE, "faces =", "rig = '../rig.gltf'\nfaces =");
}

fn use_three_clips(studio: &Studio) {
    let few = alive_synthetic::Take { name: "few", clips: 3, ..LATE };
    few.write(&PERSON, &studio.path("footage")).unwrap();
    studio.write(PROFILE, &format!("faces = '../footage/faces.npy'\n{}", recording(&few)));
}

#[test]
fn each_fault_is_named_and_nothing_built_is_lost() {
    type Case = (fn(&Studio), [&'static str; 3]);
    let cases: [Case; 11] = [
        (
            |s| fs::remove_file(s.path(SOUND)).unwrap(),
            ["late.wav", "does not exist", "Correct `sound`"],
        ),
        (
            |s| fs::write(s.path(CLIP), &s.bytes(CLIP)[..5000]).unwrap(),
            ["c003.npz", "cut short", "again"],
        ),
        (
            |s| s.change_clip(CLIP, |f| f[5][7].x = f32::NAN),
            ["c003.npz", "frame 230 holds", "Leave out"],
        ),
        (
            |s| s.change_clip(CLIP, |f| f[5].fill(Vec3::ZERO)),
            ["c003.npz", "frame 230 is empty", "Leave out"],
        ),
        (
            |s| s.change_clip(CLIP, |f| f.iter_mut().for_each(|f| f.truncate(99))),
            ["c003.npz", "has 99 points", "same tracker"],
        ),
        (
            |s| {
                alive_synthetic::Take { clip_frames: 72, ..LATE }
                    .write_audio(&s.path("footage"))
                    .unwrap()
            },
            ["late.wav", "tracks run to 42.0 s", "whole soundtrack"],
        ),
        (
            |s| write_wav(&s.path(SOUND), &vec![0.0; 42 * SAMPLE_RATE as usize]).unwrap(),
            ["late.wav", "is silent", "Name the file"],
        ),
        (|s| s.write(SOUND, "not a sound"), ["late.wav", "holds no sound", "WAV"]),
        (use_three_clips, ["me.toml", "too few clips", "Add footage"]),
        (use_rig_without_a_jaw, ["rig.gltf", "no jaw control", "`jawOpen`"]),
        (
            |s| s.edit(PROFILE, "faces =", "# faces ="),
            ["footage/late", "triangles are not known", "Add `faces"],
        ),
    ];
    let (studio, clean) = (Studio::promoted(), Studio::promoted());
    let before = studio.status();
    for (spoil, words) in cases {
        spoil(&studio);
        studio.refuses("build me", &words);
        ["footage", "profiles"].iter().for_each(|name| copy(&clean.path(name), &studio.path(name)));
        assert_eq!(studio.status(), before, "{words:?}");
    }
}

#[test]
fn a_name_with_a_slash_or_of_nobody_writes_nothing() {
    let studio = Studio::empty();
    for line in ["new a/b", "build ../me", "status a/b"] {
        assert!(studio.expect(2, line).stderr.contains("no slash"));
    }
    studio.refuses("build nobody", &["nobody.toml", "alive new nobody"]);
    studio.refuses(
        "perform nobody a.wav -o a.npz",
        &["nobody", "neither a creator nor a checkpoint"],
    );
    assert_eq!(studio.path("").read_dir().unwrap().count(), 0);
}

#[test]
fn a_refused_command_leaves_existing_files_alone() {
    let studio = Studio::promoted();
    studio.write("out.npz", "earlier");
    studio.refuses("perform me gone.wav -o out.npz", &["gone.wav", "Check the path"]);
    studio.refuses("perform me footage/line.wav -o out.mov", &["out.mov", ".npz"]);
    studio
        .refuses(&format!("perform me footage/line.wav -o {CLIP}"), &["c003.npz", "would be lost"]);
    studio.refuses("new me", &["me.toml", "already exists"]);
    assert_eq!(studio.bytes("out.npz"), b"earlier");

    studio.write("creators/me/build.json", "{\"motion\": ");
    studio.refuses("build me --trust-gates", &["build.json", "is damaged"]);
    assert_eq!(studio.bytes("creators/me/build.json"), b"{\"motion\": ");
}
