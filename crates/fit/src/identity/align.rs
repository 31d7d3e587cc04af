//! Finds the similarity transform that best aligns the tracked head with the stock rig.

use alive_math::statistics::{evenly_spaced, mean};
use alive_math::{MM, Similarity, farthest_point_sample, vertex_normals};
use alive_retarget::{RigAnatomy, STATIONS};
use glam::{Quat, Vec3};
use rayon::prelude::*;

use super::matching::Matcher;
use crate::TrackedFace;

/// The mouth gives only a rough pitch and size for the head, so the search tries each of these.
const START_PITCH_DEGREES: [f32; 3] = [-25.0, 0.0, 25.0];
const START_SCALES: [f32; 3] = [0.85, 1.0, 1.18];
/// MediaPipe's guessed depths lean back against a real head's, so the nearest fit of the surfaces
/// puts the ears too high in a frame. Tipping its face forward by this much puts them right.
const MEDIAPIPE_PITCH_DEGREES: f32 = 5.0;

pub(super) fn align_to_rig(
    rest: &[Vec3],
    anatomy: &RigAnatomy,
    tracked: &TrackedFace,
) -> Option<TrackedFace> {
    let matcher = Matcher::new(tracked)?;
    let mut transform = align_roughly(rest, anatomy, tracked, &matcher)?;

    // Refine without the mouth landmarks, to minimise the distance between the surfaces.
    let normals = vertex_normals(rest, &anatomy.skin);
    let sample: Vec<usize> =
        evenly_spaced(anatomy.face.len(), 1200).map(|i| anatomy.face[i] as usize).collect();
    for _ in 0..80 {
        let inverse = transform.inverse();
        let pair = |&vertex: &usize| {
            let nearest = matcher.nearest(inverse.apply(rest[vertex]), None);
            let distance = transform.apply(nearest.hit.point).distance(rest[vertex]);
            let is_covered = !nearest.past_border
                && (transform.rotation * nearest.hit.normal).dot(normals[vertex]) > 0.3;
            // These weights make least squares minimise the mean distance.
            is_covered.then(|| (nearest.hit.point, rest[vertex], MM / distance.max(MM)))
        };
        transform =
            Similarity::fit(sample.par_iter().filter_map(pair).collect::<Vec<_>>().into_iter())?;
    }
    let aligned = tracked.transformed(&transform);
    let pitch = if tracked.depths.is_some() { MEDIAPIPE_PITCH_DEGREES } else { 0.0 };
    let centre = aligned.rest.iter().sum::<Vec3>() / aligned.rest.len() as f32;
    let tilt = Quat::from_rotation_x(pitch.to_radians());
    Some(aligned.transformed(&Similarity::from_pivot(centre, tilt, 1.0, centre)))
}

/// Runs iterative closest point on the front of the face, with three mouth landmarks as anchors.
fn align_roughly(
    rest: &[Vec3],
    anatomy: &RigAnatomy,
    tracked: &TrackedFace,
    matcher: &Matcher,
) -> Option<Similarity> {
    let (source, target) = (anatomy.mouth.at(rest), tracked.mouth.at(&tracked.rest));
    let centre = anatomy.mouth.centre(rest);
    let face = anatomy.face.iter().map(|&point| rest[point as usize]);
    let front: Vec<Vec3> = face.filter(|point| point.z > centre.z - 50.0 * MM).collect();
    let sample: Vec<Vec3> =
        farthest_point_sample(&front, 8.0 * MM).into_iter().map(|i| front[i]).collect();
    let weight = 0.02 * sample.len() as f32;
    let mouth_pairs =
        [0, STATIONS / 2, STATIONS - 1].map(|s| (target.midpoint(s), source.midpoint(s), weight));

    let search = |(pitch, scale): (f32, f32)| {
        let (rotation, scale) =
            (Quat::from_rotation_x(pitch.to_radians()), scale * source.width() / target.width());
        let mut transform =
            Similarity::from_pivot(tracked.mouth.centre(&tracked.rest), rotation, scale, centre);
        let mut cost = f32::MAX;
        for _ in 0..25 {
            let inverse = transform.inverse();
            let pair = |&p: &Vec3| (matcher.nearest(inverse.apply(p), None).hit.point, p, 1.0);
            let pairs = Vec::from_iter(sample.iter().map(pair));
            cost = mean(pairs.iter().map(|&(from, to, _)| transform.apply(from).distance(to)));
            transform = Similarity::fit(pairs.into_iter().chain(mouth_pairs))?;
        }
        Some((cost, transform))
    };
    let starts: Vec<_> =
        START_PITCH_DEGREES.iter().flat_map(|&p| START_SCALES.map(|s| (p, s))).collect();
    let results: Vec<_> = starts.into_par_iter().filter_map(search).collect();
    Some(results.into_iter().min_by(|a, b| a.0.total_cmp(&b.0))?.1)
}
