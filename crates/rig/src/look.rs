//! Describes how to draw a rig, in the one form that pictures and web pages share.

use std::collections::HashMap;

use alive_math::{Triangle, weld};
use glam::{Affine2, Vec2, Vec4};
use serde::Serialize;
use serde_json::Value;

use crate::{Image, Materials, Rig, SkinTexture, Surface};

/// The sRGB colour of a mesh that has no material, or whose texture cannot be drawn.
pub const UNKNOWN_COLOUR: [u8; 3] = [205, 177, 160];
const GAMMA: f32 = 2.2;
const ABOVE_LIPS: f32 = 0.02;
const CLAMP_TO_EDGE: u64 = 33071;
/// A DNA file has no materials. These MetaHuman meshes are nearly clear in Epic's own shaders.
const SEE_THROUGH: [(&str, f32); 5] =
    [("eyeshell", 0.03), ("saliva", 0.1), ("eyeedge", 0.1), ("cartilage", 0.1), ("eyelashes", 0.3)];

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Alpha {
    #[default]
    Opaque,
    /// The surface is cut away where its alpha is under this value.
    Mask(f32),
    Blend,
}

/// A run of triangles that are drawn alike.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Layer {
    pub triangles: usize,
    /// The index of its tint.
    pub material: Option<usize>,
    pub image: Option<usize>,
    /// Whether the image is clamped along u and along v, and not repeated.
    pub clamps: [bool; 2],
    pub alpha: Alpha,
    pub hides_back: bool,
    /// How far the layer ignores the lights, from 0 to 1.
    pub flatness: f32,
}

/// A *corner* is a rig's vertex with one UV and one colour.
#[derive(Clone, Default)]
pub struct Look {
    /// Each corner's vertex.
    pub vertices: Vec<u32>,
    /// The vertex whose normal each corner takes, so that UV seams do not show.
    pub welded: Vec<u32>,
    pub uvs: Vec<Vec2>,
    /// In sRGB, with alpha. A layer's image multiplies them.
    pub colours: Vec<[u8; 4]>,
    /// Indices of corners, layer after layer.
    pub triangles: Vec<Triangle>,
    pub layers: Vec<Layer>,
    pub images: Vec<Image>,
    /// Whether each corner is low enough to be inside the mouth, where recesses are darkened.
    pub is_low: Vec<bool>,
}

/// Returns the opacity of a mesh that has no material.
pub fn mesh_opacity(name: &str) -> f32 {
    let name = name.to_lowercase();
    SEE_THROUGH.iter().find(|(start, _)| name.starts_with(start)).map_or(1.0, |entry| entry.1)
}

impl Look {
    pub fn plain(triangles: &[Triangle], vertex_count: usize, [r, g, b]: [u8; 3]) -> Self {
        let vertices = Vec::from_iter(0..vertex_count as u32);
        Self {
            welded: vertices.clone(),
            vertices,
            uvs: vec![Vec2::ZERO; vertex_count],
            colours: vec![[r, g, b, u8::MAX]; vertex_count],
            triangles: triangles.into(),
            layers: vec![Layer { triangles: triangles.len(), ..Default::default() }],
            images: Vec::new(),
            is_low: vec![true; vertex_count],
        }
    }

    pub fn new(rig: &Rig, materials: Option<&Materials>) -> Self {
        let (parts, mut look) = (rig.parts(), Self::default());
        let (mut first, mut end) = (0, 0);
        if let Some(materials) = materials {
            let gltf = Value::from(materials.gltf.clone());
            for surface in &materials.surfaces {
                let triangles = first..parts.triangles.len().min(first + surface.triangles);
                first = triangles.end;
                look.add_surface(rig, triangles, surface, (&gltf, &materials.images));
            }
        }
        for (index, mesh) in parts.meshes.iter().enumerate().filter(|_| materials.is_none()) {
            let (vertices, opacity) = (end..end + mesh.vertices, mesh_opacity(&mesh.name));
            end = vertices.end;
            let alpha = if opacity < 1.0 { Alpha::Blend } else { Alpha::Opaque };
            let triangles =
                (0..parts.triangles.len()).filter(|&t| vertices.contains(&parts.triangles[t][0]));
            let layer = Layer { material: Some(index), alpha, ..Default::default() };
            look.add_layer(rig, triangles, layer, |vertex, uv| {
                (uv, linear(parts.colours[vertex]).with_w(opacity))
            });
        }
        let welded = rig.welded();
        look.welded = look.vertices.iter().map(|&vertex| welded[vertex as usize]).collect();
        let level = mouth_level(rig) + ABOVE_LIPS;
        look.is_low =
            look.vertices.iter().map(|&vertex| rig.rest()[vertex as usize].y < level).collect();
        look
    }

