//! Blend shapes and skinning, forward and backward, on tiles small enough for the L1 cache.

use fearless_simd::Simd;
use fearless_simd::prelude::*;

use super::joints::AffineLanes;
use super::lanes::{Lanes, PointLanes};
use super::panels::Panels;
use crate::flat::PANEL_ROWS;

/// The number of vertices that an objective sees at once.
pub const TILE_POINTS: usize = PANEL_ROWS;

/// A tile's vertices. Those past the face's last vertex are zero.
pub type TilePoints = [PointLanes; TILE_POINTS];

/// The per-vertex matrices of a [`crate::FlatFace`].
#[derive(Debug)]
pub(super) struct MeshPanels {
    pub shapes: Panels,
    pub skin: Panels,
    pub extra: Panels,
}

#[derive(Debug)]
pub(super) struct Buffers {
    pub inputs: Vec<Lanes>,
    pub driven: Vec<Lanes>,
    pub world: Vec<AffineLanes>,
    pub skinning: Vec<AffineLanes>,
    pub grad_inputs: Vec<Lanes>,
    pub grad_driven: Vec<Lanes>,
    pub grad_joints: Vec<AffineLanes>,
}

#[derive(Default)]
pub(super) struct Tile {
    pub points: TilePoints,
    pub grad_points: TilePoints,
    /// The backward pass overwrites these with their gradient.
    unskinned: TilePoints,
    /// Each entry of the vertices' blended transforms, column by column.
    blended: [[Lanes; TILE_POINTS]; 12],
}

fn panels(points: &mut TilePoints) -> &mut [[Lanes; PANEL_ROWS]] {
    points.as_flattened_mut().as_chunks_mut().0
}

impl Tile {
    #[inline(always)]
    pub fn forward<S: Simd>(&mut self, simd: S, mesh: &MeshPanels, index: usize, buf: &Buffers) {
        for part in 0..3 {
            let (panel, unskinned) = (3 * index + part, &mut panels(&mut self.unskinned)[part]);
            mesh.shapes.panel(panel).forward(simd, &buf.inputs, unskinned);
            mesh.extra.panel(panel).forward(simd, &buf.driven, &mut panels(&mut self.points)[part]);
        }
        let skinning = buf.skinning.as_flattened().as_flattened();
        for (entry, blended) in self.blended.iter_mut().enumerate() {
            mesh.skin.panel(index).forward(simd, &skinning[entry..], blended);
        }
        for point in 0..TILE_POINTS {
            for axis in 0..3 {
                let mut sum = self.blended[9 + axis][point].get(simd);
                for column in 0..3 {
                    let entry = self.blended[3 * column + axis][point].get(simd);
                    sum = entry.mul_add(self.unskinned[point][column].get(simd), sum);
                }
                self.points[point][axis].increase(sum);
            }
        }
    }

    /// Backpropagates `grad_points`, adding to the gradients in `buf`.
    #[inline(always)]
    pub fn backward<S: Simd>(
        &mut self,
        simd: S,
        mesh: &MeshPanels,
        index: usize,
        buf: &mut Buffers,
    ) {
        for point in 0..TILE_POINTS {
            for column in 0..3 {
                let unskinned = self.unskinned[point][column].get(simd);
                let mut grad_unskinned = Lanes::ZERO.get(simd);
                for axis in 0..3 {
                    let slope = self.grad_points[point][axis].get(simd);
                    let entry = &mut self.blended[3 * column + axis][point];
                    grad_unskinned = entry.get(simd).mul_add(slope, grad_unskinned);
                    entry.set(slope * unskinned);
                }
                self.unskinned[point][column].set(grad_unskinned);
                self.blended[9 + column][point] = self.grad_points[point][column];
            }
        }
        let grad_joints = buf.grad_joints.as_flattened_mut().as_flattened_mut();
        for (entry, grad_blended) in self.blended.iter().enumerate() {
            mesh.skin.panel(index).backward(simd, grad_blended, &mut grad_joints[entry..]);
        }
        for part in 0..3 {
            let (panel, grad_points) = (3 * index + part, &panels(&mut self.grad_points)[part]);
            mesh.extra.panel(panel).backward(simd, grad_points, &mut buf.grad_driven);
            let grad_unskinned = &panels(&mut self.unskinned)[part];
            mesh.shapes.panel(panel).backward(simd, grad_unskinned, &mut buf.grad_inputs);
        }
    }
}
