//! The quadratic model of the cost, and its minimum within the controls' ranges.

use alive_rig::fast::{FastFace, Lanes, Wide};
use faer::Mat;
use fearless_simd::prelude::*;
use fearless_simd::{Level, Simd, dispatch};

use super::cost::{Goal, Trial};

const SWEEPS: usize = 12;
/// Each control overshoots its own minimum by this factor, which speeds up the sweeps.
const OVERSHOOT: f32 = 1.4;

/// Of the mean squared miss, without the pulls.
pub(super) struct Hessian {
    level: Level,
    /// Row-major.
    values: Vec<f32>,
}

impl Hessian {
    pub fn at_rest(face: &FastFace, ranges: &[(f32, f32)]) -> Self {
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
        let values = product.col_iter().flat_map(|column| column.iter());
        Self { level: face.level(), values: values.map(|sum| sum / rest.len() as f32).collect() }
    }

    /// Writes the minimum to `to`, and returns the step's curvature under the unscaled Hessian.
    pub fn step(
        &self,
        ranges: &[(f32, f32)],
        goal: &Goal,
        scale: &Lanes,
        from: &Trial,
        to: &mut [Lanes],
    ) -> Lanes {
        dispatch!(self.level, simd => self.sweep(simd, ranges, goal, scale.get(simd), from, to))
    }

    /// One control at a time. Until the end, `steps` holds the changes.
    #[inline(always)]
    fn sweep<S: Simd>(
        &self,
        simd: S,
        ranges: &[(f32, f32)],
        goal: &Goal,
        scale: Wide<S>,
        from: &Trial,
        steps: &mut [Lanes],
    ) -> Lanes {
        steps.fill(Lanes::ZERO);
        let rows = self.values.chunks_exact(ranges.len());
        for _ in 0..SWEEPS {
            for (c, (row, &(low, high))) in rows.clone().zip(ranges).enumerate() {
                let start = from.values[c].get(simd);
                let value = start + steps[c].get(simd);
                let pulls = value * goal.to_rest + (value - goal.last[c].get(simd)) * goal.to_last;
                let slope =
                    dot(simd, row, steps).mul_add(scale, from.gradient[c].get(simd) + pulls);
                let curvature = scale * row[c] + (goal.to_rest + goal.to_last);
                steps[c].set((value - slope * OVERSHOOT / curvature).clamp(low, high) - start);
            }
        }
        let mut curvature = Lanes::ZERO;
        for (row, step) in rows.zip(&*steps) {
            curvature.increase(dot(simd, row, steps) * step.get(simd));
        }
        for ((step, start), &(low, high)) in steps.iter_mut().zip(&from.values).zip(ranges) {
            step.set((start.get(simd) + step.get(simd)).clamp(low, high));
        }
        curvature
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
