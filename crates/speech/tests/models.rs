//! Each driver on the small models in `tests/models`, against the outputs that `tools/` stored there.

use std::fs;
use std::path::{Path, PathBuf};

use alive_files::arrays::{NpzReader, NpzWriter};
use alive_media::Sound;
use alive_speech::SpeechFeatures;
use alive_speech::drivers::{CurveFile, DriverChoice, Model, Options};
use ndarray::{Array2, Axis, concatenate, s};
use tempfile::{NamedTempFile, TempDir};

fn folder(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/models").join(name)
}

fn copy_of(name: &str) -> TempDir {
    let copy = tempfile::tempdir().unwrap();
    for entry in folder(name).read_dir().unwrap().flatten() {
        fs::copy(entry.path(), copy.path().join(entry.file_name())).unwrap();
    }
    copy
}

fn replace(path: &Path, from: &str, to: &str) {
    let latin = |bytes: Vec<u8>| String::from_iter(bytes.into_iter().map(char::from));
    let text = latin(fs::read(path).unwrap());
    assert!(text.contains(from));
    fs::write(path, Vec::from_iter(text.replace(from, to).chars().map(|c| c as u8))).unwrap();
}

/// The tools' test sound.
fn sound(samples: i64) -> NamedTempFile {
    let file = NamedTempFile::new().unwrap();
    let spec = hound::WavSpec {
        channels: 1,
        sample_rate: 16_000,
        bits_per_sample: 16,
        sample_format: hound::SampleFormat::Int,
    };
    let mut writer = hound::WavWriter::create(file.path(), spec).unwrap();
    for i in 0..samples {
        writer
            .write_sample((((i * i / 9973 + 31 * i) % 2001 - 1000) * (1 + i / 1700 % 7)) as i16)
            .unwrap();
    }
    writer.finalize().unwrap();
    file
}

fn choice(folder: &Path, options: Options, library: Option<&Path>) -> DriverChoice {
    DriverChoice { model: Model::at(folder), options, onnxruntime: library.map(Into::into) }
}

fn hear(mut choice: DriverChoice, samples: i64) -> Result<SpeechFeatures, String> {
    let driver = choice.open(None, &|_| ()).map_err(|error| error.to_string())?;
    Ok(driver.hear(Sound::File(sound(samples).path()), &|_| ()).unwrap())
}

#[track_caller]
fn assert_close(found: &Array2<f32>, expected: &Array2<f32>, within: f32, case: &str) {
    assert_eq!(found.dim(), expected.dim(), "{case}");
    assert!(
        (found - expected).iter().all(|miss| miss.abs() < within),
        "{case}: {:.4}",
        found - expected
    );
}

fn assert_two_file(heard: &SpeechFeatures, case: &str) {
    let mut file = NpzReader::open(&folder("two_file/expected.npz")).unwrap();
    let rows = Vec::from_iter(
        file.list::<u32>(&format!("rows_{case}")).unwrap().into_iter().map(|row| row as usize),
    );
    assert_eq!(heard.features.dim(), (rows[rows.len() - 1] + 1, 512), "{case}");
    let found = concatenate![Axis(1), heard.features.slice(s![.., ..8]), heard.curves]
        .select(Axis(0), &rows);
    assert_close(&found, &file.matrix(&format!("values_{case}")).unwrap(), 1e-3, case);
}

fn check_every_graph(library: Option<&Path>) {
    for samples in [160, 479_840, 480_000, 480_160, 480_320, 976_160] {
        let excited = Options {
            mood: Some("Excited".into()),
            mood_strength: Some(0.5),
            ..Default::default()
        };
        let options = if samples > 900_000 { excited } else { Options::default() };
        assert_two_file(
            &hear(choice(&folder("two_file"), options, library), samples).unwrap(),
            &samples.to_string(),
        );
    }
    for (name, identity) in [("regression", None), ("diffusion", Some("two".into()))] {
        let choice = choice(&folder(name), Options { identity, ..Default::default() }, library);
        let expected =
            NpzReader::open(&folder(name).join("expected.npz")).unwrap().matrix("curves").unwrap();
        let found =
            hear(choice.clone(), 33_000).unwrap().curves.slice_move(s![..expected.nrows(), ..]);
        assert_close(&found, &expected, 1e-3, name);
        assert!(!hear(choice, 160).unwrap().curves.is_empty());
    }
}

#[test]
fn our_engine_gives_what_onnx_runtime_gave_at_every_block_edge() {
    check_every_graph(None);
}

fn with_rnn_decoder() -> TempDir {
    let model = copy_of("two_file");
    fs::copy(folder("rnn_decoder.onnx"), model.path().join("animation_decoder.onnx")).unwrap();
    model
}

