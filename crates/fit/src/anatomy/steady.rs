//! Removing the head's own movement from tracked frames.

use alive_mesh::{Similarity, Triangle, point_areas};
use glam::Vec3;

/// The share of the surface, by area, that is taken as the skull. Going by area spreads the points
/// far apart, where a count would crowd them onto the densely meshed nose.
const STILL_SHARE: f32 = 0.4;
const ROUNDS: usize = 6;

/// The points that deform least, and where they belong.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Steadier {
    pub points: Vec<u32>,
    pub weights: Vec<f32>,
    pub places: Vec<Vec3>,
}

impl Steadier {
    /// Finds the still points by lining `frames` up, keeping those that moved least, and again.
    pub fn learn(frames: &[Vec<Vec3>], triangles: &[Triangle]) -> Self {
        let areas = point_areas(&frames[0], triangles);
        let whole_area: f32 = areas.iter().sum();
        let on = |points: Vec<u32>, places: &[Vec3]| Self {
            weights: points.iter().map(|&point| areas[point as usize] / whole_area).collect(),
            places: points.iter().map(|&point| places[point as usize]).collect(),
            points,
        };
        let mut order: Vec<u32> =
            (0..areas.len() as u32).filter(|&p| areas[p as usize] > 0.0).collect();
        let mut steadier = on(order.clone(), &frames[0]);
        for _ in 0..ROUNDS {
            let steady: Vec<Vec<Vec3>> =
                frames.iter().map(|frame| steadier.steady(frame)).collect();
            let mean = mean_frame(steady.iter());
            let wander =
                |point: usize| steady.iter().map(|f| f[point].distance(mean[point])).sum::<f32>();
            let wander: Vec<f32> = (0..mean.len()).map(wander).collect();
            order.sort_by(|&a, &b| wander[a as usize].total_cmp(&wander[b as usize]));
            let mut area = 0.0;
            let still = order.iter().copied().take_while(|&point| {
                area += areas[point as usize];
                area - areas[point as usize] < STILL_SHARE * whole_area
            });
            steadier = on(still.collect(), &mean);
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
