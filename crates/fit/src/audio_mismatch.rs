//! Measures how much each clip's mouth motion differs from the motion that its audio predicts.
//!
//! The trained model cannot measure this, because it has memorised its training clips. So each clip
//! is predicted by a cross-validated ridge regression.

use alive_math::Ridge;
use alive_math::statistics::{evenly_spaced, mean, quantile};
use alive_media::FrameRate;
use ndarray::{Array2, ArrayView1, Axis};
use rayon::prelude::*;

use crate::high_pass::high_pass_rows;

const FOLDS: usize = 6;
/// Each frame is predicted from the audio features at these time offsets.
const TAP_SECONDS: [f64; 3] = [-0.08, 0.0, 0.08];
/// The ridge penalty, as a fraction of each feature's power.
const RIDGE: f32 = 0.01;
const MAX_FITTED_FRAMES: usize = 24_000;
/// The work grows with the square of the features, and a sample of them finds the same clips.
const MAX_FEATURES: usize = 384;
const BATCH_FRAMES: usize = 512;
/// Each clip's error is divided by its motion energy plus this fraction of the median energy, so
/// that silent clips do not stand out.
const FLOOR_FRACTION: f32 = 0.2;

pub struct TrackedMouth {
    pub rate: FrameRate,
    /// Lengths such as the mouth's opening and width, with a row for each frame.
    pub sizes: Array2<f32>,
}

/// Scores each clip: 0 if the mouth's fast motion follows the audio, and about 1 if unrelated.
///
/// `features` returns a clip's speech features, with a row for each frame.
pub fn audio_mismatch(
    clips: &[TrackedMouth],
    features: impl Fn(usize) -> Array2<f32> + Sync,
) -> Vec<f32> {
    let filtered = |clip: usize| FilteredClip::new(&clips[clip], &features(clip));
    let frames: usize = clips.iter().map(|clip| clip.sizes.nrows()).sum();
    let stride = frames.div_ceil(MAX_FITTED_FRAMES);
    let fold_sums = |fold: usize| {
        let mut fold_clips = (fold..clips.len()).step_by(FOLDS).map(filtered).peekable();
        let mut ridge = fold_clips.peek()?.empty_ridge();
        fold_clips.for_each(|clip| clip.add_to(&mut ridge, stride));
        Some(ridge)
    };
    let folds: Vec<Ridge> = (0..FOLDS).into_par_iter().filter_map(fold_sums).collect();
    let fit_without = |left_out: usize| {
        let others = (0..folds.len()).filter(|&fold| fold != left_out).map(|fold| &folds[fold]);
        others.fold(filtered(0).empty_ridge(), Ridge::merge).fit(|variance| RIDGE * variance + 1e-9)
    };
    let weights: Vec<_> = (0..folds.len()).into_par_iter().map(fit_without).collect();
    let compare = |clip: usize| filtered(clip).error_and_energy(&weights[clip % FOLDS]);
    let errors: Vec<[f32; 2]> = (0..clips.len()).into_par_iter().map(compare).collect();
    let floor = FLOOR_FRACTION * quantile(errors.iter().map(|[_, energy]| *energy), 0.5);
    errors.iter().map(|[error, energy]| error / (energy + floor).max(1e-12)).collect()
}

struct FilteredClip {
    features: Array2<f32>,
    mouth: Array2<f32>,
    taps: [isize; TAP_SECONDS.len()],
}

impl FilteredClip {
    fn new(clip: &TrackedMouth, features: &Array2<f32>) -> Self {
        let per_second = clip.rate.per_second();
        let columns = Vec::from_iter(evenly_spaced(features.ncols(), MAX_FEATURES));
        Self {
            features: high_pass_rows(&features.select(Axis(1), &columns), per_second),
            mouth: high_pass_rows(&clip.sizes, per_second),
            taps: TAP_SECONDS.map(|seconds| (seconds * per_second).round() as isize),
        }
    }

    fn empty_ridge(&self) -> Ridge {
        Ridge::new(self.taps.len() * self.features.ncols(), self.mouth.ncols())
    }

    fn add_to(&self, ridge: &mut Ridge, stride: usize) {
        let frames = Vec::from_iter((0..self.mouth.nrows()).step_by(stride));
        for frames in frames.chunks(BATCH_FRAMES) {
            let row = |&frame: &usize| self.window(frame).chain([self.mouth.row(frame)]).flatten();
            ridge.add_rows(&Vec::from_iter(frames.iter().flat_map(row).copied()));
        }
    }

    fn window(&self, frame: usize) -> impl Iterator<Item = ArrayView1<'_, f32>> {
        let row = move |tap| frame.saturating_add_signed(tap).min(self.features.nrows() - 1);
        self.taps.into_iter().map(move |tap| self.features.row(row(tap)))
    }

    /// Returns the mean squared error, and the energy: the mean of prediction² + target².
    fn error_and_energy(&self, weights: &[Vec<f32>]) -> [f32; 2] {
        let pair = |((frame, column), &tracked): ((usize, usize), &f32)| {
            let weights = ndarray::aview1(&weights[column]);
            let taps = self.window(frame).zip(weights.exact_chunks(self.features.ncols()));
            (tracked, taps.map(|(features, weights)| features.dot(&weights)).sum::<f32>())
        };
        let pairs = Vec::from_iter(self.mouth.indexed_iter().map(pair));
        [
            mean(pairs.iter().map(|(a, b)| (a - b).powi(2))),
            mean(pairs.iter().map(|(a, b)| a * a + b * b)),
        ]
    }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};
    use rand_chacha::ChaCha8Rng;

    use super::*;

    #[test]
    fn wrong_audio_and_a_still_mouth_mismatch_and_a_silent_clip_does_not() {
        let mut rng = ChaCha8Rng::seed_from_u64(1);
        // With this many features, a fit that saw the clip itself would explain much of any mouth.
        let mut noise = |_| Array2::from_shape_simple_fn((75, 120), || rng.random_range(-1.0..1.0));
        let mut features = Vec::from_iter((0..20).map(&mut noise));
        let mut clips = Vec::from_iter(features.iter().map(|features| TrackedMouth {
            rate: "25".parse().unwrap(),
            sizes: Array2::from_shape_fn((75, 2), |(frame, size)| {
                features[((frame + 2 * size).min(74), size)]
            }),
        }));
        features[3] = noise(0);
        clips[7].sizes.fill(1.0);
        (features[12], clips[12].sizes) = (0.02 * noise(0), 0.02 * &clips[12].sizes);

        let scores = audio_mismatch(&clips, |clip| features[clip].clone());
        assert_eq!(Vec::from_iter((0..20).filter(|&c| scores[c] > 0.5)), [3, 7], "{scores:?}");
        assert_eq!(audio_mismatch(&clips[..1], |clip| features[clip].clone()).len(), 1);
    }
}
