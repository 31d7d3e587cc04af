//! score = 100 × (1 − Σ |predicted − tracked| / Σ |tracked − rest|), over scored points and frames.

use std::collections::BTreeMap;

use glam::{DVec3, Vec3};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::{Motion, Probe, Region};

/// One value a control, for each frame of each clip.
pub type ControlRuns = Vec<Vec<Vec<f32>>>;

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

/// Scores a prediction of the first `clips` clips that `load` gives, one clip at a time.
pub fn score<E: Send>(
    probe: &Probe,
    prediction: Prediction,
    clips: usize,
    load: impl Fn(usize) -> Result<Motion, E> + Sync,
) -> Result<Score, E> {
    let (points, rest) = (probe.scored_points(), probe.face.rig().rest());
    // Means over frames, for each point, of two values of (point, predicted, tracked).
    let means =
        |values: &(dyn Fn(usize, Vec3, Vec3) -> [Vec3; 2] + Sync)| -> Result<Vec<[Vec3; 2]>, E> {
            let in_clip = |clip: usize| {
                let frames = load(clip)?;
                let mut sums = vec![[DVec3::ZERO; 2]; points];
                let predicted: Box<dyn Iterator<Item = Vec<Vec3>>> = match prediction {
                    Prediction::Posed(controls) => Box::new(probe.poses(&controls[clip])),
                    Prediction::Still(held) => Box::new(std::iter::repeat(probe.target(held))),
                };
                for (displacement, predicted) in frames.iter().zip(predicted) {
                    for (point, tracked) in probe.target(displacement).into_iter().enumerate() {
                        let [a, b] = values(point, predicted[point], tracked);
                        sums[point] =
                            [sums[point][0] + a.as_dvec3(), sums[point][1] + b.as_dvec3()];
                    }
                }
                Ok((sums, frames.len()))
            };
            let each: Vec<_> = (0..clips).into_par_iter().map(in_clip).collect::<Result<_, E>>()?;
            let frames = each.iter().map(|(_, frames)| frames).sum::<usize>().max(1) as f64;
            let mean = |point: usize, side: usize| {
                each.iter().map(|(sums, _)| sums[point][side]).sum::<DVec3>() / frames
            };
            Ok((0..points).map(|point| [0, 1].map(|side| mean(point, side).as_vec3())).collect())
        };

    let centres = means(&|_, predicted, tracked| [predicted, tracked])?;
    let distances = means(&|point, predicted, tracked| {
        let (own, other) = (predicted - centres[point][0], tracked - centres[point][1]);
        let miss = Vec3::new(predicted.distance(tracked), own.distance(other), 0.0);
        [miss, Vec3::new(tracked.distance(rest[point]), other.length(), 0.0)]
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
