//! A rig's meshes as glTF's primitives.

use std::collections::BTreeSet;

use alive_math::{point_normals, weld};
use alive_rig::{BodyRig, Materials, Rig, Surface};
use glam::Vec3;
use serde_json::{Value, json};

use super::file::{Arrays, Use};
use super::morphs::Morph;

pub(super) struct Meshes<'a> {
    rig: &'a Rig,
    look: Option<&'a Materials>,
    normals: Vec<Vec3>,
    keeps_joints: bool,
    figure: Option<&'a BodyRig>,
}

impl<'a> Meshes<'a> {
    pub fn new(
        rig: &'a Rig,
        look: Option<&'a Materials>,
        keeps_joints: bool,
        figure: Option<&'a BodyRig>,
    ) -> Self {
        // Welded, so that no texture seam shows, but with the jaw open, so that the lips stay two.
        let welded = weld(&[rig.rest(), &rig.pose(&rig.arkit_values(&[("jawOpen", 0.3)]))], 2e-6);
        let triangles =
            rig.parts().triangles.iter().map(|t| t.map(|corner| welded[corner as usize]));
        let normals = point_normals(rig.rest(), &Vec::from_iter(triangles));
        let normals =
            welded.iter().map(|&twin| normals[twin as usize].normalize_or(Vec3::Z)).collect();
        Self { rig, look, normals, keeps_joints, figure }
    }

