//! The stack of attention layers that both encoders end in.

use rayon::prelude::*;
use rten_gemm::GemmOptions;
use rten_simd::SimdOp;
use rten_vecmath::Softmax;

use crate::encoder::error::EncoderErrorKind;
use crate::encoder::ops::{Linear, Norm, gelu, matrix, multiply, pack};
use crate::encoder::weights::Weights;

/// This many queries are scored at once, so that their scores stay in the CPU cache.
const QUERY_ROWS: usize = 96;

pub(crate) struct Shape {
    pub width: usize,
    pub heads: usize,
    pub hidden: usize,
    /// Whether each residual block normalises its input (pre-norm) or its output.
    pub norm_first: bool,
    /// The tensors' names within a layer: attention, its norm, and the two linear layers.
    pub names: [&'static str; 4],
}

struct Layer {
    query_key_value: Linear,
    attention_out: Linear,
    expand: Linear,
    contract: Linear,
    norms: [Norm; 2],
}

pub(crate) struct Transformer {
    shape: Shape,
    layers: Vec<Layer>,
}

impl Transformer {
    pub fn load(file: &Weights, shape: Shape, layers: usize) -> Result<Self, EncoderErrorKind> {
        let (width, [attention, norm, expand, contract]) = (shape.width, shape.names);
        let layer = |index: usize| {
            let name = |part: &str| format!("encoder.layers.{index}.{part}");
            let projection = |part: &str| name(&format!("{attention}.{part}_proj"));
            let qkv = ["q", "k", "v"].map(projection);
            Ok(Layer {
                query_key_value: Linear::load(file, &qkv, width, width)?,
                attention_out: Linear::load(file, &[projection("out")], width, width)?,
                expand: Linear::load(file, &[name(expand)], width, shape.hidden)?,
                contract: Linear::load(file, &[name(contract)], shape.hidden, width)?,
                norms: [
                    Norm::load(file, &name(norm), width)?,
                    Norm::load(file, &name("final_layer_norm"), width)?,
                ],
            })
        };
        Ok(Self { layers: (0..layers).map(layer).collect::<Result<_, _>>()?, shape })
    }

    pub fn run(&self, stream: &mut [f32]) {
        for layer in &self.layers {
            self.residual_block(stream, &layer.norms[0], &layer.attention_out, |input| {
                self.attend(&layer.query_key_value.apply(input))
            });
            self.residual_block(stream, &layer.norms[1], &layer.contract, |input| {
                gelu(layer.expand.apply(input))
            });
        }
    }

    fn residual_block(
        &self,
        stream: &mut [f32],
        norm: &Norm,
        output: &Linear,
        inner: impl Fn(&[f32]) -> Vec<f32>,
    ) {
        if self.shape.norm_first {
            let mut normalised = stream.to_vec();
            norm.normalise_rows(&mut normalised);
            output.add_to(&inner(&normalised), stream);
        } else {
            output.add_to(&inner(stream), stream);
            norm.normalise_rows(stream);
        }
    }

    /// Each row of `qkv` holds that row's queries, keys and values.
    fn attend(&self, qkv: &[f32]) -> Vec<f32> {
        let Shape { width, heads, .. } = self.shape;
        let (rows, size, step) = (qkv.len() / (3 * width), width / heads, 3 * width);
        let head = |head: usize| {
            let keys = pack(matrix(&qkv[width + head * size..], [size, rows], [1, step]));
            let values = pack(matrix(&qkv[2 * width + head * size..], [rows, size], [step, 1]));
            let (mut out, mut scores) = (vec![0.0; rows * size], vec![0.0; QUERY_ROWS * rows]);
            for (block, out) in out.chunks_mut(QUERY_ROWS * size).enumerate() {
                let count = out.len() / size;
                let queries = &qkv[block * QUERY_ROWS * step + head * size..];
                let scores = &mut scores[..count * rows];
                let scaled =
                    GemmOptions { alpha: (size as f32).sqrt().recip(), ..Default::default() };
                multiply(scores, matrix(queries, [count, size], [step, 1]), &keys, scaled);
                for row in scores.chunks_mut(rows) {
                    Softmax::new_mut(row).dispatch();
                }
                let attention = matrix(scores, [count, rows], [rows, 1]);
                multiply(out, attention, &values, GemmOptions::default());
            }
            out
        };
        concat_columns(&(0..heads).into_par_iter().map(head).collect::<Vec<_>>(), size)
    }
}

/// Concatenates matrices of `size` columns each, side by side.
pub(crate) fn concat_columns(parts: &[Vec<f32>], size: usize) -> Vec<f32> {
    let mut joined = Vec::with_capacity(parts.len() * parts[0].len());
    for start in (0..parts[0].len()).step_by(size) {
        parts.iter().for_each(|part| joined.extend_from_slice(&part[start..start + size]));
    }
    joined
}
