//! The wav2vec 2.0 speech encoder.

use rayon::prelude::*;
use serde::Deserialize;

use crate::SAMPLES_PER_ROW;
use crate::encoder::error::EncoderErrorKind;
use crate::encoder::ops::{EPSILON, Linear, Norm, gelu, zero_pad};
use crate::encoder::transformer::{self, Attention, Transformer, concat_columns};
use crate::encoder::weights::Weights;

/// This is 15 seconds, about the length of the utterances that the model was trained on.
pub(crate) const BLOCK_ROWS: usize = 750;

#[derive(Deserialize)]
pub(crate) struct Config {
    pub hidden_size: usize,
    pub num_hidden_layers: usize,
    num_attention_heads: usize,
    intermediate_size: usize,
    conv_dim: Vec<usize>,
    conv_kernel: Vec<u16>,
    conv_stride: Vec<u16>,
    num_conv_pos_embeddings: usize,
    num_conv_pos_embedding_groups: usize,
    /// With "group", the first convolution is normalised over time.
    /// With "layer", every convolution is normalised over channels.
    feat_extract_norm: String,
    do_stable_layer_norm: bool,
    hidden_act: String,
    feat_extract_activation: String,
    layer_norm_eps: f32,
}

impl Config {
    pub fn problem(&self) -> Option<&'static str> {
        let stride =
            self.conv_stride.iter().fold(1usize, |n, &stride| n.saturating_mul(stride.into()));
        let sizes = [self.hidden_size, self.intermediate_size, self.num_conv_pos_embeddings];
        let mut convolutions = self.conv_kernel.iter().zip(&self.conv_stride);
        let inconsistent = [self.conv_kernel.len(), self.conv_stride.len()]
            != [self.conv_dim.len(); 2]
            || convolutions.any(|(taps, stride)| taps < stride)
            || sizes.iter().chain(&self.conv_dim).any(|&size| size == 0)
            || !self.hidden_size.is_multiple_of(self.num_attention_heads)
            || !self.hidden_size.is_multiple_of(self.num_conv_pos_embedding_groups);
        let is_gelu = self.hidden_act == "gelu" && self.feat_extract_activation == "gelu";
        let checks = [
            (stride != SAMPLES_PER_ROW, "it does not give 50 rows a second"),
            (inconsistent, "its sizes do not fit together"),
            (!is_gelu, "its activation is not gelu"),
            (self.layer_norm_eps != EPSILON, "its layer_norm_eps is not 1e-5"),
        ];
        checks.into_iter().find_map(|(failed, problem)| failed.then_some(problem))
    }
}

pub(crate) struct Wav2Vec2 {
    convolutions: Vec<(Linear, Option<Norm>)>,
    norm_over_time: bool,
    /// The receptive field of the convolutions, in samples.
    receptive_field: usize,
    projection: (Norm, Linear),
    /// The positional embedding, as one convolution for each group of channels.
    position_groups: Vec<Linear>,
    position_taps: usize,
    width: usize,
    /// Post-norm models use the first norm, before the transformer. Pre-norm models use the
    /// second, after the transformer's last layer.
    norms: [Option<Norm>; 2],
    transformer: Transformer,
}

impl Wav2Vec2 {
    pub fn load(config: &Config, file: &Weights, layer: usize) -> Result<Self, EncoderErrorKind> {
        let (width, norm_first) = (config.hidden_size, config.do_stable_layer_norm);
        let norm_over_time = config.feat_extract_norm == "group";
        let (mut convolutions, mut channels, mut receptive_field, mut step) = (Vec::new(), 1, 1, 1);
        for (index, &dim) in config.conv_dim.iter().enumerate() {
            let [taps, stride] =
                [config.conv_kernel[index], config.conv_stride[index]].map(usize::from);
            let name = format!("feature_extractor.conv_layers.{index}");
            let sizes = [channels, taps, stride];
            let convolution = Linear::load_convolution(file, &format!("{name}.conv"), dim, sizes)?;
            let norm = (index == 0 || !norm_over_time)
                .then(|| Norm::load(file, &format!("{name}.layer_norm"), dim));
            convolutions.push((convolution, norm.transpose()?));
            (channels, receptive_field, step) =
                (dim, receptive_field + (taps - 1) * step, step * stride);
        }
        let layer_config = transformer::Config {
            width,
            heads: config.num_attention_heads,
            ffn_width: config.intermediate_size,
            norm_first,
            names: [
                "attention",
                "layer_norm",
                "feed_forward.intermediate_dense",
                "feed_forward.output_dense",
            ],
        };
        let norm =
            |used: bool| used.then(|| Norm::load(file, "encoder.layer_norm", width)).transpose();
        Ok(Self {
            convolutions,
            norm_over_time,
            receptive_field,
            projection: (
                Norm::load(file, "feature_projection.layer_norm", channels)?,
                Linear::load(file, &["feature_projection.projection".into()], channels, width)?,
            ),
            position_groups: load_position_groups(config, file)?,
            position_taps: config.num_conv_pos_embeddings,
            width,
            norms: [norm(!norm_first)?, norm(norm_first && layer == config.num_hidden_layers)?],
            transformer: Transformer::load(file, layer_config, layer)?,
        })
    }

