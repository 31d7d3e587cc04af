//! Mesh connectivity: boundaries, connected components and duplicate vertices.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use glam::Vec3;

use crate::Triangle;

/// Returns a triangle's edges, each with its lower vertex index first.
pub(crate) fn edges([a, b, c]: Triangle) -> [(u32, u32); 3] {
    [(a, b), (b, c), (c, a)].map(|(from, to)| (from.min(to), from.max(to)))
}

/// Returns the edges that belong to only one triangle, each with its lower vertex index first.
pub fn boundary_edges(triangles: &[Triangle]) -> BTreeSet<(u32, u32)> {
    let mut use_counts = BTreeMap::new();
    for edge in triangles.iter().flat_map(|&triangle| edges(triangle)) {
        *use_counts.entry(edge).or_insert(0) += 1;
    }
    use_counts.into_iter().filter(|&(_, count)| count == 1).map(|(edge, _)| edge).collect()
}

/// Maps each vertex to the lowest vertex index in its connected component.
pub fn components(vertex_count: usize, triangles: &[Triangle]) -> Vec<u32> {
    fn root(parents: &mut [u32], mut vertex: u32) -> u32 {
        while parents[vertex as usize] != vertex {
            parents[vertex as usize] = parents[parents[vertex as usize] as usize];
            vertex = parents[vertex as usize];
        }
        vertex
    }
    let mut parents: Vec<u32> = (0..vertex_count as u32).collect();
    for (a, b) in triangles.iter().flat_map(|&triangle| edges(triangle)) {
        let (a, b) = (root(&mut parents, a), root(&mut parents, b));
        parents[a.max(b) as usize] = a.min(b);
    }
    (0..vertex_count as u32).map(|vertex| root(&mut parents, vertex)).collect()
}

/// Maps each vertex to the first vertex that has the same position in all `poses`.
///
/// Exporters split vertices along UV seams. A second pose distinguishes those duplicates from
/// vertices that only touch, such as on shut lips.
pub fn weld(poses: &[&[Vec3]], tolerance: f32) -> Vec<u32> {
    let mut cells = HashMap::new();
    (0..poses[0].len())
        .map(|vertex| {
            let cell = |pose: &&[Vec3]| (pose[vertex] / tolerance).round().as_i64vec3();
            *cells.entry(poses.iter().map(cell).collect::<Vec<_>>()).or_insert(vertex as u32)
        })
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn components_and_boundaries_are_found() {
        let triangles = [[0, 1, 2], [2, 1, 3], [4, 5, 6]];
        assert_eq!(components(8, &triangles), [0, 0, 0, 0, 4, 4, 4, 7]);
        let border = boundary_edges(&triangles);
        assert_eq!(border.len(), 7);
        assert!(!border.contains(&(1, 2)));
    }

    #[test]
    fn vertices_that_part_in_another_pose_are_not_welded() {
        let rest = [Vec3::X, Vec3::X, Vec3::X];
        let open = [Vec3::X, Vec3::Y, Vec3::X];
        assert_eq!(weld(&[&rest, &open], 1e-6), [0, 1, 0]);
    }
}
