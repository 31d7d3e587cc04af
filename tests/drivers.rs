//! Runs a whole build with each kind of speech model (driver), using the small ones in `models/`.

use std::path::Path;

use crate::sandbox::{Json, OFFLINE_DRIVER, PROFILE, Sandbox, copy};
use crate::stream::{curve, frames, pipe};

/// A promoted creator with the test models. `settings` replaces the profile's driver line.
fn with_models(settings: &str) -> Sandbox {
    let sandbox = Sandbox::promoted();
    copy(
        &Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/models"),
        &sandbox.path("models"),
    );
    sandbox.edit(PROFILE, OFFLINE_DRIVER, settings);
    sandbox.edit(PROFILE, "steps = 200", "steps = 10");
    sandbox
}

fn promote(sandbox: &Sandbox) {
    sandbox.expect(3, "build me");
    sandbox.expect(0, "promote me --wrong untrained --anyway");
}

#[test]
fn a_checkpoint_accepts_its_speech_model_from_any_folder_and_refuses_another() {
    let sandbox = with_models("driver = { model = '../models/two_file', mood = 'happy' }");
    let per_recording = ["driver late", "driver early", "timing late", "timing early"];
    let shared = ["rehearse", "train", "mouth", "report"];
    assert_eq!(sandbox.pending(), [per_recording, shared].concat());
    promote(&sandbox);
    assert!(sandbox.status()["unreached_curves"].items().contains(&"CTRL_L_nose.tx".into()));
    let expected = sandbox.perform_line("me");
    assert!(
        expected[52..expected.len() - 52].iter().step_by(52).all(|&blink| blink > 0.0),
        "the model's blinks pass through"
    );

    std::fs::rename(sandbox.path("models"), sandbox.path("moved")).unwrap();
    let perform = "perform checkpoints/me footage/line.wav -o a.npz";
    sandbox.refuses(perform, &["two_file", "--driver"]);
    assert_eq!(sandbox.perform_line("checkpoints/me --driver moved/two_file"), expected);
    sandbox.edit(PROFILE, "../models", "../moved");
    assert_eq!((sandbox.perform_line("me"), sandbox.pending()), (expected, vec![]));

    let decoder = "moved/two_file/animation_decoder.onnx";
    let mut bytes = sandbox.bytes(decoder);
    bytes[9000] ^= 1;
    sandbox.write(decoder, bytes);
    sandbox.refuses(
        &format!("{perform} --driver moved/two_file"),
        &["moved/two_file", "was trained with"],
    );
    assert_eq!(sandbox.pending()[0], "driver late");
}

#[test]
fn nvidias_models_and_open_encoders_feed_the_same_correction() {
    for (model, name) in [("diffusion", "audio2face-3d"), ("wav2vec2", "wav2vec2")] {
        let sandbox = with_models(&format!("driver = '../models/{model}'"));
        promote(&sandbox);
        assert_eq!(
            sandbox.json("checkpoints/me/face/motion/manifest.json")["driver"]["name"],
            name
        );
        assert_eq!(sandbox.perform_line("me").len(), 360 * 52);
        let wav = sandbox.bytes("footage/line.wav");
        let jaw = curve(&frames(&sandbox, "stream me --no-life", &wav), "jawOpen");
        assert!(jaw.len() > 360 && jaw.iter().any(|&open| open != jaw[0]));
        assert!(
            pipe(&sandbox, "stream me --lookahead-ms 120", &wav).stderr.contains("at least 400 ms")
        );
        sandbox.refuses(
            "perform me footage/line.wav -o a.npz --driver models/whisper",
            &["\"whisper\"", name],
        );
        let stdout = sandbox.expect(0, &format!("inspect models/{model}")).stdout;
        assert!(stdout.contains("is a speech model"));
    }
}

#[test]
fn curves_with_unknown_names_need_a_mapping_and_a_curve_file_per_audio_file() {
    let sandbox = with_models("");
    let write = |name: &str, curve: &str, seconds: u32| {
        let rows = String::from_iter((0..=seconds).map(|n| format!("{n},{n},{},0\n", n % 2)));
        sandbox.write(name, format!(",timeCode,blendShapes.{curve},blendShapes.HeadYaw\n{rows}"));
    };
    for take in ["late", "early"] {
        write(&format!("footage/{take}.csv"), "Gape", 42);
        sandbox.edit(
            PROFILE,
            &format!("{take}.wav'"),
            &format!("{take}.wav'\ncurves = '../footage/{take}.csv'"),
        );
    }
    sandbox.refuses("build me", &["me.toml", "Gape, HeadYaw", "[mapping]"]);
    sandbox.edit(PROFILE, "[ceiling]", "[mapping]\nGape = 'jawOpn'\n[ceiling]");
    sandbox.refuses("build me", &["me.toml", "Did you mean `jawOpen`?"]);
    sandbox.edit(PROFILE, "jawOpn", "jawOpen");
    promote(&sandbox);
    assert_eq!(sandbox.status()["unreached_curves"], serde_json::json!(["HeadYaw"]));

    write("line.csv", "Gape", 12);
    write("other.csv", "JawOpen", 12);
    sandbox.perform_line("me --curves line.csv");
    let perform = "perform me footage/line.wav -o a.npz";
    sandbox.refuses(perform, &["--curves"]);
    sandbox.refuses("stream me", &["cannot speak live"]);
    sandbox.refuses(
        &format!("{perform} --curves other.csv"),
        &["other.csv", "missing: Gape; extra: JawOpen"],
    );
    sandbox.refuses(
        &format!("{perform} --curves footage/late.csv"),
        &["late.csv", "the audio lasts 12.0 s"],
    );
}

#[test]
fn status_needs_no_download_and_a_build_that_cannot_have_one_names_the_offline_driver() {
    let sandbox = with_models("");
    sandbox.expect(0, "status me");
    sandbox.refuses("build me", &["whisper-base", "`spectral`"]);
}

#[test]
fn inspect_identifies_each_kind_of_file() {
    let sandbox = with_models("");
    sandbox.perform_line("me");
    sandbox.write("notes.txt", "hello");
    let kinds = [
        ("footage/late", "14, with 1050 frames"),
        ("footage/late/c001.npz", "from 75 to 149"),
        ("footage/faces.npy", "Set `faces`"),
        ("footage/line.wav", "12.00 s"),
        ("checkpoints/me", "it is a test"),
        ("checkpoints/me/face/motion/manifest.json", "is a checkpoint"),
        ("line.npz", "360 at 30 fps"),
        ("models/two_file/animation_decoder.onnx", "`R` [1, any, 81]"),
        ("models/regression/model.json", "regression model"),
        ("models/whisper/model.safetensors", "layers 1 and 2 of 2"),
    ];
    for (file, words) in kinds {
        let stdout = sandbox.expect(0, &format!("inspect {file}")).stdout;
        assert!(stdout.contains(words), "{stdout}");
    }
    sandbox.refuses("inspect notes.txt", &["notes.txt", "nothing that alive can inspect"]);
    sandbox.refuses("inspect models/rnn_decoder.onnx", &["RNN", "--onnxruntime"]);
    sandbox.refuses(
        "inspect models/two_file --onnxruntime notes.txt",
        &["notes.txt", "not a library"],
    );
}
