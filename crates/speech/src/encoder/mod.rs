//! Whisper's and wav2vec 2.0's encoders, run from their publishers' safetensors up to any layer.
//!
//! They run on rten's kernels, which keep pace with PyTorch's on a CPU. Rows are time, at 50 a second.

mod log_mel;
mod ops;
mod transformer;
mod wav2vec2;
mod weights;
mod whisper;

use std::path::{Path, PathBuf};

use ndarray::Array2;
use serde::Deserialize;

use wav2vec2::Wav2Vec2;
use weights::Weights;
use whisper::Whisper;

/// The files of a model's folder that are read: its sizes, then its weights.
pub const FILES: [&str; 2] = ["config.json", "model.safetensors"];
pub const SAMPLES_PER_ROW: usize = 320;

#[derive(Debug, thiserror::Error)]
#[error("{}: {fault}", path.display())]
pub struct EncoderError {
    pub path: PathBuf,
    pub fault: Fault,
}

#[derive(Debug, thiserror::Error)]
pub enum Fault {
    #[error("cannot be read ({0}). Copy or download the model again")]
    Unreadable(String),
    #[error("is not a Whisper or wav2vec 2.0 model that alive can run ({0}). Choose another")]
    Unsupported(String),
    #[error(
        "has {layers} layers, so there is no layer {layer}. Give `layer` a number from 0 to {layers}"
    )]
    NoSuchLayer { layer: usize, layers: usize },
}

#[derive(Deserialize)]
#[serde(tag = "model_type", rename_all = "lowercase")]
enum Config {
    Whisper(whisper::Config),
    Wav2vec2(wav2vec2::Config),
}

enum Model {
    Whisper(Whisper),
    Wav2Vec2(Wav2Vec2),
}

pub struct Encoder {
    model: Model,
    /// "whisper" or "wav2vec2".
    pub family: &'static str,
    /// The layers that are run. 0 gives what the first one would read.
    pub layer: usize,
    pub layers: usize,
    pub width: usize,
}

impl Encoder {
    /// Without a `layer`, takes the one that is usually best for a mouth: early ones beat the last.
    pub fn load(folder: &Path, layer: Option<usize>) -> Result<Self, EncoderError> {
        let [config_path, weights_path] = FILES.map(|name| folder.join(name));
        let in_config = |fault| EncoderError { path: config_path.clone(), fault };
        let text = std::fs::read(&config_path)
            .map_err(|cause| in_config(Fault::Unreadable(cause.to_string())))?;
        let text = text.strip_prefix(b"\xef\xbb\xbf").unwrap_or(&text);
        let config = serde_json::from_slice(text)
            .map_err(|cause| in_config(Fault::Unsupported(cause.to_string())))?;
        let (family, layers, usual, width, misfit) = match &config {
            Config::Whisper(c) => {
                ("whisper", c.encoder_layers, c.encoder_layers.div_ceil(3), c.d_model, c.misfit())
            }
            Config::Wav2vec2(c) => (
                "wav2vec2",
                c.num_hidden_layers,
                c.num_hidden_layers / 3,
                c.hidden_size,
                c.misfit(),
            ),
        };
        let layer = layer.unwrap_or(usual);
        if let Some(cause) = misfit {
            return Err(in_config(Fault::Unsupported(cause.into())));
        } else if layer > layers {
            return Err(in_config(Fault::NoSuchLayer { layer, layers }));
        }
        let model = Weights::open(&weights_path).and_then(|weights| match &config {
            Config::Whisper(config) => Whisper::load(config, &weights, layer).map(Model::Whisper),
            Config::Wav2vec2(config) => {
                Wav2Vec2::load(config, &weights, layer).map(Model::Wav2Vec2)
            }
        });
        let model = model.map_err(|fault| EncoderError { path: weights_path, fault })?;
        Ok(Self { model, family, layer, layers, width })
    }

    /// The most rows that are heard at once.
    pub fn block_rows(&self) -> usize {
        match &self.model {
            Model::Whisper(whisper) => whisper.rows(),
            Model::Wav2Vec2(_) => wav2vec2::BLOCK_ROWS,
        }
    }

    /// The samples to give [`Encoder::encode`] for some rows, so that row `k` is centred on sample `320 k`.
    pub fn samples_for(&self, rows: std::ops::Range<usize>) -> std::ops::Range<i64> {
        let [first, end] = [rows.start, rows.end].map(|row| (row * SAMPLES_PER_ROW) as i64);
        match &self.model {
            Model::Whisper(_) => first..end,
            Model::Wav2Vec2(model) => {
                let half = model.field().div_ceil(2) as i64;
                first - half..end - SAMPLES_PER_ROW as i64 + half
            }
        }
    }

    /// What the publishers' code gives as `hidden_states[layer]` for one block of 16 kHz samples.
    ///
    /// For Whisper, that code first fills the block up with silence, and this does not.
    pub fn encode(&self, samples: &[f32]) -> Array2<f32> {
        let values = match &self.model {
            Model::Whisper(model) => model.encode(samples),
            Model::Wav2Vec2(model) => model.encode(samples),
        };
        Array2::from_shape_vec((values.len() / self.width, self.width), values).expect("whole rows")
    }
}
