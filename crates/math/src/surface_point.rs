use glam::Vec3;

use crate::Triangle;

/// A point on a mesh that stays fixed to the surface while the mesh deforms.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct SurfacePoint {
    pub corners: Triangle,
    /// Barycentric weights of `corners`.
    pub weights: [f32; 3],
}

impl SurfacePoint {
    /// Interpolates a field that is given at the mesh's vertices.
    #[inline]
    pub fn at(&self, field: &[Vec3]) -> Vec3 {
        self.terms().map(|(vertex, weight)| field[vertex] * weight).sum()
    }

    #[inline]
    pub fn terms(&self) -> impl Iterator<Item = (usize, f32)> + use<> {
        self.corners.map(|corner| corner as usize).into_iter().zip(self.weights)
    }

    pub fn renumbered(&self, new_index: impl Fn(u32) -> u32) -> Self {
        Self { corners: self.corners.map(new_index), weights: self.weights }
    }
}
