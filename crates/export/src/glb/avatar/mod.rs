//! Writes a user's own glTF or VRM file with a performance added. Nothing in it is taken away.

mod added_bones;
mod bones;
mod targets;

use alive_rig::{Look, SkinTexture};
use alive_rig_import::gltf_file::{Avatar, Document, append, entries};
use serde_json::{Value, json};

use super::file::Buffer;
use super::scene::{Animated, Scene};
use super::skin::{self, Primitive};
use crate::Performance;

pub(super) fn animate(
    avatar: &Avatar,
    performance: Performance,
    skin: Option<&SkinTexture>,
) -> Animated {
    let Document { json: mut document, bin } = avatar.model.document.clone();
    separate_instances(&mut document);
    let mut scene = Scene::new(Buffer::continuing(bin, &document), performance);
    scene.nodes = entries(&document["nodes"]).into();
    if let Some(texture) = skin {
        let primitives = avatar.model.vertex_sets.iter().flat_map(|set| {
            let mesh = scene.nodes[set.node]["mesh"].as_u64().unwrap_or_default() as usize;
            set.primitives.iter().map(move |&index| Primitive {
                mesh,
                index,
                vertices: set.vertices.clone().collect(),
            })
        });
        let look = Look::new(performance.face.rig(), Some(&avatar.model.materials));
        skin::apply(texture, &look, &Vec::from_iter(primitives), &mut scene.buffer, &mut document);
    }
    let morph_targets = targets::animate(avatar, performance, &mut scene, &mut document);
    targets::widen_animations(avatar, &mut scene, &mut document);
    let max_error_metres = bones::animate(avatar, performance, &mut scene);
    if let Some(idle) = performance.idle_motion.filter(|_| avatar.binding.bones.is_none()) {
        added_bones::animate(avatar, idle, &mut scene, &mut document);
    }
    Animated { scene, document, morph_targets, max_error_metres }
}

/// Nodes that share a mesh, such as two eyes, need different targets and weights from us.
fn separate_instances(document: &mut Value) {
    let mut is_used = vec![false; entries(&document["meshes"]).len()];
    for node in 0..entries(&document["nodes"]).len() {
        let mesh = document["nodes"][node]["mesh"].as_u64().map(|mesh| mesh as usize);
        if let Some(mesh) =
            mesh.filter(|&mesh| is_used.get_mut(mesh).is_some_and(|is| std::mem::replace(is, true)))
        {
            let copy = document["meshes"][mesh].clone();
            document["nodes"][node]["mesh"] = json!(append(document, "meshes", copy));
        }
    }
}
