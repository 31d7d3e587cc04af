//! Packs meshes and whole rigs in the layout that `types.d.ts` declares.

use alive_math::Surface;
use alive_rig::{Alpha, BodyRig, Face, Framing, Look};
use glam::{Affine3A, Vec3};
use serde::Serialize;
use serde_json::{Value, json};

use crate::web::Pack;

/// The inside of a mouth lies within this distance of the lips, in metres.
const MOUTH_EXTENT: Vec3 = Vec3::new(0.04, 0.03, 0.1);
/// A vertex in the mouth is half as bright when it is this many metres behind the visible surface.
const HALF_DARK_DEPTH: f32 = 0.016;
const MIN_OFFSET_METRES: f32 = 1e-6;

#[derive(Clone, Copy, Serialize)]
pub struct Camera {
    pub centre: [f32; 3],
    /// The height of the visible area, in metres.
    pub height: f32,
}

impl From<Framing> for Camera {
    fn from(Framing { centre, height }: Framing) -> Self {
        Self { centre: centre.into(), height }
    }
}

impl Pack {
    pub fn surface(&self, look: &Look) -> Value {
        json!({
            "triangles": self.integers(look.triangles.as_flattened().iter().copied()),
            "vertices": self.integers(look.vertices.iter().copied()),
            "welded": self.integers(look.welded.iter().copied()),
            "uvs": self.floats(look.uvs.iter().flat_map(|uv| uv.to_array())),
            "colours": self.bytes(look.colours.as_flattened().iter().copied()),
            "layers": look.layers,
            "images": Value::from_iter(look.images.iter().map(|image| self.bytes(image.bytes.iter().copied()))),
        })
    }

    /// Adds the rest positions to `surface`, and a morph target for each of `poses`.
    pub fn mesh(&self, mut surface: Value, rest: &[Vec3], poses: &[Vec<Vec3>]) -> Value {
        surface["positions"] = self.floats(rest.iter().flat_map(Vec3::to_array));
        surface["morphs"] = poses
            .iter()
            .map(|pose| self.offsets((0..).zip(pose.iter().zip(rest).map(|(to, from)| to - from))))
            .collect();
        surface
    }

    /// Packs the surface with the inside of the mouth darkened, because the page casts no shadows.
    pub fn rig_surface(&self, mut look: Look, rest: &[Vec3], mouth: Vec3) -> Value {
        let is_solid = look
            .layers
            .iter()
            .flat_map(|layer| vec![layer.alpha == Alpha::Opaque; layer.triangles]);
        let solid = look.triangles.iter().zip(is_solid).filter(|pair| pair.1);
        let mesh = Surface::new(
            rest,
            &Vec::from_iter(solid.map(|(t, _)| t.map(|c| look.vertices[c as usize]))),
        );
        for (&vertex, colour) in look.vertices.iter().zip(&mut look.colours) {
            let vertex = rest[vertex as usize];
            let occluder =
                mesh.as_ref().filter(|_| (vertex - mouth).abs().cmplt(MOUTH_EXTENT).all());
            let hit = occluder
                .and_then(|mesh| mesh.cast(vertex.with_z(mouth.z + MOUTH_EXTENT.z), Vec3::NEG_Z));
            let depth = hit.map_or(0.0, |hit| (hit.point.z - vertex.z).max(0.0)) / HALF_DARK_DEPTH;
            let shade = (1.0 + depth * depth).powf(-1.0 / 2.2);
            colour[..3].iter_mut().for_each(|value| *value = (f32::from(*value) * shade) as u8);
        }
        self.surface(&look)
    }

    fn offsets(&self, offsets: impl Iterator<Item = (u32, Vec3)>) -> Value {
        let (vertices, offsets): (Vec<_>, Vec<_>) =
            offsets.filter(|(_, offset)| offset.length() > MIN_OFFSET_METRES).unzip();
        json!({"points": self.integers(vertices), "offsets": self.quantised(offsets.iter().flat_map(Vec3::to_array))})
    }

    /// Packs everything that `pose.js` needs. Without a body rig, the head stays still.
    pub fn face(&self, face: &Face, look: Look, body_rig: Option<&BodyRig>, mouth: Vec3) -> Value {
        let (rig, parts, extra) = (face.rig(), face.rig().parts(), face.extra());
        let surface = self.rig_surface(look, rig.rest(), mouth);
        let mut json = self.mesh(surface, rig.rest(), &[]);
        json["camera"] = json!(Camera::from(Framing::of_head(rig.rest(), mouth)));
        json["products"] = json!(parts.products);
        json["shapes"] = Value::from_iter(parts.shapes.iter().map(|shape| {
            let mut entry =
                self.offsets(shape.vertices.iter().copied().zip(shape.offsets.iter().copied()));
            entry["input"] = shape.input.into();
            entry
        }));
        json["joints"] = Value::from_iter(parts.joints.iter().zip(rig.joint_rest_transforms()).map(|(joint, bind)| {
            let rest = Affine3A::from_rotation_translation(joint.rotation, joint.translation);
            json!({"parent": joint.parent, "rest": rest.to_cols_array(), "unbind": bind.inverse().to_cols_array()})
        }));
        json["groups"] = Value::from_iter(parts.joint_groups.iter().cloned().map(|group| {
            json!({"inputs": self.integers(group.inputs), "outputs": self.integers(group.outputs), "values": self.floats(group.values)})
        }));
        let ends = parts.skin.iter().scan(0, |end, influences| {
            *end += influences.len() as u32;
            Some(*end)
        });
        json["skin"] = json!({
            "ends": self.integers(ends),
            "joints": self.integers(parts.skin.iter().flatten().map(|influence| influence.joint)),
            "weights": self.floats(parts.skin.iter().flatten().map(|influence| influence.weight)),
        });
        let pack_shape = |shape: &Vec<Vec3>| self.offsets((0..).zip(shape.iter().copied()));
        json["extra"] = json!({
            "controls": extra.controls,
            "ranges": extra.ranges,
            "mix": extra.mix,
            "shapes": Value::from_iter(extra.shapes.iter().map(pack_shape)),
            "constant": pack_shape(&extra.constant),
        });
        json["head_shares"] =
            body_rig.map(|body_rig| self.floats(body_rig.head_weights.iter().copied())).into();
        json["body_shares"] =
            body_rig.map(|body_rig| self.floats(body_rig.body_weights.iter().copied())).into();
        json
    }
}
