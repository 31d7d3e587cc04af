//! Tests adding and removing recordings, and cleaning and moving the root folder.

use std::fs;

use alive_synthetic::Take;
use serde_json::json;

use crate::sandbox::{EARLY, FACE, Json, LATE, PERSON, PROFILE, Sandbox, recording};

const THIRD: Take = Take { name: "third", seed: 5, audio_lag_ms: 40, ..LATE };
const RIG: &str = "creators/me/build/cache/identity/rig.npz";

/// The new recording goes first, so that every other recording and clip gets a new index.
fn with_a_third_recording() -> Sandbox {
    let sandbox = Sandbox::promoted();
    THIRD.write(&PERSON, &sandbox.path("footage")).unwrap();
    sandbox.edit(PROFILE, "[[recording]]", &format!("{}[[recording]]", recording(&THIRD)));
    sandbox
}

#[test]
fn a_new_recording_leaves_the_rig_the_split_the_sign_offs_and_the_first_release_alone() {
    let sandbox = with_a_third_recording();
    let r1 = format!("{FACE}/releases/r1");
    let (r1_hashes, controls) = (sandbox.hashes(&r1), sandbox.perform_line("me"));
    let split = sandbox.json("creators/me/split.json")["clips"].items().to_vec();
    let per_recording = ["inputs third", "likeness", "driver third", "lag third", "timing third"];
    let shared = ["targets", "life", "ceiling", "rehearse", "train", "mouth", "report"];
    assert_eq!(sandbox.pending(), [&per_recording[..], &shared].concat());

    sandbox.expect(3, "build me");
    assert_eq!(sandbox.review_states(), ["accepted", "unsigned", "accepted", "accepted"]);
    let report = sandbox.run_json(0, "signoff me timing --note x");
    assert_eq!(report["decided"], json!(["timing third"]));
    sandbox.expect(3, "build me");
    assert_eq!(sandbox.run_json(0, "promote me --wrong x --anyway")["compared"]["with"], "r1");

    assert_eq!(sandbox.hashes(&r1), r1_hashes);
    assert_eq!(sandbox.json("creators/me/split.json")["clips"].items()[..28], split);
    let rig = |release: &str| sandbox.bytes(&format!("{FACE}/releases/{release}/rig/rig.npz"));
    assert!(rig("r1") == rig("r2"));
    let held_out = [LATE, EARLY].map(|take| sandbox.clips_in(&take, "test").len());
    assert_eq!(sandbox.run_json(0, "compare me")["test"]["clips"], held_out[0] + held_out[1]);
    assert_ne!(sandbox.perform_line("me"), controls);
    sandbox.expect(0, "rollback me r1");
    assert_eq!(sandbox.perform_line("me"), controls);
}

#[test]
fn a_signed_rig_survives_losing_its_cache_and_footage_and_changes_only_on_a_refit() {
    let sandbox = with_a_third_recording();
    let signed_rig = sandbox.bytes(RIG);
    sandbox.edit(PROFILE, &recording(&EARLY), "");
    sandbox.expect(0, "clean me");
    sandbox.expect(0, "build me --until identity");
    assert!(sandbox.bytes(RIG) == signed_rig);
    let status = sandbox.status();
    assert_eq!(status["reviews"][0]["state"], "accepted");
    assert_eq!(status["since_signing"]["clips_gone"], sandbox.clips_in(&EARLY, "train").len());

    let planned = sandbox.run_json(0, "build me --until identity --refit-identity --dry-run");
    assert_eq!(planned["would_run"][0]["name"], "identity");
    assert_eq!(sandbox.review_states()[0], "accepted");
    sandbox.expect(0, "build me --until identity --refit-identity");
    assert!(sandbox.bytes(RIG) != signed_rig);
    assert_eq!(sandbox.review_states()[0], "stale");
}

#[test]
fn a_signed_rig_goes_stale_when_a_clip_that_shaped_it_is_tracked_again() {
    let sandbox = Sandbox::promoted();
    let clip = sandbox.clips_in(&LATE, "train")[0] / LATE.clip_frames;
    sandbox.edit_clip(&format!("footage/late/c{clip:03}.npz"), |frames| frames.reverse());
    assert_eq!(sandbox.review_states(), ["stale", "stale", "accepted"]);
}

#[test]
fn deleting_the_cache_and_moving_the_root_lose_no_decision() {
    let before = with_a_third_recording();
    let start = before.clips_in(&LATE, "test")[0] / 25;
    before.add_setting(&LATE, &format!("exclude = [[{start}, {start}.6]]"));
    before.expect(3, "build me");
    for review in ["timing", "exclusion"] {
        before.expect(0, &format!("signoff me {review} --note fine --by test"));
    }
    before.expect(3, "build me");
    before.expect(0, "promote me --wrong second --anyway");
    before.expect(0, "rollback me r1 --by test");
    let status = before.status();
    fs::remove_dir_all(before.path("creators/me/build/cache")).unwrap();
    let stored = ["creators", "checkpoints"].map(|folder| before.hashes(folder));
    let after = Sandbox::copy_of(&before.path(""));
    drop(before);
    assert_eq!(after.review_states(), ["accepted"; 5]);
    after.expect(0, "build me");
    assert_eq!(after.status(), status);
    after.expect(0, "clean me");
    assert_eq!(["creators", "checkpoints"].map(|folder| after.hashes(folder)), stored);
}
