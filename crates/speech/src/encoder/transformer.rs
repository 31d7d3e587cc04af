//! The stack of attention layers that both encoders end in.

use rayon::prelude::*;
use rten_gemm::GemmOptions;
use rten_simd::SimdOp;
use rten_vecmath::Softmax;

use crate::encoder::Fault;
use crate::encoder::ops::{Linear, Norm, gelu, matrix, multiply, pack};
use crate::encoder::weights::Weights;

/// Queries that are scored at once, so that their scores stay in the cache.
const QUERY_ROWS: usize = 96;

pub(crate) struct Shape {
    pub width: usize,
    pub heads: usize,
    pub hidden: usize,
    /// Whether a layer normalises before each of its halves, or after.
    pub norm_first: bool,
    /// The tensors' names within a layer: attention, its norm, and the two linear layers.
    pub names: [&'static str; 4],
}

struct Layer {
    query_key_value: Linear,
    attended: Linear,
    widen: Linear,
    narrow: Linear,
    norms: [Norm; 2],
}

pub(crate) struct Transformer {
    shape: Shape,
    layers: Vec<Layer>,
}

impl Transformer {
    pub fn load(file: &Weights, shape: Shape, layers: usize) -> Result<Self, Fault> {
        let (width, [attention, norm, widen, narrow]) = (shape.width, shape.names);
        let layer = |number: usize| {
            let name = |part: &str| format!("encoder.layers.{number}.{part}");
            let projection = |part: &str| name(&format!("{attention}.{part}_proj"));
            Ok(Layer {
                query_key_value: Linear::load(
                    file,
                    &["q", "k", "v"].map(projection),
                    width,
                    width,
                )?,
                attended: Linear::load(file, &[projection("out")], width, width)?,
                widen: Linear::load(file, &[name(widen)], width, shape.hidden)?,
                narrow: Linear::load(file, &[name(narrow)], shape.hidden, width)?,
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
            self.half(stream, &layer.norms[0], &layer.attended, |input| {
                self.attend(&layer.query_key_value.apply(input))
            });
            self.half(stream, &layer.norms[1], &layer.narrow, |input| {
                gelu(layer.widen.apply(input))
            });
        }
    }

    fn half(
        &self,
        stream: &mut [f32],
        norm: &Norm,
        last: &Linear,
        inner: impl Fn(&[f32]) -> Vec<f32>,
    ) {
        if self.shape.norm_first {
            let mut normal = stream.to_vec();
            norm.each_row(&mut normal);
            last.add_to(&inner(&normal), stream);
        } else {
            last.add_to(&inner(stream), stream);
            norm.each_row(stream);
        }
    }

    /// Each row of `all` holds its queries, its keys and its values.
    fn attend(&self, all: &[f32]) -> Vec<f32> {
        let Shape { width, heads, .. } = self.shape;
        let (rows, size, step) = (all.len() / (3 * width), width / heads, 3 * width);
        let head = |head: usize| {
            let keys = pack(matrix(&all[width + head * size..], [size, rows], [1, step]));
            let values = pack(matrix(&all[2 * width + head * size..], [rows, size], [step, 1]));
            let (mut out, mut scores) = (vec![0.0; rows * size], vec![0.0; QUERY_ROWS * rows]);
            for (block, out) in out.chunks_mut(QUERY_ROWS * size).enumerate() {
                let count = out.len() / size;
                let queries = matrix(
                    &all[block * QUERY_ROWS * step + head * size..],
                    [count, size],
                    [step, 1],
                );
                let scores = &mut scores[..count * rows];
                multiply(
                    scores,
                    queries,
                    &keys,
                    GemmOptions { alpha: (size as f32).sqrt().recip(), ..Default::default() },
                );
                for row in scores.chunks_mut(rows) {
                    Softmax::new_mut(row).dispatch();
                }
                multiply(
                    out,
                    matrix(scores, [count, rows], [rows, 1]),
                    &values,
                    GemmOptions::default(),
                );
            }
            out
        };
        side_by_side(&(0..heads).into_par_iter().map(head).collect::<Vec<_>>(), size)
    }
}

/// Matrices of `size` columns each, as one.
pub(crate) fn side_by_side(parts: &[Vec<f32>], size: usize) -> Vec<f32> {
    let mut joined = Vec::with_capacity(parts.len() * parts[0].len());
    for start in (0..parts[0].len()).step_by(size) {
        parts.iter().for_each(|part| joined.extend_from_slice(&part[start..start + size]));
    }
    joined
}
