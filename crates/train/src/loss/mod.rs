//! The training loss, on points, through the rig and the extra shapes.
//!
//! Both processors cut a batch into blocks of frames that lie side by side. Each block starts with
//! the last frame of the one before, so that the velocity between them is counted.

pub(crate) mod cpu;
#[cfg(test)]
pub(crate) mod plain;
#[cfg(test)]
mod tests;

use std::ops::Range;

use alive_retarget::{MouthShape, Outline, Region, SampledFace};
use alive_rig::FlatFace;
use burn::tensor::Tensor;
use glam::Vec3;
use serde::{Deserialize, Serialize};

pub(crate) const MM_PER_METRE: f32 = 1000.0;
/// Rounds off the corner that a distance has at zero.
pub(crate) const SOFTENING_MM: f32 = 0.1;
/// The lip gap's weight when the tracked lips are far apart; it is 1 more when they are shut.
pub(crate) const OPEN_GAP_WEIGHT: f32 = 0.1;
/// A tracker leaves up to this much between lips that touch.
pub(crate) const SHUT_MM: f32 = 1.0;
pub(crate) const GAPS: usize = Outline::GAP_STATIONS.len();
/// A gap is measured between a triangle of each lip.
pub(crate) const POINTS_OF_A_GAP: usize = 6;
pub(crate) const GAP_POINTS: usize = GAPS * POINTS_OF_A_GAP;

/// Weights against the mean distance of all points, which has weight 1.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct LossSettings {
    pub points: usize,
    pub lips: f32,
    pub velocity: f32,
    pub lip_gap: f32,
}

/// What the tracker saw in each frame of a clip.
#[derive(Clone, Debug, Default)]
pub struct Targets {
    pub points: Vec<Vec<Vec3>>,
    pub mouths: Vec<MouthShape>,
}

impl Targets {
    pub(crate) fn frames(&self, run: Range<usize>) -> impl Iterator<Item = Frame<'_>> {
        run.clone().map(move |frame| Frame {
            points: &self.points[frame],
            mouth: self.mouths[frame],
            follows: frame > run.start,
        })
    }
}

/// One frame of a batch.
#[derive(Clone, Copy)]
pub(crate) struct Frame<'a> {
    pub points: &'a [Vec3],
    pub mouth: MouthShape,
    /// Whether the frame before it in the batch is also the one before it in time.
    pub follows: bool,
}

/// The one interface between the network and the rig. Its tensors are on its own processor.
pub(crate) trait FaceLoss {
    fn aim(&mut self, frames: &[Frame]);

    /// For `[frames, controls]`: the loss in millimetres, summed over frames, and its gradient.
    fn loss(&mut self, controls: Tensor<2>) -> (Tensor<1>, Tensor<2>);
}

/// All that either processor needs to know of the face and the loss.
pub struct LossTables {
    /// The points of the gaps come first, and then the scored ones.
    pub(crate) face: FlatFace,
    /// For a gap's point, its height's share in the gap. For a scored point, its weight.
    pub(crate) weights: Vec<f32>,
    pub(crate) settings: LossSettings,
}

/// The weights of one frame's terms within a block, and the gaps that it should have.
#[derive(Clone, Copy)]
pub(crate) struct Terms {
    pub(crate) position: f32,
    pub(crate) velocity: f32,
    pub(crate) gap_weights: [f32; GAPS],
    pub(crate) gaps: [f32; GAPS],
}

impl LossTables {
    /// For a face of which only `controls` move.
    pub fn new(probe: &SampledFace, controls: &[usize], settings: &LossSettings) -> Self {
        let margins = Outline::GAP_STATIONS.into_iter().flat_map(|station| {
            [(probe.mouth.upper[station], 1.0), (probe.mouth.lower[station], -1.0)]
        });
        let of_gaps = margins
            .flat_map(|(at, sign)| at.terms().map(move |(p, share)| (p as u32, sign * share)));
        let on_lips = probe.regions.iter().filter(|&&region| region == Region::Lips).count();
        let weight = |&region: &Region| {
            1.0 / probe.regions.len() as f32
                + if region == Region::Lips { settings.lips / on_lips as f32 } else { 0.0 }
        };
        let (points, weights): (Vec<u32>, _) =
            of_gaps.chain((0..).zip(probe.regions.iter().map(weight))).unzip();
        let face = FlatFace::new(&probe.face, &points, controls);
        Self { face, weights, settings: settings.clone() }
    }

    pub(crate) fn scored_points(&self) -> usize {
        self.weights.len() - GAP_POINTS
    }

    pub(crate) fn terms(&self, frames: &[Frame], block: &Range<usize>, frame: usize) -> Terms {
        let counted = f32::from(frame == 0 || frame > block.start);
        let gaps = frames[frame].mouth.gaps.map(|gap| gap.max(0.0));
        // The gap is penalised both ways: a one-sided term would teach the mouth to sit closed.
        let gap_weight = |gap: f32| {
            counted * self.settings.lip_gap * (OPEN_GAP_WEIGHT + (-gap * MM_PER_METRE).exp())
                / GAPS as f32
        };
        Terms {
            position: counted,
            velocity: self.settings.velocity
                * f32::from(frames[frame].follows && frame > block.start),
            gap_weights: gaps.map(gap_weight),
            gaps: gaps.map(wanted_gap),
        }
    }
}

/// Nothing where the tracked lips are shut, and the tracked gap itself from twice that on.
pub(crate) fn wanted_gap(tracked: f32) -> f32 {
    (2.0 * (tracked - SHUT_MM / MM_PER_METRE)).min(tracked).max(0.0)
}

pub(crate) fn blocks(frames: usize, width: usize) -> impl Iterator<Item = Range<usize>> {
    let starts = (0..frames.saturating_sub(1).max(1)).step_by(width - 1);
    starts.map(move |start| start..frames.min(start + width))
}
