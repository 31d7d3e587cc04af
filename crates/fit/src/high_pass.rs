//! High-pass filters that subtract a Gaussian blur.

use ndarray::Array2;
use rayon::prelude::*;

/// Changes slower than this, such as a sentence starting, would blur an estimate of the lag.
const SIGMA_SECONDS: f64 = 0.16;

/// Filters each column. It rounds differently from [`high_pass`], so neither replaces the other.
pub(crate) fn high_pass_rows(rows: &Array2<f32>, rate_hz: f64) -> Array2<f32> {
    let (radius, kernel) = blur_kernel(rate_hz);
    let mut detail = Array2::zeros(rows.dim());
    for (t, mut filtered) in detail.outer_iter_mut().enumerate() {
        let window =
            (t.saturating_sub(radius)..rows.nrows()).zip(&kernel[radius.saturating_sub(t)..]);
        let total: f32 = window.clone().map(|(_, weight)| weight).sum();
        filtered.assign(&rows.row(t));
        window.for_each(|(row, weight)| filtered.scaled_add(-weight / total, &rows.row(row)));
    }
    detail
}

pub(crate) fn high_pass(values: &[f32], rate_hz: f64) -> Vec<f32> {
    let (radius, kernel) = blur_kernel(rate_hz);
    let detail = |t: usize| {
        let window =
            values[t.saturating_sub(radius)..].iter().zip(&kernel[radius.saturating_sub(t)..]);
        let (sum, total) = window.fold((0.0, 0.0), |(sum, total), (v, w)| (sum + v * w, total + w));
        values[t] - sum / total
    };
    (0..values.len()).into_par_iter().with_min_len(4096).map(detail).collect()
}

fn blur_kernel(rate_hz: f64) -> (usize, Vec<f32>) {
    let sigma = (SIGMA_SECONDS * rate_hz) as f32;
    let radius = (3.0 * sigma).ceil() as usize;
    let weight = |i: usize| (-0.5 * (i.abs_diff(radius) as f32 / sigma).powi(2)).exp();
    (radius, (0..=2 * radius).map(weight).collect())
}
