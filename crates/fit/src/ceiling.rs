//! The ceiling: frame by frame, the controls within their ranges that best fit the target.

use alive_rig::{Face, FacePose};
use glam::Vec3;
use serde::{Deserialize, Serialize};

use crate::MM;

/// Misses larger than this cost their length, as in the score; smaller ones cost its square.
const SOFTENING: f32 = 0.4 * MM;
const SWEEPS: usize = 25;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CeilingSettings {
    pub points: usize,
    pub steps: usize,
    pub pull_to_rest_mm: f32,
    pub pull_to_last_mm: f32,
}

/// A box-constrained Newton solver whose Hessian is formed once, at rest.
pub struct Solver<'a> {
    face: &'a Face,
    /// Row-major, without the pulls.
    hessian: Vec<f32>,
    to_rest: f32,
    to_last: f32,
    steps: usize,
}

#[derive(Clone, Copy)]
struct Goal<'a> {
    target: &'a [Vec3],
    last: Option<&'a [f32]>,
    softening: f32,
}

#[derive(Default)]
struct Buffers {
    pose: FacePose,
    by_points: Vec<Vec3>,
}

impl<'a> Solver<'a> {
    /// Fits the first `scored` points of `face`.
    pub fn new(face: &'a Face, scored: usize, settings: &CeilingSettings) -> Self {
        const NUDGE: f32 = 0.02;
        let controls = face.rig().controls();
        let at_rest = face.pose(&vec![0.0; controls.len()]);
        let column = |control: usize| -> Vec<Vec3> {
            let mut values = vec![0.0; controls.len()];
            values[control] = if controls[control].max > 0.0 { NUDGE } else { -NUDGE };
            let moved = face.pose(&values).into_iter().zip(&at_rest).take(scored);
            moved.map(|(moved, rest)| (moved - rest) / values[control]).collect()
        };
        let columns: Vec<Vec<Vec3>> = (0..controls.len()).map(column).collect();
        let product = |a: &[Vec3], b: &[Vec3]| {
            a.iter().zip(b).map(|(a, b)| a.dot(*b)).sum::<f32>() / scored as f32
        };
        Self {
            face,
            hessian: columns.iter().flat_map(|a| columns.iter().map(|b| product(a, b))).collect(),
            // Most directions move nothing that a tracker sees; without the pulls they fit its noise.
            to_rest: (settings.pull_to_rest_mm * MM).powi(2),
            to_last: (settings.pull_to_last_mm * MM).powi(2),
            steps: settings.steps,
        }
    }

    /// The controls for consecutive frames, each starting from the one before.
    pub fn solve_run(&self, targets: impl Iterator<Item = impl AsRef<[Vec3]>>) -> Vec<Vec<f32>> {
        let mut buffers = Buffers::default();
        let mut solved: Vec<Vec<f32>> = Vec::new();
        for target in targets {
            solved.push(self.solve(
                target.as_ref(),
                solved.last().map(Vec::as_slice),
                &mut buffers,
            ));
        }
        solved
    }

    fn solve(&self, target: &[Vec3], last: Option<&[f32]>, buffers: &mut Buffers) -> Vec<f32> {
        let start =
            last.map_or_else(|| vec![0.0; self.face.rig().controls().len()], <[f32]>::to_vec);
        // The Hessian is exact for squared misses, so those get close at once; lengths then refine.
        let squared = Goal { target, last, softening: 1.0 };
        let close =
            self.descend(start, &squared, if last.is_some() { 1 } else { self.steps }, buffers);
        self.descend(close, &Goal { softening: SOFTENING, ..squared }, self.steps - 1, buffers)
    }

    fn descend(
        &self,
        mut values: Vec<f32>,
        goal: &Goal,
        steps: usize,
        buffers: &mut Buffers,
    ) -> Vec<f32> {
        let mut gradient = vec![0.0; values.len()];
        let mut cost = self.cost(&values, goal, buffers);
        for _ in 0..steps {
            self.face.backward(&mut buffers.pose, &buffers.by_points, &mut gradient);
            let mut trial = self.newton_step(&values, &mut gradient, goal.last);
            let mut trial_cost = self.cost(&trial, goal, buffers);
            // Far from rest the Hessian can be too flat, and the step too long.
            for _ in 0..3 {
                if trial_cost > cost {
                    trial
                        .iter_mut()
                        .zip(&values)
                        .for_each(|(trial, value)| *trial = value + (*trial - value) / 3.0);
                    trial_cost = self.cost(&trial, goal, buffers);
                }
            }
            if trial_cost > cost {
                break;
            }
            (values, cost) = (trial, trial_cost);
        }
        values
    }

