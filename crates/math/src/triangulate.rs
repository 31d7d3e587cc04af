use glam::Vec2;
use spade::{ConstrainedDelaunayTriangulation, Point2, Triangulation};

use crate::Triangle;

/// Returns counter-clockwise Delaunay triangles over points in a plane, leaving the `holes` open.
///
/// A hole is a closed loop of point indices. Returns `None` when points coincide or loops cross.
pub fn triangulate_with_holes(points: &[Vec2], holes: &[&[u32]]) -> Option<Vec<Triangle>> {
    let mut mesh = ConstrainedDelaunayTriangulation::<Point2<f64>>::new();
    let insert = |p: &Vec2| mesh.insert(Point2::new(p.x.into(), p.y.into())).ok();
    let handles = points.iter().map(insert).collect::<Option<Vec<_>>>()?;
    if mesh.num_vertices() != points.len() {
        return None;
    }
    for (from, to) in holes.iter().flat_map(|hole| loop_edges(hole)) {
        if !mesh.can_add_constraint(handles[from], handles[to]) {
            return None;
        }
        mesh.add_constraint(handles[from], handles[to]);
    }
    let contains = |hole: &[u32], p: Vec2| {
        let crosses = |&(from, to): &(usize, usize)| {
            let (a, b) = (points[from], points[to]);
            (a.y > p.y) != (b.y > p.y) && p.x < a.x + (p.y - a.y) / (b.y - a.y) * (b.x - a.x)
        };
        loop_edges(hole).filter(crosses).count() % 2 == 1
    };
    let triangles = mesh.inner_faces().map(|face| face.vertices().map(|v| v.index() as u32));
    let is_solid = |triangle: &Triangle| {
        let centre = triangle.iter().map(|&corner| points[corner as usize]).sum::<Vec2>() / 3.0;
        !holes.iter().any(|hole| contains(hole, centre))
    };
    Some(triangles.filter(is_solid).collect())
}

fn loop_edges(hole: &[u32]) -> impl Iterator<Item = (usize, usize)> {
    (0..hole.len()).map(|i| (hole[i] as usize, hole[(i + 1) % hole.len()] as usize))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::test_grid::grid;

    #[test]
    fn the_hole_stays_open_and_the_rest_is_covered() {
        let (points, _) = grid(4);
        let flat: Vec<_> = points.iter().map(|p| p.truncate()).collect();
        let triangles = triangulate_with_holes(&flat, &[&[5, 6, 10, 9]]).unwrap();
        let area: f32 = triangles.iter().map(|&t| crate::triangle_normal(&points, t).z / 2.0).sum();
        assert!((area - 8.0 / 9.0).abs() < 1e-5);
        assert_eq!(triangulate_with_holes(&flat, &[&[5, 10, 6, 9]]), None);
    }
}
