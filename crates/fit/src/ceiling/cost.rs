//! What the ceiling minimises: the mean softened miss, and weak pulls to rest and to the last frame.

use alive_rig::fast::{Lanes, PointLanes, TilePoints, Wide3};
use fearless_simd::prelude::*;
use fearless_simd::{Simd, dispatch};
use glam::Vec3;

use super::Solver;

pub(super) struct Goal {
    targets: Vec<PointLanes>,
    pub last: Vec<Lanes>,
    pub to_rest: f32,
    pub to_last: f32,
}

impl Goal {
    pub fn new(solver: &Solver) -> Self {
        Self {
            targets: vec![PointLanes::default(); solver.scored],
            last: vec![Lanes::ZERO; solver.ranges.len()],
            to_rest: solver.to_rest,
            to_last: 0.0,
        }
    }

    /// One target for each lane.
    pub fn aim<'a>(&mut self, targets: impl Iterator<Item = &'a [Vec3]>) {
        for (lane, target) in targets.enumerate() {
            for ([x, y, z], point) in self.targets.iter_mut().zip(target) {
                (x.0[lane], y.0[lane], z.0[lane]) = (*point).into();
            }
        }
    }
}

/// Values for the controls, and how well they do.
pub(super) struct Trial {
    pub values: Vec<Lanes>,
    pub cost: Lanes,
    /// Without the pulls.
    pub gradient: Vec<Lanes>,
}

#[derive(Default)]
struct Sums {
    cost: Lanes,
    weight: Lanes,
}

impl Trial {
    pub fn new(solver: &Solver) -> Self {
        let values = vec![Lanes::ZERO; solver.ranges.len()];
        Self { gradient: values.clone(), cost: Lanes::ZERO, values }
    }

    /// Returns the mean weight of the misses, which is 1 where they cost their square.
    pub fn evaluate(&mut self, solver: &Solver, goal: &Goal, softening: f32) -> Lanes {
        let (mut sums, share) = (Sums::default(), softening / solver.scored as f32);
        let mut objective = |first: usize, points: &TilePoints, by_points: &mut TilePoints| {
            let (targets, soft) = (&goal.targets[first..], (softening, share));
            dispatch!(solver.face.level(), simd => sums.add(simd, soft, points, targets, by_points));
        };
        solver.face.gradient(&self.values, &mut objective, &mut self.gradient);
        self.cost = sums.cost;
        for (values, last) in self.values.iter().zip(&goal.last) {
            for ((cost, value), last) in self.cost.0.iter_mut().zip(values.0).zip(last.0) {
                *cost +=
                    (goal.to_rest * value * value + goal.to_last * (value - last).powi(2)) / 2.0;
            }
        }
        sums.weight
    }

    /// The step from `before` times the change in the gradient.
    pub fn curvature_from(&self, before: &Self, lane: usize) -> f32 {
        let change = |now: &Lanes, then: &Lanes| now.0[lane] - then.0[lane];
        let along = |c: usize| {
            change(&self.values[c], &before.values[c])
                * change(&self.gradient[c], &before.gradient[c])
        };
        (0..self.values.len()).map(along).sum()
    }

    pub fn take_lane(&mut self, other: &Self, lane: usize) {
        let own = self.values.iter_mut().chain(&mut self.gradient).chain([&mut self.cost]);
        let others = other.values.iter().chain(&other.gradient).chain([&other.cost]);
        own.zip(others).for_each(|(own, other)| own.0[lane] = other.0[lane]);
    }
}

impl Sums {
    #[inline(always)]
    fn add<S: Simd>(
        &mut self,
        simd: S,
        (softening, share): (f32, f32),
        points: &TilePoints,
        targets: &[PointLanes],
        by_points: &mut TilePoints,
    ) {
        for ((point, target), by_point) in points.iter().zip(targets).zip(by_points) {
            let miss = Wide3::load(simd, point) - Wide3::load(simd, target);
            let square = miss.dot(miss);
            let length = (square + softening * softening).sqrt();
            let weight = share / length;
            // This is length - softening, in a form that keeps its precision.
            self.cost.increase(square * share / (length + softening));
            self.weight.increase(weight);
            (miss * weight).store(by_point);
        }
    }
}
