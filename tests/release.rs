//! Tests promotion, and that a release still works when it is copied out of the project.

use std::fs;

use serde_json::Value;

use crate::sandbox::{FACE, Json, PROFILE, Sandbox, copy};

#[test]
fn promotion_fails_if_the_run_lost_or_known_issues_are_blank_or_a_file_is_missing() {
    let sandbox = Sandbox::promoted();
    let validation = &sandbox.status()["validation"];
    let runs = validation["runs"].as_object().unwrap();
    let loser = runs.keys().find(|&run| validation["winner"] != **run).unwrap();
    assert!(runs[loser].as_f64() <= runs[validation["winner"].string()].as_f64());

    sandbox.refuses(&format!("promote me --wrong x --run {loser}"), &[loser, "did not win"]);
    sandbox.refuses("promote me --wrong ' '", &["--wrong is empty"]);
    sandbox.edit("creators/me/build.json", validation["winner"].string(), loser);
    sandbox.refuses("build me", &["build.json", "did not win"]);
    fs::remove_file(sandbox.path("creators/me/build/cache/ceiling/extra_shapes.npz")).unwrap();
    sandbox.refuses("promote me --wrong x", &["extra_shapes.npz is missing"]);
    assert_eq!(sandbox.status()["release"], "r1");
}

#[test]
fn promoting_keeps_the_previous_release_and_preserves_unknown_keys_in_build_json() {
    let sandbox = Sandbox::promoted();
    let first = sandbox.perform_line("me");
    sandbox.edit(
        "creators/me/build.json",
        "\"motion\": {",
        "\"theirs\": [1], \"motion\": {\"x\": 2,",
    );
    sandbox.edit(PROFILE, "steps = 200", "steps = 20");
    // The known issues of the first model do not carry over, so the build waits for promotion.
    sandbox.expect(3, "build me");
    assert_eq!(sandbox.perform_line("me"), first);

    sandbox.refuses("promote me --wrong 'barely trained'", &["worse than r1", "--anyway"]);
    assert_eq!(sandbox.run_json(0, "releases me").items().len(), 1);
    let stdout = sandbox.expect(0, "promote me --wrong 'barely trained' --anyway").stdout;
    assert!(
        stdout.contains("worse than r1") && stdout.contains("alive rollback me r1"),
        "{stdout}"
    );
    assert_ne!(sandbox.perform_line("me"), first);
    assert_eq!(sandbox.perform_line(&format!("{FACE}/releases/r1")), first);
    let decisions = sandbox.json("creators/me/build.json");
    assert!(decisions["theirs"][0] == 1 && decisions["motion"]["x"] == 2);
    let manifest = sandbox.json(&format!("{FACE}/motion/manifest.json"));
    assert_eq!(manifest["wrong"], "barely trained");
    assert!(manifest["anyway"].to_string().contains("worse than r1"));
    assert_eq!(manifest["scores"], sandbox.status()["scores"]);
    assert_eq!(manifest["split"], sandbox.json("creators/me/split.json")["clips"]);
}

#[test]
fn a_copied_checkpoint_works_without_the_project_and_rejects_missing_or_modified_files() {
    let (sandbox, elsewhere) = (Sandbox::promoted(), Sandbox::empty());
    let expected = sandbox.perform_line("me");
    copy(&sandbox.path(FACE), &elsewhere.path("copied"));
    copy(&sandbox.path("footage"), &elsewhere.path("footage"));
    drop(sandbox);
    assert_eq!(elsewhere.perform_line("copied"), expected);

    let perform = "perform copied footage/line.wav -o refused.npz";
    let files = [
        "rig/extra_shapes.npz",
        "rig/rig.npz",
        "rig/rig.json",
        "motion/correction.npz",
        "motion/wiring.json",
    ];
    for file in files {
        let path = elsewhere.path(&format!("copied/{file}"));
        let original = fs::read(&path).unwrap();
        fs::remove_file(&path).unwrap();
        elsewhere.refuses(perform, &[file, "is missing"]);
        fs::write(&path, [&original[..], b" "].concat()).unwrap();
        elsewhere.refuses(perform, &[file, "not the one in its manifest"]);
        fs::write(&path, original).unwrap();
    }
    elsewhere.edit("copied/motion/manifest.json", "\"spectral\"", "\"another\"");
    elsewhere.refuses(perform, &["manifest.json", "trained with \"another\""]);
    assert!(!elsewhere.path("refused.npz").exists());
}

