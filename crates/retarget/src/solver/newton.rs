//! The quadratic model of the cost, and its minimum within the controls' ranges.
//!
//! Its curvature starts as the Hessian at rest. A MetaHuman's products bend the rig away from that,
//! so it is damped, and each step corrects it by the gradient that it met (BFGS).

use alive_rig::fast::{FastFace, Lanes, Wide};
use faer::Mat;
use fearless_simd::prelude::*;
use fearless_simd::{Simd, dispatch};

use super::Solver;
use super::cost::{Goal, Trial};

const SWEEPS: usize = 10;
/// Added to each control's own curvature, as a share of the present miss's cost.
const DAMPING: f32 = 0.3;
/// Powell's safeguard: one correction lowers the curvature along its step to no less than this share.
const MIN_CURVATURE: f32 = 0.2;
/// Between two calls of [`Curvature::start_at`].
pub(super) const MAX_CORRECTIONS: usize = 12;

/// Of the mean squared miss, row-major.
pub(super) fn hessian_at_rest(face: &FastFace, ranges: &[(f32, f32)]) -> Vec<f32> {
    const NUDGE: f32 = 0.02;
    let nudges = Vec::from_iter(ranges.iter().map(|r| if r.1 > 0.0 { NUDGE } else { -NUDGE }));
    let mut frames = vec![vec![0.0; ranges.len()]; ranges.len() + 1];
    nudges.iter().enumerate().for_each(|(control, &nudge)| frames[control][control] = nudge);
    let poses = Vec::from_iter(face.poses(&frames));
    let rest = &poses[ranges.len()];
    let slopes = Mat::from_fn(3 * rest.len(), ranges.len(), |row, control| {
        (poses[control][row / 3] - rest[row / 3])[row % 3] / nudges[control]
    });
    let product = slopes.transpose() * &slopes;
    product.col_iter().flat_map(|column| column.iter()).map(|sum| sum / rest.len() as f32).collect()
}

/// `scale × Hessian + damping + Σ (added addedᵀ − removed removedᵀ)`, for each lane.
pub(super) struct Curvature<'a> {
    solver: &'a Solver,
    scale: Lanes,
    damping: Lanes,
    /// For each control, its entry in each correction's added and removed vector.
    corrections: Vec<Vec<[Lanes; 2]>>,
    step: Vec<Lanes>,
    /// The curvature times `step`.
    expected: Vec<Lanes>,
}

impl<'a> Curvature<'a> {
    pub fn new(solver: &'a Solver) -> Self {
        let zeros = vec![Lanes::ZERO; solver.ranges.len()];
        Self {
            solver,
            scale: Lanes::ZERO,
            damping: Lanes::ZERO,
            corrections: vec![Vec::new(); zeros.len()],
            step: zeros.clone(),
            expected: zeros,
        }
    }

    pub fn start_at(&mut self, trial: &Trial) {
        self.scale = trial.mean_weight;
        self.damping = Lanes(trial.miss_cost.0.map(|cost| DAMPING * cost));
        self.corrections.iter_mut().for_each(Vec::clear);
    }

    /// Writes the model's minimum to `to`.
    pub fn step(&mut self, goal: &Goal, from: &Trial, to: &mut [Lanes]) {
        dispatch!(self.solver.face.level(), simd => self.sweep(simd, goal, from, to));
    }

    /// From what the last step led to, even if it is not taken.
    pub fn learn(&mut self, from: &Trial, to: &Trial) {
        dispatch!(self.solver.face.level(), simd => self.correct(simd, from, to));
    }

