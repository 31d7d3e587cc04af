//! Separates the skin from teeth, eyes and hair, and poses it with parted lips.

use alive_math::{Triangle, components, vertex_areas, weld};
use glam::Vec3;

/// The lip gap at which the margins are traced. It is typical of speech.
const PARTED_GAP: f32 = 8.0 * alive_math::MM;

/// Parts the lips of `rest` by 8 mm, given each vertex's movement per unit of lip gap.
pub fn part_lips(rest: &[Vec3], opening: &[Vec3]) -> Vec<Vec3> {
    rest.iter().zip(opening).map(|(&point, &moved)| point + moved * PARTED_GAP).collect()
}

/// The skin of a mesh that may also hold teeth, eyes or hair.
pub struct Skin {
    /// For each vertex, the first of its duplicates across UV seams.
    pub(super) welded: Vec<u32>,
    /// The piece in which most area moves as the mouth opens, on welded vertices.
    pub triangles: Vec<Triangle>,
}

impl Skin {
    pub fn find(shut: &[Vec3], open: &[Vec3], triangles: &[Triangle], weld_within: f32) -> Self {
        let welded = weld(&[shut, open], weld_within);
        let mut triangles: Vec<Triangle> =
            triangles.iter().map(|triangle| triangle.map(|point| welded[point as usize])).collect();
        triangles.retain(|[a, b, c]| a != b && b != c && c != a);
        let piece = components(shut.len(), &triangles);
        // Teeth and a tongue can move more area than the skin does, but they are small, so a
        // piece's score is its moving area times its whole area.
        let mut areas = vec![(0.0, 0.0); shut.len()];
        for (point, area) in vertex_areas(shut, &triangles).into_iter().enumerate() {
            let (moving, whole) = &mut areas[piece[point] as usize];
            *moving += area * shut[point].distance(open[point]);
            *whole += area;
        }
        let score = |piece: &usize| areas[*piece].0 * areas[*piece].1;
        let skin = (0..shut.len()).max_by(|a, b| score(a).total_cmp(&score(b)));
        triangles.retain(|triangle| Some(piece[triangle[0] as usize] as usize) == skin);
        Self { welded, triangles }
    }
}