#[test]
#[ignore = "needs ALIVE_TEST_ONNXRUNTIME to name ONNX Runtime's library"]
fn onnx_runtime_runs_every_graph_and_the_one_that_our_engine_cannot() {
    let library = PathBuf::from(std::env::var_os("ALIVE_TEST_ONNXRUNTIME").unwrap());
    check_every_graph(Some(&library));
    assert_two_file(
        &hear(choice(with_rnn_decoder().path(), Options::default(), Some(&library)), 16_000)
            .unwrap(),
        "rnn",
    );
}

#[test]
fn a_renamed_tensor_is_bound_by_its_position() {
    let model = copy_of("two_file");
    replace(&model.path().join("animation_decoder.onnx"), "emotion_scalar.1", "emotion_scalar.7");
    assert_two_file(&hear(choice(model.path(), Options::default(), None), 160).unwrap(), "160");
}

#[test]
fn what_does_not_fit_is_named_on_loading() {
    let changed = |name: &str, file: &str, from: &str, to: &str| {
        let model = copy_of(name);
        replace(&model.path().join(file), from, to);
        model
    };
    let (swapped, cut) = (copy_of("two_file"), copy_of("whisper"));
    fs::copy(folder("two_file/audio_encoder.onnx"), swapped.path().join("animation_decoder.onnx"))
        .unwrap();
    fs::write(
        cut.path().join("model.safetensors"),
        &fs::read(folder("whisper/model.safetensors")).unwrap()[..9000],
    )
    .unwrap();
    let cases = [
        (with_rnn_decoder(), ["animation_decoder.onnx", "RNN", "--onnxruntime"]),
        (swapped, ["animation_decoder.onnx", "`audio_signal` [1, any]", "`style_id`"]),
        (
            changed("regression", "network_info.json", "8320", "8000"),
            ["network.onnx", "`input` [any, 1, 8320]", "[1, 1, 8000]"],
        ),
        (
            changed(
                "regression",
                "network_info.json",
                "\"result_eyes_size\": 4",
                "\"result_eyes_size\": 5",
            ),
            ["network.onnx", "[1, 1, 34]", "`result` [1, 1, 35]"],
        ),
        (
            changed("regression", "network_info.json", "skin\": 12", "skin\": 11"),
            ["model_data.npz", "`shapes_matrix_skin`", "990"],
        ),
        (
            changed("regression", "model_config.json", "calm", "wild"),
            ["implicit_emo_db.npz", "frame 2", "wild"],
        ),
        (
            changed("diffusion", "model_config_One.json", "skin_strength", "x"),
            ["model_config_One.json", "missing", "skin_strength"],
        ),
        (
            changed(
                "wav2vec2",
                "config.json",
                "\"intermediate_size\": 20",
                "\"intermediate_size\": 21",
            ),
            ["model.safetensors", "intermediate_dense", "[21, 12]"],
        ),
        (cut, ["model.safetensors", "cut short", "again"]),
        (tempfile::tempdir().unwrap(), ["no speech model", "model.json", "audio_encoder.onnx"]),
    ];
    for (model, words) in cases {
        let layer = model.path().join("config.json").exists().then_some(1);
        let message =
            hear(choice(model.path(), Options { layer, ..Default::default() }, None), 160)
                .unwrap_err();
        assert!(words.iter().all(|word| message.contains(word)), "{message}");
    }
    let misplaced =
        choice(&folder("two_file"), Options { layer: Some(1), ..Default::default() }, None);
    assert!(hear(misplaced, 160).unwrap_err().contains("has no `layer`"));
}

#[test]
fn identity_follows_content_and_settings_but_not_place() {
    let identity = |folder: &Path, layer| {
        choice(folder, Options { layer: Some(layer), ..Default::default() }, None)
            .open(None, &|_| ())
            .unwrap()
            .card()
            .identity
            .clone()
    };
    let (original, copy) = (identity(&folder("whisper"), 1), copy_of("whisper"));
    assert_eq!(identity(copy.path(), 1), original);
    assert_ne!(identity(copy.path(), 2), original);
    let mut weights = fs::read(copy.path().join("model.safetensors")).unwrap();
    weights[20_000] ^= 1;
    fs::write(copy.path().join("model.safetensors"), weights).unwrap();
    assert_ne!(identity(copy.path(), 1), original);
}

