//! score = 100 × (1 − Σ |predicted − tracked| / Σ |tracked − rest|), over scored points and frames.

use std::collections::BTreeMap;

use alive_retarget::{ControlRuns, Motion, Region, SampledFace};
use glam::{DVec2, DVec3, Vec2, Vec3};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

/// In percent: 0 is the resting face, 100 is exact.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Score {
    pub face: f32,
    /// With each side's mean removed, so that a fixed offset neither helps nor hurts.
    pub movement_only: f32,
    pub regions: BTreeMap<Region, f32>,
}

#[derive(Clone, Copy)]
pub enum Prediction<'a> {
    /// The probe's face under these controls.
    Posed(&'a ControlRuns),
    /// One displacement held through every frame.
    Still(&'a [Vec3]),
}

/// [`Score::face`] alone, in one pass, for clips whose targets are in memory.
pub fn face_score(probe: &SampledFace, controls: &ControlRuns, targets: &[Motion]) -> f32 {
    let in_clip = |(controls, targets): (&Vec<Vec<f32>>, &Motion)| -> DVec2 {
        let apart = |a: &[Vec3], b: &[Vec3]| a.iter().zip(b).map(|(a, b)| a.distance(*b)).sum();
        let in_frame = |(posed, target): (Vec<Vec3>, &Vec<Vec3>)| {
            Vec2::new(apart(&posed, target), apart(probe.face.rig().rest(), target)).as_dvec2()
        };
        probe.poses(controls).zip(targets).map(in_frame).sum()
    };
    let each: Vec<DVec2> = controls.par_iter().zip(targets).map(in_clip).collect();
    let (miss, moved) = each.iter().sum::<DVec2>().into();
    (100.0 * (moved - miss) / moved.max(1e-9)) as f32
}

/// Scores a prediction of the first `clips` clips that `load` gives, one clip at a time.
pub fn score<E: Send>(
    probe: &SampledFace,
    prediction: Prediction,
    clips: usize,
    load: impl Fn(usize) -> Result<Motion, E> + Sync,
) -> Result<Score, E> {
    let centres =
        means(probe, prediction, clips, &load, |_, predicted, tracked| [predicted, tracked])?;
    let distances = means(probe, prediction, clips, &load, |point, predicted, tracked| {
        let (own, other) = (predicted - centres[point][0], tracked - centres[point][1]);
        let miss = Vec3::new(predicted.distance(tracked), own.distance(other), 0.0);
        [miss, Vec3::new(tracked.length(), other.length(), 0.0)]
    })?;
    let percent = |within: &dyn Fn(Region) -> bool| {
        let chosen = distances.iter().zip(&probe.regions).filter(|(_, region)| within(**region));
        let [miss, moved] =
            chosen.fold([Vec3::ZERO; 2], |[a, b], ([miss, moved], _)| [a + miss, b + moved]);
        100.0 * (moved - miss) / moved.max(Vec3::splat(1e-9))
    };
    let present = Region::ALL.into_iter().filter(|region| probe.regions.contains(region));
    Ok(Score {
        face: percent(&|_| true).x,
        movement_only: percent(&|_| true).y,
        regions: present.map(|region| (region, percent(&|other| other == region).x)).collect(),
    })
}

/// Means over frames, for each point, of two values of its number and its predicted and tracked
/// offsets from rest.
fn means<E: Send>(
    probe: &SampledFace,
    prediction: Prediction,
    clips: usize,
    load: &(impl Fn(usize) -> Result<Motion, E> + Sync),
    values: impl Fn(usize, Vec3, Vec3) -> [Vec3; 2] + Sync,
) -> Result<Vec<[Vec3; 2]>, E> {
    let in_clip = |clip: usize| {
        let frames = load(clip)?;
        let mut sums = vec![[DVec3::ZERO; 2]; probe.scored_points()];
        let predicted: Box<dyn Iterator<Item = Vec<Vec3>>> = match prediction {
            Prediction::Posed(controls) => Box::new(probe.poses(&controls[clip])),
            Prediction::Still(held) => Box::new(std::iter::repeat(probe.target(held))),
        };
        for (displacement, predicted) in frames.iter().zip(predicted) {
            let offsets =
                predicted.iter().zip(probe.face.rig().rest()).map(|(own, rest)| own - rest);
            for (point, ((sums, at), own)) in
                sums.iter_mut().zip(&probe.addresses).zip(offsets).enumerate()
            {
                let [a, b] = values(point, own, at.at(displacement));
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
    Ok((0..probe.scored_points())
        .map(|point| [0, 1].map(|side| mean(point, side).as_vec3()))
        .collect())
}
