//! Finds a mouth that has no opening, such as a cartoon's: a patch or a painted shape that stretches.

use alive_math::{MM, SurfacePoint, Triangle, centroid, components, vertex_areas, weld};
use glam::Vec3;

use super::{Lips, Outline, STATIONS};

/// A vertex is part of the mouth if it moves this share of the furthest movement.
const MIN_MOTION: f32 = 0.02;
/// A part that is deeper than this share of its width is a jaw, and not a drawing.
const MAX_DEPTH: f32 = 0.5;
/// The mouth must grow taller by this share of its width.
const MIN_GROWTH: f32 = 0.02;

/// The part of a model that a pose moves. Its up is +y.
pub struct DrawnMouth {
    vertices: Vec<usize>,
    pub centre: Vec3,
    pub width: f32,
    /// The level axis along which it looks.
    pub forward: Vec3,
}

impl DrawnMouth {
    pub fn find(rest: &[Vec3], open: &[Vec3], triangles: &[Triangle]) -> Option<Self> {
        let motion = |vertex: usize| rest[vertex].distance(open[vertex]);
        let furthest = (0..rest.len()).map(motion).fold(0.0, f32::max);
        let vertices =
            Vec::from_iter((0..rest.len()).filter(|&v| motion(v) > MIN_MOTION * furthest));
        let [low, high] =
            [Vec3::min, Vec3::max].map(|pick| vertices.iter().map(|&v| rest[v]).reduce(pick));
        let (centre, size) = (low?.midpoint(high?), high? - low?);
        let (width, axis) = if size.x >= size.z { (size.x, Vec3::Z) } else { (size.z, Vec3::X) };
        let skin = rest.iter().copied().zip(vertex_areas(rest, triangles));
        let head = centroid(skin.filter(|(vertex, _)| vertex.distance(centre) < 4.0 * width));
        (size.dot(axis) < MAX_DEPTH * width).then(|| Self {
            vertices,
            centre,
            width,
            forward: axis * (centre - head).dot(axis).signum(),
        })
    }
}

impl Lips {
    /// Takes a life-size face that looks along +z. Its mouth counts as shut at rest.
    pub fn find_drawn(rest: &[Vec3], open: &[Vec3], triangles: &[Triangle]) -> Option<Self> {
        let DrawnMouth { vertices, centre, width, forward } =
            DrawnMouth::find(rest, open, triangles)?;
        if forward != Vec3::Z || !(15.0 * MM..150.0 * MM).contains(&width) {
            return None;
        }
        let rise = |vertex: &usize| open[*vertex].y - rest[*vertex].y;
        let still = Vec::from_iter(
            (0..rest.len()).filter(|vertex| vertices.binary_search(vertex).is_err()),
        );
        let nearest = |among: &[usize], to: Vec3| {
            among
                .iter()
                .copied()
                .min_by(|&a, &b| rest[a].distance(to).total_cmp(&rest[b].distance(to)))
        };
        // Two still vertices give a fixed offset, which brings the lower margin up to the upper one.
        let [top, bottom] = [
            nearest(&still, centre + Vec3::Y * 3.0 * width)?,
            nearest(&still, centre - Vec3::Y * 3.0 * width)?,
        ];
        let span = Some(rest[top].y - rest[bottom].y).filter(|&span| span > 0.5 * width)?;
        let margins = |station: usize| {
            let x = centre.x + width * (station as f32 / (STATIONS - 1) as f32 - 0.5);
            let distance = |vertex: &usize| (rest[*vertex].x - x).abs();
            let reach = vertices.iter().map(distance).fold(f32::MAX, f32::min) + 0.04 * width;
            let column = vertices.iter().copied().filter(|vertex| distance(vertex) <= reach);
            let lower = column.clone().min_by(|a, b| rise(a).total_cmp(&rise(b)))?;
            let upper = column.max_by(|a, b| rise(a).total_cmp(&rise(b)))?;
            let lift = (rest[upper].y - rest[lower].y) / span;
            let corners = [lower, top, bottom].map(|vertex| vertex as u32);
            let lower_point = SurfacePoint { corners, weights: [1.0, lift, -lift] };
            let upper_point = SurfacePoint { corners: [upper as u32; 3], weights: [1.0, 0.0, 0.0] };
            Some((upper_point, lower_point))
        };
        let (upper, lower): (Vec<_>, Vec<_>) = (0..STATIONS).map(margins).collect::<Option<_>>()?;
        let mouth = Outline { upper: upper.try_into().ok()?, lower: lower.try_into().ok()? };
        let gap = Some(mouth.shape(open).opening()).filter(|&gap| gap > MIN_GROWTH * width)?;

        // The skin is the mouth's own piece, and the largest piece near it.
        let welded = weld(&[rest, open], 0.002 * MM);
        let mut skin =
            Vec::from_iter(triangles.iter().map(|triangle| triangle.map(|v| welded[v as usize])));
        let (pieces, mut areas) = (components(rest.len(), &skin), vec![0.0; rest.len()]);
        for (vertex, area) in vertex_areas(rest, &skin).into_iter().enumerate() {
            areas[pieces[vertex] as usize] +=
                area * f32::from(rest[vertex].distance(centre) < 3.0 * width);
        }
        let host = (0..rest.len()).max_by(|&a, &b| areas[a].total_cmp(&areas[b]))? as u32;
        let own = pieces[welded[mouth.lower[STATIONS / 2].corners[0] as usize] as usize];
        skin.retain(|&[a, b, c]| {
            [host, own].contains(&pieces[a as usize]) && a != b && b != c && c != a
        });
        let open_offsets = open.iter().zip(rest).map(|(open, rest)| (open - rest) / gap).collect();
        Some(Self { mouth, is_drawn: true, skin, welded, open_offsets })
    }
}
