//! Smoothly extends values known at some vertices over a whole mesh.

use faer::prelude::Solve;
use faer::sparse::{SparseColMat, Triplet};
use faer::{Mat, Side};
use glam::Vec3;

use crate::{Triangle, vertex_areas};

/// Extends `fields`, each given at `known_vertices`, to every vertex.
///
/// Known values are kept. Elsewhere a value spreads along the surface, never across a gap, and
/// fades to zero over about `reach`. Pieces with no known vertex get zero. Returns `None` when
/// the mesh is too degenerate to solve on.
pub fn fill_smoothly(
    vertices: &[Vec3],
    triangles: &[Triangle],
    known_vertices: &[u32],
    fields: &[Vec<Vec3>],
    reach: f32,
) -> Option<Vec<Vec<Vec3>>> {
    let mut row_in_fields = vec![None; vertices.len()];
    for (row, &vertex) in known_vertices.iter().enumerate() {
        row_in_fields[vertex as usize] = Some(row);
    }
    let mut entries = Vec::new();
    let mut rhs = Mat::<f64>::zeros(vertices.len(), 3 * fields.len());
    let mut add_known = |vertex: usize, row: usize, weight: f64| {
        for (column, value) in fields.iter().flat_map(|field| field[row].to_array()).enumerate() {
            rhs[(vertex, column)] += weight * f64::from(value);
        }
    };
    for (vertex, area) in vertex_areas(vertices, triangles).into_iter().enumerate() {
        let decay = f64::from(area / (reach * reach)) + 1e-9;
        entries.push(Triplet::new(vertex, vertex, row_in_fields[vertex].map_or(decay, |_| 1.0)));
        if let Some(row) = row_in_fields[vertex] {
            add_known(vertex, row, 1.0);
        }
    }
    for (a, b, weight) in triangles.iter().flat_map(|&triangle| edge_weights(vertices, triangle)) {
        for (vertex, other) in [(a, b), (b, a)] {
            if row_in_fields[vertex].is_none() {
                entries.push(Triplet::new(vertex, vertex, weight));
                match row_in_fields[other] {
                    Some(row) => add_known(vertex, row, weight),
                    None => entries.push(Triplet::new(vertex, other, -weight)),
                }
            }
        }
    }
    let size = vertices.len();
    let matrix = SparseColMat::<usize, f64>::try_new_from_triplets(size, size, &entries).ok()?;
    let solution = matrix.sp_cholesky(Side::Lower).ok()?.solve(&rhs);
    let value = |vertex, field: usize| {
        Vec3::from_array([0, 1, 2].map(|axis| solution[(vertex, 3 * field + axis)] as f32))
    };
    Some((0..fields.len()).map(|f| (0..vertices.len()).map(|p| value(p, f)).collect()).collect())
}

/// Cotangent weights, clamped to be positive so that the fill never overshoots the known values.
fn edge_weights(vertices: &[Vec3], [a, b, c]: Triangle) -> [(usize, usize, f64); 3] {
    [(a, b, c), (b, c, a), (c, a, b)].map(|(from, to, opposite)| {
        let (from, to, apex) = (from as usize, to as usize, vertices[opposite as usize]);
        let (u, v) = (vertices[from] - apex, vertices[to] - apex);
        let cotangent = u.dot(v) / u.cross(v).length().max(f32::MIN_POSITIVE);
        (from, to, f64::from(cotangent.clamp(0.02, 50.0)) / 2.0)
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::test_grid::grid;

    #[test]
    fn known_values_stay_and_fade_with_distance() {
        let (vertices, triangles) = grid(21);
        let first_row: Vec<u32> = (0..21).collect();
        let fields = fill_smoothly(&vertices, &triangles, &first_row, &[vec![Vec3::Y; 21]], 0.2);
        let column: Vec<f32> =
            fields.unwrap()[0].iter().skip(10).step_by(21).map(|v| v.y).collect();
        assert_eq!(column[0], 1.0);
        assert!(column.windows(2).all(|pair| pair[1] < pair[0]));
        assert!((column[4] - (-1.0f32).exp()).abs() < 0.03, "{column:?}");
    }
}
