//! Tests `alive sweep`, which trains with several settings and ranks them.

use crate::sandbox::{Json, PROFILE, Sandbox};

#[test]
fn a_sweep_ranks_trials_remembers_them_and_leaves_the_build_as_it_was() {
    let sandbox = Sandbox::promoted();
    let before = sandbox.status();
    let sweep = "sweep me --try train.steps=2 --try train.steps=200 --try rehearsal.minutes=0";
    let report = sandbox.run_json(0, sweep);
    let trials = report["trials"].items();
    let trial = |settings: &str| trials.iter().find(|trial| trial["settings"] == settings).unwrap();
    let augmented_score = |settings: &str| trial(settings)["altered"].number();
    assert!(trials.len() == 3 && trial("")["standing"] == "profile", "{report:#}");
    assert!(trials[2] == *trial("train.steps=2") && trials[2]["standing"] == "worse", "{report:#}");
    assert!(augmented_score("") > augmented_score("rehearsal.minutes=0") + 2.0, "{report:#}");
    assert_eq!(sandbox.status(), before);

    let second_run = sandbox.expect(0, sweep);
    assert!(!second_run.stderr.contains("done in") && second_run.stdout.contains("within luck"));
    assert_eq!(sandbox.path("creators/me/build/cache/sweep").read_dir().unwrap().count(), 2);

    sandbox.edit(PROFILE, "steps = 200", "steps = 2");
    let stdout = sandbox.expect(0, "sweep me --try train.steps=100").stdout;
    assert!(stdout.contains("To use the best, set train.steps=100 in"), "{stdout}");
}

#[test]
fn a_mistake_in_any_trial_or_a_waiting_review_stops_it_before_training() {
    let sandbox = Sandbox::promoted();
    let mistakes = [
        ("train.step=5", "Did you mean `steps`?"),
        ("train.dropout=2", "from 0 to 0.9"),
        ("driver=wisper", "Did you mean `whisper`?"),
        ("driver.layer=3", "has no `layer`"),
        ("identity.tolerance_mm=1", "cannot change `identity`"),
    ];
    for (mistake, expected) in mistakes {
        sandbox.refuses(
            &format!("sweep me --try train.steps=9 --try {mistake}"),
            &["--try", expected],
        );
    }
    sandbox.edit(PROFILE, "[ceiling]", "[lag]\nsearch_ms = 700\n[ceiling]");
    assert!(sandbox.expect(3, "sweep me").stderr.contains("signoff me timing"));
    assert!(!sandbox.path("creators/me/build/cache/sweep").exists());
}