    /// Puts a creator's skin, if there is one, on the layers that it paints.
    pub fn with_skin(mut self, skin: Option<&SkinTexture>) -> Self {
        let Some(skin) = skin else { return self };
        let (image, mut triangles) = (self.add_image(&skin.image), &self.triangles[..]);
        for layer in &mut self.layers {
            let own =
                triangles.split_off(..layer.triangles).expect("the layers share the triangles");
            let corners = || {
                own.as_flattened().iter().map(|&c| (c as usize, self.vertices[c as usize] as usize))
            };
            if corners().any(|(_, vertex)| skin.paints(vertex)) {
                (layer.image, layer.flatness) = (Some(image), SkinTexture::FLATNESS);
                for (corner, vertex) in corners() {
                    self.uvs[corner] = skin.uvs[vertex];
                    if skin.paints(vertex) {
                        self.colours[corner][..3].fill(u8::MAX);
                    }
                }
            }
        }
        self
    }

    fn add_surface(
        &mut self,
        rig: &Rig,
        triangles: std::ops::Range<usize>,
        surface: &Surface,
        (gltf, images): (&Value, &[Image]),
    ) {
        let material = surface.material.map_or(&Value::Null, |index| &gltf["materials"][index]);
        let (paint, index) =
            (&material["pbrMetallicRoughness"], |value: &Value| Some(value.as_u64()? as usize));
        let slot = &paint["baseColorTexture"];
        let texture =
            index(&slot["index"]).map_or(&Value::Null, |texture| &gltf["textures"][texture]);
        let sources = [&texture["source"], &texture["extensions"]["EXT_texture_webp"]["source"]];
        let is_drawable = |image: &&Image| {
            ["png", "jpeg", "webp"].iter().any(|kind| image.mime_type.ends_with(kind))
        };
        let image =
            sources.into_iter().find_map(|source| images.get(index(source)?).filter(is_drawable));
        let sampler =
            index(&texture["sampler"]).map_or(&Value::Null, |sampler| &gltf["samplers"][sampler]);
        let layer = Layer {
            triangles: 0,
            material: surface.material,
            image: image.map(|image| self.add_image(image)),
            clamps: ["wrapS", "wrapT"].map(|axis| sampler[axis] == CLAMP_TO_EDGE),
            alpha: match material["alphaMode"].as_str() {
                Some("MASK") => Alpha::Mask(number(&material["alphaCutoff"], 0.5)),
                Some("BLEND") => Alpha::Blend,
                _ => Alpha::Opaque,
            },
            hides_back: material.is_object() && material["doubleSided"] != true,
            flatness: material["extensions"]["KHR_materials_unlit"].is_object().into(),
        };
        let factor = Vec4::from([0, 1, 2, 3].map(|n| number(&paint["baseColorFactor"][n], 1.0)));
        let moved = &slot["extensions"]["KHR_texture_transform"];
        let pair =
            |key: &str, default: f32| Vec2::from([0, 1].map(|n| number(&moved[key][n], default)));
        let to_image = Affine2::from_scale_angle_translation(
            pair("scale", 1.0),
            -number(&moved["rotation"], 0.0),
            pair("offset", 0.0),
        );
        let set = index(&moved["texCoord"]).or(index(&slot["texCoord"])).unwrap_or(0);
        let [other_uvs, tints] =
            [&format!("TEXCOORD_{set}"), "COLOR_0"].map(|name| surface.attributes.get(name));
        self.add_layer(rig, triangles, layer, |vertex, uv| {
            let [other_uv, tint] = [other_uvs, tints]
                .map(|rows| rows?.get(vertex.checked_sub(surface.first_vertex as usize)?));
            let tint = tint.map_or(Vec4::ONE, |row| {
                Vec4::from([0, 1, 2, 3].map(|n| row.get(n).copied().unwrap_or(1.0)))
            });
            let uv = other_uv.filter(|row| row.len() == 2).map_or(uv, |row| Vec2::from_slice(row));
            // Vertex colours with no material are the mesh's whole colour.
            let is_painted = image.is_some() || (tints.is_some() && material.is_null());
            let colour = if is_painted {
                factor
            } else {
                linear(rig.parts().colours[vertex]).with_w(factor.w)
            };
            (to_image.transform_point2(uv), colour * tint)
        });
    }

    fn add_image(&mut self, image: &Image) -> usize {
        self.images.iter().position(|other| other.bytes == image.bytes).unwrap_or_else(|| {
            self.images.push(image.clone());
            self.images.len() - 1
        })
    }

