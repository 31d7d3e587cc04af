//! The training loss is the distance between the tracked points and the same points on the rig.
//!
//! The CPU and the GPU split a batch into blocks of consecutive frames. Each block starts with
//! the last frame of the previous block, so that the velocity between blocks is counted.

pub(crate) mod cpu;
#[cfg(test)]
pub(crate) mod plain;
#[cfg(test)]
mod tests;

use std::ops::Range;

use alive_retarget::{JawFloor, MouthShape, Outline, Region, SampledFace};
use alive_rig::FlatFace;
use glam::Vec3;
use serde::{Deserialize, Serialize};

pub(crate) const MM_PER_METRE: f32 = 1000.0;
/// Makes the distance differentiable at zero.
pub(crate) const SOFTENING_MM: f32 = 0.1;
/// The lip gap's weight when the tracked lips are far apart. It rises by 1 as they close.
pub(crate) const OPEN_GAP_WEIGHT: f32 = 0.1;
/// A tracker reports a gap of up to this size between lips that touch.
pub(crate) const SHUT_MM: f32 = 1.0;
pub(crate) const GAPS: usize = Outline::GAP_STATIONS.len();
/// A lip gap is measured between a triangle on the upper lip and one on the lower lip.
pub(crate) const POINTS_PER_GAP: usize = 6;
pub(crate) const GAP_POINTS: usize = GAPS * POINTS_PER_GAP;

/// All but `points` weight their loss terms. The mean point distance has weight 1.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct LossSettings {
    pub points: usize,
    pub lips: f32,
    pub velocity: f32,
    pub lip_gap: f32,
    pub jaw: f32,
    pub effort: f32,
}

/// The tracked points and mouth shape in each frame of a clip.
#[derive(Clone, Debug, Default)]
pub struct Targets {
    pub points: Vec<Vec<Vec3>>,
    pub mouths: Vec<MouthShape>,
}

impl Targets {
    pub(crate) fn frames(&self, range: Range<usize>) -> impl Iterator<Item = Frame<'_>> {
        range.clone().map(move |frame| Frame {
            points: &self.points[frame],
            mouth: self.mouths[frame],
            has_previous: frame > range.start,
        })
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Frame<'a> {
    pub points: &'a [Vec3],
    pub mouth: MouthShape,
    /// Whether the previous frame in the batch is also the previous frame in time.
    pub has_previous: bool,
}

/// The face and the loss weights, in the form that the CPU and the GPU share.
pub struct LossTables {
    /// The vertices that measure the lip gaps come first, and then the scored points.
    pub(crate) face: FlatFace,
    /// One value per vertex of `face`: its signed coefficient in a lip gap, or its loss weight.
    pub(crate) weights: Vec<f32>,
    pub(crate) settings: LossSettings,
    pub(crate) jaw: Option<JawFloor>,
}

/// The weights of one frame's loss terms within a block, and its target lip gaps.
#[derive(Clone, Copy)]
pub(crate) struct Terms {
    pub(crate) position: f32,
    pub(crate) velocity: f32,
    pub(crate) gap_weights: [f32; GAPS],
    pub(crate) gaps: [f32; GAPS],
}

impl LossTables {
    /// Only `controls` move, and all other controls stay at zero.
    pub fn new(sampled: &SampledFace, controls: &[usize], settings: &LossSettings) -> Self {
        let margins = Outline::GAP_STATIONS.into_iter().flat_map(|station| {
            [(sampled.mouth.upper[station], 1.0), (sampled.mouth.lower[station], -1.0)]
        });
        let gap_vertices = margins
            .flat_map(|(at, sign)| at.terms().map(move |(p, weight)| (p as u32, sign * weight)));
        let lip_count = sampled.regions.iter().filter(|&&region| region == Region::Lips).count();
        let weight = |&region: &Region| {
            1.0 / sampled.regions.len() as f32
                + if region == Region::Lips { settings.lips / lip_count as f32 } else { 0.0 }
        };
        let (points, weights): (Vec<u32>, _) =
            gap_vertices.chain((0..).zip(sampled.regions.iter().map(weight))).unzip();
        let face = FlatFace::new(&sampled.face, &points, controls);
        Self { face, weights, settings: settings.clone(), jaw: JawFloor::new(sampled) }
    }

    pub(crate) fn scored_points(&self) -> usize {
        self.weights.len() - GAP_POINTS
    }

    pub(crate) fn terms(&self, frames: &[Frame], block: &Range<usize>, frame: usize) -> Terms {
        let position = f32::from(frame == 0 || frame > block.start);
        let gaps = frames[frame].mouth.gaps.map(|gap| gap.max(0.0));
        // Crossed lips cost as much as open ones, or the model would learn to keep the mouth shut.
        let gap_weight = |gap: f32| {
            position * self.settings.lip_gap * (OPEN_GAP_WEIGHT + (-gap * MM_PER_METRE).exp())
                / GAPS as f32
        };
        let velocity =
            self.settings.velocity * f32::from(frames[frame].has_previous && frame > block.start);
        let gap_weights = gaps.map(gap_weight);
        Terms { position, velocity, gap_weights, gaps: gaps.map(target_gap) }
    }
}

/// Snaps tracked gaps under `SHUT_MM` to zero. Gaps over twice that are unchanged, with a linear
/// ramp between.
pub(crate) fn target_gap(tracked: f32) -> f32 {
    (2.0 * (tracked - SHUT_MM / MM_PER_METRE)).min(tracked).max(0.0)
}

pub(crate) fn blocks(frames: usize, width: usize) -> impl Iterator<Item = Range<usize>> {
    let starts = (0..frames.saturating_sub(1).max(1)).step_by(width - 1);
    starts.map(move |start| start..frames.min(start + width))
}
