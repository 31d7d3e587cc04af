//! Converts a rig's meshes to glTF primitives.

use std::collections::BTreeSet;

use alive_math::vertex_normals;
use alive_rig::{BodyRig, Materials, MeshPart, Rig, Surface, mesh_opacity};
use glam::Vec3;
use serde_json::{Value, json};

use super::file::Buffer;
use super::morphs::Morph;
use super::skin::Primitive;

pub(super) struct Meshes<'a> {
    rig: &'a Rig,
    materials: Option<&'a Materials>,
    normals: Vec<Vec3>,
    keeps_joints: bool,
    body_rig: Option<&'a BodyRig>,
}

impl<'a> Meshes<'a> {
    pub fn new(
        rig: &'a Rig,
        materials: Option<&'a Materials>,
        keeps_joints: bool,
        body_rig: Option<&'a BodyRig>,
    ) -> Self {
        let welded = rig.welded();
        let triangles =
            rig.parts().triangles.iter().map(|t| t.map(|corner| welded[corner as usize]));
        let normals = vertex_normals(rig.rest(), &Vec::from_iter(triangles));
        let normals =
            welded.iter().map(|&vertex| normals[vertex as usize].normalize_or(Vec3::Z)).collect();
        Self { rig, materials, normals, keeps_joints, body_rig }
    }

