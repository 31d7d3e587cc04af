//! Neural network layers for row-major matrices, with one row per time step.

use rayon::prelude::*;
use rten_gemm::{BiasVector, GemmExecutor, GemmInputA, GemmInputB, GemmOptions, PackedBMatrix};
use rten_simd::{SimdOp, SimdUnaryOp};
use rten_tensor::Matrix;
use rten_vecmath::{Gelu, Normalize, NormalizeOptions, Sum, SumSquareSub};

use crate::encoder::error::EncoderErrorKind;
use crate::encoder::weights::Weights;

pub(crate) const EPSILON: f32 = 1e-5;

/// Views `values` as a matrix whose rows may overlap.
pub(crate) fn matrix(values: &[f32], shape: [usize; 2], strides: [usize; 2]) -> Matrix<'_, f32> {
    Matrix::from_slice_with_strides(shape, values, strides)
        .expect("the view lies inside its values")
}

pub(crate) fn pack(matrix: Matrix<f32>) -> PackedBMatrix<f32> {
    GemmExecutor::<f32>::new().prepack_b(matrix)
}

pub(crate) fn multiply(
    out: &mut [f32],
    a: Matrix<f32>,
    b: &PackedBMatrix<f32>,
    options: GemmOptions<f32, f32, f32>,
) {
    GemmExecutor::new()
        .gemm(out, GemmInputA::Unpacked(a), GemmInputB::Packed(b), options)
        .expect("the sizes agree");
}

/// A linear layer, or a convolution whose windows are viewed as overlapping matrix rows.
pub(crate) struct Linear {
    weights: PackedBMatrix<f32>,
    bias: Vec<f32>,
    /// The number of values from one window's start to the next.
    step: usize,
}

impl Linear {
    /// `weights` are `[outputs, channels, taps]`, as PyTorch stores them.
    pub fn new(weights: &[f32], bias: Vec<f32>, [channels, taps, stride]: [usize; 3]) -> Self {
        let (outputs, inputs) = (bias.len(), channels * taps);
        let tap_major = weights
            .chunks(inputs)
            .flat_map(|row| (0..inputs).map(move |i| row[i % channels * taps + i / channels]));
        Self {
            weights: pack(matrix(&Vec::from_iter(tap_major), [inputs, outputs], [1, inputs])),
            bias,
            step: channels * stride,
        }
    }

    /// Loads several layers that share an input as one layer with concatenated outputs.
    pub fn load(
        file: &Weights,
        names: &[String],
        inputs: usize,
        outputs: usize,
    ) -> Result<Self, EncoderErrorKind> {
        let (mut weights, mut biases) = (Vec::new(), Vec::new());
        for name in names {
            weights.extend(file.get(&format!("{name}.weight"), &[outputs, inputs])?);
            biases.extend(load_bias(file, name, outputs)?);
        }
        Ok(Self::new(&weights, biases, [inputs, 1, 1]))
    }

    pub fn load_convolution(
        file: &Weights,
        name: &str,
        outputs: usize,
        sizes: [usize; 3],
    ) -> Result<Self, EncoderErrorKind> {
        let weights = file.get(&format!("{name}.weight"), &[outputs, sizes[0], sizes[1]])?;
        Ok(Self::new(&weights, load_bias(file, name, outputs)?, sizes))
    }

    fn windows<'a>(&self, input: &'a [f32]) -> Matrix<'a, f32> {
        let inputs = self.weights.rows();
        matrix(input, [(input.len() - inputs) / self.step + 1, inputs], [self.step, 1])
    }

    pub fn apply(&self, input: &[f32]) -> Vec<f32> {
        let mut out =
            vec![0.0; ((input.len() - self.weights.rows()) / self.step + 1) * self.bias.len()];
        self.run(input, &mut out, 0.0);
        out
    }

    pub fn add_to(&self, input: &[f32], sum: &mut [f32]) {
        self.run(input, sum, 1.0);
    }

    fn run(&self, input: &[f32], out: &mut [f32], beta: f32) {
        let options =
            GemmOptions { beta, bias: Some(BiasVector::Row(&self.bias)), ..Default::default() };
        multiply(out, self.windows(input), &self.weights, options);
    }
}

/// Returns zeros if there is no bias. `size` is trusted, so load the layer's weights first.
fn load_bias(file: &Weights, layer: &str, size: usize) -> Result<Vec<f32>, EncoderErrorKind> {
    let name = format!("{layer}.bias");
    if file.has(&name) { file.get(&name, &[size]) } else { Ok(vec![0.0; size]) }
}

pub(crate) struct Norm {
    scale: Vec<f32>,
    shift: Vec<f32>,
}

impl Norm {
    pub fn load(file: &Weights, name: &str, width: usize) -> Result<Self, EncoderErrorKind> {
        Ok(Self {
            scale: file.get(&format!("{name}.weight"), &[width])?,
            shift: load_bias(file, name, width)?,
        })
    }

    pub fn normalise_rows(&self, values: &mut [f32]) {
        values.par_chunks_mut(self.scale.len()).with_min_len(64).for_each(|row| {
            let mean = Sum::new(row).dispatch() / row.len() as f32;
            let variance = SumSquareSub::new(row, mean).dispatch() / row.len() as f32;
            let options = NormalizeOptions {
                pre_scale_bias: mean,
                scale: (variance + EPSILON).sqrt().recip(),
                element_scale: Some(&self.scale),
                element_bias: Some(&self.shift),
                bias: 0.0,
            };
            Normalize::new_mut(row, options).dispatch();
        });
    }

    /// Normalises each channel over time.
    pub fn normalise_columns(&self, values: &mut [f32]) {
        let width = self.scale.len();
        let moments = |rows: &[f32]| {
            let (mut sums, mut squares) = (vec![0.0; width], vec![0.0; width]);
            for row in rows.chunks(width) {
                for ((sum, square), value) in sums.iter_mut().zip(&mut squares).zip(row) {
                    (*sum, *square) = (*sum + value, *square + value * value);
                }
            }
            [sums, squares]
        };
        let blocks: Vec<[Vec<f32>; 2]> = values.par_chunks(256 * width).map(moments).collect();
        let rows = (values.len() / width) as f64;
        let (scale, shift): (Vec<f32>, Vec<f32>) = (0..width)
            .map(|c| {
                let [mean, square] = [0, 1]
                    .map(|m| blocks.iter().map(|block| f64::from(block[m][c])).sum::<f64>() / rows);
                let scale =
                    self.scale[c] / ((square - mean * mean).max(0.0) as f32 + EPSILON).sqrt();
                (scale, self.shift[c] - mean as f32 * scale)
            })
            .unzip();
        values.par_chunks_mut(width).with_min_len(64).for_each(|row| {
            row.iter_mut()
                .zip(&scale)
                .zip(&shift)
                .for_each(|((value, scale), shift)| *value = *value * scale + shift);
        });
    }
}

pub(crate) fn gelu(mut values: Vec<f32>) -> Vec<f32> {
    values.par_chunks_mut(1 << 15).for_each(|chunk| Gelu {}.map_mut(chunk));
    values
}

/// Adds `count` zeros on each side of `values`.
pub(crate) fn zero_pad(values: &[f32], count: usize) -> Vec<f32> {
    [&vec![0.0; count], values, &vec![0.0; count]].concat()
}
