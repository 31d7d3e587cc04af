//! Puts a creator's skin on a file's primitives and materials.

use std::collections::BTreeMap;

use alive_rig::{Look, SkinTexture};
use alive_rig_import::gltf_file::append;
use glam::Vec3;
use serde_json::{Value, json};

use super::file::Buffer;

/// Where a primitive is in the document, and the rig's vertex for each of its own.
pub(super) struct Primitive {
    pub mesh: usize,
    pub index: usize,
    pub vertices: Vec<usize>,
}

/// `look` is the rig's without the skin. A material that the skin touches takes the texture on all
/// its primitives, whose unpainted vertices keep their colour as a vertex colour.
pub(super) fn apply(
    skin: &SkinTexture,
    look: &Look,
    primitives: &[Primitive],
    buffer: &mut Buffer,
    document: &mut Value,
) {
    let view = buffer.view(skin.image.bytes.iter().copied(), None);
    let image = append(
        document,
        "images",
        json!({"name": "skin", "mimeType": skin.image.mime_type, "bufferView": view}),
    );
    let texture = append(document, "textures", json!({"source": image}));
    let mut colours = vec![Vec3::ONE; skin.uvs.len()];
    for (&vertex, &[r, g, b, _]) in
        look.vertices.iter().zip(&look.colours).filter(|(v, _)| !skin.paints(**v as usize))
    {
        colours[vertex as usize] = (Vec3::new(r.into(), g.into(), b.into()) / 255.0).powf(2.2);
    }
    let mut by_material = BTreeMap::<Option<u64>, Vec<&Primitive>>::new();
    for primitive in primitives {
        let material =
            document["meshes"][primitive.mesh]["primitives"][primitive.index]["material"].as_u64();
        by_material.entry(material).or_default().push(primitive);
    }
    by_material
        .retain(|_, users| users.iter().flat_map(|user| &user.vertices).any(|&v| skin.paints(v)));
    for (material, users) in by_material {
        let plain = json!({"name": "skin", "pbrMetallicRoughness": {"metallicFactor": 0, "roughnessFactor": 0.6}});
        let material =
            material.map_or_else(|| append(document, "materials", plain), |index| index as usize);
        // The file's own coordinates stay, and ours take the first set that every user has free.
        let is_free = |set: &usize| {
            let attributes = |user: &Primitive| {
                &document["meshes"][user.mesh]["primitives"][user.index]["attributes"]
            };
            users.iter().all(|user| attributes(user)[format!("TEXCOORD_{set}")].is_null())
        };
        let set = (0..).find(is_free).expect("a primitive has few sets");
        for Primitive { mesh, index, vertices } in users {
            let primitive = &mut document["meshes"][mesh]["primitives"][index];
            primitive["material"] = material.into();
            let Some(attributes) = primitive["attributes"].as_object_mut() else { continue };
            let uvs = buffer.attribute(vertices.iter().flat_map(|&v| skin.uvs[v].to_array()), 2);
            // The sets must be numbered without a gap.
            for n in 0..=set {
                attributes.entry(format!("TEXCOORD_{n}")).or_insert(uvs.into());
            }
            if attributes.contains_key("COLOR_0") || vertices.iter().any(|&v| !skin.paints(v)) {
                let tints =
                    buffer.attribute(vertices.iter().flat_map(|&v| colours[v].to_array()), 3);
                attributes.insert("COLOR_0".into(), tints.into());
            }
        }
        let paint = &mut document["materials"][material]["pbrMetallicRoughness"];
        let alpha = paint["baseColorFactor"][3].as_f64().unwrap_or(1.0);
        (paint["baseColorFactor"], paint["baseColorTexture"]) =
            (json!([1, 1, 1, alpha]), json!({"index": texture, "texCoord": set}));
    }
}