#[test]
fn before_promotion_the_winner_performs_and_is_called_unreleased() {
    let sandbox = Sandbox::promoted();
    let released = sandbox.perform_line("me");
    fs::remove_dir_all(sandbox.path("checkpoints")).unwrap();
    assert!(
        sandbox.expect(0, "perform me footage/line.wav -o a.npz").stderr.contains("unreleased")
    );
    assert_eq!(sandbox.perform_line("me"), released);
}

#[test]
fn a_rollback_outlasts_builds_and_ends_with_the_next_promotion() {
    let sandbox = Sandbox::promoted();
    let first = sandbox.perform_line("me");
    sandbox.edit(PROFILE, "steps = 200", "steps = 20");
    sandbox.expect(3, "build me");
    sandbox.expect(0, "promote me --wrong worse --anyway");
    let second = sandbox.perform_line("me");
    let current = || {
        let releases = sandbox.run_json(0, "releases me");
        Vec::from_iter(releases.items().iter().map(|release| release["current"] == true))
    };
    assert_eq!(current(), [false, true]);

    sandbox.refuses("rollback me r7", &["\"r7\"", "r2, r1"]);
    sandbox.refuses("perform me@r7 footage/line.wav -o a.npz", &["\"r7\"", "r2, r1"]);
    assert_eq!(sandbox.run_json(0, "rollback me r1 --by test")["before"], "r2");
    sandbox.expect(0, "build me");
    assert_eq!((current(), sandbox.perform_line("me")), (vec![true, false], first));
    assert!(sandbox.status()["next"].string().contains("perform"));
    assert_eq!(sandbox.perform_line("me@r2"), second);
    assert!(sandbox.expect(0, "inspect me@r2").stdout.contains("r2 of me"));

    sandbox.refuses("promote me --wrong worse", &["worse than r1"]);
    sandbox.expect(0, "promote me --wrong worse --anyway");
    assert_eq!(current(), [false, true]);
    sandbox.write(&format!("{FACE}/releases/r1/rig/rig.json"), "{}");
    sandbox.refuses("rollback me r1", &["rig.json", "not the one in its manifest"]);
    assert!(sandbox.run_json(0, "releases me")[0]["error"].is_string());
    assert_eq!(current(), [false, true]);
}

#[test]
fn compare_gives_the_scores_that_each_build_measured_and_needs_no_cache() {
    let sandbox = Sandbox::promoted();
    sandbox.refuses("compare me", &["fewer than two releases"]);
    let first = sandbox.status();
    sandbox.edit(PROFILE, "steps = 200", "steps = 20");
    sandbox.edit(PROFILE, "[ceiling]", "[identity]\ntolerance_mm = 0.5\n[ceiling]");
    sandbox.expect(3, "build me --trust-gates");
    sandbox.expect(0, "promote me --wrong worse --anyway");
    let second = sandbox.status();

    let comparison = sandbox.run_json(0, "compare me");
    for (index, status) in [first, second].iter().enumerate() {
        let validation = &status["validation"];
        let winner = &validation["runs"][validation["winner"].string()];
        for (part, expected) in [("validation", winner), ("test", &status["scores"]["model"])] {
            let score = comparison[part]["figures"][index]["face"].number();
            assert!((score - expected.number()).abs() < 0.01, "{part} {index}: {score} {expected}");
        }
        assert_eq!(comparison["test"]["figures"][index]["mouth"], status["mouth"]);
        assert_eq!(comparison["shortcomings"][index][0].is_string(), index == 1);
    }
    assert_eq!(comparison["same_rig"], false);
    assert!(sandbox.path(comparison["picture"].string()).is_file());

    sandbox.expect(0, "clean me");
    // The cache holds features in half precision, so the last digits differ without it.
    let uncached = sandbox.run_json(0, "compare me r1 r2");
    assert!(is_close(&uncached, &comparison), "{uncached}\n{comparison}");
    let stdout = sandbox.expect(0, "compare me@r2 me@r1 -o both.png").stdout;
    assert!(
        stdout.contains("r2 is worse than r1") && sandbox.path("both.png").is_file(),
        "{stdout}"
    );
}

fn is_close(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::Number(_), Value::Number(_)) => (a.number() - b.number()).abs() < 0.005,
        (Value::Array(a), Value::Array(b)) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| is_close(a, b))
        }
        (Value::Object(a), Value::Object(b)) => {
            a.keys().eq(b.keys()) && a.values().zip(b.values()).all(|(a, b)| is_close(a, b))
        }
        _ => a == b,
    }
}
