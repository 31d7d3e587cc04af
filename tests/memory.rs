//! What is redone, what goes stale, and what survives a kill.

use std::process::Stdio;
use std::time::Duration;

use alive_synthetic::Take;

use crate::studio::{EARLY, PROFILE, Studio};

#[test]
fn a_changed_input_redoes_exactly_what_depends_on_it() {
    // This is a copy in another folder, with new file times.
    let studio = Studio::promoted();
    assert_eq!(studio.pending(), [""; 0]);
    assert!(!studio.expect(0, "build me").stderr.contains("done in"));

    studio.edit(PROFILE, "steps = 200", "steps = 201");
    assert_eq!(studio.pending(), ["train", "mouth", "report"]);
    studio.edit(PROFILE, "rounds = 2", "rounds = 3");
    assert_eq!(studio.pending(), ["ceiling", "train", "mouth", "report"]);
    assert_eq!(studio.review_states(), ["accepted"; 3]);
    assert!(studio.status().get("scores").is_none());
    studio.refuses("promote me --wrong x", &["ceiling", "stale", "[shapes]"]);
}

#[test]
fn a_sign_off_goes_stale_with_what_was_looked_at() {
    let studio = Studio::promoted();
    Take { audio_lag_ms: 40, ..EARLY }.write_audio(&studio.path("footage")).unwrap();
    let redone = [
        "inputs early",
        "driver early",
        "lag early",
        "timing early",
        "rehearse",
        "train",
        "mouth",
        "report",
    ];
    assert_eq!(studio.pending(), redone);
    studio.refuses("signoff me timing --note x", &["timing early", "stale"]);
    studio.expect(3, "build me");
    assert_eq!(studio.review_states(), ["accepted", "accepted", "stale"]);
    assert_eq!(studio.pending(), ["rehearse", "train", "mouth", "report"]);

    studio.expect(0, "signoff me timing --reject --note 'out of time' --by test");
    studio.refuses("build me --trust-gates", &["joins_acked.json", "rejected", "out of time"]);
    studio.edit(PROFILE, "[ceiling]", "[identity]\ntolerance_mm = 0.5\n[ceiling]");
    assert_eq!(studio.review_states(), ["stale", "accepted", "rejected"]);
}

#[test]
fn a_damaged_result_is_built_again() {
    let studio = Studio::promoted();
    let lag = studio.status()["lag_ms"].clone();
    studio.write("creators/me/build/cache/lag/late/lag.json", "{");
    assert_eq!(studio.pending(), ["lag late"]);
    studio.expect(0, "build me");
    assert_eq!(studio.status()["lag_ms"], lag);
}

#[test]
fn training_killed_midway_resumes_to_the_same_model() {
    let [killed, whole] = [(); 2].map(|()| Studio::promoted());
    for studio in [&killed, &whole] {
        studio.edit(
            PROFILE,
            "steps = 200\nvalidate_every = 200",
            "steps = 300\nvalidate_every = 20",
        );
    }
    let released = killed.performed("me");
    let mut build =
        killed.command("build me").stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    let saved = || {
        let mut states = killed.path("creators/me/build/cache/.train.scratch").read_dir().ok()?;
        states.next()?.ok().filter(|folder| folder.path().join("seed1.npz").exists())
    };
    while saved().is_none() {
        assert!(build.try_wait().unwrap().is_none(), "the build ended before it saved a state");
        std::thread::sleep(Duration::from_millis(2));
    }
    build.kill().unwrap();
    build.wait().unwrap();

    assert_eq!(killed.pending(), ["train", "mouth", "report"]);
    assert_eq!(killed.performed("me"), released);
    assert!(killed.expect(3, "build me").stderr.contains("seed 1 resumes at step"));
    whole.expect(3, "build me");
    assert_eq!(killed.status()["validation"], whole.status()["validation"]);
}

#[test]
fn a_second_writer_is_refused_and_readers_are_not() {
    let studio = Studio::promoted();
    let lock = std::fs::File::open(studio.path("creators/me/build/.lock")).unwrap();
    lock.lock().unwrap();
    for writer in ["build me", "signoff me identity --note x", "promote me --wrong x"] {
        studio.refuses(writer, &["creators/me", "another alive command"]);
    }
    studio.expect(0, "status me");
    lock.unlock().unwrap();
    studio.expect(0, "build me");
}
