//! Checks each driver on the small models in `tests/models` against outputs stored by `tools/`.

use std::fs;
use std::path::{Path, PathBuf};

use alive_files::arrays::{NpzReader, NpzWriter};
use alive_media::Audio;
use alive_speech::drivers::{CurveFile, DriverChoice, Model, Options};
use alive_speech::encoder::{Encoder, Layers};
use alive_speech::{SAMPLES_PER_ROW, SpeechFeatures};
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

/// Returns one sample of the test audio that the scripts in `tools/` use.
fn test_sample(i: i64) -> i16 {
    (((i * i / 9973 + 31 * i) % 2001 - 1000) * (1 + i / 1700 % 7)) as i16
}

fn test_audio(samples: i64) -> NamedTempFile {
    let file = NamedTempFile::new().unwrap();
    let spec = hound::WavSpec {
        channels: 1,
        sample_rate: 16_000,
        bits_per_sample: 16,
        sample_format: hound::SampleFormat::Int,
    };
    let mut writer = hound::WavWriter::create(file.path(), spec).unwrap();
    (0..samples).for_each(|i| writer.write_sample(test_sample(i)).unwrap());
    writer.finalize().unwrap();
    file
}

fn choice(folder: &Path, options: Options, library: Option<&Path>) -> DriverChoice {
    DriverChoice { model: Model::from_path(folder), options, onnxruntime: library.map(Into::into) }
}

fn with_layer(folder: &Path, layer: Option<usize>) -> DriverChoice {
    choice(folder, Options { layer: layer.map(Layers::One), ..Default::default() }, None)
}

fn encode(mut choice: DriverChoice, samples: i64) -> Result<SpeechFeatures, String> {
    let driver = choice.open(None, &|_| ()).map_err(|error| error.to_string())?;
    Ok(driver.encode(Audio::File(test_audio(samples).path()), &|_| ()).unwrap())
}

#[track_caller]
fn assert_close(actual: &Array2<f32>, expected: &Array2<f32>, tolerance: f32, case: &str) {
    assert_eq!(actual.dim(), expected.dim(), "{case}");
    let errors = actual - expected;
    assert!(errors.iter().all(|error| error.abs() < tolerance), "{case}: {errors:.4}");
}

fn assert_two_file(encoded: &SpeechFeatures, case: &str) {
    let mut file = NpzReader::open(&folder("two_file/expected.npz")).unwrap();
    let rows = Vec::from_iter(
        file.list::<u32>(&format!("rows_{case}")).unwrap().into_iter().map(|row| row as usize),
    );
    assert_eq!(encoded.features.dim(), (rows[rows.len() - 1] + 1, 512), "{case}");
    let actual = concatenate![Axis(1), encoded.features.slice(s![.., ..8]), encoded.curves]
        .select(Axis(0), &rows);
    assert_close(&actual, &file.matrix(&format!("values_{case}")).unwrap(), 1e-3, case);
}

fn check_every_graph(library: Option<&Path>) {
    for samples in [160, 479_840, 480_000, 480_160, 480_320, 976_160] {
        let excited = Options {
            mood: Some("Excited".into()),
            mood_strength: Some(0.5),
            ..Default::default()
        };
        let options = if samples > 900_000 { excited } else { Options::default() };
        let encoded = encode(choice(&folder("two_file"), options, library), samples).unwrap();
        assert_two_file(&encoded, &samples.to_string());
    }
    for (name, identity) in [("regression", None), ("diffusion", Some("two".into()))] {
        let choice = choice(&folder(name), Options { identity, ..Default::default() }, library);
        let expected =
            NpzReader::open(&folder(name).join("expected.npz")).unwrap().matrix("curves").unwrap();
        let actual =
            encode(choice.clone(), 33_000).unwrap().curves.slice_move(s![..expected.nrows(), ..]);
        assert_close(&actual, &expected, 1e-3, name);
        assert!(!encode(choice, 160).unwrap().curves.is_empty());
    }
}

#[test]
fn the_built_in_engine_matches_onnx_runtime_at_every_block_edge() {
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
    let model = with_rnn_decoder();
    let encoded = encode(choice(model.path(), Options::default(), Some(&library)), 16_000).unwrap();
    assert_two_file(&encoded, "rnn");
}

#[test]
fn a_renamed_tensor_is_bound_by_its_position() {
    let model = copy_of("two_file");
    replace(&model.path().join("animation_decoder.onnx"), "emotion_scalar.1", "emotion_scalar.7");
    assert_two_file(&encode(choice(model.path(), Options::default(), None), 160).unwrap(), "160");
}

