//! Builds a validated rig, in the rig's units and axes, from one level of detail (LOD) of a file.

use std::collections::{BTreeMap, BTreeSet};

use alive_rig::{
    BlendShape, Influence, JOINT_CHANNELS, Joint, JointGroup, MeshPart, Rig, RigParts,
};
use glam::{Vec2, Vec3};

use crate::dna::error::inconsistent;
use crate::dna::inputs::{Inputs, Source, gui_curves};
use crate::dna::layers::{Mesh, text};
use crate::dna::space::{Space, vectors};
use crate::dna::{Dna, DnaError};

/// A rig, with the file's index for each of its meshes, shapes and joints.
pub(crate) struct BuiltLod {
    pub rig: Rig,
    pub space: Space,
    pub meshes: Vec<usize>,
    /// The mesh index and the target index of each blend shape.
    pub shapes: Vec<(usize, usize)>,
    pub joints: Vec<usize>,
}

struct Builder<'a> {
    dna: &'a Dna,
    lod: usize,
    space: Space,
    inputs: Inputs,
    /// The rig's index for each of the file's joints.
    joint_indices: Vec<u32>,
    parts: RigParts,
    shapes: Vec<(usize, usize)>,
}

impl Dna {
    /// Builds a rig from all the meshes of a level of detail. Level 0 is the finest.
    pub fn rig(&self, lod: usize) -> Result<Rig, DnaError> {
        Ok(self.build(lod)?.rig)
    }

    pub(crate) fn build(&self, lod: usize) -> Result<BuiltLod, DnaError> {
        if let Some(feature) = self.unsupported {
            return Err(DnaError::NotEvaluated(feature));
        }
        // Files disagree on whether "right" is the character's or the viewer's, so check which side
        // the joints named `_L_` and `_R_` are on.
        let built = self.build_in_space(lod, Space::new(self, false)?)?;
        let side_score = |(joint, transform): (&Joint, glam::Affine3A)| {
            (f32::from(joint.name.contains("_L_")) - f32::from(joint.name.contains("_R_")))
                * transform.translation.x
        };
        let joints = built.rig.parts().joints.iter().zip(built.rig.joint_rest_transforms());
        let has_right_axis = self.layers.descriptor.axes.contains(&1);
        if has_right_axis && joints.map(side_score).sum::<f32>() < 0.0 {
            self.build_in_space(lod, Space::new(self, true)?)
        } else {
            Ok(built)
        }
    }

    fn build_in_space(&self, lod: usize, space: Space) -> Result<BuiltLod, DnaError> {
        let joints = parents_first(&self.layers.definition.parents)?;
        let mut joint_indices = vec![0; joints.len()];
        (0..).zip(&joints).for_each(|(index, &stored)| joint_indices[stored] = index);
        let (inputs, parts) = (Inputs::new(&self.layers)?, RigParts::default());
        let mut builder =
            Builder { dna: self, lod, space, inputs, joint_indices, parts, shapes: Vec::new() };
        builder.add_joints(&joints)?;
        builder.add_groups()?;
        let meshes = self.layers.definition.lod_meshes.indices(lod);
        let meshes = BTreeSet::from_iter(meshes.iter().map(|&mesh| usize::from(mesh)));
        let shape_sources = builder.shape_sources()?;
        meshes.iter().try_for_each(|&mesh| builder.add_mesh(mesh, &shape_sources))?;
        builder.parts.uvs.finish(builder.parts.triangles.len());

        let Builder { space, inputs: Inputs { controls, products, .. }, parts, shapes, .. } =
            builder;
        let parts = RigParts { controls, products, gui: gui_curves(&self.layers)?, ..parts };
        let rig = Rig::new(parts).map_err(inconsistent)?;
        Ok(BuiltLod { rig, space, meshes: meshes.into_iter().collect(), shapes, joints })
    }
}

fn parents_first(parents: &[u16]) -> Result<Vec<usize>, DnaError> {
    let (mut order, mut is_placed) = (Vec::new(), vec![false; parents.len()]);
    for mut joint in 0..parents.len() {
        let mut ancestors = Vec::new();
        while !*is_placed.get(joint).ok_or_else(|| inconsistent("a joint's parent is missing"))? {
            is_placed[joint] = true;
            ancestors.push(joint);
            joint = parents[joint].into();
        }
        // A cycle puts a child before its parent, which `Rig::new` then rejects.
        order.extend(ancestors.into_iter().rev());
    }
    Ok(order)
}

