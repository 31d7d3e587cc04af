//! A creator who gains and loses recordings, and whose root is cleaned and moved.

use std::fs;

use alive_synthetic::Take;
use serde_json::json;

use crate::studio::{EARLY, FACE, LATE, PERSON, PROFILE, Studio, recording};

const THIRD: Take = Take { name: "third", seed: 5, audio_lag_ms: 40, ..LATE };
const RIG: &str = "creators/me/build/cache/identity/rig.npz";

/// It goes first, so that every other recording and clip gets a new number.
fn with_a_third_recording() -> Studio {
    let studio = Studio::promoted();
    THIRD.write(&PERSON, &studio.path("footage")).unwrap();
    studio.edit(PROFILE, "[[recording]]", &format!("{}[[recording]]", recording(&THIRD)));
    studio
}

#[test]
fn a_new_recording_leaves_the_rig_the_split_the_sign_offs_and_the_first_release_alone() {
    let studio = with_a_third_recording();
    let (first, performed) = (studio.files(&format!("{FACE}/releases/r1")), studio.performed("me"));
    let split = studio.json("creators/me/split.json")["clips"].as_array().unwrap().clone();
    let own = ["inputs third", "driver third", "lag third", "timing third"];
    let shared = ["targets", "life", "ceiling", "rehearse", "train", "mouth", "report"];
    assert_eq!(studio.pending(), [&own[..], &shared].concat());

    studio.expect(3, "build me");
    assert_eq!(studio.review_states(), ["accepted", "unsigned", "accepted", "accepted"]);
    assert_eq!(studio.answer(0, "signoff me timing --note x")["decided"], json!(["timing third"]));
    studio.expect(3, "build me");
    assert_eq!(studio.answer(0, "promote me --wrong x")["compared"]["with"], "r1");

    assert_eq!(studio.files(&format!("{FACE}/releases/r1")), first);
    assert_eq!(studio.json("creators/me/split.json")["clips"].as_array().unwrap()[..28], split);
    let rig = |release: &str| studio.bytes(&format!("{FACE}/releases/{release}/rig/rig.npz"));
    assert!(rig("r1") == rig("r2"));
    let held_out = [LATE, EARLY].map(|take| studio.clips_in(&take, "test").len());
    assert_eq!(studio.answer(0, "compare me")["test"]["clips"], held_out[0] + held_out[1]);
    assert_ne!(studio.performed("me"), performed);
    studio.expect(0, "rollback me r1");
    assert_eq!(studio.performed("me"), performed);
}

#[test]
fn a_signed_rig_comes_back_without_its_cache_or_its_footage_until_it_is_refitted() {
    let studio = with_a_third_recording();
    let signed = studio.bytes(RIG);
    studio.edit(PROFILE, &recording(&EARLY), "");
    studio.expect(0, "clean me");
    studio.expect(0, "build me --until identity");
    assert!(studio.bytes(RIG) == signed);
    let status = studio.status();
    assert_eq!(status["reviews"][0]["state"], "accepted");
    assert_eq!(status["since_signing"]["clips_gone"], studio.clips_in(&EARLY, "train").len());

    let planned = studio.answer(0, "build me --until identity --refit-identity --dry-run");
    assert_eq!(planned["would_run"][0]["name"], "identity");
    assert_eq!(studio.review_states()[0], "accepted");
    studio.expect(0, "build me --until identity --refit-identity");
    assert!(studio.bytes(RIG) != signed);
    assert_eq!(studio.review_states()[0], "stale");
}

#[test]
fn a_signed_rig_goes_stale_when_a_clip_that_shaped_it_is_tracked_anew() {
    let studio = Studio::promoted();
    let clip = studio.clips_in(&LATE, "train")[0] / LATE.clip_frames;
    studio.change_clip(&format!("footage/late/c{clip:03}.npz"), |frames| frames.reverse());
    assert_eq!(studio.review_states(), ["stale", "stale", "accepted"]);
}

#[test]
fn deleting_the_cache_and_moving_the_root_lose_no_decision() {
    let before = with_a_third_recording();
    before.add_to(
        &LATE,
        &format!("exclude = [[{0}, {0}.6]]", before.clips_in(&LATE, "test")[0] / 25),
    );
    before.expect(3, "build me");
    for review in ["timing", "exclusion"] {
        before.expect(0, &format!("signoff me {review} --note fine --by test"));
    }
    before.expect(3, "build me");
    before.expect(0, "promote me --wrong second");
    before.expect(0, "rollback me r1 --by test");
    let status = before.status();
    fs::remove_dir_all(before.path("creators/me/build/cache")).unwrap();
    let stored = ["creators", "checkpoints"].map(|folder| before.files(folder));

    let after = Studio::copy_of(&before.path(""));
    drop(before);
    assert_eq!(after.review_states(), ["accepted"; 5]);
    after.expect(0, "build me");
    assert_eq!(after.status(), status);
    after.expect(0, "clean me");
    assert_eq!(["creators", "checkpoints"].map(|folder| after.files(folder)), stored);
}
