//! Fits extra shapes by reduced-rank regression, predicting the rig's residual from its controls.

use alive_math::statistics::mean;
use alive_math::{MM, Surface, fill_smoothly};
use alive_retarget::{
    CeilingSettings, ControlRuns, Correspondence, Floor, JawFloor, Motion, Progress, RigAnatomy,
    SampledFace, Solver,
};
use alive_rig::fast::LANES;
use alive_rig::{ExtraShapes, Face, Rig, Role};
use faer::prelude::Solve;
use faer::{Mat, Side};
use glam::Vec3;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::FitError;

/// Outside the scored vertices, the shapes fade over this distance along the skin.
const FADE: f32 = 12.0 * MM;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ShapeSettings {
    pub count: usize,
    pub rounds: usize,
    pub frames: usize,
    #[serde(rename = "least_control_spread")]
    pub min_control_std: f32,
    pub pull_to_rest_mm: f32,
    #[serde(rename = "pull_to_last_mm")]
    pub pull_to_previous_mm: f32,
}

pub struct FittedShapes {
    pub face: Face,
    /// The best controls for `face`, in each frame of each training run.
    pub controls: ControlRuns,
}

/// Fits the shapes to `runs` of consecutive displacements, which must all be from training clips.
///
/// Controls and shapes are solved alternately, since new shapes change the best controls.
pub fn fit_shapes(
    rig: &Rig,
    anatomy: &RigAnatomy,
    correspondence: &Correspondence,
    runs: &[Motion],
    settings: &ShapeSettings,
    ceiling: &CeilingSettings,
    progress: Progress,
) -> Result<FittedShapes, FitError> {
    let ShapeSettings { pull_to_rest_mm, pull_to_previous_mm, .. } = *settings;
    let ceiling = &CeilingSettings { pull_to_rest_mm, pull_to_previous_mm, ..*ceiling };
    let plain = Face::plain(rig.clone());
    let sampled = correspondence.sample(&plain, ceiling.vertices);
    let targets: Vec<Motion> =
        runs.iter().map(|run| run.iter().map(|frame| sampled.target(frame)).collect()).collect();
    let targets = Vec::from_iter(targets.iter().map(Vec::as_slice));
    let solver = |face: &Face| Solver::new(face, sampled.scored_count(), ceiling);
    let new_face =
        |rig: &Rig, extra| Face::new(rig.clone(), extra).map_err(|_| FitError::Degenerate);

    let jaw = JawFloor::new(&sampled).ok_or(FitError::Degenerate)?;
    let least_jaw = |frame: &Vec<Vec3>| jaw.at(correspondence.tracked_mouth(frame).opening());
    let values = &Vec::from_iter(runs.iter().map(|run| run.iter().map(least_jaw).collect()));
    let floor = Some(Floor { control: jaw.control, values });

    let mut controls = solver(&sampled.face).refine_runs(&targets, None, floor);
    for round in 1..settings.rounds {
        progress(round, settings.rounds + 1);
        let mut extra = regress(&sampled, runs, &controls, settings).ok_or(FitError::Degenerate)?;
        // Only the final shapes clamp their inputs to the ranges that were seen in training.
        let full_range =
            |&c: &u32| (rig.controls()[c as usize].min, rig.controls()[c as usize].max);
        extra.ranges = extra.controls.iter().map(full_range).collect();
        for shape in extra.shapes.iter_mut().chain([&mut extra.constant]) {
            shape.resize(sampled.face.rig().rest().len(), Vec3::ZERO);
        }
        controls = solver(&new_face(sampled.face.rig(), extra)?).refine_runs(
            &targets,
            Some(&controls),
            floor,
        );
    }
    progress(settings.rounds, settings.rounds + 1);
    let extra = regress(&correspondence.sample(&plain, usize::MAX), runs, &controls, settings)
        .and_then(|extra| extend_to_rig(extra, rig, anatomy, correspondence));
    let face = new_face(rig, extra.ok_or(FitError::Degenerate)?)?;
    let sampled_face = correspondence.sample(&face, ceiling.vertices).face;
    let controls = solver(&sampled_face).refine_runs(&targets, Some(&controls), floor);
    Ok(FittedShapes { face, controls })
}

