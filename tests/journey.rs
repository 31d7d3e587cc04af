//! Follows the steps that a new user takes.

use crate::sandbox::{EARLY, Json, LATE, LINE, PERSON, PROFILE, Sandbox, profile};

#[test]
fn following_status_leads_from_new_to_a_promoted_model() {
    let sandbox = Sandbox::with_footage();
    sandbox.expect(0, "new me");
    assert!(sandbox.status()["first"].string().contains(PROFILE));
    sandbox.write(PROFILE, profile());
    std::fs::copy(sandbox.path("footage/line.wav"), sandbox.path("speech.wav")).unwrap();

    let mut steps_taken = Vec::new();
    while !sandbox.path("speech.npz").exists() && steps_taken.len() < 10 {
        let status = sandbox.status();
        let pictures = status["first"].as_str().and_then(|first| first.strip_prefix("look at "));
        assert!(
            pictures.iter().flat_map(|list| list.split(" and ")).all(|p| sandbox.path(p).is_file())
        );
        let next = status["next"].string().strip_prefix("alive ").unwrap();
        steps_taken.push((next.split(' ').next().unwrap().to_owned(), sandbox.run(next).code));
    }
    let expected = [
        ("build", 3),
        ("signoff", 0),
        ("signoff", 0),
        ("build", 3),
        ("promote", 0),
        ("perform", 0),
    ];
    assert_eq!(steps_taken, expected.map(|(command, code)| (command.to_owned(), code)));
    assert_eq!(sandbox.status()["release"], "r1");
    sandbox.expect(0, "build me");
}

#[test]
fn lags_of_both_signs_are_found_and_the_scores_rise_in_order() {
    let status = Sandbox::promoted().status();
    let lag = |name: &str| status["lag_ms"][name].as_i64().unwrap() as i32;
    for take in [LATE, EARLY] {
        assert!((lag(take.name) - take.audio_lag_ms).abs() <= 20, "{}", status["lag_ms"]);
    }
    let score = |name: &str| status["scores"][name].number();
    assert!(score("model") > score("average").max(score("driver")) + 15.0, "{status:#}");
    assert!(score("ceiling_with_shapes") > score("model").max(score("ceiling")), "{status:#}");
    assert_eq!(status["warnings"], serde_json::json!([]));
}

/// [`LINE`] has no lag and is in no recording, so this test does not rely on the measured lags.
#[test]
fn the_performed_mouth_is_in_time_with_new_speech() {
    let sandbox = Sandbox::promoted();
    sandbox.expect(0, "perform me footage/line.wav -o out.npz --fps 25");
    let mut file = sandbox.npz("out.npz");
    let (verts, neutral) = (file.point_sets("verts").unwrap(), file.points("neutral").unwrap());
    assert_eq!((verts.len(), verts[0].len()), (300, neutral.len()));

    // The lip gap over time, with zero mean and unit norm. It is measured between the two
    // vertices that lie nearest to the upper and the lower lip at rest.
    let opening = |frames: &[Vec<glam::Vec3>], rest: &[glam::Vec3]| -> Vec<f32> {
        let nearest = |y: f32| {
            let distance = |p: &usize| rest[*p].distance(glam::Vec3::new(0.0, y, 0.1));
            (0..rest.len()).min_by(|a, b| distance(a).total_cmp(&distance(b))).unwrap()
        };
        let (upper, lower) = (nearest(-0.055), nearest(-0.075));
        let gaps = Vec::from_iter(frames.iter().map(|frame| frame[upper].distance(frame[lower])));
        let centred = Vec::from_iter(gaps.iter().map(|gap| gap - gaps.iter().sum::<f32>() / 300.0));
        let norm = centred.iter().map(|gap| gap * gap).sum::<f32>().sqrt();
        centred.iter().map(|gap| gap / norm).collect()
    };
    let predicted = opening(&verts, &neutral);
    let truth = opening(&PERSON.track(&LINE.script(), 0..300).frames, PERSON.rest());
    let correlation = |offset: isize| {
        (5..295usize).map(|f| truth[f] * predicted[f.wrapping_add_signed(offset)]).sum::<f32>()
    };
    let curve = Vec::from_iter((-5..=5).map(correlation));
    assert!(curve[5] > 0.8 && curve.iter().all(|&other| other <= curve[5]), "{curve:?}");
}

#[test]
fn the_demo_says_what_it_is_and_names_files_that_exist() {
    let sandbox = Sandbox::empty();
    let stdout = sandbox.expect(0, "demo").stdout;
    assert!(stdout.contains("synthetic") && stdout.contains("Nobody reviewed"), "{stdout}");
    assert!(!stdout.contains("Warning"), "{stdout}");
    for line in stdout.lines().rev().take(3) {
        assert!(sandbox.path(line.split_once(": ").unwrap().1).is_file(), "{line}");
    }
    let identity = &sandbox.json("creators/demo/build.json")["motion"]["identity"];
    assert!(identity["verdict"] == "nobody_looked" && identity["by"].is_null());

    sandbox.write("profiles/demo.toml", "# mine");
    sandbox.refuses("demo", &["demo.toml", "your own"]);
}
