//! The stand-in's 50 meshes.

use alive_math::point_normals;
use alive_rig::RigParts;
use alive_rig_import::dna::layers::{Mesh, Target};
use glam::Vec3;
use rayon::prelude::*;

use super::controls::{CHANNELS, Inputs, input_of_channel};
use super::joints::Skeleton;
use super::piece::Piece;
use super::{CM_PER_METRE, EYE_HEIGHT, LODS, xyz};

/// The meshes of LOD 0: name, points, and the built-in head's meshes that each is made of.
const FINEST: [(&str, usize, &[&str]); 9] = [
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
const TARGET_POINTS: usize = 3300;
/// The channels of the teeth's and the tongue's controls, and of the first PSDs.
const TEETH_CHANNELS: std::ops::Range<usize> = 219..295;
/// Corners of the head that share their point with another, as along a seam of the UVs.
const SEAM_CORNERS: u32 = 359;

pub(super) fn levels<'a>(
    fine: &'a RigParts,
    coarse: &'a RigParts,
) -> Vec<Vec<(&'static str, Piece<'a>)>> {
    let level = |lod: usize| {
        let count = match lod {
            0 => FINEST.len(),
            _ => 5 + usize::from(lod + 1 < LODS),
        };
        let piece =
            |(number, &(name, points, made_of)): (usize, &(&'static str, usize, &[&str]))| {
                let head = if (lod, number) == (0, 0) { fine } else { coarse };
                let piece = if made_of.is_empty() {
                    Piece::hidden(head, number)
                } else {
                    Piece::of(head, made_of)
                };
                (name, piece.refined(if lod == 0 { points } else { 0 }))
            };
        FINEST[..count].iter().enumerate().map(piece).collect()
    };
    (0..LODS).map(level).collect()
}

pub(super) fn mesh(
    name: &str,
    lod: usize,
    piece: &Piece,
    skeleton: &Skeleton,
    inputs: &Inputs,
) -> Mesh {
    let (points, count) = (&piece.positions, piece.positions.len() as u32);
    let (channels, seam) = match (name, lod) {
        ("head", 0) => (0..CHANNELS, SEAM_CORNERS),
        ("teeth", 0) => (TEETH_CHANNELS, 0),
        _ => (0..0, 0),
    };
    let corner_points = Vec::from_iter((0..count).chain(0..seam));
    let face = |(number, triangle): (usize, &[u32; 3])| {
        triangle
            .map(|point| if point < seam && number % 2 == 0 { count + point } else { point })
            .into()
    };
    let weights =
        |point: usize| skeleton.weights(points[point], &piece.influences(point), name == "head");
    Mesh {
        positions: xyz(points.iter().map(|point| (point + EYE_HEIGHT) * CM_PER_METRE)),
        uvs: [0, 1].map(|axis| {
            corner_points.iter().map(|&p| 0.5 + 2.0 * points[p as usize][axis]).collect()
        }),
        normals: xyz(point_normals(points, &piece.triangles).iter().copied()),
        corners: [corner_points.clone(), (0..count + seam).collect(), corner_points],
        faces: piece.triangles.iter().enumerate().map(face).collect(),
        most_influences: 12,
        skin: (0..points.len()).into_par_iter().map(weights).collect(),
        targets: channels
            .into_par_iter()
            .map(|channel| target(piece, inputs, channel, name == "head"))
            .collect(),
    }
}

fn target(piece: &Piece, inputs: &Inputs, channel: usize, is_skin: bool) -> Target {
    let input = usize::from(input_of_channel(channel));
    let (bump, mut offsets) = (inputs.bumps[input], piece.offsets(&inputs.built_in[input]));
    let mut near = Vec::from_iter(0..offsets.len());
    let count = if is_skin { TARGET_POINTS } else { TARGET_POINTS / 10 };
    let distance = |point: &usize| piece.positions[*point].distance_squared(bump.centre);
    near.select_nth_unstable_by(count, |a, b| distance(a).total_cmp(&distance(b)));
    near[..count]
        .iter()
        .for_each(|&point| offsets[point] += bump.push * bump.height(piece.positions[point]));
    let moved = (0..).zip(&offsets).filter(|(_, offset)| **offset != Vec3::ZERO);
    Target {
        deltas: xyz(moved.clone().map(|(_, offset)| offset * CM_PER_METRE)),
        positions: moved.map(|(point, _)| point).collect(),
        channel: channel as u16,
    }
}
