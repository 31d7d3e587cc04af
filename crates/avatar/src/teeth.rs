//! Makes the lower teeth and the tongue follow a jaw that leaves them behind.

use std::collections::BTreeMap;

use alive_math::{Triangle, components};
use alive_retarget::Lips;
use alive_rig_import::gltf_file::{Avatar, Drive};
use glam::Vec3;

use crate::mix::{Ingredient, Mixer};
use crate::own::Wired;
use crate::probe::MouthProbe;

// Places are in mouth widths from the mouth's centre.
const INSIDE: [Vec3; 2] = [Vec3::new(-1.0, -1.2, -2.4), Vec3::new(1.0, 0.9, 0.1)];
const HINGE: Vec3 = Vec3::new(0.0, 0.6, -1.8);
/// A piece is in the lower jaw if more than the second share of it is under the lips' line, and in
/// the upper if less than the first is. Any other is divided.
const LOWER_SHARES: [f32; 2] = [0.3, 0.8];
/// In a piece that is divided, these heights are surely in the lower jaw and in the upper.
const SURE_HEIGHTS: [f32; 2] = [-0.1, 0.25];
/// A vertex is left behind if it drops less than this share of what the chin does.
const STILL: f32 = 0.15;
/// The teeth follow already unless this share of the lower vertices is left behind.
const MIN_STILL_SHARE: f32 = 0.65;
/// A jaw at 1 opens about twice as far as speech does, and so as far as a maker's shape at this weight.
const MAX_WEIGHT: f32 = 4.0;
const MIN_REPRODUCED: f32 = 0.6;

/// Returns what the teeth must add to the jaw's control, and the avatar's own shapes in that.
pub fn follow_jaw(
    avatar: &Avatar,
    rest: &[Vec3],
    (lips, probe): (&Lips, &MouthProbe),
    jaw: &[Vec3],
    own: &[Wired],
) -> Option<(Wired, Vec<String>)> {
    let (drop, mut lower) = (-probe.chin().at(jaw).y, lower_vertices(avatar, rest, lips, probe));
    let count = lower.len() as f32;
    lower.retain(|&vertex| -jaw[vertex].y < STILL * drop);
    if drop < 0.05 * probe.width || lower.len() as f32 <= MIN_STILL_SHARE * count {
        return None;
    }
    let radians = drop / (probe.place(probe.chin().at(rest)) - HINGE).z;
    let turned = |&vertex: &usize| Vec3::X.cross(probe.place(rest[vertex]) - HINGE) * radians;
    let wanted = Vec::from_iter(lower.iter().map(turned));

    let ingredient = |wired: &Wired| {
        let offsets = wired.offsets(avatar, rest);
        let moves_skin = lips
            .skin
            .as_flattened()
            .iter()
            .any(|&v| offsets[v as usize].length() > 0.01 * probe.width);
        let shape = Vec::from_iter(lower.iter().flat_map(|&vertex| offsets[vertex].to_array()));
        (!moves_skin).then_some(Ingredient { shape, toll: 0.0, strain: 0.0, max: MAX_WEIGHT })
    };
    let (parts, ingredients): (Vec<&Wired>, Vec<_>) = own
        .iter()
        .filter(|wired| wired.is_unclaimed())
        .filter_map(|wired| Some((wired, ingredient(wired)?)))
        .unzip();
    let (weights, reproduced) = Mixer::new(ingredients).solve_sparsely(
        &Vec::from_iter(wanted.iter().flat_map(Vec3::to_array)),
        Vec::new(),
        0.2,
    );
    let (mut teeth, mut names) = (Wired::new("", Drive::default()), Vec::new());
    if reproduced < MIN_REPRODUCED {
        teeth.added = lower.iter().map(|&vertex| vertex as u32).zip(wanted).collect();
    }
    for (part, weight) in
        parts.into_iter().zip(weights).filter(|pair| pair.1 > 0.0 && reproduced >= MIN_REPRODUCED)
    {
        teeth.drive.add(&part.drive, weight);
        names.push(part.control.name.clone());
    }
    Some((teeth, names))
}

/// Returns the lower jaw's vertices, among the separate pieces that lie inside the mouth.
fn lower_vertices(avatar: &Avatar, rest: &[Vec3], lips: &Lips, probe: &MouthProbe) -> Vec<usize> {
    let welded = |vertex: usize| lips.welded[vertex] as usize;
    let triangles = avatar.model.parts.triangles.iter().map(|t| t.map(|v| lips.welded[v as usize]));
    let mut triangles = Vec::from_iter(triangles);
    let (ids, mut pieces) =
        (components(rest.len(), &triangles), BTreeMap::<u32, Vec<usize>>::new());
    (0..rest.len()).for_each(|vertex| pieces.entry(ids[welded(vertex)]).or_default().push(vertex));
    let place = |vertex: usize| probe.place(rest[vertex]);
    pieces
        .retain(|_, piece| piece.iter().all(|&v| place(v).clamp(INSIDE[0], INSIDE[1]) == place(v)));
    let mut is_lower = vec![None; rest.len()];
    for piece in pieces.values() {
        let under = piece.iter().filter(|&&v| place(v).y < 0.0).count() as f32 / piece.len() as f32;
        let side = |value: f32, [low, high]: [f32; 2]| {
            (value < low || value > high).then_some(value < low)
        };
        for &vertex in piece {
            let of_piece = side(under, LOWER_SHARES).map(|is_upper| !is_upper);
            is_lower[vertex] = of_piece.or(side(place(vertex).y, SURE_HEIGHTS));
        }
    }
    triangles.retain(|triangle| pieces.contains_key(&ids[triangle[0] as usize]));
    spread(&mut is_lower, &triangles);
    (0..rest.len()).filter(|&vertex| is_lower[welded(vertex)] == Some(true)).collect()
}

/// Gives each unsure vertex the side of the nearest sure one along the surface. So a tongue that
/// rises above the lips' line stays with its root.
fn spread(sides: &mut [Option<bool>], triangles: &[Triangle]) {
    loop {
        let reached = triangles.iter().flat_map(|corners| {
            let known = corners.iter().find_map(|&corner| sides[corner as usize]);
            corners.map(|corner| {
                known.filter(|_| sides[corner as usize].is_none()).map(|side| (corner, side))
            })
        });
        let reached = Vec::from_iter(reached.flatten());
        if reached.is_empty() {
            return;
        }
        reached.into_iter().for_each(|(corner, side)| sides[corner as usize] = Some(side));
    }
}
