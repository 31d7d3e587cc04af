use glam::Vec3;

use crate::Triangle;

/// A place on a mesh that stays put on the surface while the mesh deforms.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct SurfacePoint {
    pub corners: Triangle,
    /// Barycentric weights of `corners`.
    pub weights: [f32; 3],
}

impl SurfacePoint {
    /// The value at this place of a field given at the mesh's points.
    #[inline]
    pub fn at(&self, field: &[Vec3]) -> Vec3 {
        self.terms().map(|(point, weight)| field[point] * weight).sum()
    }

    /// Each corner's point number with its weight.
    #[inline]
    pub fn terms(&self) -> impl Iterator<Item = (usize, f32)> + use<> {
        self.corners.map(|corner| corner as usize).into_iter().zip(self.weights)
    }

    /// The same place after the mesh's points were numbered anew.
    pub fn renumbered(&self, new_number: impl Fn(u32) -> u32) -> Self {
        Self { corners: self.corners.map(new_number), weights: self.weights }
    }
}
