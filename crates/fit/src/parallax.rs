//! Measures the depth of a one-camera tracker's points, from how they shift as the head turns.
//!
//! Such a tracker finds a point well in the picture, and mostly guesses its depth. A point whose
//! depth is wrong seems to slide over the head as that turns, and the slide gives the error.

use alive_math::{MM, Similarity, smoothstep};
use glam::Vec3;

use crate::stabilise::HeadStabiliser;

/// How far the tracker's guess is from the true depth, as a standard deviation.
const GUESS_STD: f32 = 3.0 * MM;
const MIN_NOISE: f32 = 0.5 * MM;
/// The tracker errs alike in frames that look alike, so all the frames count as this many views.
const INDEPENDENT_VIEWS: f32 = 12.0;
/// A point on the face's outline slides for real. It is used between these cosines to the camera.
const FACING: [f32; 2] = [0.3, 0.6];

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Depths {
    /// The mean line of sight, as a unit vector.
    pub axis: Vec3,
    /// For each point, how much further along the axis it truly is, and the doubt that remains.
    pub corrections: Vec<f32>,
    pub stds: Vec<f32>,
}

impl Depths {
    /// In `frames`, z is along the line of sight. `normals` are the resting face's.
    pub fn measure(frames: &[Vec<Vec3>], stabiliser: &HeadStabiliser, normals: &[Vec3]) -> Self {
        let poses = Vec::from_iter(frames.iter().map(|frame| stabiliser.alignment(frame)));
        let count = frames.len() as f32;
        let mean_sight = poses.iter().map(|pose| pose.rotation * Vec3::Z).sum::<Vec3>() / count;
        let axis = mean_sight.normalize_or(Vec3::Z);
        let turns =
            Vec::from_iter(poses.iter().map(|pose| (pose.rotation * Vec3::Z).reject_from(axis)));
        let turning = turns.iter().map(|turn| turn.length_squared()).sum::<f32>() / count + 1e-9;
        let measure = |(point, normal): (usize, &Vec3)| {
            let seen = frames
                .iter()
                .zip(&poses)
                .map(|(frame, pose)| pose.apply(frame[point]).reject_from(axis));
            let seen = Vec::from_iter(seen);
            let centre = seen.iter().sum::<Vec3>() / count;
            let pairs = || seen.iter().map(|position| position - centre).zip(&turns);
            let error =
                -pairs().map(|(shift, turn)| shift.dot(*turn)).sum::<f32>() / (count * turning);
            let noise =
                pairs().map(|(shift, turn)| (shift + turn * error).length_squared()).sum::<f32>()
                    / count;
            let facing = smoothstep((normal.dot(axis).abs() - FACING[0]) / (FACING[1] - FACING[0]));
            let evidence = facing * INDEPENDENT_VIEWS * turning / (noise + MIN_NOISE.powi(2));
            let variance = (evidence + GUESS_STD.powi(-2)).recip();
            (error * evidence * variance, variance.sqrt())
        };
        let (corrections, stds) = normals.iter().enumerate().map(measure).unzip();
        Self { axis, corrections, stds }
    }

    pub fn transformed(&self, Similarity { rotation, scale, .. }: &Similarity) -> Self {
        let scaled = |lengths: &[f32]| lengths.iter().map(|length| length * scale).collect();
        Self {
            axis: *rotation * self.axis,
            corrections: scaled(&self.corrections),
            stds: scaled(&self.stds),
        }
    }
}

#[cfg(test)]
mod tests {
    use glam::Quat;

    use super::*;

    #[test]
    fn turned_views_find_a_nose_that_the_tracker_flattens() {
        let truth = [Vec3::X, Vec3::Y, -Vec3::X, -Vec3::Y, Vec3::Z * 0.4].map(|point| point * 0.05);
        let stabiliser = HeadStabiliser {
            points: vec![0, 1, 2, 3],
            weights: vec![1.0; 4],
            positions: truth[..4].into(),
        };
        let nose = |radians: f32| {
            let frame = |n: i8| {
                let mut points =
                    truth.map(|point| Quat::from_rotation_y(radians * f32::from(n) / 10.0) * point);
                points[4].z -= 5.0 * MM;
                points.to_vec()
            };
            let depths =
                Depths::measure(&Vec::from_iter((-10..=10).map(frame)), &stabiliser, &[Vec3::Z; 5]);
            assert!(depths.corrections[..4].iter().all(|error| error.abs() < 1e-5));
            [depths.corrections[4], depths.stds[4]].map(|length| (length / MM).round())
        };
        assert_eq!([nose(0.5), nose(0.0)], [[5.0, 0.0], [0.0, 3.0]]);
    }
}