/// Returns how many leading entries of a list this level of detail uses.
fn used_count(counts: &[u16], lod: usize, length: usize) -> Result<usize, DnaError> {
    let count = counts.get(lod).map(|&count| usize::from(count)).or((length == 0).then_some(0));
    let too_short = || inconsistent("a list is too short for its LOD");
    count.filter(|&count| count <= length).ok_or_else(too_short)
}

impl Builder<'_> {
    fn joint_index(&self, stored: usize) -> Result<u32, DnaError> {
        let index = self.joint_indices.get(stored).copied();
        index.ok_or_else(|| inconsistent("it names a missing joint"))
    }

    fn add_joints(&mut self, order: &[usize]) -> Result<(), DnaError> {
        let definition = &self.dna.layers.definition;
        let (translations, rotations) =
            (vectors(&definition.translations)?, vectors(&definition.rotations)?);
        if [translations.len(), rotations.len(), definition.joint_names.len()] != [order.len(); 3] {
            return Err(inconsistent("its joints' lists differ in length"));
        }
        for &stored in order {
            let parent =
                Some(usize::from(definition.parents[stored])).filter(|&parent| parent != stored);
            self.parts.joints.push(Joint {
                name: text(&definition.joint_names[stored]),
                parent: parent.map(|parent| self.joint_indices[parent]),
                translation: self.space.translation(translations[stored], parent.is_none()),
                rotation: self.space.rotation(rotations[stored], parent.is_none()),
            });
        }
        Ok(())
    }

    /// Rows are read in reverse, because the last row for an output wins. Rotations that the
    /// `twsw` (twist and swing) layer overrides are skipped. They are zero with the neck at rest.
    fn add_groups(&mut self) -> Result<(), DnaError> {
        let twist_joints = self.dna.twists.iter().flat_map(|twist| &twist.joints);
        let mut taken_outputs: BTreeSet<usize> = twist_joints
            .flat_map(|&joint| (3..6).map(move |c| JOINT_CHANNELS * usize::from(joint) + c))
            .collect();
        for stored in self.dna.layers.behavior.groups.iter().rev() {
            if stored.values.len() != stored.inputs.len() * stored.outputs.len() {
                return Err(inconsistent("a joint group has the wrong number of values"));
            }
            let mut columns: Vec<(usize, Source)> = Vec::new();
            for (column, &input) in stored.inputs.iter().enumerate() {
                columns.extend(self.inputs.source(input)?.map(|source| (column, source)));
            }
            let inputs = columns.iter().map(|(_, source)| source.input).collect();
            let mut group = JointGroup { inputs, outputs: Vec::new(), values: Vec::new() };
            for row in (0..used_count(&stored.rows_of_lod, self.lod, stored.outputs.len())?).rev() {
                let output = usize::from(stored.outputs[row]);
                let joint = self.joint_index(output / JOINT_CHANNELS)?;
                let is_root = self.parts.joints[joint as usize].parent.is_none();
                let (channel, factor) = self.space.channel(output % JOINT_CHANNELS, is_root);
                if taken_outputs.insert(output) && !columns.is_empty() {
                    let values = &stored.values[row * stored.inputs.len()..];
                    group.outputs.push(JOINT_CHANNELS as u32 * joint + channel as u32);
                    group.values.extend(
                        columns.iter().map(|(c, source)| values[*c] * source.factor * factor),
                    );
                }
            }
            self.parts.joint_groups.extend(Some(group).filter(|group| !group.outputs.is_empty()));
        }
        Ok(())
    }

    /// Returns the source that drives each blend shape channel.
    fn shape_sources(&self) -> Result<BTreeMap<u16, Option<Source>>, DnaError> {
        let behavior = &self.dna.layers.behavior;
        let routes = behavior.route_channels.iter().zip(&behavior.route_inputs);
        let count = used_count(&behavior.routes_of_lod, self.lod, routes.len())?;
        let routes = routes.take(count);
        routes.map(|(&channel, &input)| Ok((channel, self.inputs.source(input)?))).collect()
    }

    fn add_mesh(
        &mut self,
        index: usize,
        shape_sources: &BTreeMap<u16, Option<Source>>,
    ) -> Result<(), DnaError> {
        let layers = &self.dna.layers;
        let stored = layers.meshes.get(index).zip(layers.definition.mesh_names.get(index));
        let (mesh, name) =
            stored.ok_or_else(|| inconsistent("a mesh of its LOD has no geometry"))?;
        let (mesh, name): (&Mesh, _) = (&mesh.fields, text(name));
        let positions = vectors(&mesh.positions)?;
        let start = self.parts.positions.len() as u32;
        let missing = || inconsistent(format!("the mesh {name:?} names a missing vertex"));
        let vertex = |stored: &u32| {
            if (*stored as usize) < positions.len() { Ok(start + stored) } else { Err(missing()) }
        };

        let [b, c] = if self.dna.clockwise { [1, 0] } else { [0, 1] };
        let corners =
            Vec::from_iter(mesh.faces.iter().flat_map(|face| {
                face.windows(2).skip(1).flat_map(|edge| [face[0], edge[b], edge[c]])
            }));
        if let Some((coordinates, indices)) = mesh_uvs(mesh, &corners) {
            self.parts.uvs.add(self.parts.triangles.len(), coordinates, indices.as_chunks().0);
        }
        let corner =
            |&corner: &u32| vertex(mesh.corners[0].get(corner as usize).ok_or_else(missing)?);
        let vertices = corners.iter().map(corner).collect::<Result<Vec<u32>, _>>()?;
        self.parts.triangles.extend(vertices.as_chunks::<3>().0);
        for weights in &mesh.skin {
            let influence = |(&joint, &weight): (&u16, &f32)| {
                Ok(Influence { joint: self.joint_index(joint.into())?, weight })
            };
            let influences = weights.joints.iter().zip(&weights.weights).map(influence);
            let influences = influences.collect::<Result<_, DnaError>>()?;
            self.parts.skin.push(influences);
        }
        if !mesh.skin.is_empty() && mesh.skin.len() != positions.len() {
            return Err(inconsistent(format!("{name:?} has the wrong number of skin weights")));
        }
        for (target_index, target) in mesh.targets.iter().enumerate() {
            let Some(source) = shape_sources.get(&target.channel).copied().flatten() else {
                continue;
            };
            let offset = |delta: Vec3| self.space.vector(delta) * source.factor;
            self.parts.shapes.push(BlendShape {
                input: source.input,
                vertices: target.positions.iter().map(vertex).collect::<Result<_, _>>()?,
                offsets: vectors(&target.deltas)?.into_iter().map(offset).collect(),
            });
            self.shapes.push((index, target_index));
        }
        self.parts.positions.extend(positions.iter().map(|&position| self.space.vector(position)));
        self.parts.skin.resize(self.parts.positions.len(), Vec::new());
        self.parts.colours.resize(self.parts.positions.len(), colour(&name));
        self.parts.meshes.push(MeshPart { name, vertices: positions.len() as u32 });
        Ok(())
    }
}

/// Returns a mesh's UVs and each corner's UV index, or `None` if any is missing.
fn mesh_uvs(mesh: &Mesh, corners: &[u32]) -> Option<(Vec<Vec2>, Vec<u32>)> {
    // A DNA file measures v from the bottom of the image.
    let flipped = mesh.uvs[0].iter().zip(&mesh.uvs[1]).map(|(&u, &v)| Vec2::new(u, 1.0 - v));
    let coordinates = Vec::from_iter(flipped);
    let index = |&corner: &u32| {
        mesh.corners[1].get(corner as usize).copied().filter(|&n| (n as usize) < coordinates.len())
    };
    let indices = corners.iter().map(index).collect::<Option<_>>()?;
    Some((coordinates, indices))
}

/// Picks a colour by mesh name, because DNA files store no colours.
fn colour(mesh: &str) -> [u8; 3] {
    let kinds = [("lash", [60, 45, 40]), ("eye", [235, 235, 235]), ("teeth", [228, 222, 208])];
    let matching = kinds.into_iter().find(|(kind, _)| mesh.to_lowercase().contains(kind));
    matching.map_or([214, 170, 148], |kind| kind.1)
}
