//! Normals, areas and other measurements of a mesh.

use std::collections::BTreeMap;

use glam::Vec3;

use crate::Triangle;

/// Returns the outward normal, whose length is twice the triangle's area.
pub fn triangle_normal(vertices: &[Vec3], triangle: Triangle) -> Vec3 {
    let [a, b, c] = triangle.map(|corner| vertices[corner as usize]);
    (b - a).cross(c - a)
}

/// Returns unit vertex normals. A vertex in no triangle gets zero.
pub fn vertex_normals(vertices: &[Vec3], triangles: &[Triangle]) -> Vec<Vec3> {
    let mut normals = vec![Vec3::ZERO; vertices.len()];
    for &triangle in triangles {
        let normal = triangle_normal(vertices, triangle);
        for corner in triangle {
            normals[corner as usize] += normal;
        }
    }
    normals.into_iter().map(Vec3::normalize_or_zero).collect()
}

/// Returns each vertex's area, which is a third of the area of the triangles around it.
pub fn vertex_areas(vertices: &[Vec3], triangles: &[Triangle]) -> Vec<f32> {
    let mut areas = vec![0.0; vertices.len()];
    for &triangle in triangles {
        let third = triangle_normal(vertices, triangle).length() / 6.0;
        for corner in triangle {
            areas[corner as usize] += third;
        }
    }
    areas
}

/// Returns the weighted mean of points, or zero if the weights sum to zero.
pub fn centroid(weighted_points: impl IntoIterator<Item = (Vec3, f32)>) -> Vec3 {
    let (sum, total) =
        weighted_points.into_iter().fold((glam::DVec3::ZERO, 0.0), |(sum, total), (p, w)| {
            (sum + p.as_dvec3() * f64::from(w), total + f64::from(w))
        });
    if total > 0.0 { (sum / total).as_vec3() } else { Vec3::ZERO }
}

/// Measures roughness as the mean angle in radians between neighbouring triangles.
pub fn mean_dihedral_angle(vertices: &[Vec3], triangles: &[Triangle]) -> f32 {
    let mut edge_normals = BTreeMap::new();
    let (mut sum, mut edges) = (0.0, 0u32);
    for &triangle in triangles {
        let Some(normal) = triangle_normal(vertices, triangle).try_normalize() else { continue };
        for edge in crate::topology::edges(triangle) {
            if let Some(other) = edge_normals.insert(edge, normal) {
                sum += f64::from(normal.cross(other).length().atan2(normal.dot(other)));
                edges += 1;
            }
        }
    }
    (sum / f64::from(edges.max(1))) as f32
}

/// Counts the triangles whose normal turns by more than 90° from `before` to `after`.
/// Slivers are left out, since the least movement turns them and nobody can see it.
pub fn flipped_triangles(before: &[Vec3], after: &[Vec3], triangles: &[Triangle]) -> usize {
    let flips = |&&t: &&Triangle| triangle_normal(before, t).dot(triangle_normal(after, t)) < 0.0;
    let is_wide = |t: &&Triangle| {
        let [a, b, c] = t.map(|vertex| before[vertex as usize]);
        let longest = a.distance(b).max(b.distance(c)).max(c.distance(a));
        (b - a).cross(c - a).length() > 0.1 * crate::MM * longest
    };
    triangles.iter().filter(is_wide).filter(flips).count()
}

/// Returns indices of points at least `spacing` apart. Every point is within `spacing` of a sample.
pub fn farthest_point_sample(points: &[Vec3], spacing: f32) -> Vec<usize> {
    let mut samples = Vec::new();
    let mut distances = vec![f32::INFINITY; points.len()];
    let mut next = (!points.is_empty()).then_some(0);
    while let Some(index) = next {
        samples.push(index);
        next = None;
        let mut farthest = spacing * spacing;
        for (other, distance) in distances.iter_mut().enumerate() {
            *distance = distance.min(points[other].distance_squared(points[index]));
            if *distance > farthest {
                (farthest, next) = (*distance, Some(other));
            }
        }
    }
    samples
}

/// Returns each point's mean position over the frames.
pub fn mean_frame<'a>(frames: impl IntoIterator<Item = &'a Vec<Vec3>>) -> Vec<Vec3> {
    let frames = Vec::from_iter(frames);
    let fraction = 1.0 / frames.len() as f32;
    frames.into_iter().fold(Vec::new(), |mut mean, frame| {
        mean.resize(frame.len(), Vec3::ZERO);
        mean.iter_mut().zip(frame).for_each(|(sum, &point)| *sum += point * fraction);
        mean
    })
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
    fn samples_are_spaced_apart_and_near_every_other_point() {
        let (points, _) = grid(20);
        let samples = farthest_point_sample(&points, 0.2);
        for (index, point) in points.iter().enumerate() {
            let others = samples.iter().filter(|&&c| c != index);
            let nearest = others.map(|&c| points[c].distance(*point)).fold(9.0, f32::min);
            assert_eq!(nearest > 0.2, samples.contains(&index));
        }
    }
}
