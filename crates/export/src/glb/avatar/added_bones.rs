//! Gives an avatar that has no head bone two of ours, so that idle motion can turn its head.

use std::collections::BTreeMap;

use alive_rig_import::gltf_file::{Avatar, VertexSet, append, entries};
use glam::{Mat4, Vec3};
use serde_json::{Value, json};

use crate::IdleMotion;
use crate::glb::scene::Scene;

/// Our root, body and head bones, as the first one's node and their resting transforms.
type Chain = (usize, [Mat4; 3]);

pub fn animate(avatar: &Avatar, idle: IdleMotion, scene: &mut Scene, document: &mut Value) {
    let (model, mut chains) = (&avatar.model, BTreeMap::<Option<usize>, Chain>::new());
    let channels = entries(&model.document.json["animations"])
        .iter()
        .flat_map(|clip| entries(&clip["channels"]));
    let moved = Vec::from_iter(
        channels.map(|channel| &channel["target"]).filter(|target| target["path"] != "weights"),
    );
    for sets in model.vertex_sets.chunk_by(|a, b| a.node == b.node) {
        let weights = idle.body_rig;
        let vertices = sets.iter().flat_map(|set| set.vertices.clone());
        let height =
            |vertex: &usize| weights.body_weights[*vertex] * (1.0 + weights.head_weights[*vertex]);
        let Some(top) =
            vertices.max_by(|a, b| height(a).total_cmp(&height(b))).filter(|top| height(top) > 0.0)
        else {
            continue;
        };
        // A skin overrides a mesh's place. So our bones hang from whatever moved it, and it still does.
        let (node, follows) = (sets[0].node, model.node_weights[top][0].0);
        let parent = match follows == node {
            true => model
                .nodes
                .lineage(node)
                .find(|&above| moved.iter().any(|target| target["node"] == above)),
            false => Some(follows),
        };
        let chain = *chains
            .entry(parent)
            .or_insert_with(|| add_chain(avatar, idle, parent, scene, document));
        add_skin(avatar, idle, (sets, follows != node), chain, scene, document);
    }
}

fn add_chain(
    avatar: &Avatar,
    idle: IdleMotion,
    parent: Option<usize>,
    scene: &mut Scene,
    document: &mut Value,
) -> Chain {
    let (model, from_rig) = (&avatar.model, Mat4::from(avatar.placement().inverse()));
    let local = parent.and_then(|parent| model.nodes.world[parent]).unwrap_or_default().inverse()
        * from_rig;
    let (scale, rotation, translation) = local.to_scale_rotation_translation();
    // Blender's bones cannot rest at a scale, so under another node ours take that node's units.
    let units_per_metre = parent.map_or(1.0, |_| scale.y);
    let root_world = from_rig * Mat4::from_scale(Vec3::ONE / units_per_metre);
    // Blender would guess the place of a topmost bone from its bind matrix, and so lose precision.
    let (holder, root) = (scene.nodes.len(), scene.nodes.len() + 1);
    scene.nodes.push(json!({
        "name": "life",
        "children": [root],
        "scale": (scale / units_per_metre).to_array(),
        "rotation": rotation.normalize().to_array(),
        "translation": translation.to_array(),
    }));
    scene.nodes.push(json!({"name": "life_root"}));
    let is_ours = |node: &Value| {
        node.as_u64()
            .is_some_and(|node| model.nodes.world.get(node as usize).is_some_and(Option::is_some))
    };
    match parent {
        Some(parent) => _ = append(&mut scene.nodes[parent], "children", holder.into()),
        None => {
            let scenes = document["scenes"].as_array_mut().into_iter().flatten();
            scenes
                .filter(|other| entries(&other["nodes"]).iter().any(is_ours))
                .for_each(|other| _ = append(other, "nodes", holder.into()));
        }
    }
    let [body, head] = scene.add_life_bones(idle, units_per_metre).map(|bind| root_world * bind);
    (root, [root_world, body, head])
}

/// Gives one node a copy of its skin, if it has one, with our bones added.
fn add_skin(
    avatar: &Avatar,
    idle: IdleMotion,
    (sets, is_skinned): (&[VertexSet], bool),
    (root, worlds): Chain,
    scene: &mut Scene,
    document: &mut Value,
) {
    let (model, node) = (&avatar.model, sets[0].node);
    let old = scene.nodes[node]["skin"].as_u64().filter(|_| is_skinned);
    let mut skin = old.map_or(json!({}), |skin| document["skins"][skin as usize].clone());
    let joints = Vec::from_iter(entries(&skin["joints"]).iter().filter_map(Value::as_u64));
    let stored = model
        .document
        .read_floats(&skin["inverseBindMatrices"], &[16])
        .map_or(Vec::new(), |read| read.0);
    let identities = Mat4::IDENTITY.to_cols_array().into_iter().cycle();
    let mut binds = Vec::from_iter(stored.into_iter().chain(identities).take(16 * joints.len()));
    for (joint, world) in (root..).zip(worlds) {
        append(&mut skin, "joints", joint.into());
        let mut bind = world.inverse() * model.to_world[sets[0].vertices.start];
        bind.w_axis.w = 1.0;
        binds.extend(bind.to_cols_array());
    }
    skin["inverseBindMatrices"] = scene.buffer.floats(binds, 16).into();
    scene.nodes[node]["skin"] = append(document, "skins", skin).into();

    let influences = |vertex: usize| {
        let (on_body, on_head) =
            (idle.body_rig.body_weights[vertex], idle.body_rig.head_weights[vertex]);
        let slot = |node: usize| {
            joints.iter().position(|&joint| joint == node as u64).unwrap_or(joints.len())
        };
        let own = model.node_weights[vertex]
            .iter()
            .map(|&(node, weight)| (slot(node), weight * (1.0 - on_body)));
        let ours =
            [(joints.len() + 1, on_body * (1.0 - on_head)), (joints.len() + 2, on_body * on_head)];
        let mut all = Vec::from_iter(own.chain(ours).filter(|pair| pair.1 > 0.0));
        all.sort_by(|a, b| b.1.total_cmp(&a.1));
        all.resize(4, (0, 0.0));
        let total: f32 = all.iter().map(|pair| pair.1).sum();
        all.into_iter().map(move |(slot, weight)| (slot as u16, weight / total))
    };
    let mesh = scene.nodes[node]["mesh"].as_u64().unwrap_or_default() as usize;
    let mut written = BTreeMap::new();
    for (number, primitive) in
        document["meshes"][mesh]["primitives"].as_array_mut().into_iter().flatten().enumerate()
    {
        let Some(attributes) = primitive.get_mut("attributes").and_then(Value::as_object_mut)
        else {
            continue;
        };
        // Points and lines are no part of the rig, so they move as the mesh's first vertex does.
        let vertices = match sets.iter().find(|set| set.primitives.contains(&number)) {
            Some(set) => Vec::from_iter(set.vertices.clone()),
            None => {
                vec![
                    sets[0].vertices.start;
                    attributes.get("POSITION").map_or(1, |accessor| scene.buffer.count(accessor))
                ]
            }
        };
        let (slots, weights) = *written.entry(vertices).or_insert_with_key(|vertices| {
            let (slots, weights): (Vec<_>, Vec<_>) =
                vertices.iter().copied().flat_map(influences).unzip();
            (scene.buffer.joints(slots), scene.buffer.attribute(weights, 4))
        });
        attributes.retain(|name, _| !name.starts_with("JOINTS_") && !name.starts_with("WEIGHTS_"));
        attributes
            .extend([("JOINTS_0".into(), slots.into()), ("WEIGHTS_0".into(), weights.into())]);
    }
}
