//! How far each clip's mouth is from the one that its sound suggests.
//!
//! The trained model cannot tell, as it has learned its training clips by heart. So each clip is
//! predicted by a ridge regression on the other clips.

use alive_math::statistics::{mean, quantile};
use alive_media::FrameRate;
use faer::linalg::matmul::triangular::{self, BlockStructure};
use faer::prelude::Solve;
use faer::{Accum, Mat, MatRef, Par, Side};
use ndarray::{Array2, ArrayView1};
use rayon::prelude::*;

use crate::lag::high_pass_rows;

const FOLDS: usize = 6;
/// A frame is predicted from the sound at these times from it.
const TAP_SECONDS: [f64; 3] = [-0.08, 0.0, 0.08];
/// Of each feature's own power.
const RIDGE: f32 = 0.01;
const MAX_FITTED_FRAMES: usize = 24_000;
const FRAMES_AT_ONCE: usize = 512;
/// Of the usual clip's movement. It keeps a silent clip, where both sides are noise, from standing out.
const QUIET_SHARE: f32 = 0.2;

pub struct TrackedMouth {
    pub rate: FrameRate,
    /// A row for each frame, of lengths such as the opening and the width.
    pub sizes: Array2<f32>,
}

/// For each clip: 0 if its mouth's quick movements are those of its sound, about 1 if unrelated.
///
/// `heard` gives a clip's features, a row for each frame.
pub fn off_sound(clips: &[TrackedMouth], heard: impl Fn(usize) -> Array2<f32> + Sync) -> Vec<f32> {
    let quick = |clip: usize| QuickChanges::of(&clips[clip], &heard(clip));
    let frames: usize = clips.iter().map(|clip| clip.sizes.nrows()).sum();
    let stride = frames.div_ceil(MAX_FITTED_FRAMES);
    let sums_of = |fold: usize| {
        let mut own = (fold..clips.len()).step_by(FOLDS).map(quick).peekable();
        let mut sums = Sums::zero(own.peek()?);
        own.for_each(|clip| sums.add(&clip, stride));
        Some(sums)
    };
    let folds: Vec<Sums> = (0..FOLDS).into_par_iter().filter_map(sums_of).collect();
    let weights: Vec<_> = (0..folds.len()).into_par_iter().map(|f| without(&folds, f)).collect();
    let compare = |clip: usize| quick(clip).disagreement(&weights[clip % FOLDS]);
    let each: Vec<[f32; 2]> = (0..clips.len()).into_par_iter().map(compare).collect();
    let quiet = QUIET_SHARE * quantile(each.iter().map(|[_, movement]| *movement), 0.5);
    each.iter().map(|[difference, movement]| difference / (movement + quiet).max(1e-12)).collect()
}

struct QuickChanges {
    heard: Array2<f32>,
    mouth: Array2<f32>,
    taps: [isize; TAP_SECONDS.len()],
}

impl QuickChanges {
    fn of(clip: &TrackedMouth, heard: &Array2<f32>) -> Self {
        let per_second = clip.rate.per_second();
        Self {
            heard: high_pass_rows(heard, per_second),
            mouth: high_pass_rows(&clip.sizes, per_second),
            taps: TAP_SECONDS.map(|seconds| (seconds * per_second).round() as isize),
        }
    }

    fn inputs(&self) -> usize {
        self.taps.len() * self.heard.ncols()
    }

    fn around(&self, frame: usize) -> impl Iterator<Item = ArrayView1<'_, f32>> {
        let row = move |tap| frame.saturating_add_signed(tap).min(self.heard.nrows() - 1);
        self.taps.into_iter().map(move |tap| self.heard.row(row(tap)))
    }

    /// The mean squares of the difference from the prediction, and of the two sides.
    fn disagreement(&self, weights: &Array2<f32>) -> [f32; 2] {
        let pair = |((frame, size), &tracked): ((usize, usize), &f32)| {
            let weights = weights.row(size);
            let taps = self.around(frame).zip(weights.exact_chunks(self.heard.ncols()));
            (tracked, taps.map(|(heard, weights)| heard.dot(&weights)).sum::<f32>())
        };
        let pairs = Vec::from_iter(self.mouth.indexed_iter().map(pair));
        [
            mean(pairs.iter().map(|(a, b)| (a - b).powi(2))),
            mean(pairs.iter().map(|(a, b)| a * a + b * b)),
        ]
    }
}