    /// One control at a time.
    #[inline(always)]
    fn sweep<S: Simd>(&mut self, simd: S, goal: &Goal, from: &Trial, to: &mut [Lanes]) {
        // Each correction's vectors times the step.
        let mut along = [[Lanes::ZERO; 2]; MAX_CORRECTIONS];
        self.step.fill(Lanes::ZERO);
        for _ in 0..SWEEPS {
            for (c, &(low, high)) in self.solver.ranges.iter().enumerate() {
                let value = from.values[c].get(simd) + self.step[c].get(simd);
                let pulls = value * goal.to_rest + (value - goal.last[c].get(simd)) * goal.to_last;
                let (bent, curvature) = self.row(simd, c, &along);
                let slope = from.gradient[c].get(simd) + bent + pulls;
                let next =
                    (value - slope / (curvature + (goal.to_rest + goal.to_last))).clamp(low, high);
                for (along, vectors) in along.iter_mut().zip(&self.corrections[c]) {
                    along[0].increase(vectors[0].get(simd) * (next - value));
                    along[1].increase(vectors[1].get(simd) * (next - value));
                }
                self.step[c].increase(next - value);
                to[c].set(next);
            }
        }
        for c in 0..self.step.len() {
            let bent = self.row(simd, c, &along).0;
            self.expected[c].set(bent);
        }
    }

    /// One row of the curvature times the step, and the row's own entry.
    #[inline(always)]
    fn row<S: Simd>(&self, simd: S, c: usize, along: &[[Lanes; 2]]) -> (Wide<S>, Wide<S>) {
        let row = &self.solver.hessian[c * self.step.len()..][..self.step.len()];
        let (scale, damping) = (self.scale.get(simd), self.damping.get(simd));
        let mut bent = dot(simd, row, &self.step).mul_add(scale, damping * self.step[c].get(simd));
        let mut own = scale * row[c] + damping;
        for ([added, removed], along) in self.corrections[c].iter().zip(along) {
            let (added, removed) = (added.get(simd), removed.get(simd));
            bent += added * along[0].get(simd) - removed * along[1].get(simd);
            own += added * added - removed * removed;
        }
        (bent, own.max(0.0))
    }

    #[inline(always)]
    fn correct<S: Simd>(&mut self, simd: S, from: &Trial, to: &Trial) {
        let zero = Wide::splat(simd, 0.0);
        let (mut met, mut expected) = (zero, zero);
        for (c, step) in self.step.iter().enumerate() {
            met += step.get(simd) * (to.gradient[c].get(simd) - from.gradient[c].get(simd));
            expected += step.get(simd) * self.expected[c].get(simd);
        }
        let kept = met.max(expected * MIN_CURVATURE);
        let trust = met.simd_lt(kept).select((expected - kept) / (expected - met), zero + 1.0);
        // A lane that has stopped moving learns nothing.
        let moved = expected.simd_gt(f32::MIN_POSITIVE);
        for (c, corrections) in self.corrections.iter_mut().enumerate() {
            let (bent, mut vectors) = (self.expected[c].get(simd), [Lanes::ZERO; 2]);
            let change = to.gradient[c].get(simd) - from.gradient[c].get(simd);
            vectors[0].set(moved.select((change - bent).mul_add(trust, bent) / kept.sqrt(), zero));
            vectors[1].set(moved.select(bent / expected.sqrt(), zero));
            corrections.push(vectors);
        }
    }
}

/// In four running sums, so that none waits for the one before.
#[inline(always)]
fn dot<S: Simd>(simd: S, row: &[f32], lanes: &[Lanes]) -> Wide<S> {
    let ((row, row_rest), (lanes, lanes_rest)) = (row.as_chunks::<4>(), lanes.as_chunks::<4>());
    let mut sums = [Wide::splat(simd, 0.0); 4];
    for (values, lanes) in row.iter().zip(lanes) {
        for part in 0..4 {
            sums[part] = lanes[part].get(simd).mul_add(values[part], sums[part]);
        }
    }
    for (&value, lanes) in row_rest.iter().zip(lanes_rest) {
        sums[0] = lanes.get(simd).mul_add(value, sums[0]);
    }
    (sums[0] + sums[1]) + (sums[2] + sums[3])
}
