//! Animates an avatar's own morph targets, and adds targets for whatever else the face does.

use std::collections::BTreeMap;

use alive_rig_import::gltf_file::{Avatar, Drive, VertexSet, append, entries};
use glam::Vec3;
use rayon::prelude::*;
use serde_json::{Value, json};

use crate::Performance;
use crate::glb::morphs::{GlbForm, Morph, build_morphs};
use crate::glb::scene::Scene;

/// A target that moves nothing this far, in metres, is left out.
const NEGLIGIBLE: f32 = 2e-5;

/// Returns how many targets the animation sets.
pub fn animate(
    avatar: &Avatar,
    performance: Performance,
    scene: &mut Scene,
    document: &mut Value,
) -> usize {
    let (added, own) = (added_morphs(avatar, performance), own_weights(avatar, performance));
    let mut count = 0;
    for sets in avatar.model.vertex_sets.chunk_by(|a, b| a.node == b.node) {
        let (node, vertices) =
            (sets[0].node, sets[0].vertices.start..sets[sets.len() - 1].vertices.end);
        let mesh = &mut document["meshes"]
            [scene.nodes[node]["mesh"].as_u64().unwrap_or_default() as usize];
        let own_count = entries(&mesh["primitives"])
            .iter()
            .map(|p| entries(&p["targets"]).len())
            .max()
            .unwrap_or(0);
        let is_moved = |morph: &&Morph| {
            morph.offsets.iter().any(|(v, offset)| {
                vertices.contains(&(*v as usize)) && offset.length() > NEGLIGIBLE
            })
        };
        let added = Vec::from_iter(added.iter().filter(is_moved));
        add_targets(avatar, (sets, own_count), &added, scene, mesh);

        let zeros = vec![0.0; performance.controls.len()];
        let own = (0..own_count).map(|target| own.get(&(node, target)).unwrap_or(&zeros));
        let columns = Vec::from_iter(own.chain(added.iter().map(|morph| &morph.weights)));
        count += columns.iter().filter(|column| ***column != zeros).count();
        if !columns.is_empty() {
            scene.animate(
                node,
                "weights",
                (0..zeros.len()).flat_map(|f| columns.iter().map(move |c| c[f])),
                1,
            );
        }
    }
    count
}

/// Returns the weight of each of the file's own targets in each frame, by its node and its index.
fn own_weights(
    avatar: &Avatar,
    Performance { face, controls, .. }: Performance,
) -> BTreeMap<(usize, usize), Vec<f32>> {
    let mut weights = BTreeMap::new();
    let mut add = |key, value: &dyn Fn(&[f32]) -> f32| {
        let column: &mut Vec<f32> = weights.entry(key).or_insert_with(|| vec![0.0; controls.len()]);
        column.iter_mut().zip(controls).for_each(|(weight, frame)| *weight += value(frame));
    };
    avatar.binding.rest.iter().for_each(|morph| add((morph.node, morph.target), &|_| morph.weight));
    for (index, control) in face.rig().controls().iter().enumerate() {
        for morph in
            avatar.binding.controls.get(&control.name).iter().flat_map(|drive| &drive.morphs)
        {
            add((morph.node, morph.target), &|frame| frame[index] * morph.weight);
        }
    }
    weights
}

/// Returns the likeness, the extra shapes, and what each control does beyond the file's own movement.
fn added_morphs(avatar: &Avatar, performance: Performance) -> Vec<Morph> {
    let (rig, (mut morphs, _)) =
        (performance.face.rig(), build_morphs(performance, GlbForm::Rigged, |_| ()));
    morphs.retain(|morph| morph.weights.iter().any(|&weight| weight != 0.0));
    let still = Drive::default();
    morphs.par_iter_mut().for_each(|morph| {
        let drive = avatar.binding.controls.get(&morph.name).unwrap_or(&still);
        let mut lacking =
            Vec::from_iter(avatar.offsets(drive, rig.rest()).iter().map(|offset| -offset));
        morph.offsets.iter().for_each(|&(vertex, offset)| lacking[vertex as usize] += offset);
        *morph = Morph::dense(
            morph.name.clone(),
            lacking.into_iter(),
            std::mem::take(&mut morph.weights),
        );
    });
    let likeness = rig.rest().iter().zip(avatar.rest()).map(|(reshaped, stock)| reshaped - stock);
    morphs.push(Morph::dense("likeness".into(), likeness, vec![1.0; performance.controls.len()]));
    morphs
}

