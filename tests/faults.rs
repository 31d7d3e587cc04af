//! Faulty footage: finding it, leaving it out, and a lag that changes.

use std::fs;

use alive_files::arrays::NpzReader;
use alive_synthetic::Take;
use serde_json::{Value, json};

use crate::studio::{EARLY, FACE, LATE, PERSON, PROFILE, Studio, recording};

const CLIP_SECONDS: usize = 3;

/// Gives some clips of [`LATE`] the sound of another take at the same times.
fn replace_sound(studio: &Studio, clips: impl IntoIterator<Item = usize>, with: Take) {
    Take { name: "other", ..with }.write_audio(&studio.path("footage")).unwrap();
    let (mut own, other) = (studio.bytes("footage/late.wav"), studio.bytes("footage/other.wav"));
    let header = own.windows(4).position(|name| name == b"data").unwrap() + 8;
    let bytes = (own.len() - header) / LATE.clips as usize;
    for start in clips.into_iter().map(|clip| header + clip * bytes) {
        own[start..start + bytes].copy_from_slice(&other[start..start + bytes]);
    }
    fs::write(studio.path("footage/late.wav"), own).unwrap();
}

#[test]
fn a_lag_that_jumps_is_flagged_and_the_proposed_sections_measure_both() {
    let studio = Studio::promoted();
    replace_sound(&studio, 7..14, Take { audio_lag_ms: LATE.audio_lag_ms + 150, ..LATE });
    let status = studio.answer(3, "build me");
    let warning = status["warnings"][0].as_str().unwrap();
    assert!(warning.starts_with("late: The lag jumps"), "{status:#}");
    assert_eq!(status["proposed_sections"].as_object().unwrap().len(), 1);

    studio.add_to(&LATE, &warning[warning.find("sections = ").unwrap()..]);
    let status = studio.answer(3, "build me --trust-gates");
    let sections = status["sections"]["late"].as_array().unwrap();
    assert!((sections[1]["from_seconds"].as_f64().unwrap() - 21.0).abs() <= 1.0, "{sections:?}");
    let lags = Vec::from_iter(sections.iter().map(|section| section["lag_ms"].as_i64().unwrap()));
    assert!(
        lags.len() == 2 && (lags[0] - 160).abs() <= 15 && (lags[1] - 310).abs() <= 15,
        "{lags:?}"
    );
    assert_eq!(status["warnings"], json!([]));

    studio.expect(0, "promote me --wrong x");
    let mut frames = NpzReader::open(&studio.path(&format!("{FACE}/motion/frames.npz"))).unwrap();
    let [video, sound] = ["times", "sound_times"].map(|name| frames.list::<f32>(name).unwrap());
    let applied = [0, 1049].map(|frame| (1000.0 * (sound[frame] - video[frame])).round() as i64);
    assert_eq!(applied[..], lags);
}

#[test]
fn other_sound_a_jump_and_a_guest_head_the_worst_clips_and_go_once_excluded() {
    let studio = Studio::promoted();
    let [late, early] = [LATE, EARLY].map(|take| {
        Vec::from_iter(studio.clips_in(&take, "train").iter().map(|first| *first as usize / 75))
    });
    replace_sound(&studio, [late[1]], Take { seed: 77, ..LATE });
    studio.change_clip(&format!("footage/early/c{:03}.npz", early[0]), |frames| {
        let middle = frames[30].iter().sum::<glam::Vec3>() / frames[30].len() as f32;
        frames[30].iter_mut().filter(|point| point.y > middle.y).for_each(|point| point.x += 30.0);
    });
    studio.change_clip(&format!("footage/early/c{:03}.npz", early[2]), |frames| {
        frames.iter_mut().flatten().for_each(|point| point.x *= 1.15);
    });
    let status = studio.answer(3, "build me --trust-gates");
    let worst = &status["worst_clips"].as_array().unwrap()[..3];
    let found = |recording: &str, clip: usize, fault: &str| -> &Value {
        let is_it = |own: &&Value| own["recording"] == recording && own["frames"][0] == 75 * clip;
        worst
            .iter()
            .find(is_it)
            .filter(|own| own["fault"] == fault)
            .unwrap_or_else(|| panic!("{worst:#?}"))
    };
    let off = found("late", late[1], "off_sound");
    let (jump, guest) =
        (found("early", early[0], "tracker_jump"), found("early", early[2], "poor_fit"));
    assert!(
        (jump["jump_at_seconds"].as_f64().unwrap() - (early[0] * CLIP_SECONDS) as f64 - 1.2).abs()
            < 1e-6
    );
    let report = String::from_utf8(studio.bytes(status["report"].as_str().unwrap())).unwrap();
    assert!(worst.iter().all(|own| report.contains(own["times"].as_str().unwrap())));

    studio.add_to(&LATE, &format!("exclude = [{}]", off["times"]));
    studio.add_to(&EARLY, &format!("exclude = [{}, {}]", jump["times"], guest["times"]));
    let after = studio.answer(3, "build me --trust-gates");
    let stands_out = |clip: &Value| clip["stands_out"].as_f64().unwrap();
    assert!(stands_out(&after["worst_clips"][0]) < stands_out(&worst[2]), "{after:#}");
}