/// Layer 0 hears only its neighbourhood, so a click shows where the rows lie, in any block.
#[test]
fn an_encoders_rows_are_centred_on_their_times_across_blocks() {
    for name in ["whisper", "wav2vec2_large"] {
        let mut choice =
            choice(&folder(name), Options { layer: Some(0), ..Default::default() }, None);
        let (driver, file) = (choice.open(None, &|_| ()).unwrap(), NamedTempFile::new().unwrap());
        let heard = |click: Option<usize>| {
            // A steady tone keeps each block's level the same with the click and without.
            let mut samples = Vec::from_iter((0..640_000).map(|i| [0.3, 0.0, -0.3, 0.0][i % 4]));
            click.iter().for_each(|row| samples[320 * row - 20..320 * row + 20].fill(0.5));
            alive_media::write_wav(file.path(), &samples).unwrap();
            driver
                .hear(Sound::File(file.path()), &|_| ())
                .unwrap()
                .features
                .slice_move(ndarray::s![.., 128..])
        };
        let plain = heard(None);
        assert_eq!(plain.nrows(), 2000);
        for row in [30, 700, 1990] {
            let change = (heard(Some(row)) - &plain).abs().sum_axis(Axis(1));
            assert_eq!(
                (0..2000).max_by(|&a, &b| change[a].total_cmp(&change[b])),
                Some(row),
                "{name}"
            );
        }
        assert_eq!(
            driver.hear(Sound::File(sound(160).path()), &|_| ()).unwrap().features.dim(),
            (1, 128 + 12)
        );
    }
}

fn curves(file: &Path, samples: i64) -> Result<(Vec<String>, SpeechFeatures), String> {
    let heard = || {
        let driver = DriverChoice { model: Model::Curves, ..Default::default() }
            .open(Some(file), &|_| ())?;
        alive_speech::drivers::Result::Ok((
            driver.card().curves.clone(),
            driver.hear(Sound::File(sound(samples).path()), &|_| ())?,
        ))
    };
    heard().map_err(|error| error.to_string())
}

#[test]
fn curves_from_elsewhere_are_placed_by_their_own_times() {
    let file = NamedTempFile::new().unwrap();
    let read = |text: &str, samples| {
        fs::write(file.path(), text).unwrap();
        curves(file.path(), samples)
    };
    // NVIDIA's mouthClose holds some of the jaw's opening.
    let nim = ",timeCode,blendShapes.MouthClose,blendShapes.JawOpen\n0,0.0,0,0\n1,0.1,2e-1,0.3\n2,0.5,0,0\n";
    let json = r#"{"exportFps": 10, "facsNames": ["mouthClose", "jawOpen"], "weightMat": [[0, 0], [0.2, 0.5], [0.15, 0.375]]}"#;
    for text in [nim, json] {
        let (names, heard) = read(text, 8000).unwrap();
        assert!(names[0].eq_ignore_ascii_case("jawOpen"));
        assert_close(
            &heard.curves.select(Axis(0), &[2, 5, 10]),
            &ndarray::array![[0.2, 0.08], [0.5, 0.2], [0.375, 0.15]],
            1e-6,
            text,
        );
    }
    let faults = [
        (read(nim, 32_000), "the sound lasts 2.0 s"),
        (read(&nim.replace("0.5", "0.05"), 8000), "do not rise"),
        (read(&nim.replace("0.3", "30"), 8000), "from 0 to about 1"),
        (read(&json.replace("exportFps", "fps"), 8000), "no frame rate"),
        (read(&json.replace("0.2, ", ""), 8000), "frame 1 of `weightMat`"),
        (read("timeCode,blendShapes.JawOpen\n", 8000), "no frames"),
    ];
    for (result, words) in faults {
        assert!(
            result.as_ref().is_err_and(|message| message.contains(words)),
            "{words}: {result:?}"
        );
    }

    let mut cache = NpzWriter::create(file.path()).unwrap();
    let jaw = alive_rig::metahuman::raw_names()
        .iter()
        .position(|name| name.ends_with(".jawOpen"))
        .unwrap();
    cache
        .matrix(
            "raw",
            &Array2::from_shape_fn((11, 263), |(frame, c)| {
                f32::from(c == jaw) * frame as f32 / 10.0
            }),
        )
        .unwrap();
    cache.matrix("Z", &Array2::from_shape_fn((50, 4), |(row, _)| row as f32)).unwrap();
    cache.list("t", &Vec::from_iter((0..11).map(|frame| f64::from(frame) / 10.0))).unwrap();
    cache.array("t0", &[], [0.2f64]).unwrap();
    cache.finish().unwrap();
    let (names, heard) = curves(file.path(), 19_200).unwrap();
    let jaw = names.iter().position(|name| name.ends_with(".jawOpen")).unwrap();
    assert!(
        (heard.curves[(35, jaw)] - 0.5).abs() < 1e-5
            && (heard.features[(35, 3)] - 25.0).abs() < 1e-3
    );
    assert_eq!(CurveFile::read(file.path()).unwrap().times[0], 0.2);
}
