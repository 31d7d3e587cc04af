//! Trying settings.

use serde_json::Value;

use crate::studio::{PROFILE, Studio};

#[test]
fn a_sweep_ranks_trials_remembers_them_and_leaves_the_build_as_it_was() {
    let studio = Studio::promoted();
    let before = studio.status();
    let sweep = "sweep me --try train.steps=2 --try train.steps=200 --try rehearsal.minutes=0";
    let found: Value =
        serde_json::from_str(&studio.expect(0, &format!("{sweep} --json")).stdout).unwrap();
    let trials = found["trials"].as_array().unwrap();
    let trial = |settings: &str| trials.iter().find(|trial| trial["settings"] == settings).unwrap();
    let altered = |settings: &str| trial(settings)["altered"].as_f64().unwrap();
    assert!(trials.len() == 3 && trial("")["standing"] == "profile", "{found:#}");
    assert!(trials[2] == *trial("train.steps=2") && trials[2]["standing"] == "worse", "{found:#}");
    assert!(altered("") > altered("rehearsal.minutes=0") + 2.0, "{found:#}");
    assert_eq!(studio.status(), before);

    let again = studio.expect(0, sweep);
    assert!(!again.stderr.contains("done in") && again.stdout.contains("within luck"));
    assert_eq!(studio.path("creators/me/build/cache/sweep").read_dir().unwrap().count(), 2);

    studio.edit(PROFILE, "steps = 200", "steps = 2");
    let said = studio.expect(0, "sweep me --try train.steps=100").stdout;
    assert!(said.contains("To use the best, set train.steps=100 in"), "{said}");
}

#[test]
fn a_mistake_in_any_trial_or_a_waiting_review_stops_it_before_training() {
    let studio = Studio::promoted();
    let mistakes = [
        ("train.step=5", "Did you mean `steps`?"),
        ("train.dropout=2", "from 0 to 0.9"),
        ("driver=wisper", "Did you mean `whisper`?"),
        ("driver.layer=3", "has no `layer`"),
        ("identity.tolerance_mm=1", "cannot change `identity`"),
    ];
    for (mistake, expected) in mistakes {
        studio.refuses(
            &format!("sweep me --try train.steps=9 --try {mistake}"),
            &["--try", expected],
        );
    }
    studio.edit(PROFILE, "[ceiling]", "[lag]\nsearch_ms = 700\n[ceiling]");
    assert!(studio.expect(3, "sweep me").stderr.contains("signoff me timing"));
    assert!(!studio.path("creators/me/build/cache/sweep").exists());
}
