//! The drivers that users bring, through a whole build, on the small models in `models/`.

use std::path::Path;

use crate::studio::{OFFLINE_DRIVER, PROFILE, Studio, copy};

/// A promoted creator whose profile starts with `top`, and a copy of the models under `models`.
fn studio(top: &str) -> Studio {
    let studio = Studio::promoted();
    copy(&Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/models"), &studio.path("models"));
    studio.edit(PROFILE, OFFLINE_DRIVER, top);
    studio.edit(PROFILE, "steps = 200", "steps = 10");
    studio
}

fn promote(studio: &Studio) {
    studio.expect(3, "build me");
    studio.expect(0, "promote me --wrong untrained");
}

#[test]
fn a_checkpoint_performs_with_its_own_model_wherever_that_is_and_with_no_other() {
    let studio = studio("driver = { model = '../models/two_file', mood = 'happy' }");
    assert_eq!(
        studio.pending(),
        [
            "driver late",
            "driver early",
            "timing late",
            "timing early",
            "rehearse",
            "train",
            "mouth",
            "report"
        ]
    );
    promote(&studio);
    assert!(
        studio.status()["unreached_curves"].as_array().unwrap().contains(&"CTRL_L_nose.tx".into())
    );
    let expected = studio.performed("me");
    assert!(
        expected.iter().step_by(52).all(|&blink| blink > 0.0),
        "the model's blinks pass through"
    );

    std::fs::rename(studio.path("models"), studio.path("moved")).unwrap();
    let perform = "perform checkpoints/me footage/line.wav -o a.npz";
    studio.refuses(perform, &["two_file", "--driver"]);
    assert_eq!(studio.performed("checkpoints/me --driver moved/two_file"), expected);
    studio.edit(PROFILE, "../models", "../moved");
    assert_eq!((studio.performed("me"), studio.pending()), (expected, vec![]));

    let decoder = "moved/two_file/animation_decoder.onnx";
    let mut bytes = studio.bytes(decoder);
    bytes[9000] ^= 1;
    std::fs::write(studio.path(decoder), bytes).unwrap();
    studio.refuses(
        &format!("{perform} --driver moved/two_file"),
        &["moved/two_file", "was trained with"],
    );
    assert_eq!(studio.pending()[0], "driver late");
}

#[test]
fn nvidias_models_and_open_encoders_feed_the_same_correction() {
    for (model, name) in [("diffusion", "audio2face-3d"), ("wav2vec2", "wav2vec2")] {
        let studio = studio(&format!("driver = '../models/{model}'"));
        promote(&studio);
        assert_eq!(studio.json("checkpoints/me/face/motion/manifest.json")["driver"]["name"], name);
        assert_eq!(studio.performed("me").len(), 360 * 52);
        studio.refuses(
            "perform me footage/line.wav -o a.npz --driver models/whisper",
            &["\"whisper\"", name],
        );
        assert!(
            studio
                .expect(0, &format!("inspect models/{model}"))
                .stdout
                .contains("is a speech model")
        );
    }
}

#[test]
fn curves_with_unknown_names_need_a_mapping_and_each_sound_its_own_file() {
    let studio = studio("");
    let write = |name: &str, curve: &str, seconds: u32| {
        let rows = String::from_iter((0..=seconds).map(|n| format!("{n},{n},{},0\n", n % 2)));
        studio.write(name, &format!(",timeCode,blendShapes.{curve},blendShapes.HeadYaw\n{rows}"));
    };
    for take in ["late", "early"] {
        write(&format!("footage/{take}.csv"), "Gape", 42);
        studio.edit(
            PROFILE,
            &format!("{take}.wav'"),
            &format!("{take}.wav'\ncurves = '../footage/{take}.csv'"),
        );
    }
    studio.refuses("build me", &["me.toml", "Gape, HeadYaw", "[mapping]"]);
    studio.edit(PROFILE, "[ceiling]", "[mapping]\nGape = 'jawOpn'\n[ceiling]");
    studio.refuses("build me", &["me.toml", "Did you mean `jawOpen`?"]);
    studio.edit(PROFILE, "jawOpn", "jawOpen");
    promote(&studio);
    assert_eq!(studio.status()["unreached_curves"], serde_json::json!(["HeadYaw"]));

    write("line.csv", "Gape", 12);
    write("other.csv", "JawOpen", 12);
    studio.performed("me --curves line.csv");
    let perform = "perform me footage/line.wav -o a.npz";
    studio.refuses(perform, &["--curves"]);
    studio.refuses(
        &format!("{perform} --curves other.csv"),
        &["other.csv", "missing: Gape; extra: JawOpen"],
    );
    studio.refuses(
        &format!("{perform} --curves footage/late.csv"),
        &["late.csv", "the audio lasts 12.0 s"],
    );
}

#[test]
fn status_needs_no_download_and_a_build_that_cannot_have_one_names_the_offline_driver() {
    let studio = studio("");
    studio.expect(0, "status me");
    studio.refuses("build me", &["whisper-base", "`spectral`"]);
}

#[test]
fn inspect_tells_each_kind_of_file() {
    let studio = studio("");
    studio.performed("me");
    studio.write("notes.txt", "hello");
    let kinds = [
        ("footage/late", "14, with 1050 frames"),
        ("footage/late/c001.npz", "from 75 to 149"),
        ("footage/faces.npy", "as `faces`"),
        ("footage/line.wav", "12.00 s"),
        ("checkpoints/me", "it is a test"),
        ("checkpoints/me/face/motion/manifest.json", "is a checkpoint"),
        ("line.npz", "360 at 30 fps"),
        ("models/two_file/animation_decoder.onnx", "`R` [1, any, 81]"),
        ("models/regression/model.json", "regression model"),
        ("models/whisper/model.safetensors", "layer 1 of 2"),
    ];
    for (file, words) in kinds {
        let said = studio.expect(0, &format!("inspect {file}")).stdout;
        assert!(said.contains(words), "{said}");
    }
    studio.refuses("inspect notes.txt", &["notes.txt", "nothing that alive can inspect"]);
    studio.refuses("inspect models/rnn_decoder.onnx", &["RNN", "--onnxruntime"]);
    studio.refuses(
        "inspect models/two_file --onnxruntime notes.txt",
        &["notes.txt", "not a library"],
    );
}
