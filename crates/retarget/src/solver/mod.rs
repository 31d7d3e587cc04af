//! Finds, frame by frame, the controls within their ranges that best fit the target vertices.
//!
//! Each SIMD lane follows one run of consecutive frames, so each frame starts from the one before.

mod cost;
mod newton;
mod reference;
#[cfg(test)]
mod tests;

use alive_math::MM;
use alive_rig::fast::{FastFace, LANES, Lanes};
use alive_rig::{Face, FlatFace};
use glam::Vec3;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::ControlRuns;
use cost::{Goal, Trial};
use newton::{Curvature, hessian_at_rest};

/// The cost of a residual is linear above this length, as in the score, and quadratic below it.
const SOFTENING: f32 = 0.3 * MM;
/// The first steps cover most of the distance, so the curvature estimate is reset after them.
const ROUGH_STEPS: usize = 3;
/// Later resets are this many steps apart, because no more BFGS updates can be stored.
const RESET_INTERVAL: usize = newton::MAX_UPDATES;

/// Settings for the solver. The *ceiling* is the score of the best controls that it finds.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CeilingSettings {
    #[serde(rename = "points")]
    pub vertices: usize,
    pub steps: usize,
    pub pull_to_rest_mm: f32,
    #[serde(rename = "pull_to_last_mm")]
    pub pull_to_previous_mm: f32,
}

/// The least value of one control, in each frame of each run.
#[derive(Clone, Copy)]
pub struct Floor<'a> {
    pub control: usize,
    pub values: &'a [Vec<f32>],
}

/// A box-constrained quasi-Newton solver whose Hessian is formed once, at rest.
pub struct Solver {
    face: FastFace,
    scored_count: usize,
    ranges: Vec<(f32, f32)>,
    /// The row-major Hessian at rest, without the pulls.
    hessian: Vec<f32>,
    to_rest: f32,
    to_prev: f32,
    steps: usize,
}

impl Solver {
    /// Creates a solver that fits the first `scored_count` vertices of `face`.
    pub fn new(face: &Face, scored_count: usize, settings: &CeilingSettings) -> Self {
        let ranges = Vec::from_iter(face.rig().controls().iter().map(|c| (c.min, c.max)));
        let (vertices, controls) =
            (Vec::from_iter(0..scored_count as u32), Vec::from_iter(0..ranges.len()));
        let face = FastFace::new(&FlatFace::new(face, &vertices, &controls));
        Self {
            hessian: hessian_at_rest(&face, &ranges),
            face,
            scored_count,
            ranges,
            // Without the pulls, directions that the tracker cannot see would fit its noise.
            to_rest: (settings.pull_to_rest_mm * MM).powi(2),
            to_prev: (settings.pull_to_previous_mm * MM).powi(2),
            steps: settings.steps,
        }
    }

    /// Solves one run of frames, by cutting it into one piece for each lane.
    pub fn solve_clip(&self, targets: &[Vec<Vec3>]) -> Vec<Vec<f32>> {
        self.solve_runs(&Vec::from_iter(targets.chunks(targets.len().div_ceil(LANES).max(1))))
            .concat()
    }

    /// Solves runs of consecutive frames. No run may be empty.
    pub fn solve_runs(&self, runs: &[&[Vec<Vec3>]]) -> ControlRuns {
        self.refine_runs(runs, None, None)
    }

    /// With `initial`, which is the solution for a similar face, this takes fewer steps.
    pub fn refine_runs(
        &self,
        runs: &[&[Vec<Vec3>]],
        initial: Option<&ControlRuns>,
        floor: Option<Floor>,
    ) -> ControlRuns {
        let solve = |(block, runs): (usize, &[&[Vec<Vec3>]])| {
            let lanes = block * LANES..block * LANES + runs.len();
            let floor = floor.map(|floor| Floor { values: &floor.values[lanes.clone()], ..floor });
            self.solve_lanes(runs, initial.map(|initial| &initial[lanes]), floor)
        };
        runs.par_chunks(LANES).enumerate().flat_map_iter(solve).collect()
    }

    fn goal(&self) -> Goal {
        Goal::new(self.scored_count, self.ranges.len(), self.to_rest)
    }

    fn solve_lanes(
        &self,
        runs: &[&[Vec<Vec3>]],
        initial: Option<&[Vec<Vec<f32>>]>,
        floor: Option<Floor>,
    ) -> ControlRuns {
        let (mut goal, controls) = (self.goal(), self.ranges.len());
        let mut curvature = Curvature::new(&self.face, &self.ranges, &self.hessian);
        let (mut best, mut trial) = (Trial::new(controls), Trial::new(controls));
        let mut solved = vec![Vec::new(); runs.len()];
        for frame in 0..runs.iter().map(|run| run.len()).max().unwrap_or(0) {
            goal.set_targets(runs.iter().map(|run| &run[frame.min(run.len() - 1)][..]));
            for (lane, run) in initial.into_iter().flatten().enumerate() {
                let pairs = best.values.iter_mut().zip(&run[frame.min(run.len() - 1)]);
                pairs.for_each(|(lanes, &value)| lanes.0[lane] = value);
            }
            if let Some(Floor { control, values }) = floor {
                let mut least = Lanes::ZERO;
                for ((least, value), run) in
                    least.0.iter_mut().zip(&mut best.values[control].0).zip(values)
                {
                    *least = run[frame.min(run.len() - 1)];
                    *value = value.max(*least);
                }
                goal.floor = Some((control, least));
            }
            let steps = match (initial, frame) {
                (Some(_), _) => self.steps.min(ROUGH_STEPS),
                (None, 0) => self.steps + ROUGH_STEPS,
                (None, _) => self.steps,
            };
            best.evaluate(&self.face, &goal, SOFTENING);
            for step in 0..steps {
                if step == 0 || step % RESET_INTERVAL == ROUGH_STEPS {
                    curvature.reset(&best);
                }
                curvature.minimise(&goal, &best, &mut trial.values);
                trial.evaluate(&self.face, &goal, SOFTENING);
                curvature.update(&best, &trial);
                best.take_where_better(&trial);
            }
            for lane in (0..runs.len()).filter(|&lane| frame < runs[lane].len()) {
                solved[lane].push(best.values.iter().map(|value| value.0[lane]).collect());
            }
            goal.previous.copy_from_slice(&best.values);
            goal.to_prev = self.to_prev;
        }
        solved
    }
}
