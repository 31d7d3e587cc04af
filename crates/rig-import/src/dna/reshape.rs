//! Writes a reshaped rig back into its source file. Only the values that moved are changed.

use std::collections::BTreeSet;

use alive_math::{Surface, vertex_normals};
use alive_rig::Rig;
use glam::{Quat, Vec3};

use crate::dna::error::inconsistent;
use crate::dna::layers::{Mesh, Xyz};
use crate::dna::rig::BuiltLod;
use crate::dna::{Dna, DnaError};

impl Dna {
    /// Returns this file, with LOD 0's vertices, normals, joints and shapes from `reshaped`.
    ///
    /// Each vertex of a coarser LOD moves with the nearest point on LOD 0.
    pub fn reshaped(&self, reshaped: &Rig) -> Result<Vec<u8>, DnaError> {
        let (original, mut layers) = (self.build(0)?, self.layers.clone());
        let (before, after) = (original.rig.parts(), reshaped.parts());
        if (&before.meshes, before.joints.len()) != (&after.meshes, after.joints.len())
            || after.shapes.len() < before.shapes.len()
        {
            return Err(inconsistent("it is not the file that the rig was made from"));
        }
        for ((&stored, old), new) in original.joints.iter().zip(&before.joints).zip(&after.joints) {
            let shift = new.translation - old.translation;
            let shift = original.space.to_file_translation(shift, old.parent.is_none());
            add_to_entry(&mut layers.definition.translations, stored, shift);
        }
        for ((&(mesh, target), old), new) in
            original.shapes.iter().zip(&before.shapes).zip(&after.shapes)
        {
            let deltas = &mut layers.meshes[mesh].fields.targets[target].deltas;
            for (entry, (old, new)) in old.offsets.iter().zip(&new.offsets).enumerate() {
                add_to_entry(deltas, entry, original.space.to_file_vector(new - old));
            }
        }

        let shifts: Vec<Vec3> =
            reshaped.rest().iter().zip(original.rig.rest()).map(|(new, old)| new - old).collect();
        // The mouth is opened, so that no vertex of one lip is matched to the other lip.
        let open_mouth = |rig: &Rig| rig.pose(&rig.arkit_values(&[("jawOpen", 0.3)]));
        let lod0_surface = Surface::new(&open_mouth(&original.rig), &before.triangles);
        let mut moved_meshes = BTreeSet::new();
        let mut move_lod = |built: &BuiltLod, shifts: &[Vec3]| {
            let (rotations, mut start) = (normal_rotations(built, shifts), 0);
            for (&mesh, part) in built.meshes.iter().zip(&built.rig.parts().meshes) {
                let vertices = start..start + part.vertices as usize;
                start = vertices.end;
                if moved_meshes.insert(mesh) {
                    let mesh = &mut layers.meshes[mesh].fields;
                    move_mesh(mesh, built, &shifts[vertices.clone()], &rotations[vertices]);
                }
            }
        };
        move_lod(&original, &shifts);
        let lod_meshes = &self.layers.definition.lod_meshes;
        let mut seen_meshes = BTreeSet::from_iter(lod_meshes.indices(0));
        for lod in 1..self.layers.descriptor.lods.into() {
            if lod_meshes.indices(lod).iter().filter(|&mesh| seen_meshes.insert(mesh)).count() > 0 {
                let built = self.build(lod)?;
                let shift = |vertex: Vec3| {
                    lod0_surface
                        .as_ref()
                        .map_or(Vec3::ZERO, |s| s.nearest(vertex).surface_point.at(&shifts))
                };
                move_lod(&built, &Vec::from_iter(open_mouth(&built.rig).into_iter().map(shift)));
            }
        }
        Ok(self.with_layers(&layers))
    }
}

/// Adds `change` to one entry. Zeros are skipped, because adding 0 would turn a stored -0 into 0.
fn add_to_entry(lists: &mut Xyz, entry: usize, change: Vec3) {
    for (list, change) in lists.iter_mut().zip(change.to_array()) {
        if let Some(value) = list.get_mut(entry).filter(|_| change != 0.0) {
            *value += change;
        }
    }
}

/// Returns the rotation of the surface normal at each vertex, in the file's axes.
fn normal_rotations(built: &BuiltLod, shifts: &[Vec3]) -> Vec<Quat> {
    let moved =
        Vec::from_iter(built.rig.rest().iter().zip(shifts).map(|(vertex, shift)| vertex + shift));
    let [before, after] = [built.rig.rest(), &moved]
        .map(|vertices| vertex_normals(vertices, &built.rig.parts().triangles));
    let to_file = |normal: Vec3| built.space.to_file_vector(normal).try_normalize();
    let rotation = |(before, after): (Vec3, Vec3)| match (to_file(before), to_file(after)) {
        (Some(from), Some(to)) if from != to => Quat::from_rotation_arc(from, to),
        _ => Quat::IDENTITY,
    };
    before.into_iter().zip(after).map(rotation).collect()
}

fn move_mesh(mesh: &mut Mesh, built: &BuiltLod, shifts: &[Vec3], rotations: &[Quat]) {
    for (vertex, &shift) in shifts.iter().enumerate() {
        add_to_entry(&mut mesh.positions, vertex, built.space.to_file_vector(shift));
    }
    let mut rotated_normals = BTreeSet::new();
    for (&vertex, &normal) in mesh.corners[0].iter().zip(&mesh.corners[2]) {
        let component = |list: &Vec<f32>| list.get(normal as usize).copied().unwrap_or_default();
        let stored = Vec3::from_array(mesh.normals.each_ref().map(component));
        let rotation = rotations
            .get(vertex as usize)
            .filter(|&&rotation| rotated_normals.insert(normal) && rotation != Quat::IDENTITY);
        if let Some(rotation) = rotation {
            add_to_entry(&mut mesh.normals, normal as usize, *rotation * stored - stored);
        }
    }
}
