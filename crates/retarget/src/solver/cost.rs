//! The solver's cost: the mean Charbonnier error, plus two weak L2 regularisers, called *pulls*.

use alive_rig::fast::{FastFace, LANES, Lanes, TileVertices, Vec3Lanes, Wide3};
use fearless_simd::prelude::*;
use fearless_simd::{Simd, dispatch};
use glam::Vec3;

/// The targets and regularisers for one frame in each SIMD lane.
pub(super) struct Goal {
    targets: Vec<Vec3Lanes>,
    pub previous: Vec<Lanes>,
    /// The weights of the pulls towards rest and towards the previous frame's controls.
    pub to_rest: f32,
    pub to_prev: f32,
    /// A control, and the least value that it may take in each lane.
    pub floor: Option<(usize, Lanes)>,
}

impl Goal {
    pub fn new(vertices: usize, controls: usize, to_rest: f32) -> Self {
        let targets = vec![Vec3Lanes::default(); vertices];
        Self { targets, previous: vec![Lanes::ZERO; controls], to_rest, to_prev: 0.0, floor: None }
    }

    pub fn set_targets<'a>(&mut self, targets: impl Iterator<Item = &'a [Vec3]>) {
        for (lane, target) in targets.enumerate() {
            for ([x, y, z], point) in self.targets.iter_mut().zip(target) {
                (x.0[lane], y.0[lane], z.0[lane]) = (*point).into();
            }
        }
    }
}

/// Candidate control values, with their cost and gradient.
#[derive(Default)]
pub(super) struct Trial {
    pub values: Vec<Lanes>,
    pub cost: Lanes,
    /// The mean IRLS weight of the residuals: 1 where the cost is quadratic, and less where linear.
    pub mean_weight: Lanes,
    /// `data_cost` and `gradient` leave out the pulls.
    pub data_cost: Lanes,
    pub gradient: Vec<Lanes>,
}

#[derive(Default)]
struct Sums {
    cost: Lanes,
    weight: Lanes,
}

impl Trial {
    pub fn new(controls: usize) -> Self {
        let values = vec![Lanes::ZERO; controls];
        Self { gradient: values.clone(), values, ..Self::default() }
    }

    pub fn evaluate(&mut self, face: &FastFace, goal: &Goal, softening: f32) {
        let (mut sums, scale) = (Sums::default(), softening / goal.targets.len() as f32);
        let mut loss = |first: usize, points: &TileVertices, out: &mut TileVertices| {
            let targets = &goal.targets[first..];
            dispatch!(face.level(), simd => sums.add(simd, softening, scale, points, targets, out));
        };
        face.gradient(&self.values, &mut loss, &mut self.gradient);
        (self.cost, self.data_cost, self.mean_weight) = (sums.cost, sums.cost, sums.weight);
        for (values, previous) in self.values.iter().zip(&goal.previous) {
            for ((cost, value), prev) in self.cost.0.iter_mut().zip(values.0).zip(previous.0) {
                *cost +=
                    (goal.to_rest * value * value + goal.to_prev * (value - prev).powi(2)) / 2.0;
            }
        }
    }

    /// Copies from `other` each lane in which `other` has the lower cost.
    pub fn take_where_better(&mut self, other: &Self) {
        let is_better: [bool; LANES] = std::array::from_fn(|l| other.cost.0[l] < self.cost.0[l]);
        let take = |to: &mut Lanes, from: &Lanes| {
            to.0 = std::array::from_fn(|l| if is_better[l] { from.0[l] } else { to.0[l] });
        };
        self.values.iter_mut().zip(&other.values).for_each(|(to, from)| take(to, from));
        self.gradient.iter_mut().zip(&other.gradient).for_each(|(to, from)| take(to, from));
        take(&mut self.cost, &other.cost);
        take(&mut self.data_cost, &other.data_cost);
        take(&mut self.mean_weight, &other.mean_weight);
    }
}

impl Sums {
    #[inline(always)]
    fn add<S: Simd>(
        &mut self,
        simd: S,
        softening: f32,
        scale: f32,
        points: &TileVertices,
        targets: &[Vec3Lanes],
        grad_points: &mut TileVertices,
    ) {
        for ((point, target), grad_point) in points.iter().zip(targets).zip(grad_points) {
            let residual = Wide3::load(simd, point) - Wide3::load(simd, target);
            let square = residual.dot(residual);
            let length = (square + softening * softening).sqrt();
            let weight = scale / length;
            // This is length - softening, in a form that keeps its precision.
            self.cost.accumulate(square * scale / (length + softening));
            self.weight.accumulate(weight);
            (residual * weight).store(grad_point);
        }
    }
}