#[test]
fn loading_errors_name_the_file_and_the_cause() {
    let edited_copy = |name: &str, file: &str, from: &str, to: &str| {
        let model = copy_of(name);
        replace(&model.path().join(file), from, to);
        model
    };
    let (swapped, truncated) = (copy_of("two_file"), copy_of("whisper"));
    fs::copy(folder("two_file/audio_encoder.onnx"), swapped.path().join("animation_decoder.onnx"))
        .unwrap();
    let weights = fs::read(folder("whisper/model.safetensors")).unwrap();
    fs::write(truncated.path().join("model.safetensors"), &weights[..9000]).unwrap();
    let cases = [
        (with_rnn_decoder(), ["animation_decoder.onnx", "RNN", "--onnxruntime"]),
        (swapped, ["animation_decoder.onnx", "`audio_signal` [1, any]", "`style_id`"]),
        (
            edited_copy("regression", "network_info.json", "8320", "8000"),
            ["network.onnx", "`input` [any, 1, 8320]", "[1, 1, 8000]"],
        ),
        (
            edited_copy("regression", "network_info.json", "eyes_size\": 4", "eyes_size\": 5"),
            ["network.onnx", "[1, 1, 34]", "`result` [1, 1, 35]"],
        ),
        (
            edited_copy("regression", "network_info.json", "skin\": 12", "skin\": 11"),
            ["model_data.npz", "`shapes_matrix_skin`", "990"],
        ),
        (
            edited_copy("regression", "model_config.json", "calm", "wild"),
            ["implicit_emo_db.npz", "frame 2", "wild"],
        ),
        (
            edited_copy("diffusion", "model_config_One.json", "skin_strength", "x"),
            ["model_config_One.json", "missing", "skin_strength"],
        ),
        (
            edited_copy("wav2vec2", "config.json", "mediate_size\": 20", "mediate_size\": 21"),
            ["model.safetensors", "intermediate_dense", "[21, 12]"],
        ),
        (truncated, ["model.safetensors", "cut short", "again"]),
        (tempfile::tempdir().unwrap(), ["no speech model", "model.json", "audio_encoder.onnx"]),
    ];
    for (model, words) in cases {
        let layer = model.path().join("config.json").exists().then_some(1);
        let message = encode(with_layer(model.path(), layer), 160).unwrap_err();
        assert!(words.iter().all(|word| message.contains(word)), "{message}");
    }
    let misplaced = with_layer(&folder("two_file"), Some(1));
    assert!(encode(misplaced, 160).unwrap_err().contains("has no `layer`"));
}

#[test]
fn identity_depends_on_content_and_settings_but_not_on_the_path() {
    let identity = |folder: &Path, layer| {
        with_layer(folder, Some(layer)).open(None, &|_| ()).unwrap().info().identity.clone()
    };
    let (original, copy) = (identity(&folder("whisper"), 1), copy_of("whisper"));
    assert_eq!(identity(copy.path(), 1), original);
    assert_ne!(identity(copy.path(), 2), original);
    let mut weights = fs::read(copy.path().join("model.safetensors")).unwrap();
    weights[20_000] ^= 1;
    fs::write(copy.path().join("model.safetensors"), weights).unwrap();
    assert_ne!(identity(copy.path(), 1), original);
}

/// Layer 0 depends only on nearby samples, so a click changes the row at its time the most.
#[test]
fn an_encoders_rows_are_centred_on_their_times_across_blocks() {
    for name in ["whisper", "wav2vec2_large"] {
        let mut choice = with_layer(&folder(name), Some(0));
        let (driver, file) = (choice.open(None, &|_| ()).unwrap(), NamedTempFile::new().unwrap());
        let encoded = |click: Option<usize>| {
            // A steady tone keeps each block's level the same with the click and without.
            let mut samples = Vec::from_iter((0..640_000).map(|i| [0.3, 0.0, -0.3, 0.0][i % 4]));
            click.iter().for_each(|row| samples[320 * row - 20..320 * row + 20].fill(0.5));
            alive_media::write_wav(file.path(), &samples).unwrap();
            let features = driver.encode(Audio::File(file.path()), &|_| ()).unwrap().features;
            features.slice_move(s![.., 128..])
        };
        let baseline = encoded(None);
        assert_eq!(baseline.nrows(), 2000);
        for row in [30, 700, 1990] {
            let change = (encoded(Some(row)) - &baseline).abs().sum_axis(Axis(1));
            let peak = (0..2000).max_by(|&a, &b| change[a].total_cmp(&change[b]));
            assert_eq!(peak, Some(row), "{name}");
        }
        let short = driver.encode(Audio::File(test_audio(160).path()), &|_| ()).unwrap();
        assert_eq!(short.features.dim(), (1, 128 + 12));
    }
}

fn encode_curves(file: &Path, samples: i64) -> Result<(Vec<String>, SpeechFeatures), String> {
    let encoded = || {
        let driver = DriverChoice { model: Model::Curves, ..Default::default() }
            .open(Some(file), &|_| ())?;
        alive_speech::drivers::Result::Ok((
            driver.info().curves.clone(),
            driver.encode(Audio::File(test_audio(samples).path()), &|_| ())?,
        ))
    };
    encoded().map_err(|error| error.to_string())
}

