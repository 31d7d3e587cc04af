//! The loss on the CPU: a block is the SIMD lanes, and blocks are spread over the cores.

use std::ops::Range;

use alive_rig::fast::{FastFace, LANES, Lanes, PointLanes, TILE_POINTS, TilePoints, Wide, Wide3};
use burn::tensor::{Tensor, TensorData};
use fearless_simd::prelude::*;
use fearless_simd::{Simd, dispatch};
use rayon::prelude::*;

use super::*;
use crate::tensors::values_on_cpu;

const _: () = assert!(TILE_POINTS == POINTS_OF_A_GAP, "each gap is one tile");

pub(crate) struct CpuLoss<'a> {
    tables: &'a LossTables,
    face: FastFace,
    blocks: Vec<Block>,
}

#[derive(Default)]
struct Block {
    frames: Range<usize>,
    goal: Goal,
    controls: Vec<Lanes>,
    by_controls: Vec<Lanes>,
}

/// [`Terms`] and target points, in lanes.
#[derive(Default)]
struct Goal {
    position: Lanes,
    velocity: Lanes,
    gap_weights: [Lanes; GAPS],
    gaps: [Lanes; GAPS],
    points: Vec<PointLanes>,
}

impl<'a> CpuLoss<'a> {
    pub fn new(tables: &'a LossTables) -> Self {
        Self { tables, face: FastFace::new(&tables.face), blocks: Vec::new() }
    }
}

impl FaceLoss for CpuLoss<'_> {
    fn aim(&mut self, frames: &[Frame]) {
        let tables = self.tables;
        self.blocks.resize_with(blocks(frames.len(), LANES).count(), Block::default);
        for (block, range) in self.blocks.iter_mut().zip(blocks(frames.len(), LANES)) {
            let mut goal =
                Goal { points: std::mem::take(&mut block.goal.points), ..Goal::default() };
            goal.points.resize(tables.scored_points(), PointLanes::default());
            for (lane, frame) in range.clone().enumerate() {
                let terms = tables.terms(frames, &range, frame);
                (goal.position.0[lane], goal.velocity.0[lane]) = (terms.position, terms.velocity);
                for gap in 0..GAPS {
                    goal.gap_weights[gap].0[lane] = terms.gap_weights[gap];
                    goal.gaps[gap].0[lane] = terms.gaps[gap];
                }
                for ([x, y, z], &point) in goal.points.iter_mut().zip(frames[frame].points) {
                    (x.0[lane], y.0[lane], z.0[lane]) = point.into();
                }
            }
            block.controls.resize(tables.face.controls, Lanes::ZERO);
            block.by_controls.resize(tables.face.controls, Lanes::ZERO);
            (block.frames, block.goal) = (range, goal);
        }
    }

    fn loss(&mut self, controls: Tensor<2>) -> (Tensor<1>, Tensor<2>) {
        let (size, device) = (controls.dims(), controls.device());
        let mut values = values_on_cpu(controls);
        let (face, weights) = (&self.face, &self.tables.weights[..]);
        let evaluate = |block: &mut Block| {
            for (lane, frame) in block.frames.clone().enumerate() {
                let each = block.controls.iter_mut().zip(&values[frame * size[1]..]);
                each.for_each(|(lanes, &value)| lanes.0[lane] = value);
            }
            let (goal, mut sums) = (&block.goal, Lanes::ZERO);
            let mut objective = |first: usize, points: &TilePoints, by_points: &mut TilePoints| {
                let weights = &weights[first..];
                dispatch!(face.level(), simd => sums.increase(match first.checked_sub(GAP_POINTS) {
                    Some(scored) => goal.misses(simd, scored, weights, points, by_points),
                    None => goal.gap(simd, first / POINTS_OF_A_GAP, weights, points, by_points),
                }));
            };
            face.gradient(&block.controls, &mut objective, &mut block.by_controls);
            sums.0.iter().sum::<f32>()
        };
        // Summed in order, so that a run does not depend on how the work fell to the cores.
        let losses: Vec<f32> = self.blocks.par_iter_mut().map(evaluate).collect();
        values.fill(0.0);
        for block in &self.blocks {
            for (lane, frame) in block.frames.clone().enumerate() {
                let each = block.by_controls.iter().zip(&mut values[frame * size[1]..]);
                each.for_each(|(lanes, sum)| *sum += lanes.0[lane]);
            }
        }
        let total = Tensor::from_data([losses.iter().sum::<f32>()], &device);
        (total, Tensor::from_data(TensorData::new(values, size), &device))
    }
}

impl Goal {
    #[inline(always)]
    fn gap<S: Simd>(
        &self,
        simd: S,
        gap: usize,
        shares: &[f32],
        points: &TilePoints,
        by_points: &mut TilePoints,
    ) -> Wide<S> {
        let zero = Wide::splat(simd, 0.0);
        let mut miss = -self.gaps[gap].get(simd);
        for (point, &share) in points.iter().zip(shares) {
            miss = point[1].get(simd).mul_add(share, miss);
        }
        let (loss, slope) = soft_length(Wide3([zero, miss, zero]), self.gap_weights[gap].get(simd));
        for (by_point, &share) in by_points.iter_mut().zip(shares) {
            (slope * (zero + share)).store(by_point);
        }
        loss
    }

    #[inline(always)]
    fn misses<S: Simd>(
        &self,
        simd: S,
        first: usize,
        weights: &[f32],
        points: &TilePoints,
        by_points: &mut TilePoints,
    ) -> Wide<S> {
        let mut total = Wide::splat(simd, 0.0);
        for (number, &weight) in weights.iter().enumerate().take(TILE_POINTS) {
            let miss = Wide3::load(simd, &points[number])
                - Wide3::load(simd, &self.points[first + number]);
            let (loss, slope) = soft_length(miss, self.position.get(simd) * weight);
            let (change, pull) =
                soft_length(miss - miss.previous_lane(), self.velocity.get(simd) * weight);
            (slope + pull - pull.next_lane()).store(&mut by_points[number]);
            total += loss + change;
        }
        total
    }
}

/// The weighted length in millimetres of an offset in metres, and its gradient.
#[inline(always)]
fn soft_length<S: Simd>(offset: Wide3<S>, weight: Wide<S>) -> (Wide<S>, Wide3<S>) {
    const SOFTENING: f32 = SOFTENING_MM / MM_PER_METRE;
    let (length, weight) =
        ((offset.dot(offset) + SOFTENING * SOFTENING).sqrt(), weight * MM_PER_METRE);
    (length * weight, offset * (weight / length))
}