fn add_targets(
    avatar: &Avatar,
    (sets, own_count): (&[VertexSet], usize),
    added: &[&Morph],
    scene: &mut Scene,
    mesh: &mut Value,
) {
    if added.is_empty() {
        return;
    }
    let (node, from_rig) = (sets[0].node, avatar.placement().inverse());
    let own_name =
        |target: usize| avatar.model.morphs.iter().find(|m| (m.node, m.target) == (node, target));
    let mut names = Vec::from_iter(
        (0..own_count).map(|n| own_name(n).map_or(format!("target{n}"), |m| m.name.clone())),
    );
    for morph in added {
        names.push(morph.name.clone() + if names.contains(&morph.name) { "_added" } else { "" });
    }
    for number in 0..entries(&mesh["primitives"]).len() {
        let primitive = &mut mesh["primitives"][number];
        let Some(set) = sets.iter().find(|set| set.primitives.contains(&number)) else {
            if !primitive["attributes"].is_object() {
                continue;
            }
            // Points and lines stay still, but glTF wants as many targets on each primitive.
            let zeros = scene.buffer.zeros_like(&primitive["attributes"]["POSITION"]);
            added.iter().for_each(|_| _ = append(primitive, "targets", json!({"POSITION": zeros})));
            continue;
        };
        // Where a target lacks the normals that others have, three.js adds the mesh's own.
        let has_normals =
            entries(&primitive["targets"]).iter().any(|target| !target["NORMAL"].is_null());
        let normals =
            has_normals.then(|| scene.buffer.zeros_like(&primitive["attributes"]["POSITION"]));
        let mut write = |morph: &&Morph| {
            let mut offsets = vec![Vec3::ZERO; set.vertices.len()];
            for &(vertex, offset) in
                morph.offsets.iter().filter(|(v, _)| set.vertices.contains(&(*v as usize)))
            {
                let stored = avatar.model.to_world[vertex as usize]
                    .inverse()
                    .transform_vector3(from_rig.transform_vector3(offset));
                offsets[vertex as usize - set.vertices.start] =
                    if stored.is_finite() { stored } else { Vec3::ZERO };
            }
            let mut target = json!({"POSITION": scene.buffer.vectors(&offsets)});
            normals.iter().for_each(|&zeros| target["NORMAL"] = zeros.into());
            target
        };
        let targets = match set.primitives[0] == number {
            true => Vec::from_iter(added.iter().map(&mut write)),
            false => Vec::from_iter(
                entries(&mesh["primitives"][set.primitives[0]]["targets"])
                    .iter()
                    .rev()
                    .take(added.len())
                    .rev()
                    .cloned(),
            ),
        };
        targets
            .into_iter()
            .for_each(|target| _ = append(&mut mesh["primitives"][number], "targets", target));
        if let Some(listed) = mesh["primitives"][number].pointer_mut("/extras/targetNames") {
            *listed = json!(names);
        }
    }
    if !mesh["extras"].is_object() {
        mesh["extras"] = json!({});
    }
    mesh["extras"]["targetNames"] = json!(names);
    let extended = |weights: &Value| {
        let own = (0..own_count).map(|target| weights[target].as_f64().unwrap_or(0.0) as f32);
        own.chain(added.iter().map(|morph| morph.weights[0])).collect()
    };
    mesh["weights"] = extended(&mesh["weights"]);
    scene.nodes[node]
        .get_mut("weights")
        .into_iter()
        .for_each(|weights| *weights = extended(weights));
}

/// The file's own animations must set the added targets too, and leave them at their defaults.
pub fn widen_animations(avatar: &Avatar, scene: &mut Scene, document: &mut Value) {
    let source = &avatar.model.document;
    for (number, animation) in entries(&source.json["animations"]).iter().enumerate() {
        for (at, channel) in entries(&animation["channels"])
            .iter()
            .enumerate()
            .filter(|(_, c)| c["target"]["path"] == "weights")
        {
            let [node, sampler] = [&channel["target"]["node"], &channel["sampler"]]
                .map(|n| n.as_u64().map_or(usize::MAX, |n| n as usize));
            let mesh_of = |nodes: &[Value]| Some(nodes.get(node)?["mesh"].as_u64()? as usize);
            let Some((old, new)) =
                mesh_of(entries(&source.json["nodes"])).zip(mesh_of(&scene.nodes))
            else {
                continue;
            };
            let own_count = entries(&source.json["meshes"][old]["primitives"][0]["targets"]).len();
            let defaults = entries(&document["meshes"][new]["weights"]).iter().skip(own_count);
            let defaults =
                Vec::from_iter(defaults.map(|weight| weight.as_f64().unwrap_or(0.0) as f32));
            let mut sampler = animation["samplers"][sampler].clone();
            let values = source
                .read_floats(&sampler["output"], &[1])
                .ok()
                .filter(|_| own_count > 0 && !defaults.is_empty());
            let Some((values, _)) = values else { continue };
            // A cubic spline has a row of slopes before and after each row of values.
            let is_slope = |row: usize| sampler["interpolation"] == "CUBICSPLINE" && row % 3 != 1;
            let rows = values.chunks(own_count).enumerate().flat_map(|(row, own)| {
                let factor = f32::from(!is_slope(row));
                own.iter().copied().chain(defaults.iter().map(move |weight| weight * factor))
            });
            sampler["output"] = scene.buffer.floats(Vec::from_iter(rows), 1).into();
            let animation = &mut document["animations"][number];
            animation["channels"][at]["sampler"] = append(animation, "samplers", sampler).into();
        }
    }
}