    /// `paint` takes a vertex and its UV, and gives the UV in the image and the linear colour.
    fn add_layer(
        &mut self,
        rig: &Rig,
        triangles: impl Iterator<Item = usize>,
        layer: Layer,
        paint: impl Fn(usize, Vec2) -> (Vec2, Vec4),
    ) {
        let (parts, first, mut corners) = (rig.parts(), self.triangles.len(), HashMap::new());
        for triangle in triangles {
            let uvs = parts.uvs.triangles.get(triangle).filter(|_| layer.image.is_some());
            let corner = |n: usize| {
                let (vertex, uv) = (parts.triangles[triangle][n], uvs.map(|uvs| uvs[n]));
                *corners.entry((vertex, uv)).or_insert_with(|| {
                    let (uv, colour) = paint(
                        vertex as usize,
                        uv.map_or(Vec2::ZERO, |uv| parts.uvs.coordinates[uv as usize]),
                    );
                    let encoded = colour.powf(GAMMA.recip()).with_w(colour.w) * 255.0;
                    self.colours.push(encoded.round().to_array().map(|value| value as u8));
                    self.uvs.push(uv);
                    self.vertices.push(vertex);
                    self.vertices.len() as u32 - 1
                })
            };
            let corners = [0, 1, 2].map(corner);
            self.triangles.push(corners);
        }
        self.layers.push(Layer { triangles: self.triangles.len() - first, ..layer });
    }
}

impl Rig {
    /// Maps each vertex to the first of its duplicates. The two lips touch, but are not duplicates.
    pub fn welded(&self) -> Vec<u32> {
        weld(&[self.rest(), &self.pose(&self.arkit_values(&[("jawOpen", 0.3)]))], 2e-6)
    }
}

/// Returns the height of the highest vertex that follows the jaw closely.
fn mouth_level(rig: &Rig) -> f32 {
    let open = rig.pose(&rig.arkit_values(&[("jawOpen", 0.3)]));
    let motions =
        || rig.rest().iter().zip(&open).map(|(rest, open)| (rest.y, rest.distance(*open)));
    let furthest = motions().map(|(_, motion)| motion).fold(0.0, f32::max);
    motions()
        .filter(|(_, motion)| *motion >= furthest / 2.0)
        .map(|(y, _)| y)
        .fold(f32::MIN, f32::max)
}

fn number(value: &Value, default: f32) -> f32 {
    value.as_f64().map_or(default, |number| number as f32)
}

fn linear(srgb: [u8; 3]) -> Vec4 {
    (glam::Vec3::from(srgb.map(f32::from)) / 255.0).powf(GAMMA).extend(1.0)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::test_rig::random_rig;

    #[test]
    fn a_metahumans_eye_shell_is_nearly_clear() {
        let mut parts = random_rig(1).parts().clone();
        parts.meshes[0].name = "eyeshell_lod0_mesh".into();
        let look = Look::new(&Rig::new(parts).unwrap(), None);
        assert_eq!((look.layers[0].alpha, look.colours[0][3]), (Alpha::Blend, 8));
    }

    #[test]
    fn a_material_gives_its_image_alpha_sides_and_uv_transform() {
        let mut parts = random_rig(1).parts().clone();
        parts.uvs = crate::Uvs {
            coordinates: vec![Vec2::X],
            triangles: vec![[0; 3]; parts.triangles.len()],
        };
        let moved = json!({"KHR_texture_transform": {"offset": [0.5, 0], "scale": [2, 2], "rotation": std::f32::consts::FRAC_PI_2}});
        let gltf = json!({
            "materials": [{"alphaMode": "MASK", "pbrMetallicRoughness": {"baseColorTexture": {"index": 0, "extensions": moved}}}],
            "textures": [{"source": 0, "extensions": {"EXT_texture_webp": {"source": 1}}}],
        });
        let image = |kind: &str| Image {
            name: None,
            mime_type: format!("image/{kind}"),
            bytes: kind.into(),
        };
        let surface =
            Surface { triangles: parts.triangles.len(), material: Some(0), ..Default::default() };
        let materials = Materials {
            gltf: gltf.as_object().unwrap().clone(),
            images: vec![image("ktx2"), image("webp")],
            surfaces: vec![surface],
        };
        let look = Look::new(&Rig::new(parts).unwrap(), Some(&materials));
        assert!(
            look.images[0].bytes == b"webp"
                && look.layers[0].alpha == Alpha::Mask(0.5)
                && look.layers[0].hides_back
        );
        assert!(look.uvs[0].abs_diff_eq(Vec2::new(0.5, -2.0), 1e-6) && look.colours[0] == [255; 4]);
    }
}
