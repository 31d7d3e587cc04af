//! Recognises MediaPipe Face Mesh, the only layout for which the user need not supply triangles.

use alive_math::{Similarity, Triangle, triangulate_with_holes};
use glam::{Vec2, Vec3};

/// The number of skin points. Ten iris points may follow them.
const SKIN_POINTS: usize = 468;

// These are the indices of MediaPipe's contours, each in order around its loop.
const INNER_LIPS: [u32; 20] =
    [78, 191, 80, 81, 82, 13, 312, 311, 310, 415, 308, 324, 318, 402, 317, 14, 87, 178, 88, 95];
const RIGHT_EYE: [u32; 16] =
    [33, 246, 161, 160, 159, 158, 157, 173, 133, 155, 154, 153, 145, 144, 163, 7];
const LEFT_EYE: [u32; 16] =
    [263, 466, 388, 387, 386, 385, 384, 398, 362, 382, 381, 380, 374, 373, 390, 249];
const FOREHEAD: usize = 10;
const CHIN: usize = 152;
const NOSE_TIP: usize = 4;
/// The positions of four landmarks on an average face, in metres.
const LANDMARKS: [(usize, Vec3); 4] = [
    (RIGHT_EYE[0] as usize, Vec3::new(-0.045, 0.0, 0.0)),
    (LEFT_EYE[0] as usize, Vec3::new(0.045, 0.0, 0.0)),
    (FOREHEAD, Vec3::new(0.0, 0.055, 0.012)),
    (CHIN, Vec3::new(0.0, -0.115, 0.012)),
];

pub fn is_mediapipe(points: usize) -> bool {
    points == SKIN_POINTS || points == SKIN_POINTS + 10
}

/// Triangulates a MediaPipe face from a front view of `frames`, with holes for the mouth and eyes.
/// Returns `None` if the points do not have MediaPipe's layout.
pub fn triangulate_mediapipe(frames: &[Vec<Vec3>]) -> Option<Vec<Triangle>> {
    let mut views: Vec<Vec<Vec2>> =
        frames.iter().map(|frame| front_view(frame)).collect::<Option<_>>()?;
    // Shut lips lie on one line, so take the mean of the frames in which they are most apart.
    let gap = |face: &Vec<Vec2>| face[INNER_LIPS[5] as usize].y - face[INNER_LIPS[15] as usize].y;
    views.sort_by(|a, b| gap(b).total_cmp(&gap(a)));
    let open = &views[..views.len().div_ceil(3)];
    let mean = |point: usize| open.iter().map(|face| face[point]).sum::<Vec2>() / open.len() as f32;
    let points = Vec::from_iter((0..SKIN_POINTS).map(mean));
    triangulate_with_holes(&points, &[&INNER_LIPS, &RIGHT_EYE, &LEFT_EYE])
}

/// Returns how far apart the lips are, if the frame is a MediaPipe face.
pub fn mediapipe_lip_gap(frame: &[Vec3]) -> Option<f32> {
    let face = is_mediapipe(frame.len()).then(|| front_view(frame))??;
    Some(face[INNER_LIPS[5] as usize].y - face[INNER_LIPS[15] as usize].y)
}

/// Whether a frame is a MediaPipe face in left-handed axes. Fitting it would mirror the person.
pub(crate) fn is_mirrored_mediapipe(frame: &[Vec3]) -> bool {
    let alignment = is_mediapipe(frame.len()).then(|| align_upright(frame)).flatten();
    alignment.is_some_and(|align| {
        let is_at =
            |point: usize, position: Vec3| align.apply(frame[point]).distance(position) < 0.03;
        // The landmarks are nearly coplanar, so they also fit a mirror image. The nose does not.
        let nose = align.apply(frame[NOSE_TIP]);
        let points_inwards = nose.x.abs() < 0.02 && nose.z < 0.0;
        points_inwards && LANDMARKS.iter().all(|&(point, position)| is_at(point, position))
    })
}

/// Returns the direction in which a MediaPipe face looks, in the frame's axes.
pub fn facing_direction(frame: &[Vec3]) -> Option<Vec3> {
    Some(align_upright(frame)?.rotation.inverse() * Vec3::Z)
}

fn align_upright(frame: &[Vec3]) -> Option<Similarity> {
    Similarity::fit(LANDMARKS.iter().map(|&(point, position)| (frame[point], position, 1.0)))
}

/// Projects the face from inside the head, to spread out cheeks that a flat view would hide.
fn front_view(frame: &[Vec3]) -> Option<Vec<Vec2>> {
    let alignment = align_upright(frame)?;
    const VIEWPOINT_BEHIND_EYES: f32 = 0.2;
    let project = |point: Vec3| {
        point.truncate()
            * Vec2::new(1.0 / (VIEWPOINT_BEHIND_EYES + point.z), 1.0 / VIEWPOINT_BEHIND_EYES)
    };
    Some(alignment.apply_all(&frame[..SKIN_POINTS]).into_iter().map(project).collect())
}

#[cfg(test)]
mod tests {
    use std::f32::consts::TAU;

    use super::*;

    #[test]
    fn left_handed_axes_are_noticed() {
        let mut face = vec![Vec3::ZERO; 468];
        LANDMARKS.iter().for_each(|&(point, position)| face[point] = position);
        face[NOSE_TIP] = Vec3::new(0.0, -0.035, 0.04);
        let mirrored = |axes: Vec3| {
            is_mirrored_mediapipe(&Vec::from_iter(face.iter().map(|point| point * axes)))
        };
        assert!(!mirrored(Vec3::new(900.0, -900.0, -900.0)));
        assert!(mirrored(Vec3::new(-1.0, 1.0, 1.0)) && mirrored(Vec3::new(900.0, -900.0, 900.0)));
    }

    #[test]
    fn the_mouth_and_both_eyes_are_left_open() {
        // Everything but the contours lies on a spiral that keeps clear of them.
        let spiral =
            |i: usize| (Vec2::from_angle(2.4 * i as f32) * (0.1 + 1e-4 * i as f32)).extend(0.0);
        let mut face: Vec<Vec3> = (0..478).map(spiral).collect();
        let rings: [(&[u32], Vec2, f32); 3] = [
            (&INNER_LIPS, Vec2::new(0.0, -0.07), -0.02),
            (&RIGHT_EYE, Vec2::new(-0.03, 0.0), -0.015),
            (&LEFT_EYE, Vec2::new(0.03, 0.0), 0.015),
        ];
        for (ring, centre, width) in rings {
            for (i, &point) in ring.iter().enumerate() {
                let around = Vec2::from_angle(TAU * i as f32 / ring.len() as f32);
                face[point as usize] = (centre + around * Vec2::new(width, 0.005)).extend(0.0);
            }
        }
        (face[FOREHEAD], face[CHIN]) = (LANDMARKS[2].1, LANDMARKS[3].1);

        let border = alive_math::boundary_edges(&triangulate_mediapipe(&[face]).unwrap());
        for (ring, ..) in rings {
            assert!(ring.windows(2).all(|e| border.contains(&(e[0].min(e[1]), e[0].max(e[1])))));
        }
    }
}
