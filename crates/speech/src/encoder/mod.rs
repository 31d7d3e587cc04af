//! Runs Whisper and wav2vec 2.0 encoders from their published safetensors, up to any layer.
//!
//! The encoders output 50 rows a second. They use rten's kernels, which match PyTorch's CPU speed.

mod error;
mod layers;
mod log_mel;
mod ops;
mod transformer;
mod wav2vec2;
mod weights;
mod whisper;

use std::path::Path;

use ndarray::Array2;
use serde::Deserialize;
use serde_json::Value;

use crate::SAMPLES_PER_ROW;
use transformer::concat_columns;
pub(crate) use transformer::{Attention, Memory};
use wav2vec2::Wav2Vec2;
use weights::Weights;
use whisper::Whisper;

pub use error::{EncoderError, EncoderErrorKind};
pub use layers::Layers;

pub const FILES: [&str; 2] = ["config.json", "model.safetensors"];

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
    /// Either "whisper" or "wav2vec2".
    pub family: &'static str,
    pub layers: Layers,
    /// The number of layers that the model has.
    pub depth: usize,
    /// The number of features, from all of `layers` together.
    pub width: usize,
}

fn read_config(path: &Path) -> Result<Value, EncoderError> {
    let unreadable = |cause: String| EncoderError {
        path: path.into(),
        kind: EncoderErrorKind::Unreadable(cause),
    };
    let text = std::fs::read(path).map_err(|cause| unreadable(cause.to_string()))?;
    serde_json::from_str(&alive_files::text::decode_lossy(&text))
        .map_err(|cause| unreadable(cause.to_string()))
}

/// Fails if `config.json` describes a model whose true features [`Encoder`] would not give.
pub(crate) fn check_family(config_path: &Path) -> Result<(), EncoderError> {
    let config = read_config(config_path)?;
    let cause = match config["model_type"].as_str() {
        Some("wav2vec2") if !config["adapter_attn_dim"].is_null() => {
            "it has an adapter in each layer, as MMS does".into()
        }
        Some("whisper" | "wav2vec2") => return Ok(()),
        Some("hubert") => "it is a HuBERT model".into(),
        Some("wavlm") => "it is a WavLM model".into(),
        Some(other) => format!("its family is {other:?}"),
        None => "it has no `model_type`".into(),
    };
    Err(EncoderError { path: config_path.into(), kind: EncoderErrorKind::Unsupported(cause) })
}

/// Returns the layers to train a new model on, if they are not the default of [`Encoder::load`].
pub(crate) fn best_layers(config_path: &Path) -> Result<Option<Layers>, EncoderError> {
    let depth = read_config(config_path)?["encoder_layers"].as_u64();
    let thirds = |depth: u64| [1, 2].map(|thirds| (thirds * depth).div_ceil(3) as usize);
    Ok(depth.map(|depth| Layers::Several(thirds(depth).into())))
}

impl Encoder {
    /// The default is the layer a third of the way in, because early layers suit lip sync best.
    pub fn load(folder: &Path, layers: Option<Layers>) -> Result<Self, EncoderError> {
        let [config_path, weights_path] = FILES.map(|name| folder.join(name));
        let config_error = |kind| EncoderError { path: config_path.clone(), kind };
        let config = serde_json::from_value(read_config(&config_path)?)
            .map_err(|cause| config_error(EncoderErrorKind::Unsupported(cause.to_string())))?;
        let (family, depth, width, problem) = match &config {
            Config::Whisper(c) => ("whisper", c.encoder_layers, c.d_model, c.problem()),
            Config::Wav2vec2(c) => ("wav2vec2", c.num_hidden_layers, c.hidden_size, c.problem()),
        };
        let layers = layers.unwrap_or(Layers::One(match config {
            Config::Whisper(_) => depth.div_ceil(3),
            Config::Wav2vec2(_) => depth / 3,
        }));
        let layer = layers.ascending().pop().unwrap_or(depth + 1);
        if let Some(cause) = problem {
            return Err(config_error(EncoderErrorKind::Unsupported(cause.into())));
        } else if layer > depth {
            return Err(config_error(EncoderErrorKind::NoSuchLayer { layer, layers: depth }));
        }
        let model = Weights::open(&weights_path).and_then(|weights| match &config {
            Config::Whisper(c) => Whisper::load(c, &weights, layer).map(Model::Whisper),
            Config::Wav2vec2(c) => Wav2Vec2::load(c, &weights, layer).map(Model::Wav2Vec2),
        });
        let model = model.map_err(|kind| EncoderError { path: weights_path, kind })?;
        Ok(Self { model, family, width: width * layers.ascending().len(), layers, depth })
    }

    /// The maximum number of rows that can be encoded at once.
    pub fn block_rows(&self) -> usize {
        match &self.model {
            Model::Whisper(whisper) => whisper.rows(),
            Model::Wav2Vec2(_) => wav2vec2::BLOCK_ROWS,
        }
    }

    /// Returns the sample range to encode for `rows`, so that row `k` is centred on sample `320 k`.
    pub fn samples_for(&self, rows: std::ops::Range<usize>) -> std::ops::Range<i64> {
        let [first, end] = [rows.start, rows.end].map(|row| (row * SAMPLES_PER_ROW) as i64);
        match &self.model {
            Model::Whisper(_) => first..end,
            Model::Wav2Vec2(model) => {
                let half = model.receptive_field().div_ceil(2) as i64;
                first - half..end - SAMPLES_PER_ROW as i64 + half
            }
        }
    }

    /// Encodes one block of 16 kHz samples. Each layer gives its `hidden_states` in `transformers`.
    ///
    /// Unlike `transformers`, this does not pad Whisper's input with silence.
    pub fn encode(&self, samples: &[f32]) -> Array2<f32> {
        self.encode_with(samples, 0, Attention::All)
    }

    /// Whether [`Self::encode_with`] heeds its arguments. wav2vec 2.0 normalises over a whole block, so it cannot.
    pub(crate) fn can_follow_live(&self) -> bool {
        matches!(self.model, Model::Whisper(_))
    }

    pub(crate) fn encode_with(
        &self,
        samples: &[f32],
        first_row: usize,
        attention: Attention,
    ) -> Array2<f32> {
        let layers = self.layers.ascending();
        let outputs = match &self.model {
            Model::Whisper(model) => model.encode(samples, first_row, &layers, attention),
            Model::Wav2Vec2(model) => model.encode(samples, &layers),
        };
        let values = concat_columns(&outputs, self.width / layers.len());
        Array2::from_shape_vec((values.len() / self.width, self.width), values).expect("whole rows")
    }
}
