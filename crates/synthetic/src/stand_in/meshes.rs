//! The stand-in's 50 meshes.

use alive_math::vertex_normals;
use alive_rig::RigParts;
use alive_rig_import::dna::layers::{Mesh, Target};
use glam::Vec3;
use rayon::prelude::*;

use super::controls::{Inputs, input_of_channel};
use super::joints::Skeleton;
use super::layout::{CM_PER_METRE, EYE_HEIGHT, LODS, xyz};
use super::submesh::Submesh;
use crate::sizes::{SHAPE_VERTICES, SHAPES};

/// Each mesh of LOD 0 has a name, a vertex count, and source meshes in the built-in head.
const LOD0_MESHES: [(&str, usize, &[&str]); 9] = [
    ("head", 24_049, &["skin", "ears"]),
    ("teeth", 4246, &["teeth", "tongue"]),
    ("saliva", 660, &[]),
    ("eyeLeft", 770, &["eye_left"]),
    ("eyeRight", 770, &["eye_right"]),
    ("eyeshell", 552, &[]),
    ("eyelashes", 2144, &[]),
    ("eyeEdge", 268, &[]),
    ("cartilage", 386, &[]),
];
/// The blend shape channels that move the teeth mesh: teeth and tongue controls, and the first PSDs.
const TEETH_CHANNELS: std::ops::Range<usize> = 219..295;
/// This many of the head's vertices get a second UV corner, to imitate a UV seam.
const SEAM_CORNERS: u32 = 359;

pub(super) fn build_lods<'a>(
    fine: &'a RigParts,
    coarse: &'a RigParts,
) -> Vec<Vec<(&'static str, Submesh<'a>)>> {
    let level = |lod: usize| {
        let count = match lod {
            0 => LOD0_MESHES.len(),
            _ => 5 + usize::from(lod + 1 < LODS),
        };
        let submesh = |index: usize| {
            let (name, vertices, sources) = LOD0_MESHES[index];
            let head = if (lod, index) == (0, 0) { fine } else { coarse };
            let submesh = match sources {
                [] => Submesh::placeholder(head, index),
                _ => Submesh::new(head, sources),
            };
            (name, submesh.refined(if lod == 0 { vertices } else { 0 }))
        };
        (0..count).map(submesh).collect()
    };
    (0..LODS).map(level).collect()
}

pub(super) fn build_mesh(
    name: &str,
    lod: usize,
    submesh: &Submesh,
    skeleton: &Skeleton,
    inputs: &Inputs,
) -> Mesh {
    let (vertices, count) = (&submesh.positions, submesh.positions.len() as u32);
    let (channels, seam) = match (name, lod) {
        ("head", 0) => (0..SHAPES, SEAM_CORNERS),
        ("teeth", 0) => (TEETH_CHANNELS, 0),
        _ => (0..0, 0),
    };
    let corners = Vec::from_iter((0..count).chain(0..seam));
    let face = |(index, triangle): (usize, &[u32; 3])| {
        triangle
            .map(|vertex| if vertex < seam && index % 2 == 0 { count + vertex } else { vertex })
            .into()
    };
    let weights = |vertex: usize| {
        skeleton.weights(vertices[vertex], &submesh.influences(vertex), name == "head")
    };
    Mesh {
        positions: xyz(vertices.iter().map(|vertex| (vertex + EYE_HEIGHT) * CM_PER_METRE)),
        uvs: [0, 1]
            .map(|axis| corners.iter().map(|&p| 0.5 + 2.0 * vertices[p as usize][axis]).collect()),
        normals: xyz(vertex_normals(vertices, &submesh.triangles).iter().copied()),
        corners: [corners.clone(), (0..count + seam).collect(), corners],
        faces: submesh.triangles.iter().enumerate().map(face).collect(),
        max_influences: 12,
        skin: (0..vertices.len()).into_par_iter().map(weights).collect(),
        targets: channels
            .into_par_iter()
            .map(|channel| build_target(submesh, inputs, channel, name == "head"))
            .collect(),
    }
}

fn build_target(submesh: &Submesh, inputs: &Inputs, channel: usize, is_skin: bool) -> Target {
    let input = usize::from(input_of_channel(channel));
    let (bump, mut offsets) = (inputs.bumps[input], submesh.offsets(&inputs.built_in[input]));
    let mut nearest = Vec::from_iter(0..offsets.len());
    let count = if is_skin { SHAPE_VERTICES } else { SHAPE_VERTICES / 10 };
    let distance = |vertex: &usize| submesh.positions[*vertex].distance_squared(bump.centre);
    nearest.select_nth_unstable_by(count, |a, b| distance(a).total_cmp(&distance(b)));
    for &vertex in &nearest[..count] {
        offsets[vertex] += bump.offset * bump.falloff(submesh.positions[vertex]);
    }
    let moved = (0..).zip(&offsets).filter(|(_, offset)| **offset != Vec3::ZERO);
    Target {
        deltas: xyz(moved.clone().map(|(_, offset)| offset * CM_PER_METRE)),
        positions: moved.map(|(vertex, _)| vertex).collect(),
        channel: channel as u16,
    }
}
