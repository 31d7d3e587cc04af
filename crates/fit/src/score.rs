//! score = 100 × (1 − Σ |predicted − tracked| / Σ |tracked − rest|), over scored points and frames.

use std::collections::BTreeMap;

use alive_retarget::{ControlRuns, Motion, Region, SampledFace};
use glam::{DVec2, DVec3, Vec2, Vec3};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

/// Scores are percentages: the resting face scores 0, and an exact match scores 100.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Score {
    pub face: f32,
    /// The score with both means removed, so that a fixed offset neither helps nor hurts.
    pub movement_only: f32,
    pub regions: BTreeMap<Region, f32>,
}

#[derive(Clone, Copy)]
pub enum Prediction<'a> {
    /// The sampled face, posed by these controls.
    Posed(&'a ControlRuns),
    /// One displacement held through every frame.
    Constant(&'a [Vec3]),
}

/// Computes only [`Score::face`], in one pass, for clips whose targets are in memory.
pub fn face_score(sampled: &SampledFace, controls: &ControlRuns, targets: &[Motion]) -> f32 {
    let in_clip = |(controls, targets): (&Vec<Vec<f32>>, &Motion)| -> DVec2 {
        let apart = |a: &[Vec3], b: &[Vec3]| a.iter().zip(b).map(|(a, b)| a.distance(*b)).sum();
        let in_frame = |(posed, target): (Vec<Vec3>, &Vec<Vec3>)| {
            Vec2::new(apart(&posed, target), apart(sampled.face.rig().rest(), target)).as_dvec2()
        };
        sampled.poses(controls).zip(targets).map(in_frame).sum()
    };
    let each: Vec<DVec2> = controls.par_iter().zip(targets).map(in_clip).collect();
    let (error, moved) = each.iter().sum::<DVec2>().into();
    (100.0 * (moved - error) / moved.max(1e-9)) as f32
}

/// Scores a prediction of the first `clips` clips that `load` gives, one clip at a time.
pub fn score<E: Send>(
    sampled: &SampledFace,
    prediction: Prediction,
    clips: usize,
    load: impl Fn(usize) -> Result<Motion, E> + Sync,
) -> Result<Score, E> {
    let centres =
        means(sampled, prediction, clips, &load, |_, predicted, tracked| [predicted, tracked])?;
    let distances = means(sampled, prediction, clips, &load, |point, predicted, tracked| {
        let (centred, target) = (predicted - centres[point][0], tracked - centres[point][1]);
        let error = Vec3::new(predicted.distance(tracked), centred.distance(target), 0.0);
        [error, Vec3::new(tracked.length(), target.length(), 0.0)]
    })?;
    let percent = |within: &dyn Fn(Region) -> bool| {
        let chosen = distances.iter().zip(&sampled.regions).filter(|(_, region)| within(**region));
        let [error, moved] =
            chosen.fold([Vec3::ZERO; 2], |[a, b], ([error, moved], _)| [a + error, b + moved]);
        100.0 * (moved - error) / moved.max(Vec3::splat(1e-9))
    };
    let present = Region::ALL.into_iter().filter(|region| sampled.regions.contains(region));
    Ok(Score {
        face: percent(&|_| true).x,
        movement_only: percent(&|_| true).y,
        regions: present.map(|region| (region, percent(&|other| other == region).x)).collect(),
    })
}

/// Averages `values` over all frames for each point. It is called with the point's index, and its
/// predicted and tracked offsets from rest.
fn means<E: Send>(
    sampled: &SampledFace,
    prediction: Prediction,
    clips: usize,
    load: &(impl Fn(usize) -> Result<Motion, E> + Sync),
    values: impl Fn(usize, Vec3, Vec3) -> [Vec3; 2] + Sync,
) -> Result<Vec<[Vec3; 2]>, E> {
    let in_clip = |clip: usize| {
        let frames = load(clip)?;
        let mut sums = vec![[DVec3::ZERO; 2]; sampled.scored_points()];
        let predicted: Box<dyn Iterator<Item = Vec<Vec3>>> = match prediction {
            Prediction::Posed(controls) => Box::new(sampled.poses(&controls[clip])),
            Prediction::Constant(held) => Box::new(std::iter::repeat(sampled.target(held))),
        };
        for (displacement, predicted) in frames.iter().zip(predicted) {
            let offsets =
                predicted.iter().zip(sampled.face.rig().rest()).map(|(posed, rest)| posed - rest);
            let each = sums.iter_mut().zip(&sampled.surface_points).zip(offsets);
            for (point, ((sums, at), offset)) in each.enumerate() {
                let [a, b] = values(point, offset, at.at(displacement));
                *sums = [sums[0] + a.as_dvec3(), sums[1] + b.as_dvec3()];
            }
        }
        Ok((sums, frames.len()))
    };
    let each: Vec<_> = (0..clips).into_par_iter().map(in_clip).collect::<Result<_, E>>()?;
    let frames = each.iter().map(|(_, frames)| frames).sum::<usize>().max(1) as f64;
    let mean = |point: usize, side: usize| {
        each.iter().map(|(sums, _)| sums[point][side]).sum::<DVec3>() / frames
    };
    let both = |point: usize| [0, 1].map(|side| mean(point, side).as_vec3());
    Ok((0..sampled.scored_points()).map(both).collect())
}
