//! A minimal face for tests, with two lip vertices and one cheek vertex.

use alive_math::SurfacePoint;
use alive_retarget::{Outline, Region, SampledFace};
use alive_rig::{BlendShape, Control, Face, MeshPart, Rig, RigParts};
use glam::Vec3;

use crate::{LossSettings, Targets};

pub const LOSS: LossSettings =
    LossSettings { points: 3, lips: 0.5, velocity: 0.5, lip_gap: 0.3, jaw: 0.1, effort: 0.2 };

pub fn lips() -> SampledFace {
    let shape = |input, vertex, offset: Vec3| BlendShape {
        input,
        vertices: vec![vertex],
        offsets: vec![offset * 0.01],
    };
    let rig = Rig::new(RigParts {
        controls: ["jawOpen", "cheekPuff", "eyeBlinkLeft"].map(Control::unit).into(),
        meshes: vec![MeshPart { name: "face".into(), vertices: 3 }],
        positions: vec![Vec3::ZERO; 3],
        colours: vec![[0; 3]; 3],
        shapes: vec![shape(0, 1, -Vec3::Y), shape(1, 2, Vec3::X), shape(2, 2, Vec3::Z)],
        skin: vec![vec![]; 3],
        ..Default::default()
    });
    let point_at = |vertex| SurfacePoint { corners: [vertex; 3], weights: [0.5, 0.25, 0.25] };
    SampledFace::new(
        Face::plain(rig.unwrap()),
        vec![Region::Lips, Region::Lips, Region::Cheeks],
        Outline { upper: [point_at(0); 9], lower: [point_at(1); 9] },
        [0, 1, 2].map(point_at).into(),
    )
}

/// Panics if there is no adapter, since a test that skips itself would hide a broken CI.
#[cfg(feature = "gpu")]
pub fn gpu() -> crate::ComputeDevice {
    crate::ComputeDevice::choose(crate::DeviceChoice::Gpu).unwrap()
}

/// The tolerance is relative to the largest expected magnitude.
pub fn assert_close(actual: &[f32], expected: &[f32], tolerance: f32) {
    assert_eq!(actual.len(), expected.len());
    let largest = expected.iter().fold(0.0, |max, value| value.abs().max(max));
    let error = actual.iter().zip(expected).map(|(a, b)| (a - b).abs()).max_by(f32::total_cmp);
    assert!(error.unwrap() < tolerance * largest, "{error:?} beside {largest}");
}

pub fn targets(sampled: &SampledFace, jaw: &[f32]) -> Targets {
    let points: Vec<_> = jaw.iter().map(|&jaw| sampled.face.pose(&[jaw, 0.0, 0.0])).collect();
    Targets { mouths: points.iter().map(|frame| sampled.mouth.shape(frame)).collect(), points }
}
