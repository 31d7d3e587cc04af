//! Promotion, and checkpoints on their own.

use std::fs;

use crate::studio::{FACE, PROFILE, Studio, copy};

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

    let said = studio.expect(0, "promote me --wrong 'barely trained'").stdout;
    assert!(said.contains("worse than r1") && said.contains("alive rollback me r1"), "{said}");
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

#[test]
fn a_rollback_outlasts_builds_and_ends_with_the_next_promotion() {
    let studio = Studio::promoted();
    let first = studio.performed("me");
    studio.edit(PROFILE, "steps = 200", "steps = 20");
    studio.expect(3, "build me");
    studio.expect(0, "promote me --wrong worse");
    let second = studio.performed("me");
    let current = || {
        let all = studio.answer(0, "releases me");
        Vec::from_iter(all.as_array().unwrap().iter().map(|release| release["current"] == true))
    };
    assert_eq!(current(), [false, true]);

    studio.refuses("rollback me r7", &["\"r7\"", "r2, r1"]);
    studio.refuses("perform me@r7 footage/line.wav -o a.npz", &["\"r7\"", "r2, r1"]);
    assert_eq!(studio.answer(0, "rollback me r1 --by test")["before"], "r2");
    studio.expect(0, "build me");
    assert_eq!((current(), studio.performed("me")), (vec![true, false], first));
    assert!(studio.status()["next"].as_str().unwrap().contains("perform"));
    assert_eq!(studio.performed("me@r2"), second);
    assert!(studio.expect(0, "inspect me@r2").stdout.contains("r2 of me"));

    studio.expect(0, "promote me --wrong worse");
    assert_eq!(current(), [false, true]);
    studio.write(&format!("{FACE}/releases/r1/rig/rig.json"), "{}");
    studio.refuses("rollback me r1", &["rig.json", "not the one in its manifest"]);
    assert!(studio.answer(0, "releases me")[0]["error"].is_string());
    assert_eq!(current(), [false, true]);
}

#[test]
fn compare_gives_the_scores_that_each_build_measured_and_needs_no_cache() {
    let studio = Studio::promoted();
    studio.refuses("compare me", &["fewer than two releases"]);
    let first = studio.status();
    studio.edit(PROFILE, "steps = 200", "steps = 20");
    studio.edit(PROFILE, "[ceiling]", "[identity]\ntolerance_mm = 0.5\n[ceiling]");
    studio.expect(3, "build me --trust-gates");
    studio.expect(0, "promote me --wrong worse");
    let second = studio.status();

    let compared = studio.answer(0, "compare me");
    for (side, status) in [first, second].iter().enumerate() {
        let validation = &status["validation"];
        let winner = &validation["runs"][validation["winner"].as_str().unwrap()];
        for (part, built) in [("validation", winner), ("test", &status["scores"]["model"])] {
            let found = compared[part]["figures"][side]["face"].as_f64().unwrap();
            assert!(
                (found - built.as_f64().unwrap()).abs() < 0.01,
                "{part} {side}: {found} {built}"
            );
        }
        assert_eq!(compared["test"]["figures"][side]["mouth"], status["mouth"]);
        assert_eq!(compared["shortcomings"][side][0].is_string(), side == 1);
    }
    assert_eq!(compared["same_rig"], false);
    assert!(studio.path(compared["picture"].as_str().unwrap()).is_file());

    studio.expect(0, "clean me");
    assert_eq!(studio.answer(0, "compare me r1 r2"), compared);
    let said = studio.expect(0, "compare me@r2 me@r1 -o both.png").stdout;
    assert!(said.contains("r2 is worse than r1") && studio.path("both.png").is_file(), "{said}");
}
