//! The stand-in's skeleton: the built-in head's four joints, plus leaf joints spread over the skin.

use std::ops::Range;

use alive_rig::{Influence, JOINT_CHANNELS, RigParts};
use alive_rig_import::dna::layers::{Group, Text, Weights, Xyz};
use glam::Vec3;
use rand::seq::IndexedRandom;
use rand_chacha::ChaCha8Rng;

use super::controls::Inputs;
use super::layout::{CM_PER_METRE, EYE_HEIGHT, LODS, xyz};
use crate::random_rig::random_vector;
use crate::sizes::{GROUP_COLUMNS, GROUP_ROWS, GROUPS, INFLUENCES};

const JOINTS: usize = 870;
const NECK: [usize; 2] = [24, 52];
const HEAD: usize = 84;
const FACIAL_ROOT: usize = 85;
const JAW: usize = 804;
/// The indices in this skeleton of the built-in head's joints: head, jaw and both eyes.
const BUILT_IN: [usize; 4] = [FACIAL_ROOT, JAW, 86, 87];
/// A chain of joints that makes the hierarchy 13 levels deep, like a MetaHuman's.
const CHAIN: Range<usize> = 88..96;
const HEAD_LEAVES: Range<usize> = 96..JAW;
const JAW_LEAVES: Range<usize> = JAW + 1..JOINTS;

pub(super) struct Skeleton {
    pub names: Vec<Text>,
    pub parents: Vec<u16>,
    /// Each joint's rest rotation. Only joints without children are rotated.
    pub rest_degrees: Vec<Vec3>,
    positions: Vec<Vec3>,
}

impl Skeleton {
    pub fn new(head: &RigParts, rng: &mut ChaCha8Rng) -> Self {
        let pivot = head.joints[0].translation;
        let (mut positions, mut rest_degrees) = (vec![pivot; JOINTS], vec![Vec3::ZERO; JOINTS]);
        (1..4).for_each(|source| positions[BUILT_IN[source]] += head.joints[source].translation);
        for (leaves, source) in [(HEAD_LEAVES, 0), (JAW_LEAVES, 1)] {
            let follows_joint = |point: &usize| {
                head.skin[*point].iter().any(|i| i.joint == source && i.weight > 0.5)
            };
            let skin = Vec::from_iter((0..head.meshes[0].vertices as usize).filter(follows_joint));
            let mut sites =
                Vec::from_iter(skin.sample(rng, leaves.len()).map(|&point| head.positions[point]));
            // Sorting into horizontal bands keeps the joints of each joint group close together.
            sites.sort_by_key(|site| ((site.y * 50.0) as i32, (site.x * 1e4) as i32));
            positions[leaves.clone()].copy_from_slice(&sites);
            rest_degrees[leaves].fill_with(|| random_vector(rng, 90.0));
        }
        let name_and_parent = |joint: usize| -> (String, usize) {
            match joint {
                0 => ("spine_04".into(), 0),
                _ if joint < NECK[0] => (format!("body_{joint}"), 0),
                _ if joint == NECK[0] => ("neck_01".into(), 0),
                _ if joint == NECK[1] => ("neck_02".into(), NECK[0]),
                1..HEAD => (format!("FACIAL_C_Neck{joint}"), NECK[usize::from(joint > NECK[1])]),
                HEAD => ("head".into(), NECK[1]),
                FACIAL_ROOT => ("FACIAL_C_FacialRoot".into(), HEAD),
                JAW => ("FACIAL_C_Jaw".into(), FACIAL_ROOT),
                _ => {
                    let side = if positions[joint].x < 0.0 { "R" } else { "L" };
                    let in_chain = CHAIN.contains(&joint) && joint > CHAIN.start;
                    let parent = if in_chain {
                        joint - 1
                    } else if joint > JAW {
                        JAW
                    } else {
                        FACIAL_ROOT
                    };
                    (format!("FACIAL_{side}_{joint}"), parent)
                }
            }
        };
        let (names, parents) = (0..JOINTS)
            .map(name_and_parent)
            .map(|(name, parent)| (name.into_bytes(), parent as u16))
            .unzip();
        Self { names, parents, rest_degrees, positions }
    }

    pub fn translations(&self) -> Xyz {
        let origin = |joint: usize| {
            if joint == 0 { -EYE_HEIGHT } else { self.positions[usize::from(self.parents[joint])] }
        };
        xyz((0..JOINTS).map(|joint| (self.positions[joint] - origin(joint)) * CM_PER_METRE))
    }

