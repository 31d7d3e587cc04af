//! The line where the lips meet: vertices that touch in one pose and are far apart in another.

use alive_math::{Triangle, centroid, vertex_areas};
use glam::Vec3;

/// Pairs are sought within this fraction of the moving region's radius, which is about 35 mm.
const SEARCH: f32 = 0.18;
/// Pairs that part less sharply than this fraction of the sharpest are not lips.
const MIN_SHARPNESS: f32 = 0.3;

/// The lip seam, in the units and axes of the poses that it was found in.
pub struct Seam {
    pub centre: Vec3,
    /// The direction from one corner to the other. Its sign is arbitrary.
    pub across: Vec3,
    /// The direction from the upper lip to the lower, which is the one that moves more.
    pub down: Vec3,
    /// The length is less than the mouth's width, as the corners barely part.
    pub length: f32,
    pub widest_gap: f32,
    /// The sharpest pair's growth relative to its length. Skin that only stretches stays under 1.
    pub sharpness: f32,
}

struct Pair {
    middle: Vec3,
    parting: Vec3,
    sharpness: f32,
}

impl Seam {
    pub fn find(shut: &[Vec3], open: &[Vec3], skin: &[Triangle]) -> Option<Self> {
        let pairs = parting_pairs(shut, open, skin);
        let sharpness = pairs.iter().map(|pair| pair.sharpness).reduce(f32::max)?;
        let lips: Vec<&Pair> =
            pairs.iter().filter(|pair| pair.sharpness > MIN_SHARPNESS * sharpness).collect();
        let centre = centroid(lips.iter().map(|pair| (pair.middle, 1.0)));
        let down = lips.iter().map(|pair| pair.parting).sum::<Vec3>().try_normalize()?;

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
            widest_gap: lips.iter().map(|pair| pair.parting.length()).fold(0.0, f32::max),
            sharpness,
        })
    }
}

/// For each skin vertex, finds the close neighbour that it separates from most sharply.
fn parting_pairs(shut: &[Vec3], open: &[Vec3], skin: &[Triangle]) -> Vec<Pair> {
    let areas = vertex_areas(shut, skin);
    let moved = |point: usize| open[point] - shut[point];
    let mut points: Vec<usize> = (0..shut.len()).filter(|&point| areas[point] > 0.0).collect();
    let weight = |point: usize| areas[point] * moved(point).length_squared();
    let middle = centroid(points.iter().map(|&point| (shut[point], weight(point))));
    let spread = centroid(points.iter().map(|&p| ((shut[p] - middle).powf(2.0), weight(p))));
    let search = SEARCH * spread.element_sum().sqrt();

    points.sort_by(|&a, &b| shut[a].x.total_cmp(&shut[b].x));
    let sharpest = |&lower: &usize| {
        let first = points.partition_point(|&other| shut[other].x < shut[lower].x - search);
        let beside = points[first..].iter().take_while(|&&o| shut[o].x < shut[lower].x + search);
        let pairs = beside.filter_map(|&upper| {
            let before = shut[lower].distance(shut[upper]);
            let moves_more = || moved(lower).length_squared() > moved(upper).length_squared();
            (before < search && moves_more()).then(|| Pair {
                middle: shut[lower].midpoint(shut[upper]),
                parting: moved(lower) - moved(upper),
                sharpness: (open[lower].distance(open[upper]) - before) / (before + search / 3.0),
            })
        });
        pairs.max_by(|a, b| a.sharpness.total_cmp(&b.sharpness))
    };
    points.iter().filter_map(sharpest).collect()
}
