//! Tests how faulty footage is found and excluded, and how a changing lag is measured.

use std::fs;

use alive_synthetic::Take;
use serde_json::{Value, json};

use crate::sandbox::{EARLY, FACE, Json, LATE, PERSON, PROFILE, Sandbox, recording};

const CLIP_SECONDS: usize = 3;

/// Overwrites the audio of some clips of [`LATE`] with the same time ranges from `source`.
fn replace_audio(sandbox: &Sandbox, clips: impl IntoIterator<Item = usize>, source: Take) {
    Take { name: "other", ..source }.write_audio(&sandbox.path("footage")).unwrap();
    let (mut wav, other) = (sandbox.bytes("footage/late.wav"), sandbox.bytes("footage/other.wav"));
    let header = wav.windows(4).position(|name| name == b"data").unwrap() + 8;
    let clip_bytes = (wav.len() - header) / LATE.clips as usize;
    for start in clips.into_iter().map(|clip| header + clip * clip_bytes) {
        wav[start..start + clip_bytes].copy_from_slice(&other[start..start + clip_bytes]);
    }
    sandbox.write("footage/late.wav", wav);
}

#[test]
fn a_lag_that_jumps_is_trained_in_sections_which_the_reviewer_signs() {
    let sandbox = Sandbox::promoted();
    replace_audio(&sandbox, 7..14, Take { audio_lag_ms: LATE.audio_lag_ms + 150, ..LATE });
    let status = sandbox.run_json(3, "build me");
    let warning = status["warnings"][0].string();
    assert!(warning.starts_with("late: The lag jumps"), "{status:#}");
    assert_eq!(status["proposed_sections"], status["sections"]);

    sandbox.expect(0, "signoff me timing --note fine --by test");
    sandbox.expect(0, "clean me");
    assert_eq!(sandbox.review_states(), ["accepted"; 3]);
    let status = sandbox.run_json(3, "build me");
    let sections = status["sections"]["late"].items();
    assert!((sections[1]["from_seconds"].number() - 21.0).abs() <= 1.0, "{sections:?}");
    let lags = Vec::from_iter(sections.iter().map(|section| section["lag_ms"].as_i64().unwrap()));
    assert!(
        lags.len() == 2 && (lags[0] - 160).abs() <= 15 && (lags[1] - 310).abs() <= 15,
        "{lags:?}"
    );
    let signed = &sandbox.json("creators/me/build/motion/joins_acked.json")["recordings"]["late"];
    assert_eq!(signed["sections"][1]["lag_ms"], lags[1]);

    sandbox.expect(0, "promote me --wrong x --anyway");
    let mut frames = sandbox.npz(&format!("{FACE}/motion/frames.npz"));
    let [video, audio] = ["times", "sound_times"].map(|name| frames.list::<f32>(name).unwrap());
    let lags_used = [0, 1049].map(|frame| (1000.0 * (audio[frame] - video[frame])).round() as i64);
    assert_eq!(lags_used[..], lags);
}

#[test]
fn a_sign_off_of_another_lag_is_stale() {
    let sandbox = Sandbox::promoted();
    let lag = format!("\"lag_ms\": {}", sandbox.status()["lag_ms"]["late"]);
    sandbox.edit("creators/me/build/motion/joins_acked.json", &lag, "\"lag_ms\": 20");
    assert_eq!(sandbox.review_states(), ["accepted", "stale", "accepted"]);
}

