//! The extra shapes: a reduced-rank regression, on the controls, of what the rig cannot reach.

use alive_math::statistics::mean;
use alive_math::{MM, Surface, fill_smoothly};
use alive_retarget::{
    CeilingSettings, ControlRuns, Correspondence, Motion, Progress, RigAnatomy, SampledFace, Solver,
};
use alive_rig::fast::LANES;
use alive_rig::{ExtraShapes, Face, Rig, Role};
use faer::prelude::Solve;
use faer::{Mat, Side};
use glam::Vec3;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::FitError;

/// Outside the scored points the shapes fade over this distance along the skin.
const FADE: f32 = 12.0 * MM;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ShapeSettings {
    pub count: usize,
    pub rounds: usize,
    pub frames: usize,
    pub least_control_spread: f32,
    pub pull_to_rest_mm: f32,
    pub pull_to_last_mm: f32,
}

pub struct FittedShapes {
    pub face: Face,
    /// The best controls through that face, for each frame of each run it was fitted on.
    pub controls: ControlRuns,
}

/// Fits the shapes to `runs` of consecutive displacements, which must all be from training clips.
///
/// Controls and shapes are solved in turn, since the best controls change once there are shapes.
pub fn fit_shapes(
    rig: &Rig,
    anatomy: &RigAnatomy,
    cover: &Correspondence,
    runs: &[Motion],
    (settings, ceiling): (&ShapeSettings, &CeilingSettings),
    progress: Progress,
) -> Result<FittedShapes, FitError> {
    let ShapeSettings { pull_to_rest_mm, pull_to_last_mm, .. } = *settings;
    let ceiling = &CeilingSettings { pull_to_rest_mm, pull_to_last_mm, ..*ceiling };
    let plain = Face::plain(rig.clone());
    let few = cover.probe(&plain, ceiling.points);
    let targets: Vec<Motion> =
        runs.iter().map(|run| run.iter().map(|frame| few.target(frame)).collect()).collect();
    let targets = Vec::from_iter(targets.iter().map(Vec::as_slice));
    let solver = |face: &Face| Solver::new(face, few.scored_points(), ceiling);
    let joined = |rig: &Rig, extra| Face::new(rig.clone(), extra).map_err(|_| FitError::Degenerate);

    let mut controls = solver(&few.face).solve_runs(&targets);
    for round in 1..settings.rounds {
        progress(round, settings.rounds + 1);
        let mut extra = regress(&few, runs, &controls, settings).ok_or(FitError::Degenerate)?;
        // Until the last round, controls may go past what has been seen so far.
        let whole_range =
            |&c: &u32| (rig.controls()[c as usize].min, rig.controls()[c as usize].max);
        extra.ranges = extra.controls.iter().map(whole_range).collect();
        for shape in extra.shapes.iter_mut().chain([&mut extra.constant]) {
            shape.resize(few.face.rig().rest().len(), Vec3::ZERO);
        }
        controls = solver(&joined(few.face.rig(), extra)?).refine_runs(&targets, &controls);
    }
    progress(settings.rounds, settings.rounds + 1);
    let extra = regress(&cover.probe(&plain, usize::MAX), runs, &controls, settings)
        .and_then(|extra| over_whole_rig(extra, rig, anatomy, cover));
    let face = joined(rig, extra.ok_or(FitError::Degenerate)?)?;
    let controls =
        solver(&cover.probe(&face, ceiling.points).face).refine_runs(&targets, &controls);
    Ok(FittedShapes { face, controls })
}

