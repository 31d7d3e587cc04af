//! A sparse matrix split into panels of six rows. With AVX2, a panel's running sums fill twelve of
//! the sixteen registers. The forward and backward passes share one table, which stays in cache.

use fearless_simd::Simd;
use fearless_simd::prelude::*;

use super::lanes::{Lanes, Wide};
use crate::Sparse;
use crate::flat::PANEL_ROWS;

#[derive(Debug)]
pub(super) struct Panels {
    starts: Vec<usize>,
    columns: Vec<Column>,
}

#[derive(Clone, Copy, Debug)]
struct Column {
    input: u32,
    values: [f32; PANEL_ROWS],
}

#[derive(Clone, Copy)]
pub(super) struct Panel<'a>(&'a [Column]);

impl Panels {
    /// Pads the matrix with zeros to a multiple of `rows`. Column `c` reads input `stride × c`.
    pub fn new(matrix: &Sparse, rows: usize, stride: u32) -> Self {
        let (mut starts, mut columns) = (vec![0], Vec::new());
        let mut dense: Vec<Option<[f32; PANEL_ROWS]>> = vec![None; matrix.columns()];
        for first in (0..matrix.rows().next_multiple_of(rows)).step_by(PANEL_ROWS) {
            for row in first..matrix.rows().min(first + PANEL_ROWS) {
                for &(column, value) in matrix.row(row) {
                    dense[column as usize].get_or_insert_default()[row - first] += value;
                }
            }
            let used = (0..).zip(&mut dense).filter_map(|(c, values)| Some((c, values.take()?)));
            columns.extend(used.map(|(column, values)| Column { input: stride * column, values }));
            starts.push(columns.len());
        }
        Self { starts, columns }
    }

    pub fn count(&self) -> usize {
        self.starts.len() - 1
    }

    #[inline(always)]
    pub fn panel(&self, index: usize) -> Panel<'_> {
        Panel(&self.columns[self.starts[index]..self.starts[index + 1]])
    }
}

impl Panel<'_> {
    #[inline(always)]
    pub fn forward<S: Simd>(self, simd: S, inputs: &[Lanes], rows: &mut [Lanes; PANEL_ROWS]) {
        let mut sums = [Wide::splat(simd, 0.0); PANEL_ROWS];
        for column in self.0 {
            let input = inputs[column.input as usize].get(simd);
            for row in 0..PANEL_ROWS {
                sums[row] = input.mul_add(column.values[row], sums[row]);
            }
        }
        for row in 0..PANEL_ROWS {
            rows[row].set(sums[row]);
        }
    }

    /// Adds the transpose of this panel times `grad_rows` to `grad_inputs`.
    #[inline(always)]
    pub fn backward<S: Simd>(
        self,
        simd: S,
        grad_rows: &[Lanes; PANEL_ROWS],
        grad_inputs: &mut [Lanes],
    ) {
        let mut grads = [Wide::splat(simd, 0.0); PANEL_ROWS];
        for row in 0..PANEL_ROWS {
            grads[row] = grad_rows[row].get(simd);
        }
        for column in self.0 {
            let grad_input = &mut grad_inputs[column.input as usize];
            let mut sum = grad_input.get(simd);
            for row in 0..PANEL_ROWS {
                sum = grads[row].mul_add(column.values[row], sum);
            }
            grad_input.set(sum);
        }
    }
}
