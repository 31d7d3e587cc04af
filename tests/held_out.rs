//! Test clips must not affect anything that is released, and validation clips may only choose.

use alive_synthetic::Take;
use serde_json::{Value, json};

use crate::sandbox::{EARLY, LATE, PERSON, PROFILE, Sandbox, profile};

/// The last clips of `late` are the validation set. All of `early` is the test set, so a test
/// can replace its audio without touching any training clip.
fn with_fixed_split() -> Sandbox {
    let sandbox = Sandbox::with_footage();
    sandbox.write(PROFILE, profile().replace("steps = 200", "steps = 20"));
    let clips = [LATE, EARLY].into_iter().flat_map(|take| {
        (0..take.clips).map(move |clip| {
            let subset = if take.name == EARLY.name { "test" } else if clip < 11 { "train" } else { "val" };
            json!({"recording": take.name, "clip": "", "frames": [75 * clip, 75 * clip + 75], "part": subset})
        })
    });
    sandbox.write("creators/me/split.json", json!({"clips": Vec::from_iter(clips)}).to_string());
    sandbox
}

/// The reshaped rig, the lag, the shapes, and one run's normalisation and weights.
fn results(sandbox: &Sandbox) -> [Vec<u8>; 5] {
    sandbox.expect(0, "build me --trust-gates --refit-identity --until train");
    let status = sandbox.status();
    let run = status["validation"]["runs"].as_object().unwrap().keys().next().unwrap();
    let file = |name: &str| sandbox.bytes(&format!("creators/me/build/cache/{name}"));
    [
        file("identity/rig.npz"),
        status["lag_ms"]["late"].to_string().into(),
        file("ceiling/extra_shapes.npz"),
        file(&format!("train/{run}/correction.json")),
        file(&format!("train/{run}/correction.npz")),
    ]
}

#[test]
fn changing_held_out_clips_changes_nothing_learned_and_changing_a_training_clip_does() {
    let sandbox = with_fixed_split();
    let clean = results(&sandbox);
    let same =
        || Vec::from_iter(results(&sandbox).iter().zip(&clean).map(|(now, before)| now == before));
    let distort = |clip: u32| {
        sandbox.edit_clip(&format!("footage/late/c{clip:03}.npz"), |frames| {
            frames.reverse();
            frames.iter_mut().flatten().for_each(|point| point.y *= 1.2);
        });
    };

    Take { seed: 9, ..EARLY }.write(&PERSON, &sandbox.path("footage")).unwrap();
    assert!(sandbox.pending().contains(&"train".into()));
    assert_eq!(same(), [true; 5]);

    (11..14).for_each(distort);
    let now = results(&sandbox);
    let normalisation =
        |layout: &[u8]| serde_json::from_slice::<Value>(layout).unwrap()["input_means"].take();
    assert!(now[..3] == clean[..3] && normalisation(&now[3]) == normalisation(&clean[3]));

    distort(3);
    let same = same();
    assert_eq!([same[0], same[2], same[3], same[4]], [false; 4]);
}
