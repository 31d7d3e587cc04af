//! Finds an avatar's mouth, and turns and scales the avatar to life size, looking along +z.

use std::ops::Range;

use alive_math::{MM, centroid, vertex_areas};
use alive_retarget::{AnatomyError, DrawnMouth, LipSeam, Lips, Skin};
use alive_rig_import::gltf_file::{Avatar, Drive, Turn, entries};
use glam::{Mat3, Quat, Vec3};
use rayon::prelude::*;

use crate::hints;
use crate::own::Wired;

/// A mouth is left at its size if its seam is this long. The seam is a little shorter than the mouth.
const LIFE_SIZE: Range<f32> = 15.0 * MM..80.0 * MM;
const ADULT: Range<f32> = 30.0 * MM..65.0 * MM;
const ADULT_SEAM: f32 = 45.0 * MM;
/// The metres in a centimetre, a millimetre, a decimetre and an inch, and in a unit scaled twice.
const UNITS: [f32; 5] = [0.01, 0.001, 0.1, 0.0254, 100.0];
/// Skin that only stretches has less strain than this.
const MIN_STRAIN: f32 = 0.7;
/// This many shapes and this many bones are tried, besides those whose names suggest a jaw.
const MAX_GUESSES: usize = 10;
/// A face within this angle of an axis is taken to look along it.
const SNAP_DEGREES: f32 = 15.0;
const TRIAL_RADIANS: f32 = 0.1;

/// Returns the avatar at rest and with the drive applied, as it is placed now.
fn poses(avatar: &Avatar, opener: &Drive) -> [Vec<Vec3>; 2] {
    let shut = avatar.rest();
    let open =
        avatar.offsets(opener, &shut).iter().zip(&shut).map(|(offset, p)| p + offset).collect();
    [shut, open]
}

/// Places the avatar, and returns the poses in their new places.
fn move_to(
    avatar: &mut Avatar,
    rotation: Quat,
    scale: f32,
    poses: [Vec<Vec3>; 2],
) -> [Vec<Vec3>; 2] {
    (avatar.binding.rotation_xyzw, avatar.binding.scale) = (rotation.to_array(), scale);
    let placement = avatar.placement();
    poses.map(|pose| pose.iter().map(|&vertex| placement.transform_point3(vertex)).collect())
}

/// Returns `None` if the drive parts no lips. Otherwise the avatar is placed, if they can be traced.
pub fn place(
    avatar: &mut Avatar,
    opener: &Drive,
    min_strain: f32,
) -> Option<Result<Lips, AnatomyError>> {
    move_to(avatar, Quat::IDENTITY, 1.0, Default::default());
    let [shut, open] = poses(avatar, opener);
    let moved = Vec::from_iter(
        shut.iter()
            .zip(&open)
            .filter(|(from, to)| from != to)
            .map(|(from, to)| (*from, from.distance(*to))),
    );
    let size = moved.iter().fold(0.0, |size, (vertex, _)| vertex.distance(moved[0].0).max(size));
    if size == 0.0 {
        return None;
    }
    let skin = Skin::find(&shut, &open, &avatar.model.parts.triangles, 1e-5 * size).triangles;
    let seam = LipSeam::find(&shut, &open, &skin).filter(|seam| seam.strain > min_strain)?;
    // A jaw moves skin well to one side of the lips. A cartoon's lips may part evenly, or upward.
    let has_jaw = (centroid(moved) - seam.centre).dot(seam.down) > 0.2 * seam.length;
    let up = if has_jaw || seam.down.y < 0.0 { -seam.down } else { seam.down };
    // A jaw also swings back, so two axes can be near to its direction. glTF's own up is tried first.
    let axes = [Vec3::Y, Vec3::Z, Vec3::X].into_iter().filter(|axis| axis.dot(up).abs() > 0.5);
    let (forward, mut outcome) = (seam.forward(&shut, &skin), None);
    for axis in axes.map(|axis| axis * axis.dot(up).signum()) {
        let [shut, open] = move_to(
            avatar,
            rotation(axis, forward),
            scale(seam.length),
            [shut.clone(), open.clone()],
        );
        outcome = Some(Lips::find(&shut, &open, &avatar.model.parts.triangles));
        if matches!(outcome, Some(Ok(_))) {
            break;
        }
    }
    outcome
}

/// Places an avatar whose mouth has no opening.
pub fn place_drawn(avatar: &mut Avatar, opener: &Drive) -> Option<Lips> {
    move_to(avatar, Quat::IDENTITY, 1.0, Default::default());
    let [shut, open] = poses(avatar, opener);
    let mouth = DrawnMouth::find(&shut, &open, &avatar.model.parts.triangles)?;
    let [shut, open] =
        move_to(avatar, rotation(Vec3::Y, mouth.forward), scale(mouth.width), [shut, open]);
    Lips::find_drawn(&shut, &open, &avatar.model.parts.triangles)
}

/// Many a shape stretches something, so only a name can say that one of them is a drawn mouth's.
pub fn search_drawn(avatar: &mut Avatar, own: &[Wired]) -> Option<Lips> {
    let hinted = own
        .iter()
        .filter_map(|wired| Some((hints::opener_rank(&wired.control.name)?, &wired.drive)));
    let mut hinted = Vec::from_iter(hinted);
    hinted.sort_by_key(|(rank, _)| *rank);
    hinted.iter().take(MAX_GUESSES).find_map(|(_, opener)| place_drawn(avatar, opener))
}

