//! Removing the head's own movement from tracked frames.

use alive_math::Similarity;
use glam::Vec3;

/// A point that wanders this many times as far as the typical one has half the say.
const DEFORMING: f32 = 2.0;
const ROUNDS: usize = 6;

/// The points that hold the head still, each with its say and its place. With none, it is still already.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct HeadStabiliser {
    pub points: Vec<u32>,
    pub weights: Vec<f32>,
    pub places: Vec<Vec3>,
}

impl HeadStabiliser {
    /// Lines `frames` up, takes the say from points that still move, as brows do, and repeats.
    ///
    /// Each point starts with the say of its area, where a count would favour the densely meshed nose.
    pub fn learn(frames: &[Vec<Vec3>], areas: &[f32]) -> Self {
        let points: Vec<u32> =
            (0..areas.len() as u32).filter(|&p| areas[p as usize] > 0.0).collect();
        let whole_area: f32 = areas.iter().sum();
        let shares: Vec<f32> = points.iter().map(|&p| areas[p as usize] / whole_area).collect();
        let pick = |frame: &[Vec3]| Vec::from_iter(points.iter().map(|&p| frame[p as usize]));
        let mut steadier =
            Self { weights: shares.clone(), places: pick(&frames[0]), points: points.clone() };
        for _ in 0..ROUNDS {
            let steady: Vec<Vec<Vec3>> =
                frames.iter().map(|frame| pick(&steadier.steady(frame))).collect();
            steadier.places = mean_frame(steady.iter());
            let wander =
                |(i, place): (usize, &Vec3)| steady.iter().map(|f| f[i].distance(*place)).sum();
            let wander: Vec<f32> = steadier.places.iter().enumerate().map(wander).collect();
            let limit = DEFORMING * weighted_median(&wander, &shares).max(f32::MIN_POSITIVE);
            let say = |(share, wander): (&f32, &f32)| share / (1.0 + (wander / limit).powi(4));
            steadier.weights = shares.iter().zip(&wander).map(say).collect();
        }
        steadier
    }

    /// The map that holds a frame's head still. It scales too, as a single camera sees no distance.
    pub fn motion_removal(&self, frame: &[Vec3]) -> Similarity {
        let pairs = (0..self.points.len())
            .map(|i| (frame[self.points[i] as usize], self.places[i], self.weights[i]));
        Similarity::fit(pairs).unwrap_or(Similarity::IDENTITY)
    }

    pub fn steady(&self, frame: &[Vec3]) -> Vec<Vec3> {
        self.motion_removal(frame).apply_all(frame)
    }
}

pub(crate) fn mean_frame<'a>(frames: impl ExactSizeIterator<Item = &'a Vec<Vec3>>) -> Vec<Vec3> {
    let share = 1.0 / frames.len() as f32;
    frames.fold(Vec::new(), |mut mean, frame| {
        mean.resize(frame.len(), Vec3::ZERO);
        mean.iter_mut().zip(frame).for_each(|(sum, &point)| *sum += point * share);
        mean
    })
}

/// `shares` sum to 1.
fn weighted_median(values: &[f32], shares: &[f32]) -> f32 {
    let mut order: Vec<usize> = (0..values.len()).collect();
    order.sort_by(|&a, &b| values[a].total_cmp(&values[b]));
    let mut below = 0.0;
    let middle = order.into_iter().find(|&i| {
        below += shares[i];
        below >= 0.5
    });
    middle.map_or(0.0, |i| values[i])
}