#[test]
fn a_held_out_clip_is_left_out_only_by_a_decision_which_the_manifest_records() {
    let studio = Studio::promoted();
    let manifest = || studio.json(&format!("{FACE}/motion/manifest.json"));
    let (scored, first) =
        (manifest()["scored_on"]["frames"].clone(), studio.clips_in(&LATE, "test")[0]);
    studio.refuses("signoff me exclusion --note x", &["me.toml", "nothing to sign"]);
    studio.add_to(&LATE, &format!("exclude = [[{}, {}]]", first / 25 + 1, first / 25 + 2));
    let status = studio.answer(3, "build me --trust-gates");
    assert!(status["next"].as_str().unwrap().contains("signoff me exclusion"), "{status:#}");
    assert_eq!(studio.pending()[0], "targets");

    studio.expect(0, "signoff me exclusion --reject --note 'looks fine' --by test");
    studio.refuses("build me", &["build.json", "looks fine", "Put those clips back"]);
    studio.expect(0, "signoff me exclusion --note 'a guest' --by test");
    studio.expect(3, "build me");
    studio.expect(0, "promote me --wrong x");
    let excluded = &manifest()["held_out_excluded"];
    assert_eq!(excluded.as_array().unwrap().len(), 1);
    assert_eq!(excluded[0]["frames"], json!([first + 25, first + 50]));
    assert!(excluded[0]["part"] == "test" && excluded[0]["decision"]["note"] == "a guest");
    assert_eq!(manifest()["scored_on"]["frames"], scored.as_u64().unwrap() - 25);

    let clip = studio.clips_in(&EARLY, "val")[0] / 75;
    fs::remove_file(studio.path(&format!("footage/early/c{clip:03}.npz"))).unwrap();
    studio.expect(3, "build me --trust-gates");
    assert_eq!(studio.review_states()[3..], ["unsigned", "accepted"]);
    studio.edit(PROFILE, &recording(&EARLY), "");
    studio.expect(0, "build me --trust-gates --until targets");
    assert_eq!(studio.review_states()[2..], ["nobody_looked", "nobody_looked", "accepted"]);
}

#[test]
fn a_recording_whose_guest_is_excluded_from_the_start_needs_no_decision() {
    let (studio, third) = (Studio::promoted(), Take { name: "third", clips: 20, ..LATE });
    third.write(&PERSON, &studio.path("footage")).unwrap();
    studio.change_clip("footage/third/c002.npz", |frames| frames[9][0].x = f32::NAN);
    studio.edit(
        PROFILE,
        "[ceiling]",
        &format!("{}exclude = ['0:01-0:20']\n[ceiling]", recording(&third)),
    );
    studio.expect(0, "build me --trust-gates --until targets");
    assert_eq!(studio.review_states().len(), 4);
}

#[test]
fn times_that_fit_no_clip_are_refused() {
    for (line, words) in [
        ("exclude = [[500, 750]]", "tracks end at 0:42.00"),
        ("exclude = ['0-60']", "leaves nothing of `late`"),
        ("sections = [10, '5:00']", "Remove 5:00.00 from `sections`"),
    ] {
        let studio = Studio::promoted();
        studio.add_to(&LATE, line);
        studio.refuses("build me", &["me.toml", words]);
    }
}
