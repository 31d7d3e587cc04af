//! A glTF rig's materials and textures, from which it is drawn.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Materials {
    /// The file's `materials`, `textures` and `samplers`, and the extensions that they use.
    pub gltf: Map<String, Value>,
    pub images: Vec<Image>,
    /// Consecutive ranges of the rig's triangles, each with one material.
    pub surfaces: Vec<Surface>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Image {
    pub name: Option<String>,
    pub mime_type: String,
    #[serde(skip)]
    pub bytes: Vec<u8>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Surface {
    /// The number of triangles.
    pub triangles: usize,
    pub material: Option<usize>,
    /// Colours and extra UV sets by glTF name, with one row per vertex from `first_vertex` on.
    pub attributes: BTreeMap<String, Vec<Vec<f32>>>,
    #[serde(rename = "first_point")]
    pub first_vertex: u32,
}

impl Materials {
    pub fn image_file(&self, index: usize) -> String {
        let extension =
            self.images[index].mime_type.rsplit(|c: char| !c.is_ascii_alphanumeric()).next();
        format!("texture{index}.{}", extension.unwrap_or_default())
    }
}
