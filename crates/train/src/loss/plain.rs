//! The loss a frame at a time through the plain face, which both processors are tested against.

use alive_rig::FacePose;

use super::*;

/// The length in millimetres of an offset in metres, and its gradient.
fn soft_length(offset: Vec3) -> (f32, Vec3) {
    let offset = offset * MM_PER_METRE;
    let length = (offset.length_squared() + SOFTENING_MM * SOFTENING_MM).sqrt();
    (length, offset * (MM_PER_METRE / length))
}

pub fn plain_loss(
    probe: &SampledFace,
    settings: &LossSettings,
    frames: &[Frame],
    controls: &[Vec<f32>],
) -> (f32, Vec<Vec<f32>>) {
    let mut poses = vec![FacePose::default(); frames.len()];
    controls.iter().zip(&mut poses).for_each(|(values, pose)| probe.face.forward(values, pose));
    let mut by_points = vec![vec![Vec3::ZERO; probe.face.rig().rest().len()]; frames.len()];
    let on_lips = probe.regions.iter().filter(|&&region| region == Region::Lips).count() as f32;
    let mut total = 0.0;
    for (number, frame) in frames.iter().enumerate() {
        let own = probe.mouth.shape(poses[number].points());
        for (gap, station) in Outline::GAP_STATIONS.into_iter().enumerate() {
            let tracked = frame.mouth.gaps[gap].max(0.0);
            let weight =
                settings.lip_gap * (OPEN_GAP_WEIGHT + (-tracked * MM_PER_METRE).exp()) / 3.0;
            let (length, slope) = soft_length(Vec3::Y * (own.gaps[gap] - wanted_gap(tracked)));
            total += f64::from(weight * length);
            for (margin, sign) in [(&probe.mouth.upper, 1.0), (&probe.mouth.lower, -1.0)] {
                for (point, share) in margin[station].terms() {
                    by_points[number][point] += slope * (sign * share * weight);
                }
            }
        }
        for (point, &region) in probe.regions.iter().enumerate() {
            let weight = 1.0 / probe.regions.len() as f32
                + if region == Region::Lips { settings.lips / on_lips } else { 0.0 };
            let miss = |frame: usize| poses[frame].points()[point] - frames[frame].points[point];
            let (length, slope) = soft_length(miss(number));
            total += f64::from(weight * length);
            by_points[number][point] += slope * weight;
            if frame.follows {
                let (length, slope) = soft_length(miss(number) - miss(number - 1));
                total += f64::from(weight * settings.velocity * length);
                by_points[number][point] += slope * weight * settings.velocity;
                by_points[number - 1][point] -= slope * weight * settings.velocity;
            }
        }
    }
    let mut by_controls = controls.to_vec();
    for ((pose, by_points), by_controls) in poses.iter_mut().zip(&by_points).zip(&mut by_controls) {
        probe.face.backward(pose, by_points, by_controls);
    }
    (total as f32, by_controls)
}