    pub fn receptive_field(&self) -> usize {
        self.receptive_field
    }

    pub fn encode(&self, samples: &[f32], layers: &[usize]) -> Vec<Vec<f32>> {
        let mean_of = |value: &dyn Fn(f64) -> f64| {
            samples.iter().map(|&s| value(s.into())).sum::<f64>() / samples.len().max(1) as f64
        };
        let mean = mean_of(&|sample| sample);
        let std_dev = (mean_of(&|sample| (sample - mean).powi(2)) + 1e-7).sqrt();
        let mut hidden = Vec::from_iter(
            samples.iter().map(|&sample| ((f64::from(sample) - mean) / std_dev) as f32),
        );
        hidden.resize(hidden.len().max(self.receptive_field), 0.0);
        for (convolution, norm) in &self.convolutions {
            hidden = convolution.apply(&hidden);
            match norm {
                Some(norm) if self.norm_over_time => norm.normalise_columns(&mut hidden),
                Some(norm) => norm.normalise_rows(&mut hidden),
                None => {}
            }
            hidden = gelu(hidden);
        }
        self.projection.0.normalise_rows(&mut hidden);
        let mut hidden = self.projection.1.apply(&hidden);

        let size = self.width / self.position_groups.len();
        let group = |(index, convolution): (usize, &Linear)| {
            let channels = hidden.chunks(self.width).flat_map(|row| &row[index * size..][..size]);
            let channels = Vec::from_iter(channels.copied());
            convolution.apply(&zero_pad(&channels, self.position_taps / 2 * size))
        };
        let groups: Vec<Vec<f32>> =
            self.position_groups.par_iter().enumerate().map(group).collect();
        hidden
            .iter_mut()
            .zip(gelu(concat_columns(&groups, size)))
            .for_each(|(value, position)| *value += position);

        self.norms[0].iter().for_each(|norm| norm.normalise_rows(&mut hidden));
        let mut outputs = self.transformer.run(&mut hidden, layers, Attention::All);
        self.norms[1].iter().for_each(|norm| norm.normalise_rows(&mut hidden));
        outputs.push(hidden);
        outputs
    }
}

/// Loads the positional convolutions. They are stored with weight normalisation, as a magnitude
/// for each tap and a direction.
fn load_position_groups(config: &Config, file: &Weights) -> Result<Vec<Linear>, EncoderErrorKind> {
    let (width, taps) = (config.hidden_size, config.num_conv_pos_embeddings);
    let size = width / config.num_conv_pos_embedding_groups;
    let name = |part: &str| format!("encoder.pos_conv_embed.conv.{part}");
    let [magnitude, direction] = if file.has(&name("weight_g")) {
        ["weight_g", "weight_v"]
    } else {
        ["parametrizations.weight.original0", "parametrizations.weight.original1"]
    };
    let magnitudes = file.get(&name(magnitude), &[1, 1, taps])?;
    let mut weights = file.get(&name(direction), &[width, size, taps])?;
    let mut squares = vec![0.0; taps];
    for (&weight, tap) in weights.iter().zip((0..taps).cycle()) {
        squares[tap] += f64::from(weight).powi(2);
    }
    for (weight, tap) in weights.iter_mut().zip((0..taps).cycle()) {
        *weight *= magnitudes[tap] / squares[tap].sqrt().max(1e-12) as f32;
    }
    let bias = file.get(&name("bias"), &[width])?;
    let groups = weights.chunks(size * size * taps).zip(bias.chunks(size));
    Ok(groups.map(|(weights, bias)| Linear::new(weights, bias.into(), [size, taps, 1])).collect())
}
