//! Meshes and whole rigs, as `types.d.ts` has them.

use alive_math::{Surface, Triangle};
use alive_rig::{BodyRig, Face, Rig};
use glam::{Affine3A, Vec3};
use serde::Serialize;
use serde_json::{Value, json};

use crate::web::Pack;

/// In metres, as are the others: from the mouth to the middle of the head, and a height that holds it.
const TO_CENTRE: Vec3 = Vec3::new(0.0, 0.06, -0.07);
const VIEW: f32 = 0.29;
/// The inside of a mouth lies within this of the lips.
const MOUTH_REACH: Vec3 = Vec3::new(0.04, 0.03, 0.1);
const HALF_DARK_DEPTH: f32 = 0.016;
const MIN_OFFSET: f32 = 1e-6;

#[derive(Clone, Copy, Serialize)]
pub struct Camera {
    pub centre: [f32; 3],
    /// How much of the world the picture's height spans, in metres.
    pub height: f32,
}

impl Pack {
    pub fn surface(
        &self,
        triangles: &[Triangle],
        colours: impl IntoIterator<Item = [u8; 3]>,
    ) -> Value {
        json!({"triangles": self.wholes(triangles.as_flattened().iter().copied()), "colours": self.bytes(colours.into_iter().flatten())})
    }

    /// Each of `poses` becomes a morph.
    pub fn mesh(&self, mut surface: Value, rest: &[Vec3], poses: &[Vec<Vec3>]) -> Value {
        surface["positions"] = self.floats(rest.iter().flat_map(Vec3::to_array));
        surface["morphs"] = poses
            .iter()
            .map(|pose| self.offsets((0..).zip(pose.iter().zip(rest).map(|(to, from)| to - from))))
            .collect();
        surface
    }

    /// With the inside of the mouth darkened, as the page casts no shadows.
    pub fn rig_surface(&self, rig: &Rig, mouth: Vec3) -> Value {
        let parts = rig.parts();
        let front = Surface::new(rig.rest(), &parts.triangles);
        let shaded = |(point, colour): (&Vec3, &[u8; 3])| {
            let near = front.as_ref().filter(|_| (point - mouth).abs().cmplt(MOUTH_REACH).all());
            let hit = near
                .and_then(|front| front.cast(point.with_z(mouth.z + MOUTH_REACH.z), Vec3::NEG_Z));
            let sunk = hit.map_or(0.0, |hit| (hit.point.z - point.z).max(0.0)) / HALF_DARK_DEPTH;
            colour.map(|value| (f32::from(value) * (1.0 + sunk * sunk).powf(-1.0 / 2.2)) as u8)
        };
        self.surface(&parts.triangles, rig.rest().iter().zip(&parts.colours).map(shaded))
    }

    fn offsets(&self, all: impl Iterator<Item = (u32, Vec3)>) -> Value {
        let (points, offsets): (Vec<_>, Vec<_>) =
            all.filter(|own| own.1.length() > MIN_OFFSET).unzip();
        json!({"points": self.wholes(points), "offsets": self.rounded(offsets.iter().flat_map(Vec3::to_array))})
    }

    /// All that `pose.js` needs. Without a figure its head is still.
    pub fn face(&self, face: &Face, figure: Option<&BodyRig>, mouth: Vec3) -> Value {
        let (rig, parts, extra) = (face.rig(), face.rig().parts(), face.extra());
        let surface = self.rig_surface(rig, mouth);
        let mut all = self.mesh(surface, rig.rest(), &[]);
        all["camera"] = json!(Camera { centre: (mouth + TO_CENTRE).into(), height: VIEW });
        all["products"] = json!(parts.products);
        all["shapes"] = Value::from_iter(parts.shapes.iter().map(|shape| {
            let mut entry =
                self.offsets(shape.points.iter().copied().zip(shape.offsets.iter().copied()));
            entry["input"] = shape.input.into();
            entry
        }));
        all["joints"] = Value::from_iter(parts.joints.iter().zip(rig.joint_places()).map(|(joint, place)| {
            let rest = Affine3A::from_rotation_translation(joint.rotation, joint.translation);
            json!({"parent": joint.parent, "rest": rest.to_cols_array(), "unbind": place.inverse().to_cols_array()})
        }));
        all["groups"] = Value::from_iter(parts.joint_groups.iter().cloned().map(|group| {
            json!({"inputs": self.wholes(group.inputs), "outputs": self.wholes(group.outputs), "values": self.floats(group.values)})
        }));
        let ends = parts.skin.iter().scan(0, |end, influences| {
            *end += influences.len() as u32;
            Some(*end)
        });
        all["skin"] = json!({
            "ends": self.wholes(ends),
            "joints": self.wholes(parts.skin.iter().flatten().map(|own| own.joint)),
            "weights": self.floats(parts.skin.iter().flatten().map(|own| own.weight)),
        });
        let dense = |shape: &Vec<Vec3>| self.offsets((0..).zip(shape.iter().copied()));
        all["extra"] = json!({
            "controls": extra.controls,
            "ranges": extra.ranges,
            "mix": extra.mix,
            "shapes": Value::from_iter(extra.shapes.iter().map(dense)),
            "constant": dense(&extra.constant),
        });
        all["head_shares"] =
            figure.map(|figure| self.floats(figure.head_shares.iter().copied())).into();
        if let Some(figure) = figure {
            let number = |own: &Option<u16>| {
                own.and_then(|own| u8::try_from(own.saturating_add(1)).ok()).unwrap_or(0)
            };
            all["materials"] = self.bytes(figure.point_materials.iter().map(number));
        }
        all
    }
}
