//! Animates an avatar's own bones: its jaw and eyes from the controls, and its spine from idle motion.

use std::collections::BTreeMap;

use alive_math::statistics::evenly_spaced;
use alive_rig::Movement;
use alive_rig_import::gltf_file::{Avatar, Bones, Drive, NECK_SHARE, local_transform};
use glam::{Affine3A, Quat, Vec3};
use rayon::prelude::*;
use serde_json::json;

use crate::Performance;
use crate::glb::scene::Scene;

/// The error is measured on this many frames.
const CHECKED_FRAMES: usize = 24;

/// For each bone that moves, its movement relative to its parent, in the rig's space at rest.
type Moves = BTreeMap<usize, Affine3A>;

fn moves_in(
    avatar: &Avatar,
    Performance { face, controls, idle_motion, .. }: Performance,
    frame: usize,
) -> Moves {
    let mut radians = BTreeMap::<usize, Vec3>::new();
    for (control, value) in face.rig().controls().iter().zip(&controls[frame]) {
        for turn in avatar.binding.controls.get(&control.name).iter().flat_map(|drive| &drive.turns)
        {
            *radians.entry(turn.node).or_default() += Vec3::from(turn.radians) * value;
        }
    }
    let mut moves = Moves::from_iter(radians.into_iter().map(|(node, radians)| {
        let (pivot, rotation) = (avatar.pivot(node), Quat::from_scaled_axis(radians));
        (node, Affine3A::from_rotation_translation(rotation, pivot - rotation * pivot))
    }));
    if let Some((idle, Bones { head, neck, body })) = idle_motion.zip(avatar.binding.bones) {
        let (pose, [at_head, at_body]) =
            (&idle.body_poses[frame], idle.body_rig.transforms(&idle.body_poses[frame]));
        let partly = Movement {
            degrees: pose.head.degrees * NECK_SHARE,
            metres: pose.head.metres * NECK_SHARE,
        };
        let at_neck = at_body * partly.transform_about(idle.body_rig.head_pivot);
        let mut above = Affine3A::IDENTITY;
        for (node, transform) in [(body, at_body), (neck, at_neck), (Some(head), at_head)] {
            node.into_iter().for_each(|node| {
                _ = moves
                    .insert(node, std::mem::replace(&mut above, transform).inverse() * transform)
            });
        }
    }
    moves
}

/// Returns about how far the file's vertices stray from ours, in metres.
pub fn animate(avatar: &Avatar, performance: Performance, scene: &mut Scene) -> f32 {
    let frames: Vec<_> = (0..performance.controls.len())
        .into_par_iter()
        .map(|f| moves_in(avatar, performance, f))
        .collect();
    let nodes = &avatar.model.nodes;
    for &node in frames[0].keys() {
        let parent = nodes.parents[node].and_then(|parent| nodes.world[parent]).unwrap_or_default();
        let to_rig = avatar.placement() * Affine3A::from_mat4(parent);
        let (scale, rotation, translation) = local_transform(&scene.nodes[node]);
        // An animated node may not have a matrix.
        if scene.nodes[node].as_object_mut().and_then(|keys| keys.shift_remove("matrix")).is_some()
        {
            scene.nodes[node]["scale"] = json!(scale.to_array());
            scene.nodes[node]["rotation"] = json!(rotation.to_array());
            scene.nodes[node]["translation"] = json!(translation.to_array());
        }
        let keys = frames.iter().map(|moves| to_rig.inverse() * moves[&node] * to_rig);
        let rotations =
            keys.clone().map(|key| (Quat::from_mat3a(&key.matrix3) * rotation).normalize());
        scene.animate(node, "rotation", rotations.flat_map(|key| key.to_array()), 4);
        let pivot = avatar.pivot(node);
        if frames.iter().any(|moves| moves[&node].transform_point3(pivot).distance(pivot) > 1e-5) {
            scene.animate(
                node,
                "translation",
                keys.flat_map(|key| key.transform_point3(translation).to_array()),
                3,
            );
        }
    }
    let checked = Vec::from_iter(
        evenly_spaced(frames.len(), CHECKED_FRAMES).filter(|_| !frames[0].is_empty()),
    );
    checked
        .into_par_iter()
        .map(|frame| error(avatar, performance, frame, &frames[frame]))
        .reduce(|| 0.0, f32::max)
}

/// We pose a turn as a straight line, and blend the neck between two transforms. Bones do neither.
fn error(
    avatar: &Avatar,
    Performance { face, controls, idle_motion, .. }: Performance,
    frame: usize,
    moves: &Moves,
) -> f32 {
    let mut ours = face.pose(&controls[frame]);
    let mut unskinned = ours.clone();
    for (control, &value) in
        face.rig().controls().iter().zip(&controls[frame]).filter(|pair| *pair.1 != 0.0)
    {
        let Some(drive) =
            avatar.binding.controls.get(&control.name).filter(|drive| !drive.turns.is_empty())
        else {
            continue;
        };
        let offsets = avatar
            .offsets(&Drive { morphs: Vec::new(), turns: drive.turns.clone() }, face.rig().rest());
        unskinned.iter_mut().zip(offsets).for_each(|(vertex, offset)| *vertex -= offset * value);
    }
    if let Some(idle) = idle_motion.filter(|_| avatar.binding.bones.is_some()) {
        idle.body_rig.apply(&idle.body_poses[frame], &mut ours);
    }
    let nodes = &avatar.model.nodes;
    let total = |node| {
        nodes
            .lineage(node)
            .filter_map(|n| moves.get(&n))
            .fold(Affine3A::IDENTITY, |below, above| *above * below)
    };
    let totals = Vec::from_iter((0..nodes.parents.len()).map(total));
    let skinned = unskinned.iter().zip(&avatar.model.node_weights).map(|(vertex, weights)| {
        weights
            .iter()
            .map(|&(node, weight)| totals[node].transform_point3(*vertex) * weight)
            .sum::<Vec3>()
    });
    skinned.zip(ours).map(|(theirs, ours)| theirs.distance(ours)).fold(0.0, f32::max)
}