/// Shapes on the scored points of a probe that has none yet.
fn regress(
    probe: &SampledFace,
    runs: &[Motion],
    controls: &ControlRuns,
    settings: &ShapeSettings,
) -> Option<ExtraShapes> {
    let rig = probe.face.rig();
    let read: Vec<usize> =
        (0..rig.controls().len()).filter(|&c| rig.controls()[c].role() == Role::Learned).collect();
    let frames: Vec<(&Vec<Vec3>, &Vec<f32>)> =
        runs.iter().flatten().zip(controls.iter().flatten()).collect();
    let seen = |c: usize| frames.iter().map(move |(_, values)| values[c]);
    let means: Vec<f32> = read.iter().map(|&c| mean(seen(c))).collect();
    // The last column is 1, so its coefficients are the mean of what is left over.
    let input =
        |frame: usize, i: usize| read.get(i).map_or(1.0, |&c| frames[frame].1[c] - means[i]);
    let (inputs, columns, count) = (read.len() + 1, 3 * probe.scored_points(), frames.len() as f32);

    let mut cross = Mat::<f32>::zeros(inputs, columns);
    for (block, frames) in frames.chunks(128).enumerate() {
        let left_over = |frames: &[(&Vec<Vec3>, &Vec<f32>)]| {
            let values = Vec::from_iter(frames.iter().map(|&(_, values)| values.clone()));
            let mut left = Vec::with_capacity(frames.len() * columns);
            for ((frame, _), posed) in frames.iter().zip(probe.poses(&values)) {
                let misses = probe.target(frame).into_iter().zip(posed);
                left.extend(misses.flat_map(|(target, point)| (target - point).to_array()));
            }
            left
        };
        let left: Vec<Vec<f32>> = frames.par_chunks(LANES).map(left_over).collect();
        let left = left.concat();
        let left = faer::MatRef::from_row_major_slice(&left, frames.len(), columns);
        cross +=
            Mat::from_fn(inputs, frames.len(), |i, frame| input(128 * block + frame, i) / count)
                * left;
    }
    // The ridge keeps a control that barely moved from being given a huge shape.
    let centred = Mat::from_fn(frames.len(), read.len(), |frame, i| f64::from(input(frame, i)));
    let mut covariance = centred.transpose() * &centred * faer::Scale(f64::from(count).recip());
    for i in 0..read.len() {
        covariance[(i, i)] += f64::from(settings.least_control_spread.powi(2)) + 1e-9;
    }
    let moved = Mat::from_fn(read.len(), columns, |i, column| f64::from(cross[(i, column)]));

    // With covariance = L Lᵀ, the best few shapes are the leading directions of L⁻¹ moved.
    let factored = covariance.llt(Side::Lower).ok()?;
    let whitened = factored.L().transpose() * factored.solve(&moved);
    let eigen = (&whitened * whitened.transpose()).self_adjoint_eigen(Side::Lower).ok()?;
    let rank = settings.count.min(read.len());
    let leading = Mat::from_fn(read.len(), rank, |i, shape| eigen.U()[(i, read.len() - 1 - shape)]);
    let shapes = leading.transpose() * whitened;
    let mix = factored.solve(factored.L() * leading);

    let at_mean = Mat::from_fn(1, read.len(), |_, i| f64::from(means[i])) * &mix * &shapes;
    let points = |value: &dyn Fn(usize) -> f32| -> Vec<Vec3> {
        (0..columns / 3)
            .map(|point| Vec3::from_array([0, 1, 2].map(|axis| value(3 * point + axis))))
            .collect()
    };
    Some(ExtraShapes {
        controls: read.iter().map(|&c| c as u32).collect(),
        ranges: read
            .iter()
            .map(|&c| (seen(c).fold(0.0, f32::min), seen(c).fold(0.0, f32::max)))
            .collect(),
        mix: (0..rank)
            .map(|shape| (0..read.len()).map(|i| mix[(i, shape)] as f32).collect())
            .collect(),
        shapes: (0..rank).map(|shape| points(&|column| shapes[(shape, column)] as f32)).collect(),
        constant: points(&|column| cross[(read.len(), column)] - at_mean[(0, column)] as f32),
    })
}

/// Carries shapes from the scored points over the rest of the skin and what lies on it.
fn over_whole_rig(
    mut extra: ExtraShapes,
    rig: &Rig,
    anatomy: &RigAnatomy,
    cover: &Correspondence,
) -> Option<ExtraShapes> {
    let rest = rig.rest();
    extra.shapes.push(extra.constant);
    let filled = fill_smoothly(rest, &anatomy.skin, cover.rig_points(), &extra.shapes, FADE)?;
    let skin = Surface::new(rest, &anatomy.skin)?;
    let under = |&point: &u32| {
        let hit = skin.nearest(rest[point as usize]);
        (
            point as usize,
            hit.address,
            (-(hit.point.distance(rest[point as usize]) / FADE).powi(2)).exp(),
        )
    };
    let worn: Vec<_> = anatomy.worn.iter().map(under).collect();
    let complete = |on_skin: Vec<Vec3>| {
        let mut shape: Vec<Vec3> =
            anatomy.welded.iter().map(|&twin| on_skin[twin as usize]).collect();
        for (point, address, share) in &worn {
            shape[*point] = address.at(&on_skin) * share;
        }
        shape
    };
    extra.shapes = filled.into_iter().map(complete).collect();
    extra.constant = extra.shapes.pop()?;
    Some(extra)
}
