//! Promotion, and checkpoints on their own.

use std::fs;

use crate::studio::{PROFILE, Studio, copy};

const FACE: &str = "checkpoints/me/face";

#[test]
fn promotion_refuses_a_loser_an_empty_wrong_and_a_broken_part() {
    let studio = Studio::promoted();
    let validation = &studio.status()["validation"];
    let runs = validation["runs"].as_object().unwrap();
    let loser = runs.keys().find(|&run| validation["winner"] != **run).unwrap();
    assert!(runs[loser].as_f64() <= runs[validation["winner"].as_str().unwrap()].as_f64());

    studio.refuses(&format!("promote me --wrong x --run {loser}"), &[loser, "did not win"]);
    studio.refuses("promote me --wrong ' '", &["--wrong is empty"]);
    studio.edit("creators/me/build.json", validation["winner"].as_str().unwrap(), loser);
    studio.refuses("build me", &["build.json", "did not win"]);
    fs::remove_file(studio.path("creators/me/build/cache/ceiling/extra_shapes.npz")).unwrap();
    studio.refuses("promote me --wrong x", &["extra_shapes.npz is missing"]);
    assert_eq!(studio.status()["release"], "r1");
}

#[test]
fn a_new_release_keeps_the_earlier_one_and_keys_that_are_not_ours() {
    let studio = Studio::promoted();
    let first = studio.performed("me");
    studio.edit(
        "creators/me/build.json",
        "\"motion\": {",
        "\"theirs\": [1], \"motion\": {\"x\": 2,",
    );
    studio.edit(PROFILE, "steps = 200", "steps = 20");
    // What was wrong with the first model says nothing of the second.
    studio.expect(3, "build me");
    assert_eq!(studio.performed("me"), first);

    studio.expect(0, "promote me --wrong 'barely trained'");
    assert_ne!(studio.performed("me"), first);
    assert_eq!(studio.performed(&format!("{FACE}/releases/r1")), first);
    let decisions = studio.json("creators/me/build.json");
    assert!(decisions["theirs"][0] == 1 && decisions["motion"]["x"] == 2);
    let manifest = studio.json(&format!("{FACE}/motion/manifest.json"));
    assert_eq!(manifest["wrong"], "barely trained");
    assert_eq!(manifest["scores"], studio.status()["scores"]);
    assert_eq!(manifest["split"], studio.json("creators/me/split.json")["clips"]);
}

#[test]
fn a_checkpoint_performs_alone_and_refuses_a_missing_or_swapped_part() {
    let (studio, elsewhere) = (Studio::promoted(), Studio::empty());
    let expected = studio.performed("me");
    copy(&studio.path(FACE), &elsewhere.path("copied"));
    copy(&studio.path("footage"), &elsewhere.path("footage"));
    drop(studio);
    assert_eq!(elsewhere.performed("copied"), expected);

    let perform = "perform copied footage/line.wav -o refused.npz";
    let parts = [
        "rig/extra_shapes.npz",
        "rig/rig.npz",
        "rig/rig.json",
        "motion/correction.npz",
        "motion/wiring.json",
    ];
    for part in parts {
        let path = elsewhere.path(&format!("copied/{part}"));
        let whole = fs::read(&path).unwrap();
        fs::remove_file(&path).unwrap();
        elsewhere.refuses(perform, &[part, "is missing"]);
        fs::write(&path, [&whole[..], b" "].concat()).unwrap();
        elsewhere.refuses(perform, &[part, "not the one in its manifest"]);
        fs::write(&path, whole).unwrap();
    }
    elsewhere.edit("copied/motion/manifest.json", "\"spectral\"", "\"another\"");
    elsewhere.refuses(perform, &["manifest.json", "trained with \"another\""]);
    assert!(!elsewhere.path("refused.npz").exists());
}

#[test]
fn before_promotion_the_winner_performs_and_is_called_unreleased() {
    let studio = Studio::promoted();
    let released = studio.performed("me");
    fs::remove_dir_all(studio.path("checkpoints")).unwrap();
    assert!(studio.expect(0, "perform me footage/line.wav -o a.npz").stderr.contains("unreleased"));
    assert_eq!(studio.performed("me"), released);
}
