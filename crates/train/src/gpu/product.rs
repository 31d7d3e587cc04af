//! Multiplies a sparse matrix by dense matrices of a fixed width on the GPU.

use alive_rig::Sparse;
use cubecl::server::Handle;

use super::kernel::{Kernel, Queue};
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
    kernel: Kernel,
    starts: Handle,
    entries: Handle,
}

impl SparseMatmul {
    /// `width` must be a multiple of 4.
    pub fn new(queue: &Queue, matrix: &Sparse, width: usize, mode: WriteMode) -> Result<Self> {
        let longest = (0..matrix.rows()).map(|row| matrix.row(row).len()).max().unwrap_or(0);
        let parts = (longest / ENTRIES_PER_THREAD).next_power_of_two().min(MAX_PARTS);
        let (rows, quads, adds) = (matrix.rows(), width / 4, mode == WriteMode::Accumulate);
        let constants = format!(
            "const ROWS = {rows}u;\nconst QUADS = {quads}u;\nconst PARTS = {parts}u;\nconst ADDS = {adds};\n"
        );
        let entries =
            matrix.entries().iter().flat_map(|&(column, value)| [column, value.to_bits()]);
        Ok(Self {
            kernel: Kernel::new(&[&constants, include_str!("product.wgsl")], rows * quads * parts),
            starts: queue.upload_table(matrix.starts().into())?,
            entries: queue.upload_table(entries.collect())?,
        })
    }

    pub fn run(&self, queue: &Queue, input: &Handle, output: &Handle) {
        queue.run(&self.kernel, &[&self.starts, &self.entries, input, output]);
    }
}
