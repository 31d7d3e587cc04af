//! What the ceiling minimises: the mean softened miss, and weak pulls to rest and to the last frame.

use alive_rig::fast::{LANES, Lanes, PointLanes, TilePoints, Wide3};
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
    /// Of the misses: 1 where they cost their square, and less where they cost their length.
    pub mean_weight: Lanes,
    /// These two are without the pulls.
    pub miss_cost: Lanes,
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
        Self {
            gradient: values.clone(),
            cost: Lanes::ZERO,
            mean_weight: Lanes::ZERO,
            miss_cost: Lanes::ZERO,
            values,
        }
    }

    pub fn evaluate(&mut self, solver: &Solver, goal: &Goal, softening: f32) {
        let (mut sums, share) = (Sums::default(), softening / solver.scored as f32);
        let mut objective = |first: usize, points: &TilePoints, by_points: &mut TilePoints| {
            let (targets, soft) = (&goal.targets[first..], (softening, share));
            dispatch!(solver.face.level(), simd => sums.add(simd, soft, points, targets, by_points));
        };
        solver.face.gradient(&self.values, &mut objective, &mut self.gradient);
        (self.cost, self.miss_cost, self.mean_weight) = (sums.cost, sums.cost, sums.weight);
        for (values, last) in self.values.iter().zip(&goal.last) {
            for ((cost, value), last) in self.cost.0.iter_mut().zip(values.0).zip(last.0) {
                *cost +=
                    (goal.to_rest * value * value + goal.to_last * (value - last).powi(2)) / 2.0;
            }
        }
    }

    /// Takes each lane in which `other` costs less.
    pub fn take_where_better(&mut self, other: &Self) {
        let is_better: [bool; LANES] = std::array::from_fn(|l| other.cost.0[l] < self.cost.0[l]);
        let own = self.values.iter_mut().chain(&mut self.gradient).chain([
            &mut self.cost,
            &mut self.miss_cost,
            &mut self.mean_weight,
        ]);
        for (own, other) in own.zip(other.values.iter().chain(&other.gradient).chain([
            &other.cost,
            &other.miss_cost,
            &other.mean_weight,
        ])) {
            own.0 = std::array::from_fn(|l| if is_better[l] { other.0[l] } else { own.0[l] });
        }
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
