//! Blend shapes and skinning, forward and backward, on tiles small enough for the L1 cache.

use fearless_simd::Simd;
use fearless_simd::prelude::*;

use super::joints::AffineLanes;
use super::lanes::{Lanes, Vec3Lanes};
use super::panels::Panels;
use crate::flat::PANEL_ROWS;

/// The number of vertices that an objective sees at once.
pub const TILE_VERTICES: usize = PANEL_ROWS;

/// A tile's vertices. The last tile is padded with zeros.
pub type TileVertices = [Vec3Lanes; TILE_VERTICES];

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
    pub outputs: Vec<Lanes>,
    pub world: Vec<AffineLanes>,
    pub skinning: Vec<AffineLanes>,
    pub grad_inputs: Vec<Lanes>,
    pub grad_outputs: Vec<Lanes>,
    pub grad_joints: Vec<AffineLanes>,
}

#[derive(Default)]
pub(super) struct Tile {
    pub vertices: TileVertices,
    pub grad_vertices: TileVertices,
    /// The backward pass overwrites these with their gradient.
    unskinned: TileVertices,
    /// The 12 entries of each vertex's blended skinning matrix, in column-major order.
    blended: [[Lanes; TILE_VERTICES]; 12],
}

fn panels(vertices: &mut TileVertices) -> &mut [[Lanes; PANEL_ROWS]] {
    vertices.as_flattened_mut().as_chunks_mut().0
}

impl Tile {
    #[inline(always)]
    pub fn forward<S: Simd>(&mut self, simd: S, mesh: &MeshPanels, index: usize, buf: &Buffers) {
        for part in 0..3 {
            let (panel, unskinned) = (3 * index + part, &mut panels(&mut self.unskinned)[part]);
            mesh.shapes.panel(panel).forward(simd, &buf.inputs, unskinned);
            let offsets = &mut panels(&mut self.vertices)[part];
            mesh.extra.panel(panel).forward(simd, &buf.outputs, offsets);
        }
        let skinning = buf.skinning.as_flattened().as_flattened();
        for (entry, blended) in self.blended.iter_mut().enumerate() {
            mesh.skin.panel(index).forward(simd, &skinning[entry..], blended);
        }
        for vertex in 0..TILE_VERTICES {
            for axis in 0..3 {
                let mut sum = self.blended[9 + axis][vertex].get(simd);
                for column in 0..3 {
                    let entry = self.blended[3 * column + axis][vertex].get(simd);
                    sum = entry.mul_add(self.unskinned[vertex][column].get(simd), sum);
                }
                self.vertices[vertex][axis].accumulate(sum);
            }
        }
    }

    /// Backpropagates `grad_vertices`, adding to the gradients in `buf`.
    #[inline(always)]
    pub fn backward<S: Simd>(
        &mut self,
        simd: S,
        mesh: &MeshPanels,
        index: usize,
        buf: &mut Buffers,
    ) {
        for vertex in 0..TILE_VERTICES {
            for column in 0..3 {
                let unskinned = self.unskinned[vertex][column].get(simd);
                let mut grad_unskinned = Lanes::ZERO.get(simd);
                for axis in 0..3 {
                    let grad = self.grad_vertices[vertex][axis].get(simd);
                    let entry = &mut self.blended[3 * column + axis][vertex];
                    grad_unskinned = entry.get(simd).mul_add(grad, grad_unskinned);
                    entry.set(grad * unskinned);
                }
                self.unskinned[vertex][column].set(grad_unskinned);
                self.blended[9 + column][vertex] = self.grad_vertices[vertex][column];
            }
        }
        let grad_joints = buf.grad_joints.as_flattened_mut().as_flattened_mut();
        for (entry, grad_blended) in self.blended.iter().enumerate() {
            mesh.skin.panel(index).backward(simd, grad_blended, &mut grad_joints[entry..]);
        }
        for part in 0..3 {
            let (panel, grad_vertices) = (3 * index + part, &panels(&mut self.grad_vertices)[part]);
            mesh.extra.panel(panel).backward(simd, grad_vertices, &mut buf.grad_outputs);
            let grad_unskinned = &panels(&mut self.unskinned)[part];
            mesh.shapes.panel(panel).backward(simd, grad_unskinned, &mut buf.grad_inputs);
        }
    }
}
