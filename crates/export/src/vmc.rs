//! Writes a frame as the OSC messages of the VMC protocol, which VTuber programs receive.

use alive_rig::arkit;
use alive_rig_import::gltf_file::Avatar;
use glam::{EulerRot, Quat, Vec3, vec3};
use rosc::{OscBundle, OscMessage, OscPacket, OscType};

use crate::ArkitFrame;
use crate::arkit_frame::capitalised;

/// Each bone's name in VRM, and a typical offset from its parent in metres, in the rig's axes.
const BONES: [(&str, Vec3); 3] = [
    ("head", vec3(0.0, 0.075, 0.01)),
    ("leftEye", vec3(0.02, 0.06, 0.025)),
    ("rightEye", vec3(-0.02, 0.06, 0.025)),
];
/// The sums of ARKit weights that make a vowel fully open, round and spread.
const OPEN: f32 = 0.4;
const ROUND: f32 = 0.8;
const SPREAD: f32 = 1.2;
/// This many messages fit in a datagram that Ethernet does not have to split.
const BUNDLE_MESSAGES: usize = 22;
/// OSC's time tag for "at once".
const IMMEDIATELY: (u32, u32) = (0, 1);

/// An avatar that has both sets of expressions would add them up, so only one is sent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Expressions {
    /// Five vowels and two blinks, which every VRM avatar has.
    Presets,
    /// ARKit's 52 shapes.
    PerfectSync,
}

pub struct VmcAvatar {
    pub expressions: Expressions,
    /// Some receivers move a bone to the position that comes with its rotation.
    offsets: [Vec3; 3],
}

fn message(address: &str, args: Vec<OscType>) -> OscPacket {
    OscPacket::Message(OscMessage { addr: format!("/VMC/Ext/{address}"), args })
}

impl VmcAvatar {
    /// Takes the expressions and bones of `avatar` if it is a VRM, and otherwise typical ones.
    pub fn new(avatar: Option<&Avatar>) -> Self {
        let vrm = avatar.and_then(|avatar| avatar.model.vrm());
        let mut names = vrm.iter().flat_map(|vrm| vrm.expressions()).map(|(name, _)| name);
        let has_arkit = names.any(|name| name.eq_ignore_ascii_case("jawOpen"));
        let offset = |name: &str| {
            let (avatar, node) = (avatar?, vrm.as_ref()?.bone(name)?);
            let parent = avatar.model.nodes.parents[node]?;
            Some((avatar.pivot(node) - avatar.pivot(parent)) / avatar.binding.scale)
        };
        Self {
            expressions: if has_arkit { Expressions::PerfectSync } else { Expressions::Presets },
            offsets: BONES.map(|(name, typical)| offset(name).unwrap_or(typical)),
        }
    }

    /// Returns the datagrams of one frame.
    pub fn packets(&self, frame: &ArkitFrame, seconds: f64) -> Vec<Vec<u8>> {
        let mut messages =
            vec![message("OK", vec![1.into()]), message("T", vec![(seconds as f32).into()])];
        let [left, right] = frame.eyes.map(|degrees| {
            Quat::from_euler(EulerRot::YXZ, degrees.x.to_radians(), -degrees.y.to_radians(), 0.0)
        });
        for (((name, _), p), q) in
            BONES.into_iter().zip(self.offsets).zip([frame.head, left, right])
        {
            // Unity's axes are ours with x mirrored.
            let numbers = [-p.x, p.y, p.z, q.x, -q.y, -q.z, q.w].map(OscType::Float);
            messages
                .push(message("Bone/Pos", [&[capitalised(name).into()][..], &numbers].concat()));
        }
        let values: Vec<(&str, f32)> = match self.expressions {
            Expressions::Presets => presets(frame).into(),
            Expressions::PerfectSync => {
                arkit::NAMES.into_iter().zip(frame.weights.clone()).collect()
            }
        };
        let blend = |(name, value): (&str, f32)| {
            message("Blend/Val", vec![capitalised(name).into(), value.into()])
        };
        messages.extend(values.into_iter().map(blend).chain([message("Blend/Apply", Vec::new())]));
        let bundle = |messages: &[OscPacket]| {
            let bundle = OscBundle { timetag: IMMEDIATELY.into(), content: messages.into() };
            rosc::encoder::encode(&OscPacket::Bundle(bundle)).expect("it is written to memory")
        };
        messages.chunks(BUNDLE_MESSAGES).map(bundle).collect()
    }
}

/// Shares the mouth's opening among the vowels, so that all are zero when the lips are shut.
fn presets(frame: &ArkitFrame) -> [(&'static str, f32); 7] {
    let sum = |names: &[&str]| names.iter().map(|name| frame.weight(name)).sum::<f32>();
    let parting = sum(&[
        "mouthLowerDownLeft",
        "mouthLowerDownRight",
        "mouthUpperUpLeft",
        "mouthUpperUpRight",
    ]);
    let open = ((sum(&["jawOpen"]) - sum(&["mouthClose"]) + parting / 8.0) / OPEN).clamp(0.0, 1.0);
    let round = (sum(&["mouthPucker", "mouthFunnel"]) / ROUND).clamp(0.0, 1.0);
    let spread =
        sum(&["mouthStretchLeft", "mouthStretchRight", "mouthSmileLeft", "mouthSmileRight"]);
    let spread = (spread / SPREAD).clamp(0.0, 1.0 - round);
    // "I" and "U" part the lips about half as far as the others, so they need twice the weight.
    let (wide, narrow) = (open * open, 2.0 * open * (1.0 - open));
    [
        ("A", open * (1.0 - round - spread)),
        ("I", narrow * spread),
        ("U", narrow * round),
        ("E", wide * spread),
        ("O", wide * round),
        ("Blink_L", frame.weight("eyeBlinkLeft")),
        ("Blink_R", frame.weight("eyeBlinkRight")),
    ]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_strongest_vowel_is_the_one_that_the_lips_form() {
        let cases: [(&[_], _); 6] = [
            (&[("jawOpen", 0.45)], Some("A")),
            (&[("jawOpen", 0.12), ("mouthPucker", 0.7)], Some("U")),
            (&[("jawOpen", 0.4), ("mouthFunnel", 0.6)], Some("O")),
            (&[("jawOpen", 0.12), ("mouthSmileLeft", 0.4), ("mouthSmileRight", 0.4)], Some("I")),
            (&[("jawOpen", 0.4), ("mouthStretchLeft", 0.5), ("mouthStretchRight", 0.5)], Some("E")),
            (&[("jawOpen", 0.1), ("mouthClose", 0.1), ("mouthPucker", 0.7)], None),
        ];
        for (pose, expected) in cases {
            let weight = |name| pose.iter().find(|pair| pair.0 == name).map_or(0.0, |pair| pair.1);
            let weights = arkit::NAMES.map(weight).into();
            let frame = ArkitFrame { weights, head: Quat::IDENTITY, eyes: Default::default() };
            let used = presets(&frame).into_iter().filter(|pair| pair.1 > 0.0);
            assert_eq!(used.max_by(|a, b| a.1.total_cmp(&b.1)).map(|pair| pair.0), expected);
        }
    }
}
