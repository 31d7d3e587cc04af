//! What is joined to what.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use glam::Vec3;

use crate::Triangle;

/// A triangle's edges, each with its lower point number first.
pub(crate) fn edges([a, b, c]: Triangle) -> [(u32, u32); 3] {
    [(a, b), (b, c), (c, a)].map(|(from, to)| (from.min(to), from.max(to)))
}

/// Edges with a triangle on one side only, lower point number first.
pub fn boundary_edges(triangles: &[Triangle]) -> BTreeSet<(u32, u32)> {
    let mut uses = BTreeMap::new();
    for edge in triangles.iter().flat_map(|&triangle| edges(triangle)) {
        *uses.entry(edge).or_insert(0) += 1;
    }
    uses.into_iter().filter(|&(_, count)| count == 1).map(|(edge, _)| edge).collect()
}

/// For each point, the lowest point number of its connected piece.
pub fn components(point_count: usize, triangles: &[Triangle]) -> Vec<u32> {
    fn root(parents: &mut [u32], mut point: u32) -> u32 {
        while parents[point as usize] != point {
            parents[point as usize] = parents[parents[point as usize] as usize];
            point = parents[point as usize];
        }
        point
    }
    let mut parents: Vec<u32> = (0..point_count as u32).collect();
    for (a, b) in triangles.iter().flat_map(|&triangle| edges(triangle)) {
        let (a, b) = (root(&mut parents, a), root(&mut parents, b));
        parents[a.max(b) as usize] = a.min(b);
    }
    (0..point_count as u32).map(|point| root(&mut parents, point)).collect()
}

/// For each point, the first point that is in the same place in every one of `poses`.
///
/// Exporters split points along texture seams. More than one pose tells such twins from points
/// that merely touch.
pub fn weld(poses: &[&[Vec3]], tolerance: f32) -> Vec<u32> {
    let mut first = HashMap::new();
    (0..poses[0].len())
        .map(|point| {
            let cell = |pose: &&[Vec3]| (pose[point] / tolerance).round().as_i64vec3();
            *first.entry(poses.iter().map(cell).collect::<Vec<_>>()).or_insert(point as u32)
        })
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pieces_and_borders_are_found() {
        let triangles = [[0, 1, 2], [2, 1, 3], [4, 5, 6]];
        assert_eq!(components(8, &triangles), [0, 0, 0, 0, 4, 4, 4, 7]);
        let border = boundary_edges(&triangles);
        assert_eq!(border.len(), 7);
        assert!(!border.contains(&(1, 2)));
    }

    #[test]
    fn points_that_part_in_another_pose_are_not_welded() {
        let rest = [Vec3::X, Vec3::X, Vec3::X];
        let open = [Vec3::X, Vec3::Y, Vec3::X];
        assert_eq!(weld(&[&rest, &open], 1e-6), [0, 1, 0]);
    }
}
