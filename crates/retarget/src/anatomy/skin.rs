//! Separates the skin from teeth, eyes and hair, and poses it with parted lips.

use alive_math::{Triangle, components, vertex_areas, weld};
use glam::Vec3;

/// The lip gap at which the margins are traced. It is typical of speech.
const TRACING_GAP: f32 = 8.0 * alive_math::MM;

/// Parts the lips by `TRACING_GAP`. `open_offsets` is each vertex's movement per unit of lip gap.
pub fn part_lips(rest: &[Vec3], open_offsets: &[Vec3]) -> Vec<Vec3> {
    rest.iter().zip(open_offsets).map(|(&point, &motion)| point + motion * TRACING_GAP).collect()
}

/// The skin of a mesh that may also hold teeth, eyes or hair.
pub struct Skin {
    /// Maps each vertex to the first of its duplicates across UV seams.
    pub(super) welded: Vec<u32>,
    /// The connected component that moves most as the mouth opens, indexed by welded vertices.
    pub triangles: Vec<Triangle>,
}

impl Skin {
    pub fn find(shut: &[Vec3], open: &[Vec3], triangles: &[Triangle], tolerance: f32) -> Self {
        let welded = weld(&[shut, open], tolerance);
        let mut triangles: Vec<Triangle> =
            triangles.iter().map(|triangle| triangle.map(|v| welded[v as usize])).collect();
        triangles.retain(|[a, b, c]| a != b && b != c && c != a);
        let pieces = components(shut.len(), &triangles);
        // Teeth and a tongue can move more than the skin does, but they are small. So each piece is
        // scored by its area-weighted movement times its total area.
        let mut areas = vec![(0.0, 0.0); shut.len()];
        for (vertex, area) in vertex_areas(shut, &triangles).into_iter().enumerate() {
            let (movement, total_area) = &mut areas[pieces[vertex] as usize];
            *movement += area * shut[vertex].distance(open[vertex]);
            *total_area += area;
        }
        let score = |piece: &usize| areas[*piece].0 * areas[*piece].1;
        let skin = (0..shut.len()).max_by(|a, b| score(a).total_cmp(&score(b)));
        triangles.retain(|triangle| Some(pieces[triangle[0] as usize] as usize) == skin);
        Self { welded, triangles }
    }
}
