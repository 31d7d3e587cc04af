//! Tells the skin from teeth, eyes and hair, and poses it with parted lips.

use alive_math::{Triangle, components, point_areas, weld};
use glam::Vec3;

/// How far the lips are parted to look at their margins: as in ordinary speech.
pub const PARTED: f32 = 8.0 * alive_math::MM;

/// `rest` with the lips [`PARTED`], given each point's movement per unit of lip gap.
pub fn parted(rest: &[Vec3], opening: &[Vec3]) -> Vec<Vec3> {
    rest.iter().zip(opening).map(|(&point, &moved)| point + moved * PARTED).collect()
}

/// The skin of a mesh that may also hold teeth, eyes or hair.
pub struct Skin {
    /// For each point, the first of its twins across texture seams.
    pub welded: Vec<u32>,
    /// The piece in which most area moves as the mouth opens, on welded points.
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
        // piece's claim is its moving area times its whole area.
        let mut claims = vec![(0.0, 0.0); shut.len()];
        for (point, area) in point_areas(shut, &triangles).into_iter().enumerate() {
            let (moving, whole) = &mut claims[piece[point] as usize];
            *moving += area * shut[point].distance(open[point]);
            *whole += area;
        }
        let claim = |piece: &usize| claims[*piece].0 * claims[*piece].1;
        let skin = (0..shut.len()).max_by(|a, b| claim(a).total_cmp(&claim(b)));
        triangles.retain(|triangle| Some(piece[triangle[0] as usize] as usize) == skin);
        Self { welded, triangles }
    }
}
