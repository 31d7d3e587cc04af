//! The network's forward and backward passes on the GPU.
//!
//! A batch's windows lie end to end as one sequence. No frame reads the rows that span two windows,
//! so those rows get no gradient.

use alive_lipsync::RMS_EPSILON;
use wgpu::Buffer;

use super::Gpu;
use super::kernel::{GROUP_THREADS, Launch, wgsl_constants};
use crate::Result;
use crate::dropout::{Dropout, layer_offset};
use crate::weights::{FlatNetwork, Layer, PADDING, TAPS};

/// The side of the square that one workgroup of `matmul.wgsl` computes.
const TILE: usize = 32;
const _: () = assert!(TILE * TILE == 4 * GROUP_THREADS && PADDING.is_multiple_of(TILE));
/// This many threads share a row when it is normalised.
const ROW_THREADS: usize = 16;
const NEVER: usize = u32::MAX as usize;

pub(super) struct GpuNetwork {
    pub input: Buffer,
    pub output: Buffer,
    pub grad_output: Buffer,
    pub gradient: Buffer,
    pub forward: Vec<Launch>,
    pub backward: Vec<Launch>,
}

/// Makes the three products of a linear layer.
struct Products<'a> {
    gpu: &'a Gpu,
    rows: usize,
    weights: &'a Buffer,
    gradient: &'a Buffer,
}

impl Products<'_> {
    /// The arguments are the fields of `Sizes` in `matmul.wgsl`.
    fn product(&self, sizes: [[usize; 3]; 4], buffers: [&Buffer; 3]) -> Launch {
        let table = self.gpu.upload(sizes.map(|part| part.map(|size| size as u32)).as_flattened());
        let ([rows, columns, _], [left, right, output]) = (sizes[0], buffers);
        let threads = rows.div_ceil(TILE) * (columns / TILE) * GROUP_THREADS;
        let source = [&wgsl_constants(&[("TILE", TILE)], &[]), include_str!("matmul.wgsl")];
        self.gpu.bind(&source, threads, &[&table, left, right, output])
    }

    fn output(&self, layer: Layer, input: &Buffer, output: &Buffer) -> Launch {
        let Layer { start, inputs, outputs } = layer;
        let size = [self.rows, outputs, inputs + 1];
        let sizes = [size, [0, inputs, 1], [start, outputs, 1], [0, NEVER, inputs]];
        self.product(sizes, [input, self.weights, output])
    }

    fn weight_gradient(&self, layer: Layer, input: &Buffer, grad_output: &Buffer) -> Launch {
        let Layer { start, inputs, outputs } = layer;
        let size = [inputs + 1, outputs, self.rows];
        let sizes = [size, [0, 1, inputs], [0, outputs, 1], [start, inputs, NEVER]];
        self.product(sizes, [input, grad_output, self.gradient])
    }

    fn input_gradient(&self, layer: Layer, grad_output: &Buffer, grad_input: &Buffer) -> Launch {
        let Layer { start, inputs, outputs } = layer;
        let size = [self.rows, inputs, outputs];
        let sizes = [size, [0, outputs, 1], [start, 1, outputs], [0, NEVER, NEVER]];
        self.product(sizes, [grad_output, self.weights, grad_input])
    }
}

impl GpuNetwork {
    /// `step` is the buffer that `step.wgsl` describes.
    pub fn new(
        gpu: &Gpu,
        network: &FlatNetwork,
        rows: usize,
        dropout: Dropout,
        [step, weights]: [&Buffer; 2],
    ) -> Result<Self> {
        let FlatNetwork { first, last, .. } = *network;
        let columns = first.outputs;
        let widest = first.inputs.max(TAPS * columns).max(last.outputs);
        gpu.check_buffer_size("the network", rows * widest)?;
        let table = |columns: usize| gpu.zeros(rows * columns);
        let [input, output, grad_output] = [first.inputs, last.outputs, last.outputs].map(table);
        let (grad_taps, gradient) = (table(TAPS * columns), gpu.zeros(network.weight_count()));
        // A block reads one of each pair, and writes the other.
        let [hidden, grad_hidden] = [(); 2].map(|()| [columns; 2].map(table));

        let integers = [
            ("ROWS", rows),
            ("COLUMNS", columns),
            ("CHANNELS", network.width),
            ("TAPS", TAPS),
            ("ROW_THREADS", ROW_THREADS),
            ("DROPOUT_THRESHOLD", dropout.threshold as usize),
        ];
        let floats = [("RMS_EPSILON", RMS_EPSILON), ("DROPOUT_SCALE", dropout.scale)];
        let constants = wgsl_constants(&integers, &floats);
        let kernel = |body: &str, row_threads: usize, buffers: &[&Buffer]| {
            gpu.bind(&[&constants, include_str!("block.wgsl"), body], rows * row_threads, buffers)
        };
        let activate = concat!(include_str!("step.wgsl"), include_str!("activate.wgsl"));
        let products = Products { gpu, rows, weights, gradient: &gradient };
        let mut forward = vec![products.output(first, &input, &hidden[0])];
        // This is built from the first layer on, and then reversed.
        let mut backward = vec![products.weight_gradient(first, &input, &grad_hidden[0])];
        for (index, &(layer, dilation)) in network.blocks.iter().enumerate() {
            let block = &gpu.upload(&[dilation as u32, layer_offset(index + 1)]);
            let [taps, inverse_rms, linear] = &[TAPS * columns, 1, columns].map(table);
            let [before, after] = [index, index + 1].map(|n| &hidden[n % 2]);
            let [by_before, by_after] = [index, index + 1].map(|n| &grad_hidden[n % 2]);
            forward.extend([
                kernel(
                    include_str!("normalise.wgsl"),
                    ROW_THREADS,
                    &[block, before, taps, inverse_rms],
                ),
                products.output(layer, taps, linear),
                kernel(activate, columns, &[step, block, before, linear, after]),
            ]);
            let buffers = [block, taps, inverse_rms, &grad_taps, by_after, by_before];
            backward.extend([
                kernel(include_str!("normalise_back.wgsl"), ROW_THREADS, &buffers),
                products.input_gradient(layer, linear, &grad_taps),
                products.weight_gradient(layer, taps, linear),
                kernel(include_str!("activate_back.wgsl"), columns, &[by_after, linear]),
            ]);
        }
        let end = network.blocks.len() % 2;
        forward.push(products.output(last, &hidden[end], &output));
        backward.push(products.input_gradient(last, &grad_output, &grad_hidden[end]));
        backward.push(products.weight_gradient(last, &hidden[end], &grad_output));
        backward.reverse();
        Ok(Self { input, output, grad_output, gradient, forward, backward })
    }
}