    /// Returns the JSON of each mesh that has triangles, with the morphs that move that mesh.
    /// `primitives` gains each of theirs.
    pub fn add<'m>(
        &self,
        buffer: &mut Buffer,
        morphs: &'m [Morph],
        primitives: &mut Vec<Primitive>,
    ) -> Vec<(Value, Vec<&'m Morph>)> {
        let (parts, mut first) = (self.rig.parts(), 0);
        let mut meshes = Vec::new();
        for (index, mesh) in parts.meshes.iter().enumerate() {
            let range = first..first + mesh.vertices;
            first = range.end;
            let moves_mesh =
                |morph: &&Morph| morph.offsets.iter().any(|(vertex, _)| range.contains(vertex));
            let targets = Vec::from_iter(morphs.iter().filter(moves_mesh));
            let whole_mesh = [Surface {
                triangles: parts.triangles.len(),
                material: Some(index),
                ..Default::default()
            }];
            let (mut remaining, mut entries) = (0..parts.triangles.len(), Vec::new());
            for surface in self.materials.map_or(&whole_mesh[..], |materials| &materials.surfaces) {
                let faces = remaining.by_ref().take(surface.triangles);
                let faces =
                    Vec::from_iter(faces.filter(|&t| range.contains(&parts.triangles[t][0])));
                if !faces.is_empty() {
                    let (entry, vertices) = self.primitive(buffer, surface, &faces, &targets);
                    primitives.push(Primitive {
                        mesh: meshes.len(),
                        index: entries.len(),
                        vertices,
                    });
                    entries.push(entry);
                }
            }
            let mut entry = json!({"name": mesh.name, "primitives": entries});
            if !targets.is_empty() {
                entry["weights"] = targets.iter().map(|morph| morph.weights[0]).collect();
                entry["extras"]["targetNames"] =
                    targets.iter().map(|morph| morph.name.as_str()).collect();
            }
            meshes.extend((!entries.is_empty()).then_some((entry, targets)));
        }
        meshes
    }

    /// Makes one material per mesh, for a rig that has none. The colour comes from the vertices.
    pub fn plain_materials(&self) -> Value {
        let material = |mesh: &MeshPart| {
            let surface = json!({"metallicFactor": 0, "roughnessFactor": 0.6});
            let (mut material, opacity) = (
                json!({"name": mesh.name, "pbrMetallicRoughness": surface}),
                mesh_opacity(&mesh.name),
            );
            if opacity < 1.0 {
                material["pbrMetallicRoughness"]["baseColorFactor"] = json!([1, 1, 1, opacity]);
                material["alphaMode"] = "BLEND".into();
            }
            material
        };
        self.rig.parts().meshes.iter().map(material).collect()
    }

    /// Also returns the rig's vertex for each of the primitive's.
    fn primitive(
        &self,
        buffer: &mut Buffer,
        surface: &Surface,
        triangles: &[usize],
        morphs: &[&Morph],
    ) -> (Value, Vec<usize>) {
        let parts = self.rig.parts();
        // A glTF vertex is a pair of a rig vertex and a UV, both given by index.
        let corners = Vec::from_iter(triangles.iter().flat_map(|&triangle| {
            let uvs = parts.uvs.triangles.get(triangle).copied().unwrap_or_default();
            parts.triangles[triangle].into_iter().zip(uvs).map(|(p, uv)| (p as usize, uv as usize))
        }));
        let pairs = Vec::from_iter(BTreeSet::from_iter(corners.iter().copied()));
        let vertices = Vec::from_iter(pairs.iter().map(|pair| pair.0));
        let pick = |values: &[Vec3]| Vec::from_iter(vertices.iter().map(|&vertex| values[vertex]));

        let mut attributes = json!({
            "POSITION": buffer.vectors(&pick(&parts.positions)),
            "NORMAL": buffer.vectors(&pick(&self.normals)),
        });
        if !parts.uvs.triangles.is_empty() {
            let uvs = pairs.iter().flat_map(|pair| parts.uvs.coordinates[pair.1].to_array());
            attributes["TEXCOORD_0"] = buffer.attribute(uvs, 2).into();
        }
        for (name, rows) in &surface.attributes {
            let values = vertices.iter().flat_map(|v| &rows[v - surface.first_vertex as usize]);
            attributes[name] = buffer.attribute(values.copied(), rows[0].len()).into();
        }
        if self.materials.is_none() {
            let colours = vertices.iter().flat_map(|&v| parts.colours[v]);
            let linear = colours.map(|v| (f32::from(v) / 255.0).powf(2.2));
            attributes["COLOR_0"] = buffer.attribute(linear, 3).into();
        }
        if self.keeps_joints || self.body_rig.is_some() {
            self.add_skin(buffer, &vertices, &mut attributes);
        }
        let indices = corners.iter().map(|corner| pairs.partition_point(|p| p < corner) as u32);
        let mut primitive = json!({"attributes": attributes, "indices": buffer.indices(indices)});
        surface.material.into_iter().for_each(|material| primitive["material"] = material.into());
        let target = |morph: &&Morph| {
            let mut dense = vec![Vec3::ZERO; parts.positions.len()];
            morph.offsets.iter().for_each(|&(vertex, offset)| dense[vertex as usize] += offset);
            json!({"POSITION": buffer.vectors(&pick(&dense))})
        };
        if !morphs.is_empty() {
            primitive["targets"] = morphs.iter().map(target).collect();
        }
        (primitive, vertices)
    }

    /// Adds joint indices and weights, in the joint order of `Scene::add_skeleton`. `parent` is the
    /// node that holds the rig's joints: the head if there is a body rig, or else the root.
    fn add_skin(&self, buffer: &mut Buffer, vertices: &[usize], attributes: &mut Value) {
        const BODY: u16 = 1;
        let parent = if self.body_rig.is_some() { BODY + 1 } else { 0 };
        let sorted_weights = |&vertex: &usize| {
            let skin = if self.keeps_joints { &self.rig.parts().skin[vertex][..] } else { &[] };
            let total: f32 = skin.iter().map(|influence| influence.weight).sum();
            let mut weights = Vec::<(u16, f32)>::new();
            for influence in skin.iter().filter(|influence| influence.weight > 0.0) {
                let (joint, weight) =
                    (influence.joint as u16 + parent + 1, influence.weight / total);
                match weights.iter_mut().find(|entry| entry.0 == joint) {
                    Some(entry) => entry.1 += weight,
                    None => weights.push((joint, weight)),
                }
            }
            weights.extend(weights.is_empty().then_some((parent, 1.0)));
            let head_weight = self.body_rig.map_or(1.0, |body_rig| body_rig.head_weights[vertex]);
            weights.iter_mut().for_each(|entry| entry.1 *= head_weight);
            weights.push((BODY, 1.0 - head_weight));
            let moved = self.body_rig.map_or(1.0, |body_rig| body_rig.body_weights[vertex]);
            weights.iter_mut().for_each(|entry| entry.1 *= moved);
            weights.push((0, 1.0 - moved));
            weights.retain(|entry| entry.1 > 0.0);
            weights.sort_by(|a, b| b.1.total_cmp(&a.1));
            weights
        };
        let skins = Vec::from_iter(vertices.iter().map(sorted_weights));
        for set in 0..skins.iter().map(Vec::len).max().unwrap_or(0).div_ceil(4) {
            let set_of_four = |weights: &Vec<(u16, f32)>| {
                [0, 1, 2, 3].map(|n| weights.get(4 * set + n).copied().unwrap_or_default())
            };
            let (joints, weights): (Vec<_>, Vec<_>) = skins.iter().flat_map(set_of_four).unzip();
            attributes[format!("JOINTS_{set}")] = buffer.joints(joints).into();
            attributes[format!("WEIGHTS_{set}")] = buffer.attribute(weights, 4).into();
        }
    }
}
