//! A face tuned for the CPU: sixteen frames in SIMD lanes, on the instruction set found at run time.
//!
//! [`crate::Face`] is the plain version that it is tested against.

#![allow(clippy::needless_range_loop, reason = "iterator closures can lose the instruction set")]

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
use tile::Tile;

pub use lanes::{LANES, Lanes, PointLanes, Wide, Wide3};
pub use tile::{TILE_POINTS, TilePoints};

/// Given a tile's first point number and its points, writes a loss's gradient by those points.
pub type Objective<'a> = &'a mut dyn FnMut(usize, &TilePoints, &mut TilePoints);

#[derive(Debug)]
pub struct FastFace {
    level: Level,
    controls: usize,
    points: usize,
    terms: Vec<Term>,
    joints: Vec<FlatJoint>,
    drive: Panels,
    shapes: Panels,
    skin: Panels,
    extra: Panels,
    /// One set for each thread that has used it at once, so that no later call allocates.
    spare: Mutex<Vec<Buffers>>,
}

#[derive(Debug)]
struct Buffers {
    inputs: Vec<Lanes>,
    driven: Vec<Lanes>,
    world: Vec<AffineLanes>,
    skinning: Vec<AffineLanes>,
    by_inputs: Vec<Lanes>,
    by_driven: Vec<Lanes>,
    by_joints: Vec<AffineLanes>,
}

impl FastFace {
    pub fn new(flat: &FlatFace) -> Self {
        Self {
            level: Level::new(),
            controls: flat.controls,
            points: flat.points(),
            terms: flat.terms.clone(),
            joints: flat.joints.clone(),
            drive: Panels::new(&flat.drive, PANEL_ROWS, 1),
            shapes: Panels::new(&flat.shapes, 3 * TILE_POINTS, 1),
            skin: Panels::new(&flat.skin, TILE_POINTS, 12),
            extra: Panels::new(&flat.extra, 3 * TILE_POINTS, 1),
            spare: Mutex::default(),
        }
    }

    pub fn of(face: &Face) -> Self {
        Self::new(&FlatFace::whole(face))
    }

    /// The instruction set in use.
    pub fn level(&self) -> Level {
        self.level
    }

    /// The points of each frame, made a block at a time as they are asked for.
    pub fn poses<'a>(&'a self, frames: &'a [Vec<f32>]) -> impl Iterator<Item = Vec<Vec3>> + 'a {
        let block = |frames: &[Vec<f32>]| {
            let mut controls = vec![Lanes::ZERO; self.controls];
            for (lane, values) in frames.iter().enumerate() {
                assert_eq!(values.len(), self.controls, "one value a control");
                controls.iter_mut().zip(values).for_each(|(all, &value)| all.0[lane] = value);
            }
            let mut posed = Vec::from_iter(frames.iter().map(|_| Vec::with_capacity(self.points)));
            let mut keep = |first: usize, tile: &TilePoints, _: &mut TilePoints| {
                for (lane, points) in posed.iter_mut().enumerate() {
                    let tile = tile.iter().take(self.points - first);
                    points.extend(tile.map(|[x, y, z]| Vec3::new(x.0[lane], y.0[lane], z.0[lane])));
                }
            };
            self.run(&controls, &mut keep, None);
            posed
        };
        frames.chunks(LANES).flat_map(block)
    }

    /// Takes the gradient that `objective` gives for each tile of points back to the controls.
    pub fn gradient(&self, controls: &[Lanes], objective: Objective, by_controls: &mut [Lanes]) {
        self.run(controls, objective, Some(by_controls));
    }

    fn run(&self, controls: &[Lanes], objective: Objective, by_controls: Option<&mut [Lanes]>) {
        let spare = || self.spare.lock().expect("nothing panics while holding it");
        let kept = spare().pop();
        let mut all = kept.unwrap_or_else(|| self.buffers());
        all.inputs[..self.controls].copy_from_slice(controls);
        dispatch!(self.level, simd => self.sweep(simd, &mut all, objective, by_controls.is_some()));
        by_controls.into_iter().for_each(|by| by.copy_from_slice(&all.by_inputs[..self.controls]));
        spare().push(all);
    }

    fn buffers(&self) -> Buffers {
        let inputs = vec![Lanes::ZERO; self.controls + self.terms.len()];
        let driven = vec![Lanes::ZERO; self.drive.count() * PANEL_ROWS];
        let joints = vec![AffineLanes::default(); self.joints.len()];
        Buffers {
            by_inputs: inputs.clone(),
            by_driven: driven.clone(),
            by_joints: joints.clone(),
            world: joints.clone(),
            skinning: joints,
            inputs,
            driven,
        }
    }

    #[inline(always)]
    fn sweep<S: Simd>(&self, simd: S, all: &mut Buffers, objective: Objective, go_back: bool) {
        inputs::derive(simd, &self.terms, &mut all.inputs);
        for (panel, rows) in all.driven.as_chunks_mut().0.iter_mut().enumerate() {
            self.drive.panel(panel).forward(simd, &all.inputs, rows);
        }
        joints::place(simd, &self.joints, &all.driven, &mut all.world, &mut all.skinning);
        if go_back {
            all.by_inputs.fill(Lanes::ZERO);
            all.by_driven.fill(Lanes::ZERO);
            all.by_joints.fill(AffineLanes::default());
        }
        let mut tile = Tile::default();
        for number in 0..self.skin.count() {
            tile.forward(simd, self, number, all);
            objective(number * TILE_POINTS, &tile.points, &mut tile.by_points);
            if go_back {
                tile.backward(simd, self, number, all);
            }
        }
        if go_back {
            let placed = (&all.driven[..], &all.world[..]);
            joints::backward(simd, &self.joints, placed, &mut all.by_joints, &mut all.by_driven);
            for (panel, by_rows) in all.by_driven.as_chunks().0.iter().enumerate() {
                self.drive.panel(panel).backward(simd, by_rows, &mut all.by_inputs);
            }
            inputs::backward(simd, &self.terms, &all.inputs, &mut all.by_inputs);
        }
    }
}
