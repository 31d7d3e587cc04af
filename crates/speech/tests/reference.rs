//! Against what `transformers` gives for the tiny models that `tools/make_encoders.py` wrote.

use std::path::{Path, PathBuf};

use alive_files::arrays::NpzReader;
use alive_speech::encoder::Encoder;

fn folder(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/models").join(name)
}

#[test]
fn every_layer_matches_the_reference() {
    let sample =
        |i: i64| (((i * i / 9973 + 31 * i) % 2001 - 1000) * (1 + i / 1700 % 7)) as f32 / 32768.0;
    let sound = Vec::from_iter((0..24_000).map(sample));
    for name in ["whisper", "wav2vec2", "wav2vec2_large"] {
        let mut file = NpzReader::open(&folder(name).join("expected.npz")).unwrap();
        for (layer, expected) in
            file.array::<f32>("layers", &[Some(3), None, None]).unwrap().outer_iter().enumerate()
        {
            let (encoder, mut sound) =
                (Encoder::load(&folder(name), Some(layer)).unwrap(), sound.clone());
            let mut found = encoder.encode(&sound);
            if name == "whisper" {
                sound.resize(encoder.block_rows() * alive_speech::encoder::SAMPLES_PER_ROW, 0.0);
                found = encoder.encode(&sound).slice_move(ndarray::s![..found.nrows(), ..]);
            }
            assert_eq!(found.shape(), expected.shape());
            let miss = found.iter().zip(&expected).map(|(a, b)| (a - b).abs()).fold(0.0, f32::max);
            assert!(miss < 2e-4, "{name}, layer {layer}: {miss}");
        }
    }
}

#[test]
fn a_layer_past_the_last_is_refused() {
    let message = Encoder::load(&folder("whisper"), Some(3)).err().unwrap().to_string();
    assert!(message.contains("config.json") && message.contains("from 0 to 2"), "{message}");
}
