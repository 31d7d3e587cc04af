//! A few points at a time, through shapes and skinning and back, without leaving the first cache.

use fearless_simd::Simd;
use fearless_simd::prelude::*;

use super::lanes::{Lanes, PointLanes};
use super::{Buffers, FastFace};
use crate::flat::PANEL_ROWS;

/// Points that an objective sees at once.
pub const TILE_POINTS: usize = PANEL_ROWS;

/// Past the face's last point, a tile holds zeros.
pub type TilePoints = [PointLanes; TILE_POINTS];

#[derive(Default)]
pub(super) struct Tile {
    pub points: TilePoints,
    pub by_points: TilePoints,
    /// Replaced by its gradient on the way back.
    unskinned: TilePoints,
    /// Each entry of the points' blended transforms, column by column.
    blended: [[Lanes; TILE_POINTS]; 12],
}

fn panels(points: &mut TilePoints) -> &mut [[Lanes; PANEL_ROWS]] {
    points.as_flattened_mut().as_chunks_mut().0
}

impl Tile {
    #[inline(always)]
    pub fn forward<S: Simd>(&mut self, simd: S, face: &FastFace, number: usize, all: &Buffers) {
        for part in 0..3 {
            let (panel, unskinned) = (3 * number + part, &mut panels(&mut self.unskinned)[part]);
            face.shapes.panel(panel).forward(simd, &all.inputs, unskinned);
            face.extra.panel(panel).forward(simd, &all.driven, &mut panels(&mut self.points)[part]);
        }
        let skinning = all.skinning.as_flattened().as_flattened();
        for (entry, blended) in self.blended.iter_mut().enumerate() {
            face.skin.panel(number).forward(simd, &skinning[entry..], blended);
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

    /// Adds what `by_points` means for the inputs, the joints and the extra shapes.
    #[inline(always)]
    pub fn backward<S: Simd>(
        &mut self,
        simd: S,
        face: &FastFace,
        number: usize,
        all: &mut Buffers,
    ) {
        for point in 0..TILE_POINTS {
            for column in 0..3 {
                let unskinned = self.unskinned[point][column].get(simd);
                let mut by_unskinned = Lanes::ZERO.get(simd);
                for axis in 0..3 {
                    let slope = self.by_points[point][axis].get(simd);
                    let entry = &mut self.blended[3 * column + axis][point];
                    by_unskinned = entry.get(simd).mul_add(slope, by_unskinned);
                    entry.set(slope * unskinned);
                }
                self.unskinned[point][column].set(by_unskinned);
                self.blended[9 + column][point] = self.by_points[point][column];
            }
        }
        let by_joints = all.by_joints.as_flattened_mut().as_flattened_mut();
        for (entry, by_blended) in self.blended.iter().enumerate() {
            face.skin.panel(number).backward(simd, by_blended, &mut by_joints[entry..]);
        }
        for part in 0..3 {
            let (panel, by_points) = (3 * number + part, &panels(&mut self.by_points)[part]);
            face.extra.panel(panel).backward(simd, by_points, &mut all.by_driven);
            let by_unskinned = &panels(&mut self.unskinned)[part];
            face.shapes.panel(panel).backward(simd, by_unskinned, &mut all.by_inputs);
        }
    }
}
