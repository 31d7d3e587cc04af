//! The quadratic model of the cost, and its minimum within the controls' ranges.
//!
//! The model's curvature starts as the Hessian at rest. Corrective shapes, as on a MetaHuman, make
//! the rig nonlinear, so the curvature is damped and gets a BFGS update after each step.

use alive_rig::fast::{FastFace, Lanes, Wide};
use faer::Mat;
use fearless_simd::prelude::*;
use fearless_simd::{Simd, dispatch};

use super::cost::{Goal, Trial};

const SWEEPS: usize = 10;
/// The damping on the Hessian's diagonal, as a fraction of the current residual cost.
const DAMPING: f32 = 0.3;
/// Powell's safeguard: an update keeps at least this fraction of the curvature along its step.
const MIN_CURVATURE: f32 = 0.2;
/// The maximum number of BFGS updates between two calls of [`Curvature::reset`].
pub(super) const MAX_UPDATES: usize = 12;

/// Returns the row-major Gauss-Newton Hessian of the mean squared error at rest.
pub(super) fn hessian_at_rest(face: &FastFace, ranges: &[(f32, f32)]) -> Vec<f32> {
    const DELTA: f32 = 0.02;
    let deltas = Vec::from_iter(ranges.iter().map(|r| if r.1 > 0.0 { DELTA } else { -DELTA }));
    let mut frames = vec![vec![0.0; ranges.len()]; ranges.len() + 1];
    deltas.iter().enumerate().for_each(|(control, &delta)| frames[control][control] = delta);
    let poses = Vec::from_iter(face.poses(&frames));
    let rest = &poses[ranges.len()];
    let jacobian = Mat::from_fn(3 * rest.len(), ranges.len(), |row, control| {
        (poses[control][row / 3] - rest[row / 3])[row % 3] / deltas[control]
    });
    let product = jacobian.transpose() * &jacobian;
    product.col_iter().flat_map(|column| column.iter()).map(|sum| sum / rest.len() as f32).collect()
}

/// Each lane's estimate: `scale × Hessian + damping + Σ (added addedᵀ − removed removedᵀ)`.
pub(super) struct Curvature<'a> {
    face: &'a FastFace,
    ranges: &'a [(f32, f32)],
    hessian: &'a [f32],
    scale: Lanes,
    damping: Lanes,
    /// Indexed by control, then by BFGS update. Each pair holds entries of `added` and `removed`.
    updates: Vec<Vec<[Lanes; 2]>>,
    step: Vec<Lanes>,
    /// The change in gradient that the model predicts: `curvature × step`.
    expected: Vec<Lanes>,
}

impl<'a> Curvature<'a> {
    pub fn new(face: &'a FastFace, ranges: &'a [(f32, f32)], hessian: &'a [f32]) -> Self {
        let zeros = vec![Lanes::ZERO; ranges.len()];
        Self {
            face,
            ranges,
            hessian,
            scale: Lanes::ZERO,
            damping: Lanes::ZERO,
            updates: vec![Vec::new(); zeros.len()],
            step: zeros.clone(),
            expected: zeros,
        }
    }

    pub fn reset(&mut self, trial: &Trial) {
        self.scale = trial.mean_weight;
        self.damping = Lanes(trial.data_cost.0.map(|cost| DAMPING * cost));
        self.updates.iter_mut().for_each(Vec::clear);
    }

    /// Writes the model's minimum to `to`.
    pub fn minimise(&mut self, goal: &Goal, from: &Trial, to: &mut [Lanes]) {
        dispatch!(self.face.level(), simd => self.sweep(simd, goal, from, to));
    }

    /// Makes a BFGS update from the last step, even if that step is rejected.
    pub fn update(&mut self, from: &Trial, to: &Trial) {
        dispatch!(self.face.level(), simd => self.bfgs(simd, from, to));
    }

    /// Minimises the model by projected coordinate descent.
    #[inline(always)]
    fn sweep<S: Simd>(&mut self, simd: S, goal: &Goal, from: &Trial, to: &mut [Lanes]) {
        // These are the dot products of each update's vectors with the step.
        let mut dots = [[Lanes::ZERO; 2]; MAX_UPDATES];
        self.step.fill(Lanes::ZERO);
        for _ in 0..SWEEPS {
            for (c, &(low, high)) in self.ranges.iter().enumerate() {
                let value = from.values[c].get(simd) + self.step[c].get(simd);
                let pulls =
                    value * goal.to_rest + (value - goal.previous[c].get(simd)) * goal.to_prev;
                let (product, curvature) = self.row(simd, c, &dots);
                let slope = from.gradient[c].get(simd) + product + pulls;
                let next =
                    (value - slope / (curvature + (goal.to_rest + goal.to_prev))).clamp(low, high);
                let next = match &goal.floor {
                    Some((control, floor)) if *control == c => next.max(floor.get(simd)),
                    _ => next,
                };
                for (dots, vectors) in dots.iter_mut().zip(&self.updates[c]) {
                    dots[0].accumulate(vectors[0].get(simd) * (next - value));
                    dots[1].accumulate(vectors[1].get(simd) * (next - value));
                }
                self.step[c].accumulate(next - value);
                to[c].set(next);
            }
        }
        for c in 0..self.step.len() {
            let product = self.row(simd, c, &dots).0;
            self.expected[c].set(product);
        }
    }

    /// Returns entry `c` of `curvature × step`, and entry `c` of the curvature's diagonal.
    #[inline(always)]
    fn row<S: Simd>(&self, simd: S, c: usize, dots: &[[Lanes; 2]]) -> (Wide<S>, Wide<S>) {
        let row = &self.hessian[c * self.step.len()..][..self.step.len()];
        let (scale, damping) = (self.scale.get(simd), self.damping.get(simd));
        let mut product =
            dot(simd, row, &self.step).mul_add(scale, damping * self.step[c].get(simd));
        let mut diagonal = scale * row[c] + damping;
        for ([added, removed], dots) in self.updates[c].iter().zip(dots) {
            let (added, removed) = (added.get(simd), removed.get(simd));
            product += added * dots[0].get(simd) - removed * dots[1].get(simd);
            diagonal += added * added - removed * removed;
        }
        (product, diagonal.max(0.0))
    }

    #[inline(always)]
    fn bfgs<S: Simd>(&mut self, simd: S, from: &Trial, to: &Trial) {
        let zero = Wide::splat(simd, 0.0);
        let (mut observed, mut expected) = (zero, zero);
        for (c, step) in self.step.iter().enumerate() {
            observed += step.get(simd) * (to.gradient[c].get(simd) - from.gradient[c].get(simd));
            expected += step.get(simd) * self.expected[c].get(simd);
        }
        let safe = observed.max(expected * MIN_CURVATURE);
        let blend =
            observed.simd_lt(safe).select((expected - safe) / (expected - observed), zero + 1.0);
        // A lane that has stopped moving gets no update.
        let moving = expected.simd_gt(f32::MIN_POSITIVE);
        for (c, updates) in self.updates.iter_mut().enumerate() {
            let (product, mut vectors) = (self.expected[c].get(simd), [Lanes::ZERO; 2]);
            let change = to.gradient[c].get(simd) - from.gradient[c].get(simd);
            vectors[0]
                .set(moving.select((change - product).mul_add(blend, product) / safe.sqrt(), zero));
            vectors[1].set(moving.select(product / expected.sqrt(), zero));
            updates.push(vectors);
        }
    }
}

/// Uses four running sums, so that no addition waits for the previous one.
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
