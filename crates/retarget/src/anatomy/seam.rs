//! Finds the seam where the lips meet, from vertex pairs that touch in one pose but not in another.

use alive_math::{Triangle, centroid, vertex_areas};
use glam::Vec3;

/// Pairs are sought within this fraction of the moving region's radius, which is about 35 mm.
const SEARCH_FRACTION: f32 = 0.18;
/// A pair with less than this fraction of the highest sharpness is not on the lips.
const MIN_SHARPNESS: f32 = 0.3;

/// The lip seam, in the units and axes of the poses that it was found in.
pub struct Seam {
    pub centre: Vec3,
    /// The direction from one corner to the other. Its sign is arbitrary.
    pub across: Vec3,
    /// The direction from the upper lip to the lower, which is taken to be the lip that moves more.
    pub down: Vec3,
    /// The length is less than the mouth's width, as the corners barely part.
    pub length: f32,
    pub widest_gap: f32,
    /// The largest relative growth in a pair's distance. Skin that only stretches stays under 1.
    pub sharpness: f32,
}

struct Pair {
    middle: Vec3,
    separation: Vec3,
    sharpness: f32,
}

impl Seam {
    pub fn find(shut: &[Vec3], open: &[Vec3], skin: &[Triangle]) -> Option<Self> {
        let pairs = separating_pairs(shut, open, skin);
        let sharpness = pairs.iter().map(|pair| pair.sharpness).reduce(f32::max)?;
        let lips: Vec<&Pair> =
            pairs.iter().filter(|pair| pair.sharpness > MIN_SHARPNESS * sharpness).collect();
        let centre = centroid(lips.iter().map(|pair| (pair.middle, 1.0)));
        let down = lips.iter().map(|pair| pair.separation).sum::<Vec3>().try_normalize()?;

        let offsets: Vec<Vec3> = lips.iter().map(|pair| pair.middle - centre).collect();
        let mut across = *offsets.iter().max_by(|a, b| a.length().total_cmp(&b.length()))?;
        for _ in 0..30 {
            across = offsets.iter().map(|&o| o * o.dot(across)).sum::<Vec3>().try_normalize()?;
        }
        Some(Self {
            centre,
            across,
            down: down.reject_from_normalized(across).try_normalize()?,
            length: 2.0 * offsets.iter().map(|offset| offset.dot(across).abs()).fold(0.0, f32::max),
            widest_gap: lips.iter().map(|pair| pair.separation.length()).fold(0.0, f32::max),
            sharpness,
        })
    }
}

/// For each skin vertex, finds the close neighbour that it separates from most sharply.
fn separating_pairs(shut: &[Vec3], open: &[Vec3], skin: &[Triangle]) -> Vec<Pair> {
    let areas = vertex_areas(shut, skin);
    let motion = |vertex: usize| open[vertex] - shut[vertex];
    let mut vertices: Vec<usize> = (0..shut.len()).filter(|&vertex| areas[vertex] > 0.0).collect();
    let weight = |vertex: usize| areas[vertex] * motion(vertex).length_squared();
    let middle = centroid(vertices.iter().map(|&vertex| (shut[vertex], weight(vertex))));
    let spread = centroid(vertices.iter().map(|&p| ((shut[p] - middle).powf(2.0), weight(p))));
    let radius = SEARCH_FRACTION * spread.element_sum().sqrt();

    vertices.sort_by(|&a, &b| shut[a].x.total_cmp(&shut[b].x));
    let sharpest = |&lower: &usize| {
        let first = vertices.partition_point(|&other| shut[other].x < shut[lower].x - radius);
        let nearby = vertices[first..].iter().take_while(|&&o| shut[o].x < shut[lower].x + radius);
        let pairs = nearby.filter_map(|&upper| {
            let gap = shut[lower].distance(shut[upper]);
            let moves_more = || motion(lower).length_squared() > motion(upper).length_squared();
            (gap < radius && moves_more()).then(|| Pair {
                middle: shut[lower].midpoint(shut[upper]),
                separation: motion(lower) - motion(upper),
                sharpness: (open[lower].distance(open[upper]) - gap) / (gap + radius / 3.0),
            })
        });
        pairs.max_by(|a, b| a.sharpness.total_cmp(&b.sharpness))
    };
    vertices.iter().filter_map(sharpest).collect()
}