    /// Each mesh that has triangles, with the morphs that move it.
    pub fn add<'m>(
        &self,
        arrays: &mut Arrays,
        morphs: &'m [Morph],
    ) -> Vec<(Value, Vec<&'m Morph>)> {
        let (parts, mut first) = (self.rig.parts(), 0);
        let mut all = Vec::new();
        for (number, mesh) in parts.meshes.iter().enumerate() {
            let points = first..first + mesh.points;
            first = points.end;
            let moves =
                |morph: &&Morph| morph.offsets.iter().any(|(point, _)| points.contains(point));
            let own = Vec::from_iter(morphs.iter().filter(moves));
            let plain = [Surface {
                triangles: parts.triangles.len(),
                material: Some(number),
                ..Default::default()
            }];
            let (mut triangles, mut primitives) = (0..parts.triangles.len(), Vec::new());
            for surface in self.look.map_or(&plain[..], |look| &look.surfaces) {
                let run = triangles.by_ref().take(surface.triangles);
                let run = Vec::from_iter(run.filter(|&t| points.contains(&parts.triangles[t][0])));
                primitives
                    .extend((!run.is_empty()).then(|| self.primitive(arrays, surface, &run, &own)));
            }
            let mut entry = json!({"name": mesh.name, "primitives": primitives});
            if !own.is_empty() {
                entry["weights"] = own.iter().map(|morph| morph.weights[0]).collect();
                entry["extras"]["targetNames"] =
                    own.iter().map(|morph| morph.name.as_str()).collect();
            }
            all.extend((!primitives.is_empty()).then_some((entry, own)));
        }
        all
    }

    /// For a rig without a look: one for each mesh, under its points' colours.
    pub fn plain_materials(&self) -> Value {
        let surface = json!({"metallicFactor": 0, "roughnessFactor": 0.6});
        let meshes = self.rig.parts().meshes.iter();
        meshes.map(|mesh| json!({"name": mesh.name, "pbrMetallicRoughness": surface})).collect()
    }

    fn primitive(
        &self,
        arrays: &mut Arrays,
        surface: &Surface,
        triangles: &[usize],
        morphs: &[&Morph],
    ) -> Value {
        let parts = self.rig.parts();
        // A vertex is a point with one of its UVs.
        let corners = Vec::from_iter(triangles.iter().flat_map(|&triangle| {
            let uvs = parts.uvs.triangles.get(triangle).copied().unwrap_or_default();
            parts.triangles[triangle].into_iter().zip(uvs).map(|(p, uv)| (p as usize, uv as usize))
        }));
        let vertices = Vec::from_iter(BTreeSet::from_iter(corners.iter().copied()));
        let points = Vec::from_iter(vertices.iter().map(|vertex| vertex.0));
        let pick = |all: &[Vec3]| Vec::from_iter(points.iter().map(|&point| all[point]));

        let mut attributes = json!({
            "POSITION": arrays.vectors(&pick(&parts.positions)),
            "NORMAL": arrays.vectors(&pick(&self.normals)),
        });
        if !parts.uvs.triangles.is_empty() {
            let uvs = vertices.iter().flat_map(|vertex| parts.uvs.coordinates[vertex.1].to_array());
            attributes["TEXCOORD_0"] = arrays.floats(uvs, 2, Use::Vertices).into();
        }
        for (name, rows) in &surface.attributes {
            let values =
                points.iter().flat_map(|point| &rows[point - surface.first_point as usize]);
            attributes[name] = arrays.floats(values.copied(), rows[0].len(), Use::Vertices).into();
        }
        if self.look.is_none() {
            let linear = points
                .iter()
                .flat_map(|&p| parts.colours[p])
                .map(|v| (f32::from(v) / 255.0).powf(2.2));
            attributes["COLOR_0"] = arrays.floats(linear, 3, Use::Vertices).into();
        }
        if self.keeps_joints || self.figure.is_some() {
            self.add_skin(arrays, &points, &mut attributes);
        }
        let numbered = corners.iter().map(|corner| vertices.partition_point(|v| v < corner) as u32);
        let mut primitive = json!({"attributes": attributes, "indices": arrays.corners(numbered)});
        surface.material.into_iter().for_each(|material| primitive["material"] = material.into());
        let target = |morph: &&Morph| {
            let mut dense = vec![Vec3::ZERO; parts.positions.len()];
            morph.offsets.iter().for_each(|&(point, offset)| dense[point as usize] += offset);
            json!({"POSITION": arrays.vectors(&pick(&dense))})
        };
        if !morphs.is_empty() {
            primitive["targets"] = morphs.iter().map(target).collect();
        }
        primitive
    }

    /// The rig's joints come after the root, or after the body and the head. A point with none of them
    /// follows the last of those.
    fn add_skin(&self, arrays: &mut Arrays, points: &[usize], attributes: &mut Value) {
        const BODY: u16 = 1;
        let holder = if self.figure.is_some() { BODY + 1 } else { 0 };
        let strongest_first = |&point: &usize| {
            let own = if self.keeps_joints { &self.rig.parts().skin[point][..] } else { &[] };
            let (total, mut list) =
                (own.iter().map(|i| i.weight).sum::<f32>(), Vec::<(u16, f32)>::new());
            for influence in own.iter().filter(|influence| influence.weight > 0.0) {
                let (joint, weight) =
                    (influence.joint as u16 + holder + 1, influence.weight / total);
                match list.iter_mut().find(|known| known.0 == joint) {
                    Some(known) => known.1 += weight,
                    None => list.push((joint, weight)),
                }
            }
            list.extend(list.is_empty().then_some((holder, 1.0)));
            let share = self.figure.map_or(1.0, |figure| figure.head_shares[point]);
            list.iter_mut().for_each(|own| own.1 *= share);
            list.push((BODY, 1.0 - share));
            list.retain(|own| own.1 > 0.0);
            list.sort_by(|a, b| b.1.total_cmp(&a.1));
            list
        };
        let lists = Vec::from_iter(points.iter().map(strongest_first));
        for set in 0..lists.iter().map(Vec::len).max().unwrap_or(0).div_ceil(4) {
            let four = |list: &Vec<(u16, f32)>| {
                [0, 1, 2, 3].map(|n| list.get(4 * set + n).copied().unwrap_or_default())
            };
            let (joints, weights): (Vec<_>, Vec<_>) = lists.iter().flat_map(four).unzip();
            attributes[format!("JOINTS_{set}")] = arrays.joints(joints).into();
            attributes[format!("WEIGHTS_{set}")] = arrays.floats(weights, 4, Use::Vertices).into();
        }
    }
}
