//! Benchmarks the control solver against gradient descent on a creator's validation clips.

use std::time::{Duration, Instant};

use alive_fit::{Prediction, Subset};
use alive_project::{Creator, Plan, Task};
use alive_retarget::{ControlRuns, Motion, Solver};
use alive_rig::Face;
use serde::Serialize;

use crate::Result;
use crate::steps::ceiling::CeilingOutput;
use crate::steps::identity::IdentityOutput;
use crate::steps::targets::TargetsOutput;

/// Whole clips are taken until they hold this many frames, since gradient descent is slow.
const MIN_FRAMES: usize = 400;
const GRADIENT_STEPS: i32 = 400;

#[derive(Debug, Serialize)]
pub struct CeilingMetrics {
    pub with_shapes: bool,
    pub frames: usize,
    pub score: f32,
    pub gradient_steps: i32,
    pub gradient_score: f32,
    /// The solver's time divided by the time of one gradient step. Neither includes set-up.
    pub cost_in_gradient_steps: f64,
}

/// Returns the metrics without the extra shapes, and then with them.
pub fn time_ceiling(creator: &Creator) -> Result<[CeilingMetrics; 2]> {
    let plan = Plan::open(creator)?;
    for task in [Task::Ceiling, Task::Targets, Task::Identity] {
        plan.require(plan.job(task))?;
    }
    let (face, correspondence) =
        (CeilingOutput(&plan).face()?, IdentityOutput(&plan).correspondence()?);
    let (settings, output) = (&plan.project.profile.settings.ceiling, TargetsOutput::new(&plan));
    let (mut clips, mut frames) = (plan.project.clips_in(Subset::Val), 0);
    clips.retain(|entry| {
        let is_needed = frames < MIN_FRAMES;
        frames += if is_needed { entry.clip.frames.len() } else { 0 };
        is_needed
    });
    let compare = |face: &Face, with_shapes: bool| -> Result<CeilingMetrics> {
        let (coarse, dense) = (
            correspondence.sample(face, settings.vertices),
            correspondence.sample(face, usize::MAX),
        );
        let targets: Vec<Motion> =
            clips.iter().map(|clip| output.for_vertices(&coarse, clip)).collect::<Result<_>>()?;
        let solver = Solver::new(&coarse.face, coarse.scored_count(), settings);
        let solve = || -> (Duration, ControlRuns) {
            let start = Instant::now();
            let controls = targets.iter().map(|clip| solver.solve_clip(clip)).collect();
            (start.elapsed(), controls)
        };
        // One solve is too short to time well, so take the median of several.
        let mut repeats = [(); 7].map(|()| solve());
        repeats.sort_by_key(|(time, _)| *time);
        let ((solver_time, controls), start) = (&repeats[3], Instant::now());
        let baseline: ControlRuns = targets
            .iter()
            .map(|clip| solver.solve_by_gradient_steps(clip, GRADIENT_STEPS))
            .collect();
        let time_ratio = solver_time.div_duration_f64(start.elapsed());
        Ok(CeilingMetrics {
            with_shapes,
            frames,
            score: output.score(&dense, Prediction::Posed(controls), &clips)?.face,
            gradient_steps: GRADIENT_STEPS,
            gradient_score: output.score(&dense, Prediction::Posed(&baseline), &clips)?.face,
            cost_in_gradient_steps: time_ratio * f64::from(GRADIENT_STEPS),
        })
    };
    // Use one thread, since the two solvers do not parallelise equally well.
    let pool = rayon::ThreadPoolBuilder::new().num_threads(1).build().expect("a thread can start");
    pool.install(|| Ok([compare(&Face::plain(face.rig().clone()), false)?, compare(&face, true)?]))
}