#[test]
fn curve_files_are_resampled_from_their_timestamps() {
    let file = NamedTempFile::new().unwrap();
    let read = |text: &str, samples| {
        fs::write(file.path(), text).unwrap();
        encode_curves(file.path(), samples)
    };
    // NVIDIA's mouthClose also opens the jaw, so the CSV's jawOpen is smaller than the JSON's.
    let nim = ",timeCode,blendShapes.MouthClose,blendShapes.JawOpen\n0,0.0,0,0\n1,0.1,2e-1,0.3\n2,0.5,0,0\n";
    let json = r#"{"exportFps": 10, "facsNames": ["mouthClose", "jawOpen"], "weightMat": [[0, 0], [0.2, 0.5], [0.15, 0.375]]}"#;
    for text in [nim, json] {
        let (names, encoded) = read(text, 8000).unwrap();
        assert!(names[0].eq_ignore_ascii_case("jawOpen"));
        assert_close(
            &encoded.curves.select(Axis(0), &[2, 5, 10]),
            &ndarray::array![[0.2, 0.08], [0.5, 0.2], [0.375, 0.15]],
            1e-6,
            text,
        );
    }
    let failures = [
        (read(nim, 32_000), "the audio lasts 2.0 s"),
        (read(&nim.replace("0.5", "0.05"), 8000), "do not rise"),
        (read(&nim.replace("0.3", "30"), 8000), "from 0 to about 1"),
        (read(&json.replace("exportFps", "fps"), 8000), "no frame rate"),
        (read(&json.replace("0.2, ", ""), 8000), "frame 1 of `weightMat`"),
        (read("timeCode,blendShapes.JawOpen\n", 8000), "no frames"),
    ];
    for (result, words) in failures {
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
    let raw = Array2::from_shape_fn((11, 263), |(row, c)| f32::from(c == jaw) * row as f32 / 10.0);
    cache.matrix("raw", &raw).unwrap();
    cache.matrix("Z", &Array2::from_shape_fn((50, 4), |(row, _)| row as f32)).unwrap();
    cache.list("t", &Vec::from_iter((0..11).map(|frame| f64::from(frame) / 10.0))).unwrap();
    cache.array("t0", &[], [0.2f64]).unwrap();
    cache.finish().unwrap();
    let (names, encoded) = encode_curves(file.path(), 19_200).unwrap();
    let jaw = names.iter().position(|name| name.ends_with(".jawOpen")).unwrap();
    assert!((encoded.curves[(35, jaw)] - 0.5).abs() < 1e-5);
    assert!((encoded.features[(35, 3)] - 25.0).abs() < 1e-3);
    assert_eq!(CurveFile::read(file.path()).unwrap().times[0], 0.2);
}

/// The reference is the output of `transformers`, stored by `tools/make_encoders.py`.
#[test]
fn every_layer_matches_the_reference() {
    let samples = Vec::from_iter((0..24_000).map(|i| f32::from(test_sample(i)) / 32768.0));
    for name in ["whisper", "wav2vec2", "wav2vec2_large"] {
        let mut file = NpzReader::open(&folder(name).join("expected.npz")).unwrap();
        let layers = file.array::<f32>("layers", &[Some(3), None, None]).unwrap();
        for (layer, expected) in layers.outer_iter().enumerate() {
            let (encoder, mut samples) =
                (Encoder::load(&folder(name), Some(Layers::One(layer))).unwrap(), samples.clone());
            let mut actual = encoder.encode(&samples);
            if name == "whisper" {
                samples.resize(encoder.block_rows() * SAMPLES_PER_ROW, 0.0);
                actual = encoder.encode(&samples).slice_move(s![..actual.nrows(), ..]);
            }
            assert_eq!(actual.shape(), expected.shape());
            let error = actual.iter().zip(expected).map(|(a, b)| (a - b).abs()).fold(0.0, f32::max);
            assert!(error < 2e-4, "{name}, layer {layer}: {error}");
        }
    }
}

#[test]
fn a_layer_past_the_last_is_refused() {
    let message =
        Encoder::load(&folder("whisper"), Some(Layers::One(3))).err().unwrap().to_string();
    assert!(message.contains("config.json") && message.contains("from 0 to 2"), "{message}");
}

#[test]
fn several_layers_give_each_ones_features_side_by_side() {
    let samples = Vec::from_iter((0..8000).map(|i| f32::from(test_sample(i)) / 32768.0));
    for name in ["whisper", "wav2vec2_large"] {
        let encode = |layers| Encoder::load(&folder(name), Some(layers)).unwrap().encode(&samples);
        let [first, last] = [0, 2].map(|layer| encode(Layers::One(layer)));
        let expected = ndarray::concatenate![ndarray::Axis(1), first, last];
        assert_eq!(encode(Layers::Several(vec![2, 0])), expected);
    }
}
