//! Multiplies a sparse matrix by dense matrices of a fixed width on the GPU.

use alive_rig::Sparse;
use wgpu::Buffer;

use super::Gpu;
use super::kernel::Launch;
use crate::Result;

/// A row with more entries than this is split between several threads.
const ENTRIES_PER_THREAD: usize = 64;
const MAX_PARTS: usize = 32;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum WriteMode {
    Overwrite,
    Accumulate,
}

pub(super) struct SparseMatmul {
    constants: String,
    threads: usize,
    starts: Buffer,
    entries: Buffer,
}

impl SparseMatmul {
    /// `width` must be a multiple of 4.
    pub fn new(gpu: &Gpu, matrix: &Sparse, width: usize, mode: WriteMode) -> Result<Self> {
        let longest = (0..matrix.rows()).map(|row| matrix.row(row).len()).max().unwrap_or(0);
        let parts = (longest / ENTRIES_PER_THREAD).next_power_of_two().min(MAX_PARTS);
        let (rows, quads, adds) = (matrix.rows(), width / 4, mode == WriteMode::Accumulate);
        let constants = format!(
            "const ROWS = {rows}u;\nconst QUADS = {quads}u;\nconst PARTS = {parts}u;\nconst ADDS = {adds};\n"
        );
        let entries =
            matrix.entries().iter().flat_map(|&(column, value)| [column, value.to_bits()]);
        Ok(Self {
            constants,
            threads: rows * quads * parts,
            starts: gpu.upload_table(matrix.starts())?,
            entries: gpu.upload_table(&Vec::from_iter(entries))?,
        })
    }

    pub fn bind(&self, gpu: &Gpu, input: &Buffer, output: &Buffer) -> Launch {
        let source = [&self.constants, include_str!("product.wgsl")];
        gpu.bind(&source, self.threads, &[&self.starts, &self.entries, input, output])
    }
}
