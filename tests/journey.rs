//! What a new user goes through.

use alive_files::arrays::NpzReader;

use crate::studio::{EARLY, LATE, LINE, PERSON, PROFILE, Studio, profile};

#[test]
fn following_status_leads_from_new_to_a_promoted_model() {
    let studio = Studio::filmed();
    studio.expect(0, "new me");
    assert!(studio.status()["first"].as_str().unwrap().contains(PROFILE));
    studio.write(PROFILE, &profile());
    std::fs::copy(studio.path("footage/line.wav"), studio.path("speech.wav")).unwrap();

    let mut walked = Vec::new();
    while !studio.path("speech.npz").exists() && walked.len() < 10 {
        let status = studio.status();
        let pictures = status["first"].as_str().and_then(|first| first.strip_prefix("look at "));
        assert!(
            pictures.iter().flat_map(|all| all.split(" and ")).all(|p| studio.path(p).is_file())
        );
        let next = status["next"].as_str().unwrap().strip_prefix("alive ").unwrap();
        walked.push((next.split(' ').next().unwrap().to_owned(), studio.run(next).code));
    }
    let expected = [
        ("build", 3),
        ("signoff", 0),
        ("signoff", 0),
        ("build", 3),
        ("promote", 0),
        ("perform", 0),
    ];
    assert_eq!(walked, expected.map(|(command, code)| (command.to_owned(), code)));
    assert_eq!(studio.status()["release"], "r1");
    studio.expect(0, "build me");
}

#[test]
fn lags_of_both_signs_are_found_and_the_scores_rise_in_order() {
    let status = Studio::promoted().status();
    let lag = |name: &str| status["lag_ms"][name].as_i64().unwrap() as i32;
    for take in [LATE, EARLY] {
        assert!((lag(take.name) - take.audio_lag_ms).abs() <= 20, "{}", status["lag_ms"]);
    }
    let score = |name: &str| status["scores"][name].as_f64().unwrap();
    assert!(score("model") > score("average").max(score("driver")) + 15.0, "{status:#}");
    assert!(score("ceiling_with_shapes") > score("model").max(score("ceiling")), "{status:#}");
    assert_eq!(status["warnings"], serde_json::json!([]));
}

/// The line was made with no lag and is in no recording, so this trusts nothing that the build measured.
#[test]
fn the_performed_mouth_is_in_time_with_new_speech() {
    let studio = Studio::promoted();
    studio.expect(0, "perform me footage/line.wav -o out.npz --fps 25");
    let mut file = NpzReader::open(&studio.path("out.npz")).unwrap();
    let (verts, neutral) = (file.point_sets("verts").unwrap(), file.points("neutral").unwrap());
    assert_eq!((verts.len(), verts[0].len()), (300, neutral.len()));

    // How far the lower lip is from the upper, each found as the point nearest to where it rests.
    let opening = |frames: &[Vec<glam::Vec3>], rest: &[glam::Vec3]| -> Vec<f32> {
        let near = |y: f32| {
            let distance = |p: &usize| rest[*p].distance(glam::Vec3::new(0.0, y, 0.1));
            (0..rest.len()).min_by(|a, b| distance(a).total_cmp(&distance(b))).unwrap()
        };
        let (upper, lower) = (near(-0.055), near(-0.075));
        let gaps = Vec::from_iter(frames.iter().map(|frame| frame[upper].distance(frame[lower])));
        let centred = Vec::from_iter(gaps.iter().map(|gap| gap - gaps.iter().sum::<f32>() / 300.0));
        let size = centred.iter().map(|gap| gap * gap).sum::<f32>().sqrt();
        centred.iter().map(|gap| gap / size).collect()
    };
    let performed = opening(&verts, &neutral);
    let truth = opening(&PERSON.track(&LINE.script(), 0..300).frames, PERSON.rest());
    let r = |shift: usize| (5..295).map(|f| truth[f] * performed[f + shift - 5]).sum::<f32>();
    let curve = Vec::from_iter((0..=10).map(r));
    assert!(curve[5] > 0.8 && curve.iter().all(|&other| other <= curve[5]), "{curve:?}");
}

#[test]
fn the_demo_says_what_it_is_and_names_files_that_exist() {
    let studio = Studio::empty();
    let said = studio.expect(0, "demo").stdout;
    assert!(said.contains("synthetic") && said.contains("Nobody reviewed"), "{said}");
    assert!(!said.contains("Warning"), "{said}");
    for line in said.lines().rev().take(3) {
        assert!(studio.path(line.split_once(": ").unwrap().1).is_file(), "{line}");
    }
    let identity = &studio.json("creators/demo/build.json")["motion"]["identity"];
    assert!(identity["verdict"] == "nobody_looked" && identity["by"].is_null());

    studio.write("profiles/demo.toml", "# mine");
    studio.refuses("demo", &["demo.toml", "your own"]);
}
