//! Computes the loss on the CPU, with one frame per SIMD lane and blocks in parallel.

use std::{mem::take, ops::Range};

use alive_rig::fast::{
    FastFace, LANES, Lanes, TILE_VERTICES, TileVertices, Vec3Lanes, Wide, Wide3,
};
use fearless_simd::{Simd, dispatch, prelude::*};
use rayon::prelude::*;

use super::*;

const _: () = assert!(TILE_VERTICES == POINTS_PER_GAP, "each gap is one tile");

pub(crate) struct CpuLoss<'a> {
    tables: &'a LossTables,
    face: FastFace,
}

/// The targets of some frames, and the buffers for their controls.
#[derive(Default)]
pub(crate) struct Blocks(Vec<Block>);

#[derive(Default)]
struct Block {
    frames: Range<usize>,
    targets: BlockTargets,
    controls: Vec<Lanes>,
    grad_controls: Vec<Lanes>,
}

/// The [`Terms`] and target points of a block, with one lane per frame.
#[derive(Default)]
struct BlockTargets {
    position: Lanes,
    velocity: Lanes,
    gap_weights: [Lanes; GAPS],
    gaps: [Lanes; GAPS],
    points: Vec<Vec3Lanes>,
}

impl<'a> CpuLoss<'a> {
    pub fn new(tables: &'a LossTables) -> Self {
        Self { tables, face: FastFace::new(&tables.face) }
    }

    pub fn set_targets(&self, Blocks(buffers): &mut Blocks, frames: &[Frame]) {
        let tables = self.tables;
        buffers.resize_with(blocks(frames.len(), LANES).count(), Block::default);
        for (block, range) in buffers.iter_mut().zip(blocks(frames.len(), LANES)) {
            let targets = &mut block.targets;
            *targets = BlockTargets { points: take(&mut targets.points), ..Default::default() };
            targets.points.resize(tables.scored_points(), Vec3Lanes::default());
            for (lane, frame) in range.clone().enumerate() {
                let terms = tables.terms(frames, &range, frame);
                targets.position.0[lane] = terms.position;
                targets.velocity.0[lane] = terms.velocity;
                for gap in 0..GAPS {
                    targets.gap_weights[gap].0[lane] = terms.gap_weights[gap];
                    targets.gaps[gap].0[lane] = terms.gaps[gap];
                }
                for ([x, y, z], &point) in targets.points.iter_mut().zip(frames[frame].points) {
                    (x.0[lane], y.0[lane], z.0[lane]) = point.into();
                }
            }
            block.controls.resize(tables.face.controls, Lanes::ZERO);
            block.grad_controls.resize(tables.face.controls, Lanes::ZERO);
            block.frames = range;
        }
    }

    /// Overwrites `[frames, controls]` with their gradient. Returns the loss in millimetres, summed over frames.
    pub fn backpropagate(&self, Blocks(blocks): &mut Blocks, values: &mut [f32]) -> f32 {
        let controls = self.tables.face.controls;
        let (face, weights) = (&self.face, &self.tables.weights[..]);
        let evaluate = |block: &mut Block| {
            for (lane, frame) in block.frames.clone().enumerate() {
                let pairs = block.controls.iter_mut().zip(&values[frame * controls..]);
                pairs.for_each(|(lanes, &value)| lanes.0[lane] = value);
            }
            let (targets, mut sums) = (&block.targets, Lanes::ZERO);
            let mut objective = |first: usize, points: &TileVertices, grads: &mut TileVertices| {
                let weights = &weights[first..];
                dispatch!(face.level(), simd => sums.accumulate(match first.checked_sub(GAP_POINTS) {
                    Some(scored) => targets.point_loss(simd, scored, weights, points, grads),
                    None => targets.gap_loss(simd, first / POINTS_PER_GAP, weights, points, grads),
                }));
            };
            face.gradient(&block.controls, &mut objective, &mut block.grad_controls);
            sums.0.iter().sum::<f32>()
        };
        // The losses are summed in order, so the result does not depend on thread scheduling.
        let losses: Vec<f32> = blocks.par_iter_mut().map(evaluate).collect();
        values.fill(0.0);
        for block in blocks.iter() {
            for (lane, frame) in block.frames.clone().enumerate() {
                let pairs = block.grad_controls.iter().zip(&mut values[frame * controls..]);
                pairs.for_each(|(lanes, sum)| *sum += lanes.0[lane]);
            }
        }
        losses.iter().sum()
    }
}

impl BlockTargets {
    #[inline(always)]
    fn gap_loss<S: Simd>(
        &self,
        simd: S,
        gap: usize,
        weights: &[f32],
        points: &TileVertices,
        grad_points: &mut TileVertices,
    ) -> Wide<S> {
        let zero = Wide::splat(simd, 0.0);
        let mut error = -self.gaps[gap].get(simd);
        for (point, &weight) in points.iter().zip(weights) {
            error = point[1].get(simd).mul_add(weight, error);
        }
        let (loss, grad) = soft_length(Wide3([zero, error, zero]), self.gap_weights[gap].get(simd));
        for (grad_point, &weight) in grad_points.iter_mut().zip(weights) {
            (grad * (zero + weight)).store(grad_point);
        }
        loss
    }

    #[inline(always)]
    fn point_loss<S: Simd>(
        &self,
        simd: S,
        first: usize,
        weights: &[f32],
        points: &TileVertices,
        grad_points: &mut TileVertices,
    ) -> Wide<S> {
        let mut total = Wide::splat(simd, 0.0);
        for (index, &weight) in weights.iter().enumerate().take(TILE_VERTICES) {
            let error =
                Wide3::load(simd, &points[index]) - Wide3::load(simd, &self.points[first + index]);
            let (loss, grad) = soft_length(error, self.position.get(simd) * weight);
            let (velocity_loss, grad_velocity) =
                soft_length(error - error.previous_lane(), self.velocity.get(simd) * weight);
            (grad + grad_velocity - grad_velocity.next_lane()).store(&mut grad_points[index]);
            total += loss + velocity_loss;
        }
        total
    }
}

/// Takes an offset in metres. Returns its weighted, smoothed length in millimetres and its gradient.
#[inline(always)]
fn soft_length<S: Simd>(offset: Wide3<S>, weight: Wide<S>) -> (Wide<S>, Wide3<S>) {
    const SOFTENING: f32 = SOFTENING_MM / MM_PER_METRE;
    let (length, weight) =
        ((offset.dot(offset) + SOFTENING * SOFTENING).sqrt(), weight * MM_PER_METRE);
    (length * weight, offset * (weight / length))
}