    /// Returns the skin weights at `point`. Each built-in joint's weight is shared among the
    /// nearest of its leaf joints.
    pub fn weights(&self, point: Vec3, built_in: &[Influence], is_skin: bool) -> Weights {
        let mut weights = Weights::default();
        for influence in built_in {
            let source = influence.joint as usize;
            let mut near = match [HEAD_LEAVES, JAW_LEAVES].get(source) {
                Some(leaves) if is_skin => Vec::from_iter(leaves.clone()),
                _ => vec![BUILT_IN[source]],
            };
            let count = near.len().min(INFLUENCES / built_in.len());
            let distance = |joint: &usize| self.positions[*joint].distance_squared(point);
            near.select_nth_unstable_by(count - 1, |a, b| distance(a).total_cmp(&distance(b)));
            let closeness =
                Vec::from_iter(near[..count].iter().map(|joint| (distance(joint) + 2e-5).powi(-2)));
            let total: f32 = closeness.iter().sum();
            weights.joints.extend(near[..count].iter().map(|&joint| joint as u16));
            weights
                .weights
                .extend(closeness.iter().map(|weight| influence.weight * weight / total));
        }
        weights
    }

    /// Builds the joint groups. Rows are joint channels, and columns are the strongest inputs.
    pub fn groups(&self, head: &RigParts, inputs: &Inputs) -> Vec<Group> {
        let neck_joints = (NECK[0] + 1..HEAD).filter(|&joint| joint != NECK[1]);
        let driven =
            BUILT_IN[1..].iter().copied().chain(HEAD_LEAVES).chain(JAW_LEAVES).chain(neck_joints);
        let rows = |joints: Vec<usize>, channels: Range<usize>| {
            joints
                .into_iter()
                .flat_map(move |joint| channels.clone().map(move |channel| (joint, channel)))
        };
        let rows =
            Vec::from_iter(rows(driven.collect(), 0..6).chain(rows(HEAD_LEAVES.collect(), 6..9)));
        let group = |rows: &[(usize, usize)]| {
            let value = |row: &(usize, usize), input| self.delta(head, inputs, *row, input);
            let column_norm = Vec::from_iter(
                (0..inputs.bumps.len())
                    .map(|i| rows.iter().map(|row| value(row, i).abs()).sum::<f32>()),
            );
            let mut columns = Vec::from_iter(0..inputs.bumps.len());
            columns.sort_by(|&a, &b| column_norm[b].total_cmp(&column_norm[a]));
            columns.truncate(GROUP_COLUMNS);
            let mut joints = Vec::from_iter(rows.iter().map(|row| row.0 as u16));
            joints.dedup();
            Group {
                rows_of_lod: vec![GROUP_ROWS as u16; LODS],
                inputs: columns.iter().map(|&input| input as u16).collect(),
                outputs: rows
                    .iter()
                    .map(|(joint, channel)| (JOINT_CHANNELS * joint + channel) as u16)
                    .collect(),
                values: rows
                    .iter()
                    .flat_map(|row| columns.iter().map(|&input| value(row, input)))
                    .collect(),
                joints,
            }
        };
        let empty = Group { rows_of_lod: vec![0; LODS], ..Default::default() };
        rows.chunks(GROUP_ROWS).take(GROUPS).map(group).chain([empty]).collect()
    }

    /// Returns an input's effect on a joint's channel, in centimetres, degrees or a change of scale.
    fn delta(&self, head: &RigParts, inputs: &Inputs, row: (usize, usize), input: usize) -> f32 {
        let (joint, channel) = row;
        let Some(source) = BUILT_IN.iter().position(|&index| index == joint) else {
            let bump = inputs.bumps[input];
            return bump.offset[channel % 3]
                * bump.falloff(self.positions[joint])
                * [CM_PER_METRE, 500.0, 5.0][channel / 3];
        };
        let mut total = 0.0;
        for group in &head.joint_groups {
            let output = JOINT_CHANNELS * source + channel;
            for (_, values) in group.rows().filter(|row| row.0 == output) {
                for (control, value) in group.inputs.iter().zip(values) {
                    let parts = inputs.built_in[input].iter().filter(|part| part.0 == *control);
                    total += parts.map(|part| part.1 * value).sum::<f32>();
                }
            }
        }
        if channel < 3 { total * CM_PER_METRE } else { total.to_degrees() }
    }
}