#[test]
fn wrong_audio_a_tracker_jump_and_another_person_rank_as_the_worst_clips_until_excluded() {
    let sandbox = Sandbox::promoted();
    let [late, early] = [LATE, EARLY].map(|take| {
        Vec::from_iter(sandbox.clips_in(&take, "train").iter().map(|first| *first as usize / 75))
    });
    replace_audio(&sandbox, [late[1]], Take { seed: 77, ..LATE });
    sandbox.edit_clip(&format!("footage/early/c{:03}.npz", early[0]), |frames| {
        let middle = frames[30].iter().sum::<glam::Vec3>() / frames[30].len() as f32;
        frames[30].iter_mut().filter(|point| point.y > middle.y).for_each(|point| point.x += 30.0);
    });
    sandbox.edit_clip(&format!("footage/early/c{:03}.npz", early[2]), |frames| {
        frames.iter_mut().flatten().for_each(|point| point.x *= 1.15);
    });
    let status = sandbox.run_json(3, "build me --trust-gates");
    let worst = &status["worst_clips"].items()[..3];
    let find_fault = |recording: &str, clip: usize, fault: &str| -> &Value {
        let matches = |row: &&Value| row["recording"] == recording && row["frames"][0] == 75 * clip;
        let row = worst.iter().find(matches).filter(|row| row["fault"] == fault);
        row.unwrap_or_else(|| panic!("{worst:#?}"))
    };
    let wrong_audio = find_fault("late", late[1], "off_sound");
    let (jump, guest) =
        (find_fault("early", early[0], "tracker_jump"), find_fault("early", early[2], "poor_fit"));
    let into_clip = jump["jump_at_seconds"].number() - (early[0] * CLIP_SECONDS) as f64;
    assert!((into_clip - 1.2).abs() < 1e-6);
    let report = sandbox.text(status["report"].string());
    assert!(worst.iter().all(|clip| report.contains(clip["times"].string())));

    sandbox.add_setting(&LATE, &format!("exclude = [{}]", wrong_audio["times"]));
    sandbox.add_setting(&EARLY, &format!("exclude = [{}, {}]", jump["times"], guest["times"]));
    let after = sandbox.run_json(3, "build me --trust-gates");
    let outlier_score = |clip: &Value| clip["stands_out"].number();
    assert!(outlier_score(&after["worst_clips"][0]) < outlier_score(&worst[2]), "{after:#}");
}

#[test]
fn a_held_out_clip_is_left_out_only_by_a_decision_which_the_manifest_records() {
    let sandbox = Sandbox::promoted();
    let manifest = || sandbox.json(&format!("{FACE}/motion/manifest.json"));
    let (scored, first) =
        (manifest()["scored_on"]["frames"].clone(), sandbox.clips_in(&LATE, "test")[0]);
    sandbox.refuses("signoff me exclusion --note x", &["me.toml", "nothing to sign"]);
    sandbox.add_setting(&LATE, &format!("exclude = [[{}, {}]]", first / 25 + 1, first / 25 + 2));
    let status = sandbox.run_json(3, "build me --trust-gates");
    assert!(status["next"].string().contains("signoff me exclusion"), "{status:#}");
    assert_eq!(sandbox.pending()[0], "targets");

    sandbox.expect(0, "signoff me exclusion --reject --note 'looks fine' --by test");
    sandbox.refuses("build me", &["build.json", "looks fine", "Put those clips back"]);
    sandbox.expect(0, "signoff me exclusion --note 'a guest' --by test");
    sandbox.expect(3, "build me");
    sandbox.expect(0, "promote me --wrong x --anyway");
    let excluded = &manifest()["held_out_excluded"];
    assert_eq!(excluded.items().len(), 1);
    assert_eq!(excluded[0]["frames"], json!([first + 25, first + 50]));
    assert!(excluded[0]["part"] == "test" && excluded[0]["decision"]["note"] == "a guest");
    assert_eq!(manifest()["scored_on"]["frames"], scored.as_u64().unwrap() - 25);

    let clip = sandbox.clips_in(&EARLY, "val")[0] / 75;
    fs::remove_file(sandbox.path(&format!("footage/early/c{clip:03}.npz"))).unwrap();
    sandbox.expect(3, "build me --trust-gates");
    assert_eq!(sandbox.review_states()[3..], ["unsigned", "accepted"]);
    sandbox.edit(PROFILE, &recording(&EARLY), "");
    sandbox.expect(0, "build me --trust-gates --until targets");
    assert_eq!(sandbox.review_states()[2..], ["nobody_looked", "nobody_looked", "accepted"]);
}

#[test]
fn a_new_recording_that_already_has_an_exclusion_needs_no_decision() {
    let (sandbox, third) = (Sandbox::promoted(), Take { name: "third", clips: 20, ..LATE });
    third.write(&PERSON, &sandbox.path("footage")).unwrap();
    sandbox.edit_clip("footage/third/c002.npz", |frames| frames[9][0].x = f32::NAN);
    let added = format!("{}exclude = ['0:01-0:20']\n[ceiling]", recording(&third));
    sandbox.edit(PROFILE, "[ceiling]", &added);
    sandbox.expect(0, "build me --trust-gates --until targets");
    assert_eq!(sandbox.review_states().len(), 4);
}

#[test]
fn times_that_fit_no_clip_are_refused() {
    for (line, words) in [
        ("exclude = [[500, 750]]", "tracks end at 0:42.00"),
        ("exclude = ['0-60']", "leaves nothing of `late`"),
        ("sections = [10, '5:00']", "Remove 5:00.00 from `sections`"),
    ] {
        let sandbox = Sandbox::promoted();
        sandbox.add_setting(&LATE, line);
        sandbox.refuses("build me", &["me.toml", words]);
    }
}
