//! A smooth bending of space, fitted to pulls on points.
//!
//! Because it bends space and not one mesh, whatever lies together stays together: two sheets a
//! hair apart cannot cross, and separate pieces follow the surface around them.

use glam::{Mat3, Vec3};
use rayon::prelude::*;

use crate::spread_out;

/// A bump reaches this many times the spacing of its level.
const REACH: f32 = 2.6;

/// One size of detail in a [`Warp`].
#[derive(Clone, Copy, Debug)]
pub struct WarpLevel {
    /// Distance between neighbouring bumps.
    pub spacing: f32,
    /// How far a bump is expected to move space (its prior standard deviation).
    pub freedom: f32,
}

/// A wish that one of the warp's anchors move by `offset`.
#[derive(Clone, Copy, Debug)]
pub struct Pull {
    pub anchor: usize,
    pub offset: Vec3,
    /// The inverse covariance of the wish. `n nᵀ / σ²` cares only for the direction `n`.
    pub firmness: Mat3,
}

struct Bump {
    centre: Vec3,
    radius: f32,
    freedom: f32,
}

impl Bump {
    /// Wendland's twice-differentiable function, which is zero beyond the radius.
    fn height(&self, point: Vec3) -> Option<f32> {
        let squared = self.centre.distance_squared(point) / (self.radius * self.radius);
        (squared < 1.0).then(|| {
            let r = squared.sqrt();
            self.freedom * (1.0 - r).powi(4) * (4.0 * r + 1.0)
        })
    }
}

/// A sum of bumps of several sizes, centred on a fixed set of anchor points.
pub struct Warp {
    bumps: Vec<Bump>,
    moves: Vec<Vec3>,
    /// For each anchor, the bumps that reach it and their heights there.
    reaching: Vec<Vec<(u32, f32)>>,
}

impl Warp {
    /// A warp that moves nothing yet.
    pub fn new(anchors: &[Vec3], levels: &[WarpLevel]) -> Self {
        let bumps: Vec<Bump> = levels
            .iter()
            .flat_map(|level| {
                spread_out(anchors, level.spacing).into_iter().map(|anchor| Bump {
                    centre: anchors[anchor],
                    radius: REACH * level.spacing,
                    freedom: level.freedom,
                })
            })
            .collect();
        let reaching =
            anchors.par_iter().map(|&anchor| heights(&bumps, anchor).collect()).collect();
        Self { moves: vec![Vec3::ZERO; bumps.len()], bumps, reaching }
    }

    pub fn apply(&self, point: Vec3) -> Vec3 {
        let moved = |(bump, height): (u32, f32)| self.moves[bump as usize] * height;
        point + heights(&self.bumps, point).map(moved).sum::<Vec3>()
    }

    /// How far an anchor is moved.
    pub fn anchor_offset(&self, anchor: usize) -> Vec3 {
        self.offset_with(&self.moves, anchor)
    }

    /// Moves towards the most probable warp given `pulls`, by conjugate gradients from where it is.
    pub fn fit(&mut self, pulls: &[Pull], iterations: usize) {
        let mut blocks = vec![Mat3::IDENTITY; self.bumps.len()];
        for pull in pulls {
            for &(bump, height) in &self.reaching[pull.anchor] {
                blocks[bump as usize] += pull.firmness * (height * height);
            }
        }
        let inverses: Vec<Mat3> = blocks.iter().map(|b| b.as_dmat3().inverse().as_mat3()).collect();
        let precondition =
            |v: &[Vec3]| -> Vec<Vec3> { inverses.iter().zip(v).map(|(m, &v)| *m * v).collect() };
        let dot = |a: &[Vec3], b: &[Vec3]| -> f64 {
            a.iter().zip(b).map(|(a, b)| f64::from(a.dot(*b))).sum()
        };

        let mut residual: Vec<Vec3> =
            self.gradient(&self.moves, pulls, 1.0).into_iter().map(|g| -g).collect();
        let mut direction = precondition(&residual);
        let mut size = dot(&residual, &direction);
        for _ in 0..iterations {
            if size < 1e-10 {
                break;
            }
            let curved = self.gradient(&direction, pulls, 0.0);
            let step = (size / dot(&direction, &curved)) as f32;
            for bump in 0..self.moves.len() {
                self.moves[bump] += direction[bump] * step;
                residual[bump] -= curved[bump] * step;
            }
            let preconditioned = precondition(&residual);
            let next_size = dot(&residual, &preconditioned);
            for (direction, fresh) in direction.iter_mut().zip(preconditioned) {
                *direction = fresh + *direction * (next_size / size) as f32;
            }
            size = next_size;
        }
    }

    /// The gradient of the cost at `moves`; with `wish` 0, the Hessian times `moves`.
    fn gradient(&self, moves: &[Vec3], pulls: &[Pull], wish: f32) -> Vec<Vec3> {
        let mut gradient = moves.to_vec();
        for pull in pulls {
            let force = pull.firmness * (self.offset_with(moves, pull.anchor) - pull.offset * wish);
            for &(bump, height) in &self.reaching[pull.anchor] {
                gradient[bump as usize] += force * height;
            }
        }
        gradient
    }

    fn offset_with(&self, moves: &[Vec3], anchor: usize) -> Vec3 {
        self.reaching[anchor].iter().map(|&(bump, height)| moves[bump as usize] * height).sum()
    }
}

fn heights(bumps: &[Bump], point: Vec3) -> impl Iterator<Item = (u32, f32)> {
    (0..).zip(bumps).filter_map(move |(number, bump)| Some((number, bump.height(point)?)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::test_grid::grid;

    #[test]
    fn pulls_along_one_direction_bend_only_that_way_and_only_nearby() {
        let (points, _) = grid(15);
        let bend = |p: Vec3| Vec3::new(0.3, 0.0, 0.1 * (3.0 * p.x).sin());
        let firmness = Mat3::from_diagonal(Vec3::Z * 1e6);
        let pulls: Vec<_> = (0..points.len())
            .map(|anchor| Pull { anchor, offset: bend(points[anchor]), firmness })
            .collect();
        let levels = [0.5, 0.2].map(|spacing| WarpLevel { spacing, freedom: 0.1 * spacing });
        let mut warp = Warp::new(&points, &levels);
        warp.fit(&pulls, 200);
        let between = Vec3::new(0.47, 0.52, 0.0);
        assert!(warp.apply(between).distance(between.with_z(bend(between).z)) < 2e-3);
        assert_eq!(warp.apply(Vec3::splat(5.0)), Vec3::splat(5.0));
    }
}
