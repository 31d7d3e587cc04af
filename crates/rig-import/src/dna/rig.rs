//! One level of detail of a file as a checked rig, in our units and axes.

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

/// A rig, and where in the file each of its pieces came from.
pub(crate) struct Built {
    pub rig: Rig,
    pub space: Space,
    pub meshes: Vec<usize>,
    /// A mesh and one of its targets.
    pub shapes: Vec<(usize, usize)>,
    pub joints: Vec<usize>,
}

struct Builder<'a> {
    dna: &'a Dna,
    lod: usize,
    space: Space,
    inputs: Inputs,
    /// Our number for each of the file's joints.
    joint_numbers: Vec<u32>,
    parts: RigParts,
    shapes: Vec<(usize, usize)>,
}

impl Dna {
    /// All meshes of a level of detail; 0 is the finest.
    pub fn rig(&self, lod: usize) -> Result<Rig, DnaError> {
        Ok(self.build(lod)?.rig)
    }

    pub(crate) fn build(&self, lod: usize) -> Result<Built, DnaError> {
        if let Some(feature) = self.not_evaluated {
            return Err(DnaError::NotEvaluated(feature));
        }
        // A file's "right" may be the viewer's. The joints' names say which side is the face's left.
        let built = self.build_in(lod, Space::of(self, false)?)?;
        let leftness = |(joint, place): (&Joint, glam::Affine3A)| {
            (f32::from(joint.name.contains("_L_")) - f32::from(joint.name.contains("_R_")))
                * place.translation.x
        };
        let joints = built.rig.parts().joints.iter().zip(built.rig.joint_places());
        let sideways = self.layers.descriptor.axes.contains(&1);
        if sideways && joints.map(leftness).sum::<f32>() < 0.0 {
            self.build_in(lod, Space::of(self, true)?)
        } else {
            Ok(built)
        }
    }

    fn build_in(&self, lod: usize, space: Space) -> Result<Built, DnaError> {
        let joints = parents_first(&self.layers.definition.parents)?;
        let mut joint_numbers = vec![0; joints.len()];
        (0..).zip(&joints).for_each(|(ours, &stored)| joint_numbers[stored] = ours);
        let (inputs, parts) = (Inputs::of(&self.layers)?, RigParts::default());
        let mut builder =
            Builder { dna: self, lod, space, inputs, joint_numbers, parts, shapes: Vec::new() };
        builder.add_joints(&joints)?;
        builder.add_groups()?;
        let meshes = BTreeSet::from_iter(
            self.layers.definition.lod_meshes.of(lod).iter().map(|&m| usize::from(m)),
        );
        let channels = builder.channels()?;
        meshes.iter().try_for_each(|&mesh| builder.add_mesh(mesh, &channels))?;
        builder.parts.uvs.finish(builder.parts.triangles.len());

        let Builder { space, inputs: Inputs { controls, products, .. }, parts, shapes, .. } =
            builder;
        let parts = RigParts { controls, products, gui: gui_curves(&self.layers)?, ..parts };
        Ok(Built {
            rig: Rig::new(parts).map_err(inconsistent)?,
            space,
            meshes: meshes.into_iter().collect(),
            shapes,
            joints,
        })
    }
}

fn parents_first(parents: &[u16]) -> Result<Vec<usize>, DnaError> {
    let (mut order, mut placed) = (Vec::new(), vec![false; parents.len()]);
    for mut joint in 0..parents.len() {
        let mut line = Vec::new();
        while !*placed.get(joint).ok_or_else(|| inconsistent("a joint's parent is missing"))? {
            placed[joint] = true;
            line.push(joint);
            joint = parents[joint].into();
        }
        // A loop comes out with a child before its parent, which the rig then refuses.
        order.extend(line.into_iter().rev());
    }
    Ok(order)
}

/// How many of a list's first entries a level of detail uses.
fn used(counts: &[u16], lod: usize, length: usize) -> Result<usize, DnaError> {
    let count = counts.get(lod).map(|&count| usize::from(count)).or((length == 0).then_some(0));
    count
        .filter(|&count| count <= length)
        .ok_or_else(|| inconsistent("a list is too short for its LOD"))
}

