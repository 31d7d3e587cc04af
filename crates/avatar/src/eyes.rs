//! Finds the shapes that shut an avatar's eyes, and the bones or expressions that turn them.

use alive_math::centroid;
use alive_rig_import::gltf_file::{Avatar, Drive, Turn};
use glam::Vec3;
use rayon::prelude::*;

use crate::bones::bone_name;
use crate::hints;
use crate::own::Wired;
use crate::probe::MouthProbe;

/// Each side's name, and the sign of x there.
pub const SIDES: [(&str, f32); 2] = [("Left", 1.0), ("Right", -1.0)];
pub const DIRECTIONS: [&str; 4] = ["In", "Out", "Up", "Down"];
const GAZE_DEGREES: [f32; 4] = [30.0, 30.0, 25.0, 25.0];
/// Under this range an eye's turn cannot be measured.
const MIN_GAZE_DEGREES: f32 = 8.0;
// Lengths are in mouth widths.
const MIN_EYE_HEIGHT: f32 = 0.5;
/// A lid drops at least this far, and at least this share of the radius of the skin that moves.
const MIN_DROP: f32 = 0.1;
const MIN_DROP_TO_RADIUS: f32 = 0.8;

/// How a shape moves the upper face on one side.
struct Lid {
    drop: f32,
    radius: f32,
    motion: f32,
}

/// Returns each side's blink and its shape's name. One that shuts both eyes gives half to each.
pub fn find_blinks(
    avatar: &Avatar,
    rest: &[Vec3],
    probe: &MouthProbe,
    skin: &[u32],
    own: &[Wired],
) -> [Option<(Drive, String)>; 2] {
    let measure = |wired: &Wired| {
        let (offsets, is_hinted) =
            (wired.offsets(avatar, rest), hints::is_blink(&wired.control.name));
        let lids = SIDES.map(|(_, side)| {
            // A cartoon's eyes may be separate from its skin.
            let vertices =
                if is_hinted { Vec::from_iter(0..rest.len() as u32) } else { skin.into() };
            let moved = vertices
                .iter()
                .map(|&v| (probe.place(rest[v as usize]), offsets[v as usize] / probe.width));
            let moved = Vec::from_iter(moved.filter(|(p, offset)| {
                p.y > MIN_EYE_HEIGHT && side * p.x > 0.0 && *offset != Vec3::ZERO
            }));
            let weighted = || moved.iter().map(|(place, offset)| (*place, offset.length_squared()));
            let centre = centroid(weighted());
            Lid {
                drop: moved.iter().map(|(_, offset)| -offset.y).fold(0.0, f32::max),
                radius: centroid(
                    weighted().map(|(place, weight)| ((place - centre).powf(2.0), weight)),
                )
                .element_sum()
                .sqrt(),
                motion: moved.iter().map(|(_, offset)| offset.length()).fold(0.0, f32::max),
            }
        });
        let moves_mouth = probe.describe(&offsets, 1.0).iter().any(|length| length.abs() > 0.03);
        (is_hinted || !moves_mouth).then_some((is_hinted, lids))
    };
    let unclaimed = own.par_iter().filter(|wired| wired.is_unclaimed());
    let shapes: Vec<_> = unclaimed.filter_map(|wired| Some((wired, measure(wired)?))).collect();
    [0, 1].map(|side| {
        let candidates = shapes.iter().filter_map(|(wired, (is_hinted, lids))| {
            let (lid, is_one_sided) =
                (&lids[side], lids[1 - side].motion < 0.3 * lids[side].motion);
            let is_lid = lid.drop > MIN_DROP && lid.drop > MIN_DROP_TO_RADIUS * lid.radius;
            let is_this_side = lid.motion > MIN_DROP.max(0.3 * lids[1 - side].motion);
            (is_this_side && (*is_hinted || is_lid))
                .then_some((wired, (*is_hinted, is_one_sided, lid.drop)))
        });
        let (wired, (_, is_one_sided, _)) =
            candidates.max_by(|a, b| a.1.partial_cmp(&b.1).unwrap_or(std::cmp::Ordering::Equal))?;
        let mut drive = Drive::default();
        drive.add(&wired.drive, if is_one_sided { 1.0 } else { 0.5 });
        Some((drive, wired.control.name.clone()))
    })
}

/// Returns the bone under the head that holds one side's eyeball and no skin.
pub fn find_eye_bone(
    avatar: &Avatar,
    rest: &[Vec3],
    probe: &MouthProbe,
    skin: &[u32],
    (name, side): (&str, f32),
) -> Option<usize> {
    let (head, nodes) = (avatar.binding.bones?.head, &avatar.model.nodes);
    let is_eye = |&node: &usize| {
        let place = probe.place(avatar.pivot(node));
        let is_placed = place.y > MIN_EYE_HEIGHT && side * place.x > 0.1;
        is_placed && node != head && nodes.lineage(node).any(|above| above == head) && {
            let shares = avatar.shares(node);
            let held = Vec::from_iter(
                (0..rest.len()).filter(|&v| shares[v] > 0.5).map(|v| probe.place(rest[v]) - place),
            );
            // With no name to go by, the bone must be in the middle of a ball of an eye's size.
            let is_ball = held.iter().all(|p| (0.1..0.45).contains(&p.length()))
                && place.y < 2.0
                && place.x.abs() < 1.0;
            !held.is_empty()
                && (is_ball || hints::is_eye_bone(&bone_name(avatar, node)))
                && skin.iter().all(|&v| shares[v as usize] < 0.5)
        }
    };
    let declared =
        avatar.model.vrm().and_then(|vrm| vrm.bone(&format!("{}Eye", name.to_lowercase())));
    let highest =
        || (0..nodes.parents.len()).filter(is_eye).min_by_key(|&node| nodes.lineage(node).count());
    declared.filter(|&node| avatar.shares(node).iter().any(|&share| share > 0.5)).or_else(highest)
}

/// Returns the turns of an eye bone in each of [`DIRECTIONS`].
pub fn gaze_turns(avatar: &Avatar, node: usize, side: f32) -> [Drive; 4] {
    let degrees = avatar.model.vrm().and_then(|vrm| vrm.gaze_degrees()).unwrap_or(GAZE_DEGREES);
    let axes = [Vec3::Y * -side, Vec3::Y * side, Vec3::NEG_X, Vec3::X];
    [0, 1, 2, 3].map(|n| {
        let radians = axes[n] * degrees[n].clamp(MIN_GAZE_DEGREES, GAZE_DEGREES[n]).to_radians();
        Drive { morphs: Vec::new(), turns: vec![Turn { node, radians: radians.into() }] }
    })
}

/// Returns one eye's half of VRM's gaze expressions, in each of [`DIRECTIONS`].
pub fn gaze_expressions(own: &[Wired], side: f32) -> [Drive; 4] {
    let [inward, outward] =
        if side > 0.0 { ["lookRight", "lookLeft"] } else { ["lookLeft", "lookRight"] };
    [inward, outward, "lookUp", "lookDown"].map(|name| {
        let mut drive = Drive::default();
        own.iter()
            .filter(|wired| wired.control.name == name)
            .for_each(|wired| drive.add(&wired.drive, 0.5));
        drive
    })
}
