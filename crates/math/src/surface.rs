use glam::Vec3;
use parry3d::query::{PointQueryWithLocation, Ray, RayCast};
use parry3d::shape::TriMesh;

use crate::{SurfacePoint, Triangle, triangle_normal};

/// parry's tolerances are absolute, so it is given every mesh at this size.
const SEARCH_SIZE: f32 = 1000.0;

/// A mesh in one pose, ready for nearest-point and ray searches.
pub struct Surface {
    mesh: TriMesh,
    scale: f32,
}

/// A place found on a [`Surface`].
#[derive(Clone, Copy, Debug)]
pub struct Hit {
    pub address: SurfacePoint,
    pub point: Vec3,
    /// The unit normal of the triangle.
    pub normal: Vec3,
}

impl Surface {
    /// `None` when no triangle has any area.
    pub fn new(points: &[Vec3], triangles: &[Triangle]) -> Option<Self> {
        let (low, high) =
            points.iter().fold((Vec3::MAX, Vec3::MIN), |(low, high), &p| (low.min(p), high.max(p)));
        let scale = SEARCH_SIZE / low.distance(high);
        let points: Vec<Vec3> = points.iter().map(|&point| point * scale).collect();
        let has_area = |&triangle: &Triangle| triangle_normal(&points, triangle).length() > 1e-6;
        let triangles = triangles.iter().copied().filter(has_area).collect();
        Some(Self { mesh: TriMesh::new(points, triangles).ok()?, scale })
    }

    pub fn nearest(&self, point: Vec3) -> Hit {
        let (_, (triangle, location)) =
            self.mesh.project_local_point_and_get_location(point * self.scale, false);
        self.hit(triangle, location.barycentric_coordinates().unwrap_or([1.0 / 3.0; 3]))
    }

    /// The first place that a ray meets, from either side.
    pub fn cast(&self, origin: Vec3, direction: Vec3) -> Option<Hit> {
        let ray = Ray::new(origin * self.scale, direction);
        let met = self.mesh.cast_local_ray_and_get_normal(&ray, f32::MAX, false)?;
        let (_, location) = self
            .mesh
            .triangle(met.subshape)
            .project_local_point_and_get_location(ray.point_at(met.time_of_impact), false);
        Some(self.hit(met.subshape, location.barycentric_coordinates().unwrap_or([1.0 / 3.0; 3])))
    }

    fn hit(&self, triangle: u32, weights: [f32; 3]) -> Hit {
        let address = SurfacePoint { corners: self.mesh.indices()[triangle as usize], weights };
        Hit {
            address,
            point: address.at(self.mesh.vertices()) / self.scale,
            normal: triangle_normal(self.mesh.vertices(), address.corners).normalize(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::test_grid::grid;

    #[test]
    fn searches_work_on_a_mesh_of_any_size() {
        for size in [1e-3, 1.0, 1e3] {
            let (points, triangles) = grid(9);
            let points: Vec<_> = points.iter().map(|&p| p * size).collect();
            let surface = Surface::new(&points, &triangles).unwrap();
            let above = Vec3::new(0.31, 0.62, 0.5) * size;
            for hit in [surface.nearest(above), surface.cast(above, -Vec3::Z).unwrap()] {
                assert!(hit.address.at(&points).distance(above.with_z(0.0)) < 1e-5 * size);
                assert!(hit.normal.abs_diff_eq(Vec3::Z, 1e-6));
            }
            assert!(surface.cast(above, Vec3::Z).is_none());
        }
    }

    #[test]
    fn a_mesh_without_area_is_refused() {
        assert!(Surface::new(&[Vec3::ONE; 3], &[[0, 1, 2]]).is_none());
    }
}
