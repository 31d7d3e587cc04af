//! The transformer layers that Whisper and wav2vec 2.0 share.

use rayon::prelude::*;
use rten_gemm::GemmOptions;
use rten_simd::SimdOp;
use rten_vecmath::Softmax;

use crate::encoder::error::EncoderErrorKind;
use crate::encoder::ops::{Linear, Norm, gelu, matrix, multiply, pack};
use crate::encoder::weights::Weights;

/// This many queries are scored at once, so that their scores stay in the CPU cache.
const QUERY_ROWS: usize = 96;

pub(crate) struct Config {
    pub width: usize,
    pub heads: usize,
    pub ffn_width: usize,
    /// Whether each residual block normalises its input (pre-norm) or its output.
    pub norm_first: bool,
    /// The tensors' names within a layer: attention, its norm, and the two linear layers.
    pub names: [&'static str; 4],
}

struct Layer {
    query_key_value: Linear,
    attention_out: Linear,
    ffn_in: Linear,
    ffn_out: Linear,
    norms: [Norm; 2],
}

/// The queries, keys and values of earlier rows, for each layer.
#[derive(Default)]
pub(crate) struct Memory {
    pub rows: usize,
    layers: Vec<Vec<f32>>,
}

/// The rows that a row attends to.
pub(crate) enum Attention<'a> {
    All,
    /// The rows are grouped in chunks of this length, and none attends to a later chunk.
    UpToChunk(usize),
    /// All the rows, and the first [`Memory::rows`] of those that came before. The memory gains the new rows.
    After(&'a mut Memory),
}

pub(crate) struct Transformer {
    config: Config,
    layers: Vec<Layer>,
}

impl Transformer {
    pub fn load(file: &Weights, config: Config, layers: usize) -> Result<Self, EncoderErrorKind> {
        let (width, [attention, norm, ffn_in, ffn_out]) = (config.width, config.names);
        let layer = |index: usize| {
            let name = |part: &str| format!("encoder.layers.{index}.{part}");
            let projection = |part: &str| name(&format!("{attention}.{part}_proj"));
            let qkv = ["q", "k", "v"].map(projection);
            Ok(Layer {
                query_key_value: Linear::load(file, &qkv, width, width)?,
                attention_out: Linear::load(file, &[projection("out")], width, width)?,
                ffn_in: Linear::load(file, &[name(ffn_in)], width, config.ffn_width)?,
                ffn_out: Linear::load(file, &[name(ffn_out)], config.ffn_width, width)?,
                norms: [
                    Norm::load(file, &name(norm), width)?,
                    Norm::load(file, &name("final_layer_norm"), width)?,
                ],
            })
        };
        Ok(Self { layers: (0..layers).map(layer).collect::<Result<_, _>>()?, config })
    }

    /// Runs every layer, and returns the input of each one whose index is in `kept`.
    pub fn run(
        &self,
        hidden: &mut [f32],
        kept: &[usize],
        mut attention: Attention,
    ) -> Vec<Vec<f32>> {
        let mut inputs = Vec::new();
        for (index, layer) in self.layers.iter().enumerate() {
            inputs.extend(kept.contains(&index).then(|| hidden.to_vec()));
            self.residual_block(hidden, &layer.norms[0], &layer.attention_out, |input| {
                let qkv = layer.query_key_value.apply(input);
                match &mut attention {
                    Attention::All => self.attend(&qkv, 0, usize::MAX),
                    Attention::UpToChunk(rows) => self.attend(&qkv, 0, *rows),
                    Attention::After(Memory { rows, layers }) => {
                        layers.resize(self.layers.len(), Vec::new());
                        layers[index].truncate(*rows * 3 * self.config.width);
                        layers[index].extend(qkv);
                        self.attend(&layers[index], *rows, usize::MAX)
                    }
                }
            });
            self.residual_block(hidden, &layer.norms[1], &layer.ffn_out, |input| {
                gelu(layer.ffn_in.apply(input))
            });
        }
        inputs
    }

    fn residual_block(
        &self,
        hidden: &mut [f32],
        norm: &Norm,
        output: &Linear,
        sublayer: impl FnOnce(&[f32]) -> Vec<f32>,
    ) {
        if self.config.norm_first {
            let mut normalised = hidden.to_vec();
            norm.normalise_rows(&mut normalised);
            output.add_to(&sublayer(&normalised), hidden);
        } else {
            output.add_to(&sublayer(hidden), hidden);
            norm.normalise_rows(hidden);
        }
    }

    /// Each row of `qkv` holds that row's queries, keys and values. Only rows from `first` get a result.
    fn attend(&self, qkv: &[f32], first: usize, chunk_rows: usize) -> Vec<f32> {
        let Config { width, heads, .. } = self.config;
        let (rows, dim, stride) = (qkv.len() / (3 * width), width / heads, 3 * width);
        let head = |head: usize| {
            let keys = pack(matrix(&qkv[width + head * dim..], [dim, rows], [1, stride]));
            let values = pack(matrix(&qkv[2 * width + head * dim..], [rows, dim], [stride, 1]));
            let (mut out, mut scores) =
                (vec![0.0; (rows - first) * dim], vec![0.0; QUERY_ROWS.min(rows - first) * rows]);
            for (block, out) in out.chunks_mut(QUERY_ROWS * dim).enumerate() {
                let (start, count) = (first + block * QUERY_ROWS, out.len() / dim);
                let queries = &qkv[start * stride + head * dim..];
                let scores = &mut scores[..count * rows];
                let options =
                    GemmOptions { alpha: (dim as f32).sqrt().recip(), ..Default::default() };
                multiply(scores, matrix(queries, [count, dim], [stride, 1]), &keys, options);
                for (row, scores) in (start..).zip(scores.chunks_mut(rows)) {
                    let (seen, unseen) =
                        scores.split_at_mut((row + 1).next_multiple_of(chunk_rows).min(rows));
                    Softmax::new_mut(seen).dispatch();
                    unseen.fill(0.0);
                }
                let attention = matrix(scores, [count, rows], [rows, 1]);
                multiply(out, attention, &values, GemmOptions::default());
            }
            out
        };
        concat_columns(&(0..heads).into_par_iter().map(head).collect::<Vec<_>>(), dim)
    }
}

/// Concatenates matrices side by side. They all have the same number of `columns`.
pub(crate) fn concat_columns(parts: &[Vec<f32>], columns: usize) -> Vec<f32> {
    let mut joined = Vec::with_capacity(parts.len() * parts[0].len());
    for start in (0..parts[0].len()).step_by(columns) {
        parts.iter().for_each(|part| joined.extend_from_slice(&part[start..start + columns]));
    }
    joined
}
