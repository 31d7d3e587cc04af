//! The ceiling: frame by frame, the controls within their ranges that best fit the target.
//!
//! Each SIMD lane follows one run of consecutive frames, so that a frame can start from the last.

mod cost;
mod newton;
mod reference;
#[cfg(test)]
mod tests;

use alive_rig::fast::{FastFace, LANES, Lanes};
use alive_rig::{Face, FlatFace};
use glam::Vec3;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::{ControlRuns, MM};
use cost::{Goal, Trial};
use newton::Hessian;

/// Misses larger than this cost their length, as in the score; smaller ones cost its square.
const SOFTENING: f32 = 0.4 * MM;
/// So much softening that every miss costs its square.
const SQUARED: f32 = 1.0;
/// The most that one step may change the curvature that the next one assumes, as a factor.
const CURVATURE_STEP: f32 = 3.0;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CeilingSettings {
    pub points: usize,
    pub steps: usize,
    pub pull_to_rest_mm: f32,
    pub pull_to_last_mm: f32,
}

/// A box-constrained Newton solver whose Hessian is formed once, at rest.
pub struct Solver {
    face: FastFace,
    scored: usize,
    ranges: Vec<(f32, f32)>,
    hessian: Hessian,
    to_rest: f32,
    to_last: f32,
    steps: usize,
}

impl Solver {
    /// Fits the first `scored` points of `face`.
    pub fn new(face: &Face, scored: usize, settings: &CeilingSettings) -> Self {
        let ranges = Vec::from_iter(face.rig().controls().iter().map(|c| (c.min, c.max)));
        let (points, controls) =
            (Vec::from_iter(0..scored as u32), Vec::from_iter(0..ranges.len()));
        let face = FastFace::new(&FlatFace::new(face, &points, &controls));
        Self {
            hessian: Hessian::at_rest(&face, &ranges),
            face,
            scored,
            ranges,
            // Most directions move nothing that a tracker sees; without the pulls they fit its noise.
            to_rest: (settings.pull_to_rest_mm * MM).powi(2),
            to_last: (settings.pull_to_last_mm * MM).powi(2),
            steps: settings.steps,
        }
    }

    /// The controls for one run of frames, which is cut into a piece for each lane.
    pub fn solve_clip(&self, targets: &[Vec<Vec3>]) -> Vec<Vec<f32>> {
        self.solve_runs(&Vec::from_iter(targets.chunks(targets.len().div_ceil(LANES).max(1))))
            .concat()
    }

    /// The controls for runs of consecutive frames. No run is empty.
    pub fn solve_runs(&self, runs: &[&[Vec<Vec3>]]) -> ControlRuns {
        runs.par_chunks(LANES).flat_map_iter(|runs| self.solve_side_by_side(runs)).collect()
    }

    fn solve_side_by_side(&self, runs: &[&[Vec<Vec3>]]) -> ControlRuns {
        let mut goal = Goal::new(self);
        let (mut best, mut trial) = (Trial::new(self), Trial::new(self));
        let mut solved = vec![Vec::new(); runs.len()];
        for frame in 0..runs.iter().map(|run| run.len()).max().unwrap_or(0) {
            goal.aim(runs.iter().map(|run| &run[frame.min(run.len() - 1)][..]));
            if frame == 0 {
                // The Hessian is exact for squared misses, so those get close from afar at once.
                self.descend(&goal, SQUARED, 2, &mut best, &mut trial);
            }
            self.descend(&goal, SOFTENING, self.steps, &mut best, &mut trial);
            for lane in (0..runs.len()).filter(|&lane| frame < runs[lane].len()) {
                solved[lane].push(best.values.iter().map(|value| value.0[lane]).collect());
            }
            goal.last.copy_from_slice(&best.values);
            goal.to_last = self.to_last;
        }
        solved
    }

    /// Lengths curve less than squares, and the rig bends, so each lane scales the Hessian by the
    /// curvature that its last step met. A step that raises the cost is taken back.
    fn descend(
        &self,
        goal: &Goal,
        softening: f32,
        steps: usize,
        best: &mut Trial,
        trial: &mut Trial,
    ) {
        let mut scale = best.evaluate(self, goal, softening);
        for _ in 0..steps {
            let expected: Lanes =
                self.hessian.step(&self.ranges, goal, &scale, best, &mut trial.values);
            trial.evaluate(self, goal, softening);
            for (lane, scale) in scale.0.iter_mut().enumerate() {
                if trial.cost.0[lane] <= best.cost.0[lane] {
                    let met = trial.curvature_from(best, lane) / expected.0[lane];
                    *scale = met.max(*scale / CURVATURE_STEP).min(*scale * CURVATURE_STEP);
                    best.take_lane(trial, lane);
                } else {
                    *scale *= CURVATURE_STEP;
                }
            }
        }
    }
}
