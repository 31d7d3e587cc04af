//! Writing a reshaped rig into the file that it came from. Only numbers that moved are changed.

use std::collections::BTreeSet;

use alive_math::{Surface, point_normals};
use alive_rig::Rig;
use glam::{Quat, Vec3};

use crate::dna::error::inconsistent;
use crate::dna::layers::{Mesh, Xyz};
use crate::dna::rig::Built;
use crate::dna::{Dna, DnaError};

impl Dna {
    /// This file with the points, normals, joints and shapes of `theirs`, which is its LOD 0 reshaped.
    ///
    /// The meshes of coarser LODs move as the nearest place on LOD 0 does.
    pub fn reshaped(&self, theirs: &Rig) -> Result<Vec<u8>, DnaError> {
        let (stock, mut layers) = (self.build(0)?, self.layers.clone());
        let (before, after) = (stock.rig.parts(), theirs.parts());
        if (&before.meshes, before.joints.len(), before.shapes.len())
            != (&after.meshes, after.joints.len(), after.shapes.len())
        {
            return Err(inconsistent("it is not the file that the rig was made from"));
        }
        for ((&stored, old), new) in stock.joints.iter().zip(&before.joints).zip(&after.joints) {
            let shift = stock
                .space
                .stored_translation(new.translation - old.translation, old.parent.is_none());
            add(&mut layers.definition.translations, stored, shift);
        }
        for ((&(mesh, target), old), new) in
            stock.shapes.iter().zip(&before.shapes).zip(&after.shapes)
        {
            let deltas = &mut layers.meshes[mesh].fields.targets[target].deltas;
            for (entry, (old, new)) in old.offsets.iter().zip(&new.offsets).enumerate() {
                add(deltas, entry, stock.space.stored_point(new - old));
            }
        }

        let shifts: Vec<Vec3> =
            theirs.rest().iter().zip(stock.rig.rest()).map(|(new, old)| new - old).collect();
        // With the mouth open, so that no point of one lip finds the other.
        let parted = |rig: &Rig| rig.pose(&rig.arkit_values(&[("jawOpen", 0.3)]));
        let finest = Surface::new(&parted(&stock.rig), &before.triangles);
        let mut done = BTreeSet::new();
        let mut move_level = |level: &Built, shifts: &[Vec3]| {
            let (turns, mut start) = (normal_turns(level, shifts), 0);
            for (&mesh, part) in level.meshes.iter().zip(&level.rig.parts().meshes) {
                let points = start..start + part.points as usize;
                start = points.end;
                if done.insert(mesh) {
                    move_mesh(
                        &mut layers.meshes[mesh].fields,
                        level,
                        &shifts[points.clone()],
                        &turns[points],
                    );
                }
            }
        };
        move_level(&stock, &shifts);
        let lod_meshes = &self.layers.definition.lod_meshes;
        let mut seen = BTreeSet::from_iter(lod_meshes.of(0));
        for lod in 1..self.layers.descriptor.lods.into() {
            if lod_meshes.of(lod).iter().filter(|&mesh| seen.insert(mesh)).count() > 0 {
                let level = self.build(lod)?;
                let shift = |point: Vec3| {
                    finest.as_ref().map_or(Vec3::ZERO, |s| s.nearest(point).address.at(&shifts))
                };
                move_level(&level, &Vec::from_iter(parted(&level.rig).into_iter().map(shift)));
            }
        }
        Ok(self.with_layers(&layers))
    }
}

/// Adding 0 would turn a stored -0 into 0.
fn add(lists: &mut Xyz, entry: usize, change: Vec3) {
    for (list, change) in lists.iter_mut().zip(change.to_array()) {
        list.get_mut(entry)
            .filter(|_| change != 0.0)
            .into_iter()
            .for_each(|value| *value += change);
    }
}

/// How the surface turned at each point, in the file's axes.
fn normal_turns(level: &Built, shifts: &[Vec3]) -> Vec<Quat> {
    let moved =
        Vec::from_iter(level.rig.rest().iter().zip(shifts).map(|(point, shift)| point + shift));
    let [before, after] = [level.rig.rest(), &moved]
        .map(|points| point_normals(points, &level.rig.parts().triangles));
    let turn = |(before, after): (Vec3, Vec3)| match [before, after]
        .map(|normal| level.space.stored_point(normal).try_normalize())
    {
        [Some(from), Some(to)] if from != to => Quat::from_rotation_arc(from, to),
        _ => Quat::IDENTITY,
    };
    before.into_iter().zip(after).map(turn).collect()
}

fn move_mesh(mesh: &mut Mesh, level: &Built, shifts: &[Vec3], turns: &[Quat]) {
    for (point, &shift) in shifts.iter().enumerate() {
        add(&mut mesh.positions, point, level.space.stored_point(shift));
    }
    let mut turned = BTreeSet::new();
    for (&point, &normal) in mesh.corners[0].iter().zip(&mesh.corners[2]) {
        let stored = mesh
            .normals
            .each_ref()
            .map(|list| list.get(normal as usize).copied().unwrap_or_default());
        let turn = turns
            .get(point as usize)
            .filter(|&&turn| turned.insert(normal) && turn != Quat::IDENTITY);
        if let Some(turn) = turn {
            let stored = Vec3::from_array(stored);
            add(&mut mesh.normals, normal as usize, *turn * stored - stored);
        }
    }
}