/// Fits shapes on the scored vertices of a sampled face that has no extra shapes yet.
fn regress(
    sampled: &SampledFace,
    runs: &[Motion],
    controls: &ControlRuns,
    settings: &ShapeSettings,
) -> Option<ExtraShapes> {
    let rig = sampled.face.rig();
    let learned: Vec<usize> =
        (0..rig.controls().len()).filter(|&c| rig.controls()[c].role() == Role::Learned).collect();
    let frames: Vec<(&Vec<Vec3>, &Vec<f32>)> =
        runs.iter().flatten().zip(controls.iter().flatten()).collect();
    let samples = |c: usize| frames.iter().map(move |(_, values)| values[c]);
    let means: Vec<f32> = learned.iter().map(|&c| mean(samples(c))).collect();
    // The last input is a constant 1, so its coefficients are the mean residual.
    let input =
        |frame: usize, i: usize| learned.get(i).map_or(1.0, |&c| frames[frame].1[c] - means[i]);
    let (inputs, columns, count) =
        (learned.len() + 1, 3 * sampled.scored_count(), frames.len() as f32);

    let mut cross = Mat::<f32>::zeros(inputs, columns);
    for (block, frames) in frames.chunks(128).enumerate() {
        let residuals_in = |frames: &[(&Vec<Vec3>, &Vec<f32>)]| {
            let values = Vec::from_iter(frames.iter().map(|&(_, values)| values.clone()));
            let mut residuals = Vec::with_capacity(frames.len() * columns);
            for ((frame, _), posed) in frames.iter().zip(sampled.poses(&values)) {
                let pairs = sampled.target(frame).into_iter().zip(posed);
                residuals.extend(pairs.flat_map(|(target, point)| (target - point).to_array()));
            }
            residuals
        };
        let residuals: Vec<Vec<f32>> = frames.par_chunks(LANES).map(residuals_in).collect();
        let residuals = residuals.concat();
        let residuals = faer::MatRef::from_row_major_slice(&residuals, frames.len(), columns);
        cross +=
            Mat::from_fn(inputs, frames.len(), |i, frame| input(128 * block + frame, i) / count)
                * residuals;
    }
    // The ridge keeps a control that barely moved from being given a huge shape.
    let centred = Mat::from_fn(frames.len(), learned.len(), |frame, i| f64::from(input(frame, i)));
    let mut covariance = centred.transpose() * &centred * faer::Scale(f64::from(count).recip());
    for i in 0..learned.len() {
        covariance[(i, i)] += f64::from(settings.min_control_std.powi(2)) + 1e-9;
    }
    let cross_cov = Mat::from_fn(learned.len(), columns, |i, column| f64::from(cross[(i, column)]));

    // With covariance = L Lᵀ, the best few shapes are the leading directions of L⁻¹ cross_cov.
    let factored = covariance.llt(Side::Lower).ok()?;
    let whitened = factored.L().transpose() * factored.solve(&cross_cov);
    let eigen = (&whitened * whitened.transpose()).self_adjoint_eigen(Side::Lower).ok()?;
    let rank = settings.count.min(learned.len());
    let leading =
        Mat::from_fn(learned.len(), rank, |i, shape| eigen.U()[(i, learned.len() - 1 - shape)]);
    let shapes = leading.transpose() * whitened;
    let mix = factored.solve(factored.L() * leading);

    let at_mean = Mat::from_fn(1, learned.len(), |_, i| f64::from(means[i])) * &mix * &shapes;
    let to_shape = |value: &dyn Fn(usize) -> f32| -> Vec<Vec3> {
        let vertex = |v: usize| Vec3::from_array([0, 1, 2].map(|axis| value(3 * v + axis)));
        (0..columns / 3).map(vertex).collect()
    };
    let range = |&c: &usize| (samples(c).fold(0.0, f32::min), samples(c).fold(0.0, f32::max));
    let mix_row = |shape: usize| Vec::from_iter((0..learned.len()).map(|i| mix[(i, shape)] as f32));
    Some(ExtraShapes {
        controls: learned.iter().map(|&c| c as u32).collect(),
        ranges: learned.iter().map(range).collect(),
        mix: (0..rank).map(mix_row).collect(),
        shapes: (0..rank).map(|shape| to_shape(&|column| shapes[(shape, column)] as f32)).collect(),
        constant: to_shape(&|column| cross[(learned.len(), column)] - at_mean[(0, column)] as f32),
    })
}

/// Extends shapes from the scored vertices to the remaining skin, and to lashes and brows.
fn extend_to_rig(
    mut extra: ExtraShapes,
    rig: &Rig,
    anatomy: &RigAnatomy,
    correspondence: &Correspondence,
) -> Option<ExtraShapes> {
    let rest = rig.rest();
    extra.shapes.push(extra.constant);
    let filled =
        fill_smoothly(rest, &anatomy.skin, correspondence.rig_vertices(), &extra.shapes, FADE)?;
    let skin = Surface::new(rest, &anatomy.skin)?;
    let attach = |&vertex: &u32| {
        let hit = skin.nearest(rest[vertex as usize]);
        let weight = (-(hit.point.distance(rest[vertex as usize]) / FADE).powi(2)).exp();
        (vertex as usize, hit.surface_point, weight)
    };
    let attachments: Vec<_> = anatomy.attached.iter().map(attach).collect();
    let complete = |skin_shape: Vec<Vec3>| {
        let mut shape: Vec<Vec3> =
            anatomy.welded.iter().map(|&welded| skin_shape[welded as usize]).collect();
        for (vertex, surface_point, weight) in &attachments {
            shape[*vertex] = surface_point.at(&skin_shape) * weight;
        }
        shape
    };
    extra.shapes = filled.into_iter().map(complete).collect();
    extra.constant = extra.shapes.pop()?;
    Some(extra)
}