impl Builder<'_> {
    fn joint_number(&self, stored: usize) -> Result<u32, DnaError> {
        self.joint_numbers
            .get(stored)
            .copied()
            .ok_or_else(|| inconsistent("it names a missing joint"))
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
                parent: parent.map(|parent| self.joint_numbers[parent]),
                translation: self.space.translation(translations[stored], parent.is_none()),
                rotation: self.space.rotation(rotations[stored], parent.is_none()),
            });
        }
        Ok(())
    }

    /// A later row replaces an earlier one with the same output, and twist and swing replace a
    /// joint's rotation, with none while the neck is still. So outputs are claimed from the last.
    fn add_groups(&mut self) -> Result<(), DnaError> {
        let twisted = self.dna.twists.iter().flat_map(|twist| &twist.joints);
        let mut claimed: BTreeSet<usize> = twisted
            .flat_map(|&joint| (3..6).map(move |c| JOINT_CHANNELS * usize::from(joint) + c))
            .collect();
        for stored in self.dna.layers.behavior.groups.iter().rev() {
            if stored.values.len() != stored.inputs.len() * stored.outputs.len() {
                return Err(inconsistent("a joint group's values do not fill it"));
            }
            let mut columns: Vec<(usize, Source)> = Vec::new();
            for (column, &input) in stored.inputs.iter().enumerate() {
                columns.extend(self.inputs.source(input)?.map(|source| (column, source)));
            }
            let inputs = columns.iter().map(|(_, source)| source.input).collect();
            let mut group = JointGroup { inputs, outputs: Vec::new(), values: Vec::new() };
            for row in (0..used(&stored.rows_of_lod, self.lod, stored.outputs.len())?).rev() {
                let output = usize::from(stored.outputs[row]);
                let joint = self.joint_number(output / JOINT_CHANNELS)?;
                let is_root = self.parts.joints[joint as usize].parent.is_none();
                let (channel, factor) = self.space.channel(output % JOINT_CHANNELS, is_root);
                if claimed.insert(output) && !columns.is_empty() {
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

    /// What drives each blend shape channel.
    fn channels(&self) -> Result<BTreeMap<u16, Option<Source>>, DnaError> {
        let behavior = &self.dna.layers.behavior;
        let routes = behavior.route_channels.iter().zip(&behavior.route_inputs);
        let count = used(&behavior.routes_of_lod, self.lod, routes.len())?;
        routes
            .take(count)
            .map(|(&channel, &input)| Ok((channel, self.inputs.source(input)?)))
            .collect()
    }

    fn add_mesh(
        &mut self,
        number: usize,
        channels: &BTreeMap<u16, Option<Source>>,
    ) -> Result<(), DnaError> {
        let layers = &self.dna.layers;
        let stored = layers.meshes.get(number).zip(layers.definition.mesh_names.get(number));
        let (mesh, name) =
            stored.ok_or_else(|| inconsistent("a mesh of its LOD has no geometry"))?;
        let (mesh, name): (&Mesh, _) = (&mesh.fields, text(name));
        let positions = vectors(&mesh.positions)?;
        let start = self.parts.positions.len() as u32;
        let missing = || inconsistent(format!("the mesh {name:?} names a missing point"));
        let point = |stored: &u32| {
            if (*stored as usize) < positions.len() { Ok(start + stored) } else { Err(missing()) }
        };

        let [b, c] = if self.dna.clockwise { [1, 0] } else { [0, 1] };
        let corners =
            Vec::from_iter(mesh.faces.iter().flat_map(|face| {
                face.windows(2).skip(1).flat_map(|edge| [face[0], edge[b], edge[c]])
            }));
        if let Some((coordinates, numbers)) = uvs(mesh, &corners) {
            self.parts.uvs.add(self.parts.triangles.len(), coordinates, numbers.as_chunks().0);
        }
        let corner =
            |&corner: &u32| point(mesh.corners[0].get(corner as usize).ok_or_else(missing)?);
        let points = corners.iter().map(corner).collect::<Result<Vec<u32>, _>>()?;
        self.parts.triangles.extend(points.as_chunks::<3>().0);
        for weights in &mesh.skin {
            let influence = |(&joint, &weight): (&u16, &f32)| {
                Ok(Influence { joint: self.joint_number(joint.into())?, weight })
            };
            let influences = weights
                .joints
                .iter()
                .zip(&weights.weights)
                .map(influence)
                .collect::<Result<_, DnaError>>()?;
            self.parts.skin.push(influences);
        }
        if !mesh.skin.is_empty() && mesh.skin.len() != positions.len() {
            return Err(inconsistent(format!(
                "the skin weights of {name:?} are not for its points"
            )));
        }
        for (target_number, target) in mesh.targets.iter().enumerate() {
            let Some(source) = channels.get(&target.channel).copied().flatten() else { continue };
            let offset = |delta: Vec3| self.space.point(delta) * source.factor;
            self.parts.shapes.push(BlendShape {
                input: source.input,
                points: target.positions.iter().map(point).collect::<Result<_, _>>()?,
                offsets: vectors(&target.deltas)?.into_iter().map(offset).collect(),
            });
            self.shapes.push((number, target_number));
        }
        self.parts.positions.extend(positions.iter().map(|&position| self.space.point(position)));
        self.parts.skin.resize(self.parts.positions.len(), Vec::new());
        self.parts.colours.resize(self.parts.positions.len(), colour(&name));
        self.parts.meshes.push(MeshPart { name, points: positions.len() as u32 });
        Ok(())
    }
}

/// A mesh's texture coordinates and the one of each corner, unless some are missing.
fn uvs(mesh: &Mesh, corners: &[u32]) -> Option<(Vec<Vec2>, Vec<u32>)> {
    // A file counts v from the bottom of the picture.
    let each = mesh.uvs[0].iter().zip(&mesh.uvs[1]).map(|(&u, &v)| Vec2::new(u, 1.0 - v));
    let coordinates = Vec::from_iter(each);
    let number = |&corner: &u32| {
        mesh.corners[1].get(corner as usize).copied().filter(|&n| (n as usize) < coordinates.len())
    };
    let numbers = corners.iter().map(number).collect::<Option<_>>()?;
    Some((coordinates, numbers))
}

/// A file holds no colours, and a face is hard to judge in one.
fn colour(mesh: &str) -> [u8; 3] {
    let kinds = [("lash", [60, 45, 40]), ("eye", [235, 235, 235]), ("teeth", [228, 222, 208])];
    kinds
        .into_iter()
        .find(|(kind, _)| mesh.to_lowercase().contains(kind))
        .map_or([214, 170, 148], |kind| kind.1)
}
