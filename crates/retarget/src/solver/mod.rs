//! The ceiling: frame by frame, the controls within their ranges that best fit the target.
//!
//! Each SIMD lane follows one run of consecutive frames, so that a frame can start from the last.

mod cost;
mod newton;
mod reference;
#[cfg(test)]
mod tests;

use alive_math::MM;
use alive_rig::fast::{FastFace, LANES};
use alive_rig::{Face, FlatFace};
use glam::Vec3;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::ControlRuns;
use cost::{Goal, Trial};
use newton::{Curvature, hessian_at_rest};

/// Misses larger than this cost their length, as in the score; smaller ones cost its square.
const SOFTENING: f32 = 0.3 * MM;
/// The first steps cover most of the way, and the curvature that they meet is then forgotten.
const ROUGH_STEPS: usize = 3;
/// What it learns is forgotten this often after that, since only so many corrections are kept.
const STEPS_OF_A_MODEL: usize = newton::MAX_CORRECTIONS;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CeilingSettings {
    pub points: usize,
    pub steps: usize,
    pub pull_to_rest_mm: f32,
    pub pull_to_last_mm: f32,
}

/// A box-constrained quasi-Newton solver whose Hessian is formed once, at rest.
pub struct Solver {
    face: FastFace,
    scored: usize,
    ranges: Vec<(f32, f32)>,
    /// Row-major, without the pulls.
    hessian: Vec<f32>,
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
            hessian: hessian_at_rest(&face, &ranges),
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
        runs.par_chunks(LANES).flat_map_iter(|runs| self.side_by_side(runs, None)).collect()
    }

    /// The same in fewer steps, from the controls that a face much like this one had.
    pub fn refine_runs(&self, runs: &[&[Vec<Vec3>]], before: &ControlRuns) -> ControlRuns {
        let blocks = runs.par_chunks(LANES).zip(before.par_chunks(LANES));
        blocks.flat_map_iter(|(runs, before)| self.side_by_side(runs, Some(before))).collect()
    }

    fn side_by_side(&self, runs: &[&[Vec<Vec3>]], before: Option<&[Vec<Vec<f32>>]>) -> ControlRuns {
        let (mut goal, mut curvature) = (Goal::new(self), Curvature::new(self));
        let (mut best, mut trial) = (Trial::new(self), Trial::new(self));
        let mut solved = vec![Vec::new(); runs.len()];
        for frame in 0..runs.iter().map(|run| run.len()).max().unwrap_or(0) {
            goal.aim(runs.iter().map(|run| &run[frame.min(run.len() - 1)][..]));
            for (lane, run) in before.into_iter().flatten().enumerate() {
                let each = best.values.iter_mut().zip(&run[frame.min(run.len() - 1)]);
                each.for_each(|(lanes, &value)| lanes.0[lane] = value);
            }
            let steps = match (before, frame) {
                (Some(_), _) => self.steps.min(ROUGH_STEPS),
                (None, 0) => self.steps + ROUGH_STEPS,
                (None, _) => self.steps,
            };
            best.evaluate(self, &goal, SOFTENING);
            for step in 0..steps {
                if step == 0 || step % STEPS_OF_A_MODEL == ROUGH_STEPS {
                    curvature.start_at(&best);
                }
                curvature.step(&goal, &best, &mut trial.values);
                trial.evaluate(self, &goal, SOFTENING);
                curvature.learn(&best, &trial);
                best.take_where_better(&trial);
            }
            for lane in (0..runs.len()).filter(|&lane| frame < runs[lane].len()) {
                solved[lane].push(best.values.iter().map(|value| value.0[lane]).collect());
            }
            goal.last.copy_from_slice(&best.values);
            goal.to_last = self.to_last;
        }
        solved
    }
}
