//! A smooth warp of space: a sum of radial basis functions, fitted to soft constraints.
//!
//! Because it deforms space rather than one mesh, nearby surfaces move together without crossing,
//! and separate pieces follow the surface around them.

use glam::{Mat3, Vec3};
use rayon::prelude::*;

use crate::farthest_point_sample;

/// A kernel's radius, as a multiple of its level's spacing.
const RADIUS_SCALE: f32 = 2.6;

/// One scale of detail in a [`Warp`].
#[derive(Clone, Copy, Debug)]
pub struct WarpLevel {
    /// The distance between neighbouring kernels.
    pub spacing: f32,
    /// The prior standard deviation of a kernel's displacement.
    pub prior_std: f32,
}

/// A soft constraint that moves one anchor by `offset`.
#[derive(Clone, Copy, Debug)]
pub struct SoftConstraint {
    pub anchor: usize,
    pub offset: Vec3,
    /// The inverse covariance. `n nᵀ / σ²` constrains only the direction `n`.
    pub precision: Mat3,
}

struct Kernel {
    centre: Vec3,
    radius: f32,
    prior_std: f32,
}

impl Kernel {
    /// Wendland's twice-differentiable function, which is zero beyond the radius.
    fn value(&self, point: Vec3) -> Option<f32> {
        let squared = self.centre.distance_squared(point) / (self.radius * self.radius);
        (squared < 1.0).then(|| {
            let r = squared.sqrt();
            self.prior_std * (1.0 - r).powi(4) * (4.0 * r + 1.0)
        })
    }
}

/// A sum of kernels of several sizes, centred on a fixed set of anchor points.
pub struct Warp {
    kernels: Vec<Kernel>,
    coeffs: Vec<Vec3>,
    /// For each anchor, the kernels that reach it and their values there.
    basis: Vec<Vec<(u32, f32)>>,
}

impl Warp {
    /// Creates the identity warp.
    pub fn new(anchors: &[Vec3], levels: &[WarpLevel]) -> Self {
        let mut kernels = Vec::new();
        for &WarpLevel { spacing, prior_std } in levels {
            let radius = RADIUS_SCALE * spacing;
            for anchor in farthest_point_sample(anchors, spacing) {
                kernels.push(Kernel { centre: anchors[anchor], radius, prior_std });
            }
        }
        let basis =
            anchors.par_iter().map(|&anchor| evaluate(&kernels, anchor).collect()).collect();
        Self { coeffs: vec![Vec3::ZERO; kernels.len()], kernels, basis }
    }

    pub fn apply(&self, point: Vec3) -> Vec3 {
        let displacement = |(kernel, value): (u32, f32)| self.coeffs[kernel as usize] * value;
        point + evaluate(&self.kernels, point).map(displacement).sum::<Vec3>()
    }

    pub fn anchor_offset(&self, anchor: usize) -> Vec3 {
        self.offset_for(&self.coeffs, anchor)
    }

    /// Moves towards the MAP estimate by conjugate gradients, starting from the current warp.
    pub fn fit(&mut self, constraints: &[SoftConstraint], iterations: usize) {
        let mut blocks = vec![Mat3::IDENTITY; self.kernels.len()];
        for c in constraints {
            for &(kernel, value) in &self.basis[c.anchor] {
                blocks[kernel as usize] += c.precision * (value * value);
            }
        }
        let inverses: Vec<Mat3> = blocks.iter().map(|b| b.as_dmat3().inverse().as_mat3()).collect();
        let precondition =
            |v: &[Vec3]| -> Vec<Vec3> { inverses.iter().zip(v).map(|(m, &v)| *m * v).collect() };
        let dot = |a: &[Vec3], b: &[Vec3]| -> f64 {
            a.iter().zip(b).map(|(a, b)| f64::from(a.dot(*b))).sum()
        };

        let gradient = self.gradient(&self.coeffs, constraints, 1.0);
        let mut residual: Vec<Vec3> = gradient.into_iter().map(|g| -g).collect();
        let mut direction = precondition(&residual);
        let mut norm = dot(&residual, &direction);
        for _ in 0..iterations {
            if norm < 1e-10 {
                break;
            }
            let hessian_product = self.gradient(&direction, constraints, 0.0);
            let step = (norm / dot(&direction, &hessian_product)) as f32;
            for kernel in 0..self.coeffs.len() {
                self.coeffs[kernel] += direction[kernel] * step;
                residual[kernel] -= hessian_product[kernel] * step;
            }
            let preconditioned = precondition(&residual);
            let next_norm = dot(&residual, &preconditioned);
            for (direction, steepest) in direction.iter_mut().zip(preconditioned) {
                *direction = steepest + *direction * (next_norm / norm) as f32;
            }
            norm = next_norm;
        }
    }

    /// `gain` scales the target offsets: 1 gives the gradient, and 0 the Hessian times `coeffs`.
    fn gradient(&self, coeffs: &[Vec3], constraints: &[SoftConstraint], gain: f32) -> Vec<Vec3> {
        let mut gradient = coeffs.to_vec();
        for c in constraints {
            let force = c.precision * (self.offset_for(coeffs, c.anchor) - c.offset * gain);
            for &(kernel, value) in &self.basis[c.anchor] {
                gradient[kernel as usize] += force * value;
            }
        }
        gradient
    }

    fn offset_for(&self, coeffs: &[Vec3], anchor: usize) -> Vec3 {
        self.basis[anchor].iter().map(|&(kernel, value)| coeffs[kernel as usize] * value).sum()
    }
}

fn evaluate(kernels: &[Kernel], point: Vec3) -> impl Iterator<Item = (u32, f32)> {
    (0..).zip(kernels).filter_map(move |(index, kernel)| Some((index, kernel.value(point)?)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::test_grid::grid;

    #[test]
    fn constraints_along_one_direction_warp_only_that_way_and_only_nearby() {
        let (points, _) = grid(15);
        let bend = |p: Vec3| Vec3::new(0.3, 0.0, 0.1 * (3.0 * p.x).sin());
        let precision = Mat3::from_diagonal(Vec3::Z * 1e6);
        let constraints: Vec<_> = (0..points.len())
            .map(|anchor| SoftConstraint { anchor, offset: bend(points[anchor]), precision })
            .collect();
        let levels = [0.5, 0.2].map(|spacing| WarpLevel { spacing, prior_std: 0.1 * spacing });
        let mut warp = Warp::new(&points, &levels);
        warp.fit(&constraints, 200);
        let between = Vec3::new(0.47, 0.52, 0.0);
        assert!(warp.apply(between).distance(between.with_z(bend(between).z)) < 2e-3);
        assert_eq!(warp.apply(Vec3::splat(5.0)), Vec3::splat(5.0));
    }
}
