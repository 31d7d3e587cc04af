//! Finds the seam where the lips meet, from vertex pairs that touch in one pose but not in another.

use alive_math::{Triangle, centroid, vertex_areas};
use glam::Vec3;
use rayon::prelude::*;

/// The search radius for pairs, as a fraction of the radius of the moving skin (about 35 mm).
const SEARCH_FRACTION: f32 = 0.18;
/// A pair is on the lips if its strain exceeds this fraction of the highest strain.
const MIN_STRAIN_FRACTION: f32 = 0.3;

/// The lip seam, in the units and axes of the poses that it was found in.
pub struct LipSeam {
    pub centre: Vec3,
    /// The direction from one corner to the other. Its sign is arbitrary.
    pub across: Vec3,
    /// The direction from the upper lip to the lower. The lip that moves more counts as the lower.
    pub down: Vec3,
    /// The length is less than the mouth's width, as the corners barely part.
    pub length: f32,
    pub widest_gap: f32,
    /// The largest relative growth in a pair's distance. Skin that only stretches stays under 1.
    pub strain: f32,
}

struct Pair {
    middle: Vec3,
    separation: Vec3,
    strain: f32,
}

impl LipSeam {
    pub fn find(shut: &[Vec3], open: &[Vec3], skin: &[Triangle]) -> Option<Self> {
        let pairs = separating_pairs(shut, open, skin);
        let strain = pairs.iter().map(|pair| pair.strain).reduce(f32::max)?;
        let lips: Vec<&Pair> =
            pairs.iter().filter(|pair| pair.strain > MIN_STRAIN_FRACTION * strain).collect();
        let centre = centroid(lips.iter().map(|pair| (pair.middle, 1.0)));
        let down = lips.iter().map(|pair| pair.separation).sum::<Vec3>().try_normalize()?;

        let offsets: Vec<Vec3> = lips.iter().map(|pair| pair.middle - centre).collect();
        let mut across = *offsets.iter().max_by(|a, b| a.length().total_cmp(&b.length()))?;
        // Power iteration finds the principal axis of the pairs.
        for _ in 0..30 {
            across = offsets.iter().map(|&o| o * o.dot(across)).sum::<Vec3>().try_normalize()?;
        }
        Some(Self {
            centre,
            across,
            down: down.reject_from_normalized(across).try_normalize()?,
            length: 2.0 * offsets.iter().map(|offset| offset.dot(across).abs()).fold(0.0, f32::max),
            widest_gap: lips.iter().map(|pair| pair.separation.length()).fold(0.0, f32::max),
            strain,
        })
    }

    /// Returns the direction in which the face looks. The head's skin lies behind its lips.
    pub fn forward(&self, shut: &[Vec3], skin: &[Triangle]) -> Vec3 {
        let (normal, areas) = (self.across.cross(self.down), vertex_areas(shut, skin));
        let near = shut
            .iter()
            .copied()
            .zip(areas)
            .filter(|(p, _)| p.distance(self.centre) < 2.0 * self.length);
        normal * (self.centre - centroid(near)).dot(normal).signum()
    }
}

/// Pairs each skin vertex with the nearby vertex whose distance from it grows most, relatively.
fn separating_pairs(shut: &[Vec3], open: &[Vec3], skin: &[Triangle]) -> Vec<Pair> {
    let areas = vertex_areas(shut, skin);
    let motion = |vertex: usize| open[vertex] - shut[vertex];
    let mut vertices: Vec<usize> = (0..shut.len()).filter(|&vertex| areas[vertex] > 0.0).collect();
    let weight = |vertex: usize| areas[vertex] * motion(vertex).length_squared();
    let middle = centroid(vertices.iter().map(|&vertex| (shut[vertex], weight(vertex))));
    let spread = centroid(vertices.iter().map(|&p| ((shut[p] - middle).powf(2.0), weight(p))));
    let radius = SEARCH_FRACTION * spread.element_sum().sqrt();

    vertices.sort_by(|&a, &b| shut[a].x.total_cmp(&shut[b].x));
    let most_strained = |&lower: &usize| {
        let first = vertices.partition_point(|&other| shut[other].x < shut[lower].x - radius);
        let nearby = vertices[first..].iter().take_while(|&&o| shut[o].x < shut[lower].x + radius);
        let pairs = nearby.filter_map(|&upper| {
            let gap = shut[lower].distance(shut[upper]);
            let moves_more = || motion(lower).length_squared() > motion(upper).length_squared();
            (gap < radius && moves_more()).then(|| Pair {
                middle: shut[lower].midpoint(shut[upper]),
                separation: motion(lower) - motion(upper),
                strain: (open[lower].distance(open[upper]) - gap) / (gap + radius / 3.0),
            })
        });
        pairs.max_by(|a, b| a.strain.total_cmp(&b.strain))
    };
    vertices.par_iter().filter_map(most_strained).collect()
}
