//! score = 100 × (1 − Σ |predicted − tracked| / Σ |tracked − rest|), over vertices and frames.

use std::collections::BTreeMap;

use alive_retarget::{ControlRuns, Motion, Region, SampledFace};
use glam::{DVec2, DVec3, Vec2, Vec3};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

/// Scores are percentages: the resting face scores 0, and an exact match scores 100.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Score {
    pub face: f32,
    /// The score after centring prediction and target, so that a constant offset has no effect.
    pub movement_only: f32,
    pub regions: BTreeMap<Region, f32>,
}

#[derive(Clone, Copy)]
pub enum Prediction<'a> {
    /// The sampled face, posed by these controls, which are indexed by clip and then by frame.
    Posed(&'a ControlRuns),
    /// One displacement held through every frame.
    Constant(&'a [Vec3]),
}

/// Computes only [`Score::face`], in one pass, for clips whose targets are in memory.
pub fn face_score(
    sampled: &SampledFace,
    controls: &ControlRuns,
    target_positions: &[Motion],
) -> f32 {
    let sum_clip = |(controls, targets): (&Vec<Vec<f32>>, &Motion)| -> DVec2 {
        let dist = |a: &[Vec3], b: &[Vec3]| a.iter().zip(b).map(|(a, b)| a.distance(*b)).sum();
        let sum_frame = |(posed, target): (Vec<Vec3>, &Vec<Vec3>)| {
            Vec2::new(dist(&posed, target), dist(sampled.face.rig().rest(), target)).as_dvec2()
        };
        sampled.poses(controls).zip(targets).map(sum_frame).sum()
    };
    let per_clip: Vec<DVec2> = controls.par_iter().zip(target_positions).map(sum_clip).collect();
    let (error, distance_from_rest) = per_clip.iter().sum::<DVec2>().into();
    (100.0 * (distance_from_rest - error) / distance_from_rest.max(1e-9)) as f32
}

/// Scores a prediction against clips `0..clips`. The closure loads one clip, by its index.
pub fn score<E: Send>(
    sampled: &SampledFace,
    prediction: Prediction,
    clips: usize,
    load_displacements: impl Fn(usize) -> Result<Motion, E> + Sync,
) -> Result<Score, E> {
    let centres =
        means(sampled, prediction, clips, &load_displacements, |_, predicted, tracked| {
            [predicted, tracked]
        })?;
    // In these vectors, x is for the plain score and y is for `movement_only`.
    let distances =
        means(sampled, prediction, clips, &load_displacements, |vertex, predicted, tracked| {
            let centred_predicted = predicted - centres[vertex][0];
            let centred_tracked = tracked - centres[vertex][1];
            let error = Vec3::new(
                predicted.distance(tracked),
                centred_predicted.distance(centred_tracked),
                0.0,
            );
            [error, Vec3::new(tracked.length(), centred_tracked.length(), 0.0)]
        })?;
    let percent = |includes_region: &dyn Fn(Region) -> bool| {
        let selected =
            distances.iter().zip(&sampled.regions).filter(|(_, region)| includes_region(**region));
        let [error, distance_from_rest] = selected
            .fold([Vec3::ZERO; 2], |[a, b], ([error, distance], _)| [a + error, b + distance]);
        100.0 * (distance_from_rest - error) / distance_from_rest.max(Vec3::splat(1e-9))
    };
    let present = Region::ALL.into_iter().filter(|region| sampled.regions.contains(region));
    Ok(Score {
        face: percent(&|_| true).x,
        movement_only: percent(&|_| true).y,
        regions: present.map(|region| (region, percent(&|other| other == region).x)).collect(),
    })
}

/// For each vertex, averages `measure(vertex, predicted_offset, tracked_offset)` over all frames.
/// The offsets are from rest.
fn means<E: Send>(
    sampled: &SampledFace,
    prediction: Prediction,
    clips: usize,
    load_displacements: &(impl Fn(usize) -> Result<Motion, E> + Sync),
    measure: impl Fn(usize, Vec3, Vec3) -> [Vec3; 2] + Sync,
) -> Result<Vec<[Vec3; 2]>, E> {
    let sum_clip = |clip: usize| {
        let frames = load_displacements(clip)?;
        let mut sums = vec![[DVec3::ZERO; 2]; sampled.scored_count()];
        let predicted: Box<dyn Iterator<Item = Vec<Vec3>>> = match prediction {
            Prediction::Posed(controls) => Box::new(sampled.poses(&controls[clip])),
            Prediction::Constant(constant) => Box::new(std::iter::repeat(sampled.target(constant))),
        };
        for (displacement, predicted) in frames.iter().zip(predicted) {
            let offsets =
                predicted.iter().zip(sampled.face.rig().rest()).map(|(posed, rest)| posed - rest);
            let rows = sums.iter_mut().zip(&sampled.surface_points).zip(offsets);
            for (vertex, ((sums, point), offset)) in rows.enumerate() {
                let [a, b] = measure(vertex, offset, point.at(displacement));
                *sums = [sums[0] + a.as_dvec3(), sums[1] + b.as_dvec3()];
            }
        }
        Ok((sums, frames.len()))
    };
    let per_clip: Vec<_> = (0..clips).into_par_iter().map(sum_clip).collect::<Result<_, E>>()?;
    let frames = per_clip.iter().map(|(_, frames)| frames).sum::<usize>().max(1) as f64;
    let mean = |vertex: usize, pair_index: usize| {
        per_clip.iter().map(|(sums, _)| sums[vertex][pair_index]).sum::<DVec3>() / frames
    };
    let pair = |vertex: usize| [0, 1].map(|pair_index| mean(vertex, pair_index).as_vec3());
    Ok((0..sampled.scored_count()).map(pair).collect())
}
