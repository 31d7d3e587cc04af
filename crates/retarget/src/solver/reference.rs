//! An Adam optimiser, which is the baseline for the solver's accuracy and speed.

use alive_math::MM;
use alive_rig::fast::{LANES, Lanes};
use glam::Vec3;
use rayon::prelude::*;

use super::Solver;
use super::cost::Trial;

const INITIAL_RATE: f32 = 0.05;
/// The softening is tiny, so that Adam minimises what the score measures.
const SOFTENING: f32 = 0.05 * MM;

impl Solver {
    /// Solves each frame from rest by `steps` steps of Adam, with a decaying rate and no pulls.
    pub fn solve_by_gradient_steps(&self, targets: &[Vec<Vec3>], steps: i32) -> Vec<Vec<f32>> {
        let solve_batch = |targets: &[Vec<Vec3>]| {
            let (mut goal, mut trial) = (self.goal(), Trial::new(self.ranges.len()));
            goal.set_targets(targets.iter().map(Vec::as_slice));
            let mut moments = vec![[Lanes::ZERO; 2]; self.ranges.len()];
            for step in 1..=steps {
                trial.evaluate(&self.face, &goal, SOFTENING);
                let debias = (1.0 - 0.99f32.powi(step)).sqrt() / (1.0 - 0.9f32.powi(step));
                let rate = INITIAL_RATE * (1.0 - (step - 1) as f32 / steps as f32) * debias;
                for (c, [mean, square]) in moments.iter_mut().enumerate() {
                    let (low, high) = self.ranges[c];
                    for lane in 0..LANES {
                        let slope = trial.gradient[c].0[lane] / (SOFTENING * MM);
                        mean.0[lane] += 0.1 * (slope - mean.0[lane]);
                        square.0[lane] += 0.01 * (slope * slope - square.0[lane]);
                        let change = rate * mean.0[lane] / (square.0[lane].sqrt() + 1e-8);
                        trial.values[c].0[lane] =
                            (trial.values[c].0[lane] - change).clamp(low, high);
                    }
                }
            }
            (0..targets.len()).map(move |lane| trial.values.iter().map(|v| v.0[lane]).collect())
        };
        targets.par_chunks(LANES).flat_map_iter(solve_batch).collect()
    }
}
