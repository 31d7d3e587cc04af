//! Ridge regression, on rows that arrive in batches.

use faer::linalg::matmul::triangular::{self, BlockStructure};
use faer::prelude::Solve;
use faer::{Accum, Mat, MatRef, Par, Side};

/// Sums over rows that each hold the inputs and then the targets.
#[derive(Clone)]
pub struct Ridge {
    /// Only the lower triangle is filled.
    products: Mat<f32>,
    sums: Vec<f32>,
    rows: usize,
    inputs: usize,
}

impl Ridge {
    pub fn new(inputs: usize, targets: usize) -> Self {
        let size = inputs + targets;
        Self { products: Mat::zeros(size, size), sums: vec![0.0; size], rows: 0, inputs }
    }

    /// The sums are in single precision, so no column's mean should be far above its spread.
    pub fn add_rows(&mut self, values: &[f32]) {
        let (size, full) = (self.sums.len(), BlockStructure::Rectangular);
        let rows = MatRef::from_row_major_slice(values, values.len() / size, size);
        let (lower, to) = (BlockStructure::TriangularLower, self.products.as_mut());
        triangular::matmul(
            to,
            lower,
            Accum::Add,
            rows.transpose(),
            full,
            rows,
            full,
            1.0,
            Par::Seq,
        );
        for row in values.chunks_exact(size) {
            self.sums.iter_mut().zip(row).for_each(|(sum, value)| *sum += value);
        }
        self.rows += rows.nrows();
    }

    pub fn merge(mut self, other: &Self) -> Self {
        self.products += &other.products;
        self.sums.iter_mut().zip(&other.sums).for_each(|(sum, value)| *sum += value);
        self.rows += other.rows;
        self
    }

    /// Columns count from the first input, and on through the targets.
    pub fn mean(&self, column: usize) -> f32 {
        self.sums[column] / self.rows.max(1) as f32
    }

    pub fn covariance(&self, a: usize, b: usize) -> f32 {
        self.products[(a.max(b), a.min(b))] / self.rows.max(1) as f32 - self.mean(a) * self.mean(b)
    }

    /// Returns each target's weights, which apply to the inputs less their means.
    /// `penalty` takes an input's variance, and must be positive.
    pub fn fit(&self, penalty: impl Fn(f32) -> f32) -> Vec<Vec<f32>> {
        let (inputs, targets) = (self.inputs, self.sums.len() - self.inputs);
        let mut covariances = Mat::from_fn(inputs, inputs, |a, b| self.covariance(a, b));
        (0..inputs).for_each(|n| covariances[(n, n)] += penalty(self.covariance(n, n)));
        let mut weights = Mat::from_fn(inputs, targets, |a, b| self.covariance(a, inputs + b));
        match covariances.llt(Side::Lower) {
            Ok(factored) => factored.solve_in_place(&mut weights),
            Err(_) => weights.fill(0.0),
        }
        weights.col_iter().map(|column| column.iter().copied().collect()).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn batches_give_the_true_weights_and_a_penalty_shrinks_them() {
        let row = |n: u16| {
            let (a, b) = (f32::from(n).sin() + 1.0, (0.37 * f32::from(n)).cos());
            [a, b, 2.0 * a - 3.0 * b + 5.0]
        };
        let mut halves = [Ridge::new(2, 1), Ridge::new(2, 1)];
        (0..400).for_each(|n| halves[usize::from(n % 2)].add_rows(&row(n)));
        let ridge = halves[0].clone().merge(&halves[1]);
        for (penalty, expected) in [(1e-6, [2.0, -3.0]), (1.0, [1.0, -1.5])] {
            let weights = &ridge.fit(|variance| penalty * variance)[0];
            assert!(weights.iter().zip(expected).all(|(a, b)| (a - b).abs() < 0.02), "{weights:?}");
        }
    }
}
