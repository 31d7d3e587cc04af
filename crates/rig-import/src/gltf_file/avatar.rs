//! An avatar is a user's glTF file, and the record of how a rig's controls move that file.

use std::collections::BTreeMap;

use alive_rig::BodyBones;
use glam::{Affine3A, Mat3, Quat, Vec3};
use serde::{Deserialize, Serialize};

use super::model::Model;

/// The neck bone makes this share of the head's movement.
pub const NECK_SHARE: f32 = 0.35;
/// A turn becomes a blend shape that is exact at this weight, which is large for speech and gaze.
const EXACT_WEIGHT: f32 = 0.4;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct MorphWeight {
    pub node: usize,
    pub target: usize,
    pub weight: f32,
}

/// A bone's rotation about its own origin, as an axis of the rig's space times radians.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Turn {
    pub node: usize,
    pub radians: [f32; 3],
}

/// What a control does to the file at a value of 1.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Drive {
    pub morphs: Vec<MorphWeight>,
    pub turns: Vec<Turn>,
}

/// The nodes that idle motion turns.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Bones {
    pub head: usize,
    pub neck: Option<usize>,
    pub body: Option<usize>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Binding {
    /// The rotation and the scale that take the file's space to the rig's.
    pub rotation_xyzw: [f32; 4],
    pub scale: f32,
    /// The weights of the resting face.
    pub rest: Vec<MorphWeight>,
    pub controls: BTreeMap<String, Drive>,
    pub bones: Option<Bones>,
}

pub struct Avatar {
    pub model: Model,
    pub binding: Binding,
}

impl Drive {
    pub fn add(&mut self, other: &Self, factor: f32) {
        self.morphs
            .extend(other.morphs.iter().map(|m| MorphWeight { weight: m.weight * factor, ..*m }));
        self.turns.extend(
            other.turns.iter().map(|t| Turn { radians: t.radians.map(|r| r * factor), ..*t }),
        );
    }
}

impl Avatar {
    /// Leaves the file as it is, with no controls.
    pub fn new(model: Model) -> Self {
        let (rotation_xyzw, controls) = (Quat::IDENTITY.to_array(), BTreeMap::new());
        Self {
            model,
            binding: Binding { rotation_xyzw, scale: 1.0, rest: Vec::new(), controls, bones: None },
        }
    }

    /// Returns `None` if the binding names something that the model lacks.
    pub fn with_binding(model: Model, binding: Binding) -> Option<Self> {
        let drives = || binding.controls.values();
        let bones =
            binding.bones.iter().flat_map(|bones| [Some(bones.head), bones.neck, bones.body]);
        let mut nodes =
            drives().flat_map(|drive| &drive.turns).map(|turn| turn.node).chain(bones.flatten());
        let fits = nodes.all(|node| model.nodes.world.get(node).is_some_and(Option::is_some))
            && binding.scale.is_normal()
            && Quat::from_array(binding.rotation_xyzw).is_normalized();
        drop(nodes);
        fits.then_some(Self { model, binding })
    }

    /// The transform from the file's space to the rig's.
    pub fn placement(&self) -> Affine3A {
        Affine3A::from_mat3(
            Mat3::from_quat(Quat::from_array(self.binding.rotation_xyzw)) * self.binding.scale,
        )
    }

    /// Returns the vertices of the resting face, in the rig's space.
    pub fn rest(&self) -> Vec<Vec3> {
        let (placement, drive) =
            (self.placement(), Drive { morphs: self.binding.rest.clone(), turns: Vec::new() });
        let positions = &self.model.parts.positions;
        let offsets = self.offsets(&drive, positions);
        positions
            .iter()
            .zip(offsets)
            .map(|(&position, offset)| placement.transform_point3(position) + offset)
            .collect()
    }

    /// Returns how far a drive moves each vertex of `rest`, in the rig's space.
    pub fn offsets(&self, drive: &Drive, rest: &[Vec3]) -> Vec<Vec3> {
        let (placement, mut offsets) = (self.placement(), vec![Vec3::ZERO; rest.len()]);
        for &MorphWeight { node, target, weight } in &drive.morphs {
            let morphs = self.model.morphs.iter().filter(|m| (m.node, m.target) == (node, target));
            for &(vertex, offset) in morphs.flat_map(|morph| &morph.offsets) {
                offsets[vertex as usize] += placement.transform_vector3(offset) * weight;
            }
        }
        for &Turn { node, radians } in &drive.turns {
            let (pivot, rotation) =
                (self.pivot(node), Quat::from_scaled_axis(Vec3::from(radians) * EXACT_WEIGHT));
            for ((offset, vertex), share) in offsets.iter_mut().zip(rest).zip(self.shares(node)) {
                *offset +=
                    (rotation * (vertex - pivot) - (vertex - pivot)) * (share / EXACT_WEIGHT);
            }
        }
        offsets
    }

    /// Returns a node's origin, in the rig's space.
    pub fn pivot(&self, node: usize) -> Vec3 {
        self.placement()
            .transform_point3(self.model.nodes.world[node].unwrap_or_default().w_axis.truncate())
    }

    /// Returns how much each vertex follows a node, directly or through that node's descendants.
    pub fn shares(&self, node: usize) -> Vec<f32> {
        let nodes = &self.model.nodes;
        let is_under = Vec::from_iter(
            (0..nodes.parents.len()).map(|other| nodes.lineage(other).any(|n| n == node)),
        );
        let share = |weights: &Vec<(usize, f32)>| {
            weights.iter().map(|&(n, weight)| weight * f32::from(is_under[n])).sum()
        };
        self.model.node_weights.iter().map(share).collect()
    }

    pub fn body_bones(&self) -> Option<BodyBones> {
        let Bones { head, neck, body } = self.binding.bones?;
        let neck = neck.unwrap_or(head);
        let [heads, necks, body_weights] =
            [head, neck, body.unwrap_or(neck)].map(|node| self.shares(node));
        let head_weight =
            |v: usize| (heads[v] + NECK_SHARE * (necks[v] - heads[v])) / body_weights[v].max(1e-6);
        Some(BodyBones {
            head_pivot: self.pivot(head),
            body_pivot: body.map(|body| self.pivot(body)),
            head_weights: (0..heads.len()).map(head_weight).collect(),
            body_weights,
        })
    }
}
