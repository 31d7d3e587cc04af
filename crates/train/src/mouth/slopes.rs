//! Measures how a correction's outputs change the mouth's gap and width.

use alive_lipsync::Correction;
use alive_retarget::{MouthShape, SampledFace};
use alive_rig::Role;
use glam::Vec3;
use ndarray::Array1;

const PROBE: f32 = 0.05;

pub(super) fn lengths(mouth: &MouthShape) -> [f32; 2] {
    [mouth.opening(), mouth.width]
}

/// Returns each length's slope for each output, when the controls are at `centre`.
/// An output that is not learned has none, so that it is left alone.
pub(super) fn slopes(
    correction: &Correction,
    sampled: &SampledFace,
    centre: &[f32],
    pose: impl Fn(&[f32]) -> Vec<Vec3>,
) -> [Array1<f32>; 2] {
    let measure = |values: &[f32]| lengths(&sampled.mouth.shape(&pose(values)));
    let probe = |&control: &usize| {
        let mut values = centre.to_vec();
        values[control] += PROBE * f32::from(correction.controls[control].role() == Role::Learned);
        measure(&values)
    };
    let (at_centre, probed) =
        (measure(centre), Vec::from_iter(correction.driven.iter().map(probe)));
    [0, 1].map(|n| probed.iter().map(|lengths| (lengths[n] - at_centre[n]) / PROBE).collect())
}
