//! Whisper's speech encoder.

use serde::Deserialize;

use crate::SAMPLES_PER_ROW;
use crate::encoder::error::EncoderErrorKind;
use crate::encoder::log_mel::log_mel;
use crate::encoder::ops::{Linear, Norm, gelu, zero_pad};
use crate::encoder::transformer::{self, Attention, Transformer};
use crate::encoder::weights::Weights;

#[derive(Deserialize)]
pub(crate) struct Config {
    pub d_model: usize,
    pub encoder_layers: usize,
    encoder_attention_heads: usize,
    encoder_ffn_dim: usize,
    num_mel_bins: usize,
    max_source_positions: usize,
    activation_function: String,
}

impl Config {
    pub fn problem(&self) -> Option<&'static str> {
        let sizes =
            [self.d_model, self.encoder_ffn_dim, self.num_mel_bins, self.max_source_positions / 50];
        if sizes.contains(&0) || !self.d_model.is_multiple_of(self.encoder_attention_heads) {
            return Some("its sizes do not fit together");
        }
        (self.activation_function != "gelu").then_some("its activation is not gelu")
    }
}

pub(crate) struct Whisper {
    bands: usize,
    width: usize,
    convolutions: [Linear; 2],
    positions: Vec<f32>,
    transformer: Transformer,
    /// The final norm applies only to the last layer's output.
    final_norm: Option<Norm>,
}

impl Whisper {
    pub fn load(config: &Config, file: &Weights, layer: usize) -> Result<Self, EncoderErrorKind> {
        let (width, bands) = (config.d_model, config.num_mel_bins);
        let layer_config = transformer::Config {
            width,
            heads: config.encoder_attention_heads,
            ffn_width: config.encoder_ffn_dim,
            norm_first: true,
            names: ["self_attn", "self_attn_layer_norm", "fc1", "fc2"],
        };
        Ok(Self {
            bands,
            width,
            convolutions: [
                Linear::load_convolution(file, "encoder.conv1", width, [bands, 3, 1])?,
                Linear::load_convolution(file, "encoder.conv2", width, [width, 3, 2])?,
            ],
            positions: file
                .get("encoder.embed_positions.weight", &[config.max_source_positions, width])?,
            transformer: Transformer::load(file, layer_config, layer)?,
            final_norm: (layer == config.encoder_layers)
                .then(|| Norm::load(file, "encoder.layer_norm", width))
                .transpose()?,
        })
    }

    pub fn rows(&self) -> usize {
        self.positions.len() / self.width
    }

    /// Skips Whisper's usual padding to 30 s, so a sentence encodes about ten times faster.
    /// The rows before `first_row` give only context, and are left out.
    pub fn encode(
        &self,
        samples: &[f32],
        first_row: usize,
        layers: &[usize],
        attention: Attention,
    ) -> Vec<Vec<f32>> {
        let mel = log_mel(samples, 2 * samples.len().div_ceil(SAMPLES_PER_ROW), self.bands);
        // The convolutions reach one row back.
        let margin = first_row.min(1);
        let mel = &mel[2 * (first_row - margin) * self.bands..];
        let first = gelu(self.convolutions[0].apply(&zero_pad(mel, self.bands)));
        let mut hidden = gelu(self.convolutions[1].apply(&zero_pad(&first, self.width)));
        hidden.drain(..margin * self.width);
        let start = if let Attention::After(memory) = &attention { memory.rows } else { 0 };
        for (position, row) in (start..).zip(hidden.chunks_mut(self.width)) {
            let position = &self.positions[position.min(self.rows() - 1) * self.width..];
            row.iter_mut().zip(position).for_each(|(value, position)| *value += position);
        }
        let mut outputs = self.transformer.run(&mut hidden, layers, attention);
        self.final_norm.iter().for_each(|norm| norm.normalise_rows(&mut hidden));
        outputs.push(hidden);
        outputs
    }
}
