//! Two lips and a cheek: the least face that training can be tried on.

use alive_fit::{Outline, Probe, Region};
use alive_mesh::Address;
use alive_rig::{BlendShape, Control, Face, MeshPart, Rig, RigParts};
use glam::Vec3;

use crate::{LossSettings, Targets};

pub const LOSS: LossSettings = LossSettings { points: 3, lips: 0.5, velocity: 0.5, lip_gap: 0.3 };

pub fn lips() -> Probe {
    let shape = |input, point, offset: Vec3| BlendShape {
        input,
        points: vec![point],
        offsets: vec![offset * 0.01],
    };
    let rig = Rig::new(RigParts {
        controls: ["jawOpen", "cheekPuff", "eyeBlinkLeft"].map(Control::unit).into(),
        meshes: vec![MeshPart { name: "face".into(), points: 3 }],
        positions: vec![Vec3::ZERO; 3],
        colours: vec![[0; 3]; 3],
        shapes: vec![shape(0, 1, -Vec3::Y), shape(1, 2, Vec3::X), shape(2, 2, Vec3::Z)],
        skin: vec![vec![]; 3],
        ..Default::default()
    });
    let at = |point| Address { corners: [point; 3], weights: [0.5, 0.25, 0.25] };
    Probe {
        face: Face::plain(rig.unwrap()),
        regions: vec![Region::Lips, Region::Lips, Region::Cheeks],
        mouth: Outline { upper: [at(0); 9], lower: [at(1); 9] },
        addresses: [0, 1, 2].map(at).into(),
    }
}

/// The frames in which the jaw is open this far.
pub fn targets(probe: &Probe, jaw: &[f32]) -> Targets {
    let points: Vec<_> = jaw.iter().map(|&jaw| probe.face.pose(&[jaw, 0.0, 0.0])).collect();
    Targets { mouths: points.iter().map(|frame| probe.mouth.shape(frame)).collect(), points }
}