/// The lower half of the products of the inputs and, after them, the mouth's sizes.
struct Sums {
    products: Mat<f32>,
    inputs: usize,
}

impl Sums {
    fn zero(like: &QuickChanges) -> Self {
        let size = like.inputs() + like.mouth.ncols();
        Self { products: Mat::zeros(size, size), inputs: like.inputs() }
    }

    fn add(&mut self, clip: &QuickChanges, stride: usize) {
        let (size, whole) = (self.products.nrows(), BlockStructure::Rectangular);
        let frames = Vec::from_iter((0..clip.mouth.nrows()).step_by(stride));
        for frames in frames.chunks(FRAMES_AT_ONCE) {
            let row = |&frame: &usize| clip.around(frame).chain([clip.mouth.row(frame)]).flatten();
            let values = Vec::from_iter(frames.iter().flat_map(row).copied());
            let rows = MatRef::from_row_major_slice(&values, frames.len(), size);
            let (lower, to) = (BlockStructure::TriangularLower, self.products.as_mut());
            let columns = rows.transpose();
            triangular::matmul(to, lower, Accum::Add, columns, whole, rows, whole, 1.0, Par::Seq);
        }
    }
}

/// A row of weights for each size, fitted on all folds but one.
fn without(folds: &[Sums], left_out: usize) -> Array2<f32> {
    let (inputs, size) = (folds[0].inputs, folds[0].products.nrows());
    let mut sum = Mat::zeros(size, size);
    (0..folds.len()).filter(|&f| f != left_out).for_each(|f| sum += &folds[f].products);
    (0..inputs).for_each(|i| sum[(i, i)] = (1.0 + RIDGE) * sum[(i, i)] + 1e-6);
    let mut weights = sum.submatrix(inputs, 0, size - inputs, inputs).transpose().to_owned();
    match sum.submatrix(0, 0, inputs, inputs).llt(Side::Lower) {
        Ok(factored) => factored.solve_in_place(&mut weights),
        Err(_) => weights.fill(0.0),
    }
    Array2::from_shape_fn((size - inputs, inputs), |(size, input)| weights[(input, size)])
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};
    use rand_chacha::ChaCha8Rng;

    use super::*;

    #[test]
    fn other_sound_and_a_still_mouth_are_off_and_a_silent_clip_is_not() {
        let mut rng = ChaCha8Rng::seed_from_u64(1);
        // So many features that a fit to a clip itself would explain much of any mouth.
        let mut noise = |_| Array2::from_shape_simple_fn((75, 120), || rng.random_range(-1.0..1.0));
        let mut heard = Vec::from_iter((0..20).map(&mut noise));
        let mut clips = Vec::from_iter(heard.iter().map(|heard| TrackedMouth {
            rate: "25".parse().unwrap(),
            sizes: Array2::from_shape_fn((75, 2), |(frame, size)| {
                heard[((frame + 2 * size).min(74), size)]
            }),
        }));
        heard[3] = noise(0);
        clips[7].sizes.fill(1.0);
        (heard[12], clips[12].sizes) = (0.02 * noise(0), 0.02 * &clips[12].sizes);

        let off = off_sound(&clips, |clip| heard[clip].clone());
        assert_eq!(Vec::from_iter((0..20).filter(|&clip| off[clip] > 0.5)), [3, 7], "{off:?}");
        assert_eq!(off_sound(&clips[..1], |clip| heard[clip].clone()).len(), 1);
    }
}
