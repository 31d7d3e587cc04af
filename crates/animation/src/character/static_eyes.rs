//! Makes the eyeballs turn on a rig whose gaze controls move only the lids.
//!
//! Many glTF heads attach the eyeballs to bones that no control drives.

use std::collections::BTreeMap;

use alive_math::{MM, centroid};
use alive_rig::{BlendShape, Face, Rig};
use glam::{Mat4, Quat, Vec3, Vec4};

use crate::character::eyes::{DEFAULT_RANGE, DIRECTIONS, SIDES, pose_with};

/// A mesh component is static if no vertex moves this far in a blink or a sideways gaze.
const MAX_STATIC_MOTION: f32 = 0.2 * MM;
const MAX_PROTRUSION: f32 = 6.0 * MM;
const EYEBALL_RADII: std::ops::Range<f32> = 7.0 * MM..30.0 * MM;
/// A component within this many radii of the centre, such as a cornea, is part of the eyeball.
const MAX_BULGE: f32 = 1.35;

/// Returns `None` unless both eyeballs are static. `component_ids` has each vertex's component.
pub(crate) fn with_turning_eyeballs(
    face: &Face,
    component_ids: &[u32],
    midline: f32,
) -> Option<Face> {
    let rig = face.rig();
    let mut components = BTreeMap::<u32, Vec<usize>>::new();
    for (vertex, &component) in component_ids.iter().enumerate() {
        components.entry(component).or_default().push(vertex);
    }
    let mut shapes = Vec::new();
    for (side, outward) in SIDES.into_iter().zip([1.0, -1.0]) {
        let (centre, vertices) =
            find_static_eyeball(rig, side, |x| outward * (x - midline) > 0.0, components.values())?;
        let rotation_vectors = [
            Vec3::Y * -outward * DEFAULT_RANGE.inward,
            Vec3::Y * outward * DEFAULT_RANGE.outward,
            Vec3::X * -DEFAULT_RANGE.up,
            Vec3::X * DEFAULT_RANGE.down,
        ];
        for (direction, degrees) in DIRECTIONS.into_iter().zip(rotation_vectors) {
            let rotation = Quat::from_scaled_axis(degrees.map(f32::to_radians));
            let radials = vertices.iter().map(|&vertex| rig.rest()[vertex as usize] - centre);
            let input = rig.control_for(&format!("eyeLook{direction}{side}"))? as u32;
            let offsets = radials.map(|radial| rotation * radial - radial).collect();
            shapes.push(BlendShape { input, vertices: vertices.clone(), offsets });
        }
    }
    let mut parts = rig.parts().clone();
    parts.shapes.extend(shapes);
    Face::new(Rig::new(parts).ok()?, face.extra().clone()).ok()
}

/// Finds the largest static sphere under the lids on one side. Returns its centre and vertices.
fn find_static_eyeball<'a>(
    rig: &Rig,
    side: &str,
    is_on_side: impl Fn(f32) -> bool,
    components: impl Iterator<Item = &'a Vec<usize>>,
) -> Option<(Vec3, Vec<u32>)> {
    let rest = rig.rest();
    let [shut, gazing] =
        ["eyeBlink", "eyeLookOut"].map(|name| pose_with(rig, &format!("{name}{side}")));
    let lids = rest.iter().zip(&shut).filter(|(open, _)| is_on_side(open.x));
    let lid_centre = centroid(lids.map(|(open, shut)| (*open, open.distance_squared(*shut))));
    let is_static =
        |&i: &usize| rest[i].distance(shut[i]).max(rest[i].distance(gazing[i])) < MAX_STATIC_MOTION;
    let static_parts =
        Vec::from_iter(components.filter(|component| component.iter().all(is_static)));
    let lies_within = |component: &[usize], (centre, radius): (Vec3, f32)| {
        component.iter().all(|&vertex| rest[vertex].distance(centre) < MAX_BULGE * radius)
    };
    let as_eyeball = |component: &[usize]| {
        let (centre, radius) = fit_sphere(component.iter().map(|&vertex| rest[vertex]), lid_centre);
        let fits = EYEBALL_RADII.contains(&radius) && centre.distance(lid_centre) < 2.0 * radius;
        // A spectacle's rim or lens fits a sphere too, but lies in front of the lids.
        let is_behind =
            component.iter().all(|&vertex| rest[vertex].z < lid_centre.z + MAX_PROTRUSION);
        (fits && is_behind && lies_within(component, (centre, radius))).then_some((centre, radius))
    };
    let spheres = static_parts.iter().filter_map(|component| as_eyeball(component));
    let eyeball = spheres.max_by(|a, b| a.1.total_cmp(&b.1))?;
    let eye_parts = static_parts.into_iter().filter(|component| lies_within(component, eyeball));
    Some((eyeball.0, eye_parts.flatten().map(|&vertex| vertex as u32).collect()))
}

/// Returns the least-squares centre and radius. Works in centimetres from `origin` for conditioning.
fn fit_sphere(points: impl Iterator<Item = Vec3>, origin: Vec3) -> (Vec3, f32) {
    let (mut lhs, mut rhs) = (Mat4::ZERO, Vec4::ZERO);
    for vertex in points.map(|vertex| 100.0 * (vertex - origin)) {
        let row = (2.0 * vertex).extend(1.0);
        lhs += Mat4::from_cols(row * row.x, row * row.y, row * row.z, row);
        rhs += row * vertex.length_squared();
    }
    let solution = lhs.inverse() * rhs;
    let centre = solution.truncate();
    (origin + centre / 100.0, (solution.w + centre.length_squared()).sqrt() / 100.0)
}
