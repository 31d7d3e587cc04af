use glam::Vec3;
use parry3d::query::{PointQueryWithLocation, Ray, RayCast};
use parry3d::shape::{TriMesh, TrianglePointLocation};

use crate::{SurfacePoint, Triangle, triangle_normal};

/// parry's tolerances are absolute, so every mesh is scaled to have this diagonal.
const SCALED_DIAGONAL: f32 = 1000.0;

/// A mesh in one pose, ready for nearest-point and ray searches.
pub struct Surface {
    mesh: TriMesh,
    scale: f32,
}

#[derive(Clone, Copy, Debug)]
pub struct Hit {
    pub surface_point: SurfacePoint,
    pub point: Vec3,
    /// The unit normal of the triangle.
    pub normal: Vec3,
}

impl Surface {
    /// Returns `None` when no triangle has any area.
    pub fn new(vertices: &[Vec3], triangles: &[Triangle]) -> Option<Self> {
        let used = triangles.as_flattened().iter().map(|&corner| vertices[corner as usize]);
        let (low, high) = used.fold((Vec3::MAX, Vec3::MIN), |(a, b), p| (a.min(p), b.max(p)));
        let scale = SCALED_DIAGONAL / low.distance(high);
        let vertices: Vec<Vec3> = vertices.iter().map(|&point| point * scale).collect();
        let has_area = |&triangle: &Triangle| triangle_normal(&vertices, triangle).length() > 1e-6;
        let triangles = triangles.iter().copied().filter(has_area).collect();
        Some(Self { mesh: TriMesh::new(vertices, triangles).ok()?, scale })
    }

    pub fn nearest(&self, point: Vec3) -> Hit {
        let (_, (triangle, location)) =
            self.mesh.project_local_point_and_get_location(point * self.scale, false);
        self.hit(triangle, location)
    }

    /// Returns the first point that a ray hits. Back faces count too.
    pub fn cast(&self, origin: Vec3, direction: Vec3) -> Option<Hit> {
        let ray = Ray::new(origin * self.scale, direction);
        let hit = self.mesh.cast_local_ray_and_get_normal(&ray, f32::MAX, false)?;
        let triangle = self.mesh.triangle(hit.subshape);
        let (_, location) =
            triangle.project_local_point_and_get_location(ray.point_at(hit.time_of_impact), false);
        Some(self.hit(hit.subshape, location))
    }

    fn hit(&self, triangle: u32, location: TrianglePointLocation) -> Hit {
        let weights = location.barycentric_coordinates().unwrap_or([1.0 / 3.0; 3]);
        let corners = self.mesh.indices()[triangle as usize];
        let surface_point = SurfacePoint { corners, weights };
        Hit {
            surface_point,
            point: surface_point.at(self.mesh.vertices()) / self.scale,
            normal: triangle_normal(self.mesh.vertices(), corners).normalize(),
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
            let (vertices, triangles) = grid(9);
            let vertices: Vec<_> = vertices.iter().map(|&p| p * size).collect();
            let surface = Surface::new(&vertices, &triangles).unwrap();
            let above = Vec3::new(0.31, 0.62, 0.5) * size;
            for hit in [surface.nearest(above), surface.cast(above, -Vec3::Z).unwrap()] {
                assert!(hit.surface_point.at(&vertices).distance(above.with_z(0.0)) < 1e-5 * size);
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
