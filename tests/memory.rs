//! Tests which jobs run again, which sign-offs go stale, and what survives a kill.

use std::time::Duration;

use alive_synthetic::Take;

use crate::sandbox::{EARLY, PROFILE, Sandbox};

#[test]
fn a_changed_input_redoes_exactly_what_depends_on_it() {
    // The sandbox is a copy with new paths and modification times, which must not cause a rebuild.
    let sandbox = Sandbox::promoted();
    assert_eq!(sandbox.pending(), [""; 0]);
    assert!(!sandbox.expect(0, "build me").stderr.contains("done in"));

    sandbox.edit(PROFILE, "steps = 200", "steps = 201");
    assert_eq!(sandbox.pending(), ["train", "mouth", "report"]);
    sandbox.edit(PROFILE, "rounds = 2", "rounds = 3");
    assert_eq!(sandbox.pending(), ["ceiling", "train", "mouth", "report"]);
    assert_eq!(sandbox.review_states(), ["accepted"; 3]);
    assert!(sandbox.status().get("scores").is_none());
    sandbox.refuses("promote me --wrong x", &["ceiling", "stale", "[shapes]"]);
}

#[test]
fn a_sign_off_goes_stale_when_its_inputs_change() {
    let sandbox = Sandbox::promoted();
    Take { audio_lag_ms: 40, ..EARLY }.write_audio(&sandbox.path("footage")).unwrap();
    let per_recording = ["inputs early", "driver early", "lag early", "timing early"];
    let shared = ["rehearse", "train", "mouth", "report"];
    assert_eq!(sandbox.pending(), [per_recording, shared].concat());
    sandbox.refuses("signoff me timing --note x", &["timing early", "stale"]);
    sandbox.expect(3, "build me");
    assert_eq!(sandbox.review_states(), ["accepted", "accepted", "stale"]);
    assert_eq!(sandbox.pending(), shared);

    sandbox.expect(0, "signoff me timing --reject --note 'out of time' --by test");
    sandbox.refuses("build me --trust-gates", &["joins_acked.json", "rejected", "out of time"]);
    sandbox.edit(PROFILE, "[ceiling]", "[identity]\ntolerance_mm = 0.5\n[ceiling]");
    assert_eq!(sandbox.review_states(), ["stale", "accepted", "rejected"]);
}

#[test]
fn a_damaged_result_is_built_again() {
    let sandbox = Sandbox::promoted();
    let lag = sandbox.status()["lag_ms"].clone();
    sandbox.write("creators/me/build/cache/lag/late/lag.json", "{");
    assert_eq!(sandbox.pending(), ["lag late"]);
    sandbox.expect(0, "build me");
    assert_eq!(sandbox.status()["lag_ms"], lag);
}

#[test]
fn training_killed_midway_resumes_to_the_same_model() {
    let [killed, baseline] = [(); 2].map(|()| Sandbox::promoted());
    for sandbox in [&killed, &baseline] {
        sandbox.edit(
            PROFILE,
            "steps = 200\nvalidate_every = 200",
            "steps = 300\nvalidate_every = 20",
        );
    }
    let released = killed.perform_line("me");
    let mut build = killed.spawn("build me");
    let saved_state = || {
        let mut states = killed.path("creators/me/build/cache/.train.scratch").read_dir().ok()?;
        states.next()?.ok().filter(|folder| folder.path().join("seed1.npz").exists())
    };
    while saved_state().is_none() {
        assert!(build.try_wait().unwrap().is_none(), "the build ended before it saved a state");
        std::thread::sleep(Duration::from_millis(2));
    }
    build.kill().unwrap();
    build.wait().unwrap();

    assert_eq!(killed.pending(), ["train", "mouth", "report"]);
    assert_eq!(killed.perform_line("me"), released);
    assert!(killed.expect(3, "build me").stderr.contains("seed 1 resumes at step"));
    baseline.expect(3, "build me");
    assert_eq!(killed.status()["validation"], baseline.status()["validation"]);
}

#[test]
fn a_second_writer_is_refused_and_readers_are_not() {
    let sandbox = Sandbox::promoted();
    let lock = std::fs::File::open(sandbox.path("creators/me/build/.lock")).unwrap();
    lock.lock().unwrap();
    for writer in ["build me", "signoff me identity --note x", "promote me --wrong x"] {
        sandbox.refuses(writer, &["creators/me", "another alive command"]);
    }
    sandbox.expect(0, "status me");
    lock.unlock().unwrap();
    sandbox.expect(0, "build me");
}
