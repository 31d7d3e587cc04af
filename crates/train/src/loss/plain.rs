//! A simple frame-by-frame loss, against which the CPU and GPU versions are tested.

use alive_rig::FacePose;

use super::*;

/// Takes an offset in metres. Returns its smoothed length in millimetres and its gradient.
fn soft_length(offset: Vec3) -> (f32, Vec3) {
    let offset = offset * MM_PER_METRE;
    let length = (offset.length_squared() + SOFTENING_MM * SOFTENING_MM).sqrt();
    (length, offset * (MM_PER_METRE / length))
}

pub fn plain_loss(
    sampled: &SampledFace,
    settings: &LossSettings,
    frames: &[Frame],
    controls: &[Vec<f32>],
) -> (f32, Vec<Vec<f32>>) {
    let mut poses = vec![FacePose::default(); frames.len()];
    controls.iter().zip(&mut poses).for_each(|(values, pose)| sampled.face.forward(values, pose));
    let mut grad_points = vec![vec![Vec3::ZERO; sampled.face.rig().rest().len()]; frames.len()];
    let lip_count = sampled.regions.iter().filter(|&&region| region == Region::Lips).count() as f32;
    let mut total = 0.0;
    for (index, frame) in frames.iter().enumerate() {
        let mouth = sampled.mouth.shape(poses[index].vertices());
        for (gap, station) in Outline::GAP_STATIONS.into_iter().enumerate() {
            let tracked = frame.mouth.gaps[gap].max(0.0);
            let weight =
                settings.lip_gap * (OPEN_GAP_WEIGHT + (-tracked * MM_PER_METRE).exp()) / 3.0;
            let (length, grad) = soft_length(Vec3::Y * (mouth.gaps[gap] - target_gap(tracked)));
            total += f64::from(weight * length);
            for (margin, sign) in [(&sampled.mouth.upper, 1.0), (&sampled.mouth.lower, -1.0)] {
                for (point, share) in margin[station].terms() {
                    grad_points[index][point] += grad * (sign * share * weight);
                }
            }
        }
        for (point, &region) in sampled.regions.iter().enumerate() {
            let weight = 1.0 / sampled.regions.len() as f32
                + if region == Region::Lips { settings.lips / lip_count } else { 0.0 };
            let error = |frame: usize| poses[frame].vertices()[point] - frames[frame].points[point];
            let (length, grad) = soft_length(error(index));
            total += f64::from(weight * length);
            grad_points[index][point] += grad * weight;
            if frame.has_previous {
                let (length, grad) = soft_length(error(index) - error(index - 1));
                total += f64::from(weight * settings.velocity * length);
                grad_points[index][point] += grad * weight * settings.velocity;
                grad_points[index - 1][point] -= grad * weight * settings.velocity;
            }
        }
    }
    let mut grad_controls = controls.to_vec();
    for ((pose, grad_points), grad_controls) in
        poses.iter_mut().zip(&grad_points).zip(&mut grad_controls)
    {
        sampled.face.backward(pose, grad_points, grad_controls);
    }
    (total as f32, grad_controls)
}
