//! Normals, areas and other plain measures of a mesh.

use std::collections::BTreeMap;

use glam::Vec3;

use crate::Triangle;

/// The outward normal, as long as twice the triangle's area.
pub fn triangle_normal(points: &[Vec3], triangle: Triangle) -> Vec3 {
    let [a, b, c] = triangle.map(|corner| points[corner as usize]);
    (b - a).cross(c - a)
}

/// Unit vertex normals. A vertex in no triangle gets zero.
pub fn vertex_normals(points: &[Vec3], triangles: &[Triangle]) -> Vec<Vec3> {
    let mut normals = vec![Vec3::ZERO; points.len()];
    for &triangle in triangles {
        let normal = triangle_normal(points, triangle);
        for corner in triangle {
            normals[corner as usize] += normal;
        }
    }
    normals.into_iter().map(Vec3::normalize_or_zero).collect()
}

/// Each vertex's area: a third of that of the triangles around it.
pub fn vertex_areas(points: &[Vec3], triangles: &[Triangle]) -> Vec<f32> {
    let mut areas = vec![0.0; points.len()];
    for &triangle in triangles {
        let third = triangle_normal(points, triangle).length() / 6.0;
        for corner in triangle {
            areas[corner as usize] += third;
        }
    }
    areas
}

/// The weighted mean of points, or zero if the weights sum to zero.
pub fn centroid(weighted: impl IntoIterator<Item = (Vec3, f32)>) -> Vec3 {
    let (sum, total) =
        weighted.into_iter().fold((glam::DVec3::ZERO, 0.0), |(sum, total), (p, w)| {
            (sum + p.as_dvec3() * f64::from(w), total + f64::from(w))
        });
    if total > 0.0 { (sum / total).as_vec3() } else { Vec3::ZERO }
}

/// Measures roughness as the mean angle in radians between neighbouring triangles.
pub fn mean_dihedral_angle(points: &[Vec3], triangles: &[Triangle]) -> f32 {
    let mut first_side = BTreeMap::new();
    let (mut sum, mut edges) = (0.0, 0u32);
    for &triangle in triangles {
        let Some(normal) = triangle_normal(points, triangle).try_normalize() else { continue };
        for edge in crate::topology::edges(triangle) {
            if let Some(other) = first_side.insert(edge, normal) {
                sum += f64::from(normal.cross(other).length().atan2(normal.dot(other)));
                edges += 1;
            }
        }
    }
    (sum / f64::from(edges.max(1))) as f32
}

/// How many triangles face the other way in `after` than in `before`.
pub fn flipped_triangles(before: &[Vec3], after: &[Vec3], triangles: &[Triangle]) -> usize {
    let flipped = |&&t: &&Triangle| triangle_normal(before, t).dot(triangle_normal(after, t)) < 0.0;
    triangles.iter().filter(flipped).count()
}

/// Picks the indices of points at least `spacing` apart, until every point is that near to one.
pub fn farthest_point_sample(points: &[Vec3], spacing: f32) -> Vec<usize> {
    let mut chosen = Vec::new();
    let mut distances = vec![f32::INFINITY; points.len()];
    let mut next = (!points.is_empty()).then_some(0);
    while let Some(index) = next {
        chosen.push(index);
        next = None;
        let mut farthest = spacing * spacing;
        for (other, distance) in distances.iter_mut().enumerate() {
            *distance = distance.min(points[other].distance_squared(points[index]));
            if *distance > farthest {
                (farthest, next) = (*distance, Some(other));
            }
        }
    }
    chosen
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::test_grid::grid;

    #[test]
    fn a_fold_shows_in_the_dihedral_angle_and_a_mirror_in_the_flips() {
        let (flat, triangles) = grid(2);
        assert_eq!(mean_dihedral_angle(&flat, &triangles), 0.0);
        let mut folded = flat.clone();
        folded[1] = Vec3::new(0.5, 0.5, 0.7);
        let angle = mean_dihedral_angle(&folded, &triangles);
        assert!((angle - std::f32::consts::FRAC_PI_2).abs() < 1e-5, "{angle}");

        let mirrored: Vec<_> = flat.iter().map(|p| p.with_x(-p.x)).collect();
        assert_eq!(flipped_triangles(&flat, &flat, &triangles), 0);
        assert_eq!(flipped_triangles(&flat, &mirrored, &triangles), 2);
    }

    #[test]
    fn spread_points_are_apart_and_cover_the_rest() {
        let (points, _) = grid(20);
        let chosen = farthest_point_sample(&points, 0.2);
        for (index, point) in points.iter().enumerate() {
            let others = chosen.iter().filter(|&&c| c != index);
            let nearest = others.map(|&c| points[c].distance(*point)).fold(9.0, f32::min);
            assert_eq!(nearest > 0.2, chosen.contains(&index));
        }
    }
}