/// Tries the likeliest shapes and then the likeliest bones, until one parts the lips.
pub fn search(avatar: &mut Avatar, own: &[Wired]) -> Option<Result<Lips, AnatomyError>> {
    move_to(avatar, Quat::IDENTITY, 1.0, Default::default());
    let rest = avatar.rest();
    let areas = vertex_areas(&rest, &avatar.model.parts.triangles);
    let swept = |wired: &Wired| {
        wired
            .offsets(avatar, &rest)
            .iter()
            .zip(&areas)
            .map(|(offset, area)| offset.length() * area)
            .sum::<f32>()
    };
    let rank = |wired: &Wired| hints::opener_rank(&wired.control.name).unwrap_or(usize::MAX);
    let mut shapes: Vec<_> = own
        .par_iter()
        .filter(|wired| wired.is_unclaimed())
        .map(|wired| (wired, swept(wired)))
        .filter(|pair| pair.1 > 0.0)
        .collect();
    shapes.sort_by(|a, b| rank(a.0).cmp(&rank(b.0)).then(b.1.total_cmp(&a.1)));
    let hinted = shapes.iter().filter(|pair| rank(pair.0) < usize::MAX).count().min(MAX_GUESSES);
    let halved = |pair: &(&Wired, f32)| {
        let mut drive = Drive::default();
        drive.add(&pair.0.drive, 0.5);
        drive
    };
    let shapes = Vec::from_iter(shapes.iter().take(hinted + MAX_GUESSES).map(halved));
    let (named_bones, other_bones) = bone_guesses(avatar, &rest, &areas);
    let mut failure = None;
    for opener in
        shapes[..hinted].iter().chain(&named_bones).chain(&shapes[hinted..]).chain(&other_bones)
    {
        match place(avatar, opener, MIN_STRAIN) {
            Some(Ok(lips)) => return Some(Ok(lips)),
            outcome => failure = failure.or(outcome),
        }
    }
    failure
}

/// Returns turns of the bones that are named as a jaw, and of the highest others.
fn bone_guesses(avatar: &Avatar, rest: &[Vec3], areas: &[f32]) -> (Vec<Drive>, Vec<Drive>) {
    let (json, mut sums) =
        (&avatar.model.document.json, vec![(Vec3::ZERO, 0.0); avatar.model.nodes.world.len()]);
    for ((weights, vertex), area) in avatar.model.node_weights.iter().zip(rest).zip(areas) {
        for &(node, weight) in weights {
            sums[node] = (sums[node].0 + vertex * weight * area, sums[node].1 + weight * area);
        }
    }
    let joints = entries(&json["skins"]).iter().flat_map(|skin| entries(&skin["joints"]));
    let mut joints = Vec::from_iter(joints.filter_map(|joint| Some(joint.as_u64()? as usize)));
    joints.retain(|&joint| sums.get(joint).is_some_and(|sum| sum.1 > 0.0));
    let centre = |joint: usize| sums[joint].0 / sums[joint].1;
    joints.sort_by(|&a, &b| centre(b).y.total_cmp(&centre(a).y).then(a.cmp(&b)));
    joints.dedup();
    let vrm_jaw = avatar.model.vrm().and_then(|vrm| vrm.bone("jaw"));
    let is_jaw = |&joint: &usize| {
        vrm_jaw == Some(joint)
            || hints::is_jaw_bone(json["nodes"][joint]["name"].as_str().unwrap_or_default())
    };
    let turn = |&node: &usize| {
        // A jaw reaches forward from its hinge, so this axis turns it downward.
        let axis = Vec3::Y.cross(centre(node) - avatar.pivot(node)).try_normalize()?;
        Some(Drive {
            morphs: Vec::new(),
            turns: vec![Turn { node, radians: (axis * TRIAL_RADIANS).into() }],
        })
    };
    let (named, others): (Vec<_>, Vec<_>) = joints.into_iter().partition(is_jaw);
    [named, others].map(|joints| joints.iter().take(MAX_GUESSES).filter_map(turn).collect()).into()
}

fn nearest_axis(direction: Vec3) -> Vec3 {
    let axis = Vec3::AXES[direction.abs().max_position()];
    axis * direction.dot(axis).signum()
}

fn rotation(up: Vec3, forward: Vec3) -> Quat {
    let forward = forward.reject_from_normalized(up).normalize_or(up.any_orthonormal_vector());
    let is_aligned = forward.angle_between(nearest_axis(forward)) < SNAP_DEGREES.to_radians();
    let forward = if is_aligned { nearest_axis(forward) } else { forward };
    Quat::from_mat3(&Mat3::from_cols(up.cross(forward), up, forward).transpose())
}

fn scale(seam_length: f32) -> f32 {
    let unit = UNITS.into_iter().find(|unit| ADULT.contains(&(unit * seam_length)));
    if LIFE_SIZE.contains(&seam_length) { 1.0 } else { unit.unwrap_or(ADULT_SEAM / seam_length) }
}
