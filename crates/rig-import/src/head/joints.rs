//! The four joints, the controls that drive them, and the skin weights.

use alive_rig::{Influence, JOINT_CHANNELS, Joint, JointGroup};
use glam::{Quat, Vec3, vec3};

use crate::head::conventions::{METRES_PER_MM, SIDES, control_index};
use crate::head::math::mirrored;
use crate::head::mesh::{Region, Vertex};
use crate::head::sdf::EYE_CENTRE;
use crate::head::{Proportions, jaw};

const HEAD: u32 = 0;
const JAW: u32 = 1;
const EYE_LEFT: u32 = 2;
const EYE_RIGHT: u32 = 3;

/// The top of the spine, about which a head nods.
const HEAD_PIVOT: Vec3 = vec3(0.0, -35.0, -12.0);

const JAW_FORWARD: f32 = 6.0;
const JAW_SIDE_SLIDE: f32 = 2.5;
const JAW_SIDE_ANGLE: f32 = 3.5_f32.to_radians();
/// `tongueOut` also opens the jaw by this fraction, so that the tongue clears the teeth.
const TONGUE_OUT_OPENING: f32 = 0.35;
const LOOK_UP_ANGLE: f32 = 20.0_f32.to_radians();
const LOOK_DOWN_ANGLE: f32 = 25.0_f32.to_radians();
const LOOK_SIDE_ANGLE: f32 = 28.0_f32.to_radians();

const MIN_WEIGHT: f32 = 1e-4;

pub fn skeleton(proportions: &Proportions) -> Vec<Joint> {
    let to_world = |p: Vec3| proportions.warp(p) * METRES_PER_MM;
    let root = to_world(HEAD_PIVOT);
    let joint = |name: &str, parent: Option<u32>, translation: Vec3| Joint {
        name: name.to_owned(),
        parent,
        translation,
        rotation: Quat::IDENTITY,
    };
    vec![
        joint("head", None, root),
        joint("jaw", Some(HEAD), to_world(jaw::PIVOT) - root),
        joint("eye_left", Some(HEAD), to_world(EYE_CENTRE) - root),
        joint("eye_right", Some(HEAD), to_world(mirrored(EYE_CENTRE, -1.0)) - root),
    ]
}

/// The motion of a joint when one control is at 1.
struct JointMotion {
    control: u32,
    translation: Vec3,
    rotation: Vec3,
}

impl JointMotion {
    fn new(name: &str, translation: Vec3, rotation: Vec3) -> Self {
        Self { control: control_index(name), translation: translation * METRES_PER_MM, rotation }
    }
}

/// Builds a group with a row for each channel of `joint` that one of `motions` changes.
fn group(joint: u32, motions: &[JointMotion]) -> JointGroup {
    let inputs = motions.iter().map(|motion| motion.control).collect();
    let mut group = JointGroup { inputs, outputs: Vec::new(), values: Vec::new() };
    for channel in 0..6_usize {
        let value = |motion: &JointMotion| {
            if channel < 3 { motion.translation[channel] } else { motion.rotation[channel - 3] }
        };
        let row: Vec<f32> = motions.iter().map(value).collect();
        if row.iter().any(|&value| value != 0.0) {
            group.outputs.push(joint * JOINT_CHANNELS as u32 + channel as u32);
            group.values.extend(row);
        }
    }
    group
}

pub fn groups() -> Vec<JointGroup> {
    let open = |name: &str, fraction: f32| {
        JointMotion::new(name, jaw::OPEN_SLIDE * fraction, Vec3::X * (jaw::OPEN_ANGLE * fraction))
    };
    let jaw_motions = [
        open("jawOpen", 1.0),
        open("tongueOut", TONGUE_OUT_OPENING),
        JointMotion::new("jawForward", Vec3::Z * JAW_FORWARD, Vec3::ZERO),
        JointMotion::new("jawLeft", Vec3::X * JAW_SIDE_SLIDE, Vec3::Y * JAW_SIDE_ANGLE),
        JointMotion::new("jawRight", Vec3::NEG_X * JAW_SIDE_SLIDE, Vec3::NEG_Y * JAW_SIDE_ANGLE),
    ];
    let mut groups = vec![group(JAW, &jaw_motions)];
    for (joint, (side, sign)) in [EYE_LEFT, EYE_RIGHT].into_iter().zip(SIDES) {
        let look = |direction: &str, rotation: Vec3| {
            JointMotion::new(&format!("eyeLook{direction}{side}"), Vec3::ZERO, rotation)
        };
        let outward = Vec3::Y * (sign * LOOK_SIDE_ANGLE);
        let motions = [
            look("Up", Vec3::NEG_X * LOOK_UP_ANGLE),
            look("Down", Vec3::X * LOOK_DOWN_ANGLE),
            look("Out", outward),
            look("In", -outward),
        ];
        groups.push(group(joint, &motions));
    }
    groups
}

pub fn influences(vertex: &Vertex) -> Vec<Influence> {
    let rigid = |joint: u32| vec![Influence { joint, weight: 1.0 }];
    match vertex.region {
        Region::Eyeball if vertex.position.x > 0.0 => rigid(EYE_LEFT),
        Region::Eyeball => rigid(EYE_RIGHT),
        Region::UpperTeeth | Region::Ear | Region::Lid { .. } => rigid(HEAD),
        Region::LowerTeeth | Region::Tongue => rigid(JAW),
        Region::Face | Region::Lip { .. } | Region::MouthLining { .. } => {
            let weight = jaw::weight(vertex);
            if weight < MIN_WEIGHT {
                rigid(HEAD)
            } else if weight > 1.0 - MIN_WEIGHT {
                rigid(JAW)
            } else {
                let head = Influence { joint: HEAD, weight: 1.0 - weight };
                vec![head, Influence { joint: JAW, weight }]
            }
        }
    }
}
