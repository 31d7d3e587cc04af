use faer::Mat;
use glam::{DMat3, DVec3, Mat3, Quat, Vec3};

use crate::centroid;

/// A rotation, a uniform scale and a translation. It never mirrors.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Similarity {
    pub rotation: Quat,
    pub scale: f32,
    pub shift: Vec3,
}

impl Similarity {
    pub const IDENTITY: Self = Self { rotation: Quat::IDENTITY, scale: 1.0, shift: Vec3::ZERO };

    /// Rotates and scales about `from`, and then moves `from` to `to`.
    pub fn from_pivot(from: Vec3, rotation: Quat, scale: f32, to: Vec3) -> Self {
        Self { rotation, scale, shift: to - rotation * from * scale }
    }

    /// Fits the least-squares transform to `(from, to, weight)` pairs (Umeyama, 1991).
    ///
    /// Returns `None` when either side's points all coincide, or a value is not finite.
    pub fn fit(pairs: impl Iterator<Item = (Vec3, Vec3, f32)> + Clone) -> Option<Self> {
        let from_centre = centroid(pairs.clone().map(|(from, _, weight)| (from, weight)));
        let to_centre = centroid(pairs.clone().map(|(_, to, weight)| (to, weight)));
        let (mut covariance, mut variance) = (DMat3::ZERO, 0.0);
        for (from, to, weight) in pairs {
            let from = (from - from_centre).as_dvec3();
            let to = (to - to_centre).as_dvec3() * f64::from(weight);
            covariance += DMat3::from_cols(to * from.x, to * from.y, to * from.z);
            variance += f64::from(weight) * from.length_squared();
        }
        if !covariance.is_finite() {
            return None;
        }
        let svd = Mat::from_fn(3, 3, |row, column| covariance.col(column)[row]).svd().ok()?;
        let to_mat3 = |m: faer::MatRef<f64>| {
            DMat3::from_cols_array(&std::array::from_fn(|i| m[(i % 3, i / 3)]))
        };
        let (u, v) = (to_mat3(svd.U()), to_mat3(svd.V()));
        let signs = DVec3::new(1.0, 1.0, (u.determinant() * v.determinant()).signum());
        let scale = (DVec3::new(svd.S()[0], svd.S()[1], svd.S()[2]).dot(signs) / variance) as f32;
        let rotation = (u * DMat3::from_diagonal(signs) * v.transpose()).as_mat3();
        scale.is_normal().then(|| {
            Self::from_pivot(from_centre, Quat::from_mat3(&rotation).normalize(), scale, to_centre)
        })
    }

    #[inline]
    pub fn apply(&self, point: Vec3) -> Vec3 {
        self.rotation * point * self.scale + self.shift
    }

    pub fn apply_all(&self, points: &[Vec3]) -> Vec<Vec3> {
        let linear = Mat3::from_quat(self.rotation) * self.scale;
        points.iter().map(|&point| linear * point + self.shift).collect()
    }

    pub fn inverse(&self) -> Self {
        Self::from_pivot(self.shift, self.rotation.inverse(), 1.0 / self.scale, Vec3::ZERO)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const POINTS: [Vec3; 4] = [Vec3::ZERO, Vec3::X, Vec3::Y, Vec3::new(0.2, 0.3, 2.0)];

    #[test]
    fn a_known_transform_is_recovered_and_inverted() {
        let truth = Similarity::from_pivot(Vec3::ONE, Quat::from_rotation_y(2.5), 40.0, Vec3::Z);
        let fitted = Similarity::fit(POINTS.iter().map(|&p| (p, truth.apply(p), 1.0))).unwrap();
        for point in POINTS {
            assert!(fitted.apply(point).distance(truth.apply(point)) < 1e-3);
            assert!(truth.inverse().apply(fitted.apply(point)).distance(point) < 1e-4);
        }
    }

    #[test]
    fn a_mirror_image_is_not_matched_and_a_single_point_is_refused() {
        let mirror = |p: Vec3| p.with_x(-p.x);
        let fitted = Similarity::fit(POINTS.iter().map(|&p| (p, mirror(p), 1.0))).unwrap();
        assert!(POINTS.iter().any(|&p| fitted.apply(p).distance(mirror(p)) > 0.1));
        assert_eq!(Similarity::fit(POINTS.iter().map(|&p| (Vec3::ONE, p, 1.0))), None);
    }
}
