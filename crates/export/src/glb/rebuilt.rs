//! Builds a whole glTF scene from a rig that has no glTF file of its own.

use alive_rig::{Look, Materials, SkinTexture};
use serde_json::json;

use super::file::{Buffer, push};
use super::meshes::Meshes;
use super::morphs::{self, GlbForm};
use super::scene::{Animated, Scene};
use crate::Performance;

pub(super) fn animate(
    performance: Performance,
    form: GlbForm,
    materials: Option<&Materials>,
    skin: Option<&SkinTexture>,
    progress: impl Fn(usize),
) -> Animated {
    let (rig, frames) = (performance.face.rig(), performance.controls.len());
    let keeps_joints = form == GlbForm::Rigged && !rig.parts().joints.is_empty();
    let body_rig = performance.idle_motion.map(|idle| idle.body_rig);
    let is_skinned = keeps_joints || body_rig.is_some();
    let mut scene = Scene::new(Buffer::default(), performance);
    let skins = Vec::from_iter(is_skinned.then(|| scene.add_skeleton(performance, keeps_joints)));
    let mut roots = Vec::from_iter(is_skinned.then_some(0));
    let (morphs, max_error_metres) = morphs::build_morphs(performance, form, progress);
    let (builder, mut meshes) = (Meshes::new(rig, materials, keeps_joints, body_rig), Vec::new());
    let mut primitives = Vec::new();
    for (mesh, targets) in builder.add(&mut scene.buffer, &morphs, &mut primitives) {
        let mut node = json!({"name": mesh["name"], "mesh": meshes.len()});
        if is_skinned {
            node["skin"] = 0.into();
        }
        let node = push(&mut scene.nodes, node);
        if !targets.is_empty() {
            let weights =
                (0..frames).flat_map(|f| targets.iter().map(move |morph| morph.weights[f]));
            scene.animate(node, "weights", weights, 1);
        }
        roots.push(node);
        meshes.push(mesh);
    }

    let mut document = materials
        .map_or_else(|| json!({"materials": builder.plain_materials()}), |m| json!(m.gltf));
    let images = materials.iter().flat_map(|m| &m.images).map(|image| {
        let view = scene.buffer.view(image.bytes.iter().copied(), None);
        json!({"name": image.name.as_deref().unwrap_or_default(), "mimeType": image.mime_type, "bufferView": view})
    });
    let entries = [
        ("images", images.collect()),
        ("asset", json!({"version": "2.0"})),
        ("scene", 0.into()),
        ("scenes", json!([{"nodes": roots}])),
        ("meshes", meshes.into()),
        ("skins", skins.into()),
    ];
    entries.into_iter().for_each(|(key, value)| document[key] = value);
    if let Some(skin) = skin {
        super::skin::apply(
            skin,
            &Look::new(rig, materials),
            &primitives,
            &mut scene.buffer,
            &mut document,
        );
    }
    let morph_targets = morphs.iter().filter(|morph| !morph.offsets.is_empty()).count();
    Animated { scene, document, morph_targets, max_error_metres }
}
