//! Evaluates a face on the CPU, sixteen frames at once, with the SIMD level found at run time.
//!
//! The tests compare the results with the scalar reference, [`crate::Face`].

#![allow(clippy::needless_range_loop, reason = "a closure that is not inlined runs without SIMD")]

mod inputs;
mod joints;
mod lanes;
mod panels;
#[cfg(test)]
mod tests;
mod tile;

use std::sync::Mutex;

use fearless_simd::{Level, Simd, dispatch};
use glam::Vec3;

use crate::flat::PANEL_ROWS;
use crate::{Face, FlatFace, FlatJoint, Term};
use joints::AffineLanes;
use panels::Panels;
use tile::{Buffers, MeshPanels, Tile};

pub use lanes::{LANES, Lanes, Vec3Lanes, Wide, Wide3};
pub use tile::{TILE_VERTICES, TileVertices};

/// A callback that receives the index of a tile's first vertex and the tile's positions, and writes
/// the gradient of the loss into its last argument. A tile is [`TILE_VERTICES`] adjacent vertices.
/// The gradient is read only when backpropagating.
pub type Objective<'a> = &'a mut dyn FnMut(usize, &TileVertices, &mut TileVertices);

/// A skinning matrix has three rows and four columns.
const FLOATS_PER_MATRIX: u32 = 12;

#[derive(Debug)]
pub struct FastFace {
    level: Level,
    controls: usize,
    vertices: usize,
    terms: Vec<Term>,
    joints: Vec<FlatJoint>,
    linear: Panels,
    mesh: MeshPanels,
    /// A pool of buffers, one set per concurrent caller, so that later calls do not allocate.
    pool: Mutex<Vec<Buffers>>,
}

impl FastFace {
    pub fn new(flat: &FlatFace) -> Self {
        Self {
            level: Level::new(),
            controls: flat.controls,
            vertices: flat.vertices(),
            terms: flat.terms.clone(),
            joints: flat.joints.clone(),
            linear: Panels::new(&flat.linear, PANEL_ROWS, 1),
            mesh: MeshPanels {
                shapes: Panels::new(&flat.shapes, 3 * TILE_VERTICES, 1),
                skin: Panels::new(&flat.skin, TILE_VERTICES, FLOATS_PER_MATRIX),
                extra: Panels::new(&flat.extra, 3 * TILE_VERTICES, 1),
            },
            pool: Mutex::default(),
        }
    }

    pub fn from_face(face: &Face) -> Self {
        Self::new(&FlatFace::from_face(face))
    }

    /// The SIMD instruction set in use.
    pub fn level(&self) -> Level {
        self.level
    }

    /// Each frame's vertices, computed lazily in blocks of [`LANES`] frames.
    pub fn poses<'a>(&'a self, frames: &'a [Vec<f32>]) -> impl Iterator<Item = Vec<Vec3>> + 'a {
        let block = |frames: &[Vec<f32>]| {
            let mut controls = vec![Lanes::ZERO; self.controls];
            for (lane, values) in frames.iter().enumerate() {
                assert_eq!(values.len(), self.controls, "expected one value per control");
                controls.iter_mut().zip(values).for_each(|(lanes, &value)| lanes.0[lane] = value);
            }
            let mut posed =
                Vec::from_iter(frames.iter().map(|_| Vec::with_capacity(self.vertices)));
            let mut store_tile = |first: usize, tile: &TileVertices, _: &mut TileVertices| {
                for (lane, out) in posed.iter_mut().enumerate() {
                    let tile = tile.iter().take(self.vertices - first);
                    out.extend(tile.map(|[x, y, z]| Vec3::new(x.0[lane], y.0[lane], z.0[lane])));
                }
            };
            self.run(&controls, &mut store_tile, None);
            posed
        };
        frames.chunks(LANES).flat_map(block)
    }

    /// Poses the face, gets each tile's gradient from `objective`, and backpropagates it.
    pub fn gradient(&self, controls: &[Lanes], objective: Objective, grad_controls: &mut [Lanes]) {
        self.run(controls, objective, Some(grad_controls));
    }

    fn run(&self, controls: &[Lanes], objective: Objective, grad_controls: Option<&mut [Lanes]>) {
        let pool = || self.pool.lock().expect("the lock is not poisoned");
        let pooled = pool().pop();
        let mut buf = pooled.unwrap_or_else(|| self.buffers());
        buf.inputs[..self.controls].copy_from_slice(controls);
        let backward = grad_controls.is_some();
        dispatch!(self.level, simd => self.evaluate(simd, &mut buf, objective, backward));
        if let Some(out) = grad_controls {
            out.copy_from_slice(&buf.grad_inputs[..self.controls]);
        }
        pool().push(buf);
    }

    fn buffers(&self) -> Buffers {
        let inputs = vec![Lanes::ZERO; self.controls + self.terms.len()];
        let outputs = vec![Lanes::ZERO; self.linear.count() * PANEL_ROWS];
        let joints = vec![AffineLanes::default(); self.joints.len()];
        Buffers {
            grad_inputs: inputs.clone(),
            grad_outputs: outputs.clone(),
            grad_joints: joints.clone(),
            world: joints.clone(),
            skinning: joints,
            inputs,
            outputs,
        }
    }

    #[inline(always)]
    fn evaluate<S: Simd>(&self, simd: S, buf: &mut Buffers, objective: Objective, backward: bool) {
        inputs::forward(simd, &self.terms, &mut buf.inputs);
        for (panel, rows) in buf.outputs.as_chunks_mut().0.iter_mut().enumerate() {
            self.linear.panel(panel).forward(simd, &buf.inputs, rows);
        }
        joints::forward(simd, &self.joints, &buf.outputs, &mut buf.world, &mut buf.skinning);
        if backward {
            buf.grad_inputs.fill(Lanes::ZERO);
            buf.grad_outputs.fill(Lanes::ZERO);
            buf.grad_joints.fill(AffineLanes::default());
        }
        let mut tile = Tile::default();
        for index in 0..self.mesh.skin.count() {
            tile.forward(simd, &self.mesh, index, buf);
            objective(index * TILE_VERTICES, &tile.vertices, &mut tile.grad_vertices);
            if backward {
                tile.backward(simd, &self.mesh, index, buf);
            }
        }
        if backward {
            let Buffers { outputs, world, grad_joints, grad_outputs, .. } = buf;
            joints::backward(simd, &self.joints, outputs, world, grad_joints, grad_outputs);
            for (panel, grad_rows) in buf.grad_outputs.as_chunks().0.iter().enumerate() {
                self.linear.panel(panel).backward(simd, grad_rows, &mut buf.grad_inputs);
            }
            inputs::backward(simd, &self.terms, &buf.inputs, &mut buf.grad_inputs);
        }
    }
}
