//! Removes the head's rigid motion from tracked frames.

use alive_math::{Similarity, mean_frame};
use glam::Vec3;

/// A point that moves this many times as far as the median point gets half the weight.
const HALF_WEIGHT_RATIO: f32 = 2.0;
const ROUNDS: usize = 6;

/// Aligns frames by moving `points` onto `positions`. With no points, frames are left unchanged.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct HeadStabiliser {
    pub points: Vec<u32>,
    pub weights: Vec<f32>,
    pub positions: Vec<Vec3>,
}

impl HeadStabiliser {
    /// Aligns `frames`, lowers the weights of points that still move (such as brows), and repeats.
    ///
    /// Weights start as areas, because equal weights would favour the densely meshed nose.
    pub fn from_frames(frames: &[Vec<Vec3>], areas: &[f32]) -> Self {
        let points: Vec<u32> =
            (0..areas.len() as u32).filter(|&p| areas[p as usize] > 0.0).collect();
        let total_area: f32 = areas.iter().sum();
        let fractions: Vec<f32> = points.iter().map(|&p| areas[p as usize] / total_area).collect();
        let pick = |frame: &[Vec3]| Vec::from_iter(points.iter().map(|&p| frame[p as usize]));
        let (weights, positions) = (fractions.clone(), pick(&frames[0]));
        let mut stabiliser = Self { points: points.clone(), weights, positions };
        for _ in 0..ROUNDS {
            let aligned: Vec<Vec<Vec3>> =
                frames.iter().map(|frame| pick(&stabiliser.stabilise(frame))).collect();
            stabiliser.positions = mean_frame(aligned.iter());
            let motion = |(i, p): (usize, &Vec3)| aligned.iter().map(|f| f[i].distance(*p)).sum();
            let motion: Vec<f32> = stabiliser.positions.iter().enumerate().map(motion).collect();
            let limit =
                HALF_WEIGHT_RATIO * weighted_median(&motion, &fractions).max(f32::MIN_POSITIVE);
            let weight = |(area, motion): (&f32, &f32)| area / (1.0 + (motion / limit).powi(4));
            stabiliser.weights = fractions.iter().zip(&motion).map(weight).collect();
        }
        stabiliser
    }

    /// Returns the transform that aligns a frame. It includes scale, as one camera cannot see
    /// depth.
    pub fn alignment(&self, frame: &[Vec3]) -> Similarity {
        let pairs = (0..self.points.len())
            .map(|i| (frame[self.points[i] as usize], self.positions[i], self.weights[i]));
        Similarity::fit(pairs).unwrap_or(Similarity::IDENTITY)
    }

    pub fn stabilise(&self, frame: &[Vec3]) -> Vec<Vec3> {
        self.alignment(frame).apply_all(frame)
    }
}

/// `fractions` must sum to 1.
fn weighted_median(values: &[f32], fractions: &[f32]) -> f32 {
    let mut order: Vec<usize> = (0..values.len()).collect();
    order.sort_by(|&a, &b| values[a].total_cmp(&values[b]));
    let mut below = 0.0;
    let middle = order.into_iter().find(|&i| {
        below += fractions[i];
        below >= 0.5
    });
    middle.map_or(0.0, |i| values[i])
}