    /// Also leaves the gradient by the points in `buffers`.
    fn cost(&self, values: &[f32], goal: &Goal, buffers: &mut Buffers) -> f32 {
        self.face.forward(values, &mut buffers.pose);
        let points = buffers.pose.points();
        buffers.by_points.resize(points.len(), Vec3::ZERO);
        let (softening, share) = (goal.softening, goal.softening / goal.target.len() as f32);
        let mut cost = 0.0;
        for ((point, wanted), by_point) in
            points.iter().zip(goal.target).zip(&mut buffers.by_points)
        {
            let miss = point - wanted;
            let length = (miss.length_squared() + softening * softening).sqrt();
            // This is length - softening, in a form that keeps its precision.
            cost += share * miss.length_squared() / (length + softening);
            *by_point = miss * (share / length);
        }
        let from_last = goal
            .last
            .into_iter()
            .flat_map(|last| values.iter().zip(last).map(|(v, l)| (v - l).powi(2)));
        cost + (self.to_rest * values.iter().map(|v| v * v).sum::<f32>()
            + self.to_last * from_last.sum::<f32>())
            / 2.0
    }

    /// Minimises the quadratic model within the controls' ranges, one control at a time.
    fn newton_step(&self, from: &[f32], gradient: &mut [f32], last: Option<&[f32]>) -> Vec<f32> {
        let mut values = from.to_vec();
        let to_last = last.map_or(0.0, |_| self.to_last);
        for _ in 0..SWEEPS {
            for (c, control) in self.face.rig().controls().iter().enumerate() {
                let row = &self.hessian[c * values.len()..][..values.len()];
                let pulls = self.to_rest * values[c]
                    + to_last * (values[c] - last.map_or(0.0, |last| last[c]));
                let curvature = (row[c] + self.to_rest + to_last).max(f32::MIN_POSITIVE);
                let next =
                    (values[c] - (gradient[c] + pulls) / curvature).clamp(control.min, control.max);
                let change = next - values[c];
                if change != 0.0 {
                    values[c] = next;
                    gradient.iter_mut().zip(row).for_each(|(slope, h)| *slope += h * change);
                }
            }
        }
        values
    }
}

#[cfg(test)]
mod tests {
    use alive_rig::Rig;

    use super::*;
    use crate::statistics::mean;

    #[test]
    fn a_pose_of_the_rig_is_found_again_and_controls_stay_in_range() {
        let rig =
            Rig::new(alive_head::head(&Default::default(), alive_head::Detail::Coarse)).unwrap();
        let reachable = rig.pose(&rig.arkit_values(&[
            ("jawOpen", 0.6),
            ("mouthPucker", 0.5),
            ("eyeBlinkLeft", 1.0),
        ]));
        let beyond = rig.arkit_values(&[("jawOpen", 1.0)]).into_iter().map(|jaw| 1.5 * jaw - 0.1);
        let beyond = rig.pose(&Vec::from_iter(beyond));
        let face = Face::plain(rig);
        let settings =
            CeilingSettings { points: 0, steps: 4, pull_to_rest_mm: 0.02, pull_to_last_mm: 0.02 };
        let solved = Solver::new(&face, beyond.len(), &settings)
            .solve_run([&reachable, &beyond].into_iter());

        let miss = mean(face.pose(&solved[0]).iter().zip(&reachable).map(|(a, b)| a.distance(*b)));
        assert!(miss < 0.03 * MM, "{miss}");
        assert!(solved[1].iter().all(|value| (0.0..=1.0).contains(value)));
        assert_eq!(solved[1][face.rig().control_for("jawOpen").unwrap()], 1.0);
    }
}
