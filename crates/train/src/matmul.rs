//! Multiplies the network's matrices on one core.
//!
//! They are small enough to stay in cache, where a library's packing would cost more than it gains.

#![allow(clippy::needless_range_loop, reason = "a closure that is not inlined runs without SIMD")]

use std::array::from_fn;
use std::hint::black_box;

use fearless_simd::prelude::*;
use fearless_simd::{Level, Simd, dispatch};

/// With AVX2, the sums of six rows and two vectors fill twelve of the sixteen registers.
const TILE_ROWS: usize = 6;
/// This many rows of the right matrix are used at once, so that they stay in cache.
const DEPTH: usize = 256;

/// Adds `left × right` to `out`. All are row-major. `right` and `out` have `columns` columns, which
/// must be a multiple of [`crate::weights::PADDING`]. Rows of `left` past those of `out` are ignored.
pub(crate) fn add_product(out: &mut [f32], left: &[f32], right: &[f32], columns: usize) {
    let stride = right.len() / columns;
    dispatch!(Level::new(), simd => {
        for (part, right) in right.chunks(DEPTH * columns).enumerate() {
            for (index, out) in out.chunks_mut(TILE_ROWS * columns).enumerate() {
                let left = &left[index * TILE_ROWS * stride + part * DEPTH..];
                if out.len() == TILE_ROWS * columns {
                    add_rows::<_, TILE_ROWS>(simd, out, left, stride, right);
                    continue;
                }
                for (pair, out) in out.chunks_mut(2 * columns).enumerate() {
                    match out.len() / columns {
                        2 => add_rows::<_, 2>(simd, out, &left[2 * pair * stride..], stride, right),
                        _ => add_rows::<_, 1>(simd, out, &left[2 * pair * stride..], stride, right),
                    }
                }
            }
        }
    });
}

/// Like [`add_product`], but adds `leftᵀ × right`. Rows of `left` past those of `right` are ignored.
pub(crate) fn add_transposed_product(out: &mut [f32], left: &[f32], right: &[f32], columns: usize) {
    let stride = out.len() / columns;
    dispatch!(Level::new(), simd => {
        for (part, right) in right.chunks(DEPTH * columns).enumerate() {
            for (index, out) in out.chunks_mut(TILE_ROWS * columns).enumerate() {
                let left = &left[part * DEPTH * stride + index * TILE_ROWS..];
                if out.len() == TILE_ROWS * columns {
                    add_columns::<_, TILE_ROWS>(simd, out, left, stride, right);
                    continue;
                }
                for (pair, out) in out.chunks_mut(2 * columns).enumerate() {
                    match out.len() / columns {
                        2 => add_columns::<_, 2>(simd, out, &left[2 * pair..], stride, right),
                        _ => add_columns::<_, 1>(simd, out, &left[2 * pair..], stride, right),
                    }
                }
            }
        }
    });
}

#[inline(always)]
fn add_rows<S: Simd, const ROWS: usize>(
    simd: S,
    out: &mut [f32],
    left: &[f32],
    stride: usize,
    right: &[f32],
) {
    let depth = right.len() / (out.len() / ROWS);
    let mut rows = [&left[..depth]; ROWS];
    for row in 0..ROWS {
        rows[row] = &left[row * stride..][..depth];
    }
    add_tile::<S, ROWS>(simd, out, |row, k| rows[row][k], depth, right);
}

#[inline(always)]
fn add_columns<S: Simd, const ROWS: usize>(
    simd: S,
    out: &mut [f32],
    left: &[f32],
    stride: usize,
    right: &[f32],
) {
    let mut packed = [[0.0; ROWS]; DEPTH];
    let packed = &mut packed[..right.len() / (out.len() / ROWS)];
    for k in 0..packed.len() {
        packed[k].copy_from_slice(&left[k * stride..][..ROWS]);
    }
    add_tile::<S, ROWS>(simd, out, |row, k| packed[k][row], packed.len(), right);
}

#[inline(always)]
fn add_tile<S: Simd, const ROWS: usize>(
    simd: S,
    out: &mut [f32],
    left: impl Fn(usize, usize) -> f32,
    depth: usize,
    right: &[f32],
) {
    let (lanes, columns) = (S::f32s::LEN, out.len() / ROWS);
    for first in (0..columns).step_by(2 * lanes) {
        let mut sums = [[S::f32s::splat(simd, 0.0); 2]; ROWS];
        for k in 0..depth {
            let (low, high) = right[k * columns + first..][..2 * lanes].split_at(lanes);
            let (low, high) = (S::f32s::from_slice(simd, low), S::f32s::from_slice(simd, high));
            for row in 0..ROWS {
                let factor = S::f32s::splat(simd, left(row, k));
                sums[row] = [low.mul_add(factor, sums[row][0]), high.mul_add(factor, sums[row][1])];
            }
        }
        for row in 0..ROWS {
            for half in 0..2 {
                let place = &mut out[row * columns + first + half * lanes..][..lanes];
                (S::f32s::from_slice(simd, place) + sums[row][half]).store_slice(place);
            }
        }
    }
}

/// The length must be a multiple of [`crate::weights::PADDING`].
#[inline(always)]
pub(crate) fn dot<S: Simd>(simd: S, a: &[f32], b: &[f32]) -> f32 {
    let mut sum = S::f32s::splat(simd, 0.0);
    for (a, b) in a.chunks_exact(S::f32s::LEN).zip(b.chunks_exact(S::f32s::LEN)) {
        sum = S::f32s::from_slice(simd, a).mul_add(S::f32s::from_slice(simd, b), sum);
    }
    sum.as_slice().iter().sum()
}

/// Does nothing but multiply and add in registers, and returns how many operations that was.
pub(crate) fn saturate_core(rounds: usize) -> usize {
    #[inline(always)]
    fn run<S: Simd>(simd: S, rounds: usize) -> usize {
        let factor = S::f32s::splat(simd, black_box(0.5));
        let mut sums = black_box(from_fn::<_, { 2 * TILE_ROWS }, _>(|_| factor));
        for _ in 0..rounds {
            for n in 0..sums.len() {
                sums[n] = sums[n].mul_add(factor, factor);
            }
        }
        2 * rounds * black_box(sums).len() * S::f32s::LEN
    }
    dispatch!(Level::new(), simd => run(simd, rounds))
}

#[cfg(test)]
mod tests {
    use ndarray::Array2;
    use rand::{RngExt, SeedableRng};
    use rand_chacha::ChaCha8Rng;

    use super::*;
    use crate::test_face::assert_close;

    #[test]
    fn both_products_match_plain_ones_for_every_remainder_of_rows() {
        let mut rng = ChaCha8Rng::seed_from_u64(1);
        let mut random = |size| Array2::from_shape_simple_fn(size, || rng.random_range(-1.0..1.0));
        let flat = |matrix: ndarray::ArrayView2<f32>| Vec::from_iter(matrix.iter().copied());
        for (rows, depth) in (1..=13).zip([1, 7, DEPTH, 2 * DEPTH + 3].into_iter().cycle()) {
            let [start, left, right] = [(rows, 64), (rows, depth), (depth, 64)].map(&mut random);
            let expected = flat((&start + left.dot(&right)).view());
            let [mut plain, mut transposed] = [(); 2].map(|()| flat(start.view()));
            add_product(&mut plain, &flat(left.view()), &flat(right.view()), 64);
            add_transposed_product(&mut transposed, &flat(left.t()), &flat(right.view()), 64);
            assert_close(&plain, &expected, 1e-5);
            assert_close(&transposed, &expected, 1e-5);
        }
    }
}
