//! Writes the built-in head as the kinds of glTF avatar that users bring.

use std::collections::BTreeMap;

use alive_rig::{Rig, arkit};
use alive_rig_import::head::{Detail, head};
use glam::{Mat4, Vec3};
use serde_json::{Value, json};

use crate::sandbox::Sandbox;

#[derive(Default)]
struct Gltf {
    data: Vec<u8>,
    views: Vec<Value>,
    accessors: Vec<Value>,
}

impl Gltf {
    fn add(&mut self, words: impl IntoIterator<Item = [u8; 4]>, mut accessor: Value) -> usize {
        let start = self.data.len();
        self.data.extend(words.into_iter().flatten());
        accessor["bufferView"] = self.views.len().into();
        self.views
            .push(json!({"buffer": 0, "byteOffset": start, "byteLength": self.data.len() - start}));
        self.accessors.push(accessor);
        self.accessors.len() - 1
    }

    /// Writes vectors in centimetres with z up. The armature converts them back to metres, y up.
    fn vectors(&mut self, vectors: &[Vec3]) -> usize {
        let stored = Vec::from_iter(vectors.iter().map(|v| 100.0 * Vec3::new(v.x, -v.z, v.y)));
        let [min, max] = [Vec3::min, Vec3::max]
            .map(|pick| stored.iter().copied().fold(stored[0], pick).to_array());
        let words = stored.iter().flat_map(|v| v.to_array().map(f32::to_le_bytes));
        self.add(words, json!({"componentType": 5126, "type": "VEC3", "count": vectors.len(), "min": min, "max": max}))
    }

    fn primitive(&mut self, triangles: &[[u32; 3]], rest: &[Vec3], targets: &[Vec<Vec3>]) -> Value {
        self.skinned(triangles, rest, targets, &|_| ([0; 4], [255, 0, 0, 0]))
    }

    /// Builds a primitive with a separate copy of its vertices. `skin` gives their joints and weights.
    fn skinned(
        &mut self,
        triangles: &[[u32; 3]],
        rest: &[Vec3],
        targets: &[Vec<Vec3>],
        skin: &dyn Fn(usize) -> ([u8; 4], [u8; 4]),
    ) -> Value {
        let mut vertices = triangles.concat();
        vertices.sort();
        vertices.dedup();
        let pick =
            |xyz: &[Vec3]| Vec::from_iter(vertices.iter().map(|&vertex| xyz[vertex as usize]));
        let corners = triangles
            .as_flattened()
            .iter()
            .map(|vertex| (vertices.binary_search(vertex).unwrap() as u32).to_le_bytes());
        let uvs =
            pick(rest).into_iter().flat_map(|p| [p.x, -p.y].map(|v| (0.5 + 2.0 * v).to_le_bytes()));
        let bytes = json!({"componentType": 5121, "type": "VEC4", "count": vertices.len()});
        let mut shares = bytes.clone();
        shares["normalized"] = true.into();
        let mut primitive = json!({
            "indices": self.add(corners, json!({"componentType": 5125, "type": "SCALAR", "count": 3 * triangles.len()})),
            "attributes": {
                "POSITION": self.vectors(&pick(rest)),
                "TEXCOORD_0": self.add(uvs, json!({"componentType": 5126, "type": "VEC2", "count": vertices.len()})),
                "JOINTS_0": self.add(vertices.iter().map(|&v| skin(v as usize).0), bytes),
                "WEIGHTS_0": self.add(vertices.iter().map(|&v| skin(v as usize).1), shares),
            },
        });
        if !targets.is_empty() {
            primitive["targets"] = targets
                .iter()
                .map(|target| json!({"POSITION": self.vectors(&pick(target))}))
                .collect();
        }
        primitive
    }
}

/// Writes a skinned avatar with a seam down the middle of its face, and a jaw shape named `Gape`.
pub fn write_avatar(sandbox: &Sandbox) {
    let rig = Rig::new(head(&Default::default(), Detail::Coarse)).unwrap();
    let offsets = |name: &str| {
        Vec::from_iter(
            rig.pose(&rig.arkit_values(&[(name, 1.0)])).iter().zip(rig.rest()).map(|(a, b)| a - b),
        )
    };
    let (targets, mut file) = (arkit::NAMES.map(offsets), Gltf::default());
    let mut groups = BTreeMap::<_, Vec<[u32; 3]>>::new();
    for &triangle in &rig.parts().triangles {
        let is_skin = triangle[0] < rig.parts().meshes[0].vertices;
        groups
            .entry((!is_skin, is_skin && rig.rest()[triangle[0] as usize].x > 0.004))
            .or_default()
            .push(triangle);
    }
    let [left, right, others] = Vec::from_iter(
        groups.values().map(|triangles| file.primitive(triangles, rig.rest(), &targets)),
    )
    .try_into()
    .unwrap();
    // A chest, and hands that reach further forward than the nose.
    let body =
        [[-0.3, -0.25, 0.0], [0.3, -0.25, 0.0], [0.0, -1.6, 0.1], [0.4, -0.5, 0.6]].map(Vec3::from);
    let body = file.primitive(&[[0, 2, 1], [1, 2, 3]], &body, &[]);
    let names = |prefix: &str| json!({"targetNames": arkit::NAMES.map(|name| if name == "jawOpen" { "Gape".into() } else { format!("{prefix}.{name}") }).to_vec()});
    let sin_45 = std::f32::consts::FRAC_1_SQRT_2;
    let avatar = json!({
        "asset": {"version": "2.0"},
        "nodes": [
            {"children": [1], "scale": [0.01, 0.01, 0.01], "rotation": [-sin_45, 0, 0, sin_45], "translation": [0, 1.6, 0]},
            {}, {"mesh": 0, "skin": 0}, {"mesh": 1, "skin": 0}, {"mesh": 2, "skin": 0},
        ],
        "skins": [{"joints": [1]}],
        "meshes": [
            {"primitives": [body]},
            {"primitives": [left, right], "extras": names("skin")},
            {"primitives": [others], "extras": names("teeth")},
        ],
        "buffers": [{"uri": "avatar.bin", "byteLength": file.data.len()}],
        "bufferViews": file.views,
        "accessors": file.accessors,
    });
    sandbox.write("avatar.bin", file.data);
    sandbox.write("avatar.gltf", avatar.to_string());
}

/// The built-in head on a body, with the bones of `BONES`.
pub struct Figure {
    pub rig: Rig,
    pub shapes: Vec<(String, Vec<Vec3>)>,
    pub has_jaw_bone: bool,
    pub edit: fn(&mut Value),
}

/// The first four each hang from the one before, and the others from the head.
pub const BONES: [&str; 7] = ["hips", "chest", "neck", "head", "b4", "b5", "b6"];

impl Figure {
    /// Each shape is a name, and the ARKit weights that make it.
    pub fn new(shapes: &[(&str, &[(&str, f32)])]) -> Self {
        let rig = Rig::new(head(&Default::default(), Detail::Coarse)).unwrap();
        let offsets = |weights| {
            rig.pose(&rig.arkit_values(weights))
                .iter()
                .zip(rig.rest())
                .map(|(a, b)| a - b)
                .collect()
        };
        let shapes =
            shapes.iter().map(|(name, weights)| (name.to_string(), offsets(weights))).collect();
        Self { rig, shapes, has_jaw_bone: false, edit: |_| () }
    }

    /// The body's three vertices follow the head's in the file: two shoulders and a foot.
    pub fn write(&self, sandbox: &Sandbox, name: &str) {
        let (parts, mut file) = (self.rig.parts(), Gltf::default());
        let joint = |part: &str| {
            parts.joints.iter().position(|joint| joint.name.to_lowercase().contains(part)).unwrap()
        };
        let share = |vertex: usize, joint: usize| {
            parts.skin[vertex]
                .iter()
                .filter(|i| i.joint as usize == joint)
                .map(|i| i.weight)
                .sum::<f32>()
        };
        let place = |joint: usize| Vec3::from(self.rig.joint_rest_transforms()[joint].translation);
        let (jaw, eyes) = (
            joint("jaw"),
            Vec::from_iter(
                (0..parts.joints.len())
                    .filter(|&j| parts.joints[j].name.to_lowercase().contains("eye")),
            ),
        );
        let skin = |vertex: usize| {
            let on_jaw = (255.0 * share(vertex, jaw)) as u8 * u8::from(self.has_jaw_bone);
            match (0..2).find(|&eye| share(vertex, eyes[eye]) > 0.5) {
                Some(eye) => ([5 + eye as u8, 0, 0, 0], [255, 0, 0, 0]),
                None if parts.positions[vertex].y < place(jaw).y - 0.12 => {
                    ([2, 0, 0, 0], [255, 0, 0, 0])
                }
                None => ([3, 4, 0, 0], [255 - on_jaw, on_jaw, 0, 0]),
            }
        };
        let targets = Vec::from_iter(self.shapes.iter().map(|shape| shape.1.clone()));
        let face = file.skinned(&parts.triangles, self.rig.rest(), &targets, &skin);
        let body = [[-0.3, -0.25, 0.0], [0.3, -0.25, 0.0], [0.0, -1.6, 0.1]].map(Vec3::from);
        let body = file.skinned(&[[0, 2, 1]], &body, &[], &|vertex| {
            ([u8::from(vertex < 2), 0, 0, 0], [255, 0, 0, 0])
        });
        let spine = [-0.7, -0.35, -0.15, -0.05].map(|y| Vec3::new(0.0, y, 0.0));
        let places = [&spine[..], &[place(jaw), place(eyes[0]), place(eyes[1])]].concat();
        let places = Vec::from_iter(places.iter().map(|p| 100.0 * Vec3::new(p.x, -p.z, p.y)));
        let binds = places.iter().flat_map(|&place| Mat4::from_translation(-place).to_cols_array());
        let binds = file.add(
            binds.map(f32::to_le_bytes),
            json!({"componentType": 5126, "type": "MAT4", "count": 7}),
        );
        let mut nodes = Vec::from_iter((0..7).map(|n: usize| {
            let parent = n.checked_sub(1).map_or(Vec3::ZERO, |parent| places[parent.min(3)]);
            json!({"name": BONES[n], "translation": (places[n] - parent).to_array()})
        }));
        (0..3).for_each(|n| nodes[n]["children"] = json!([n + 1]));
        nodes[3]["children"] = json!([4, 5, 6]);
        // The armature leaves the figure in centimetres, and looking along -z.
        let sin_45 = std::f32::consts::FRAC_1_SQRT_2;
        nodes.extend([
            json!({"children": [0], "rotation": [0, sin_45, sin_45, 0]}),
            json!({"mesh": 0, "skin": 0}),
            json!({"mesh": 1, "skin": 0}),
        ]);
        let times = file.add(
            [0f32.to_le_bytes()],
            json!({"componentType": 5126, "type": "SCALAR", "count": 1}),
        );
        let count = self.shapes.len().max(1);
        let weights = file.add(
            vec![0.5f32.to_le_bytes(); count],
            json!({"componentType": 5126, "type": "SCALAR", "count": count}),
        );
        let mut avatar = json!({
            "asset": {"version": "2.0", "copyright": "ours"},
            "nodes": nodes,
            "skins": [{"joints": [0, 1, 2, 3, 4, 5, 6], "inverseBindMatrices": binds}],
            "meshes": [{"primitives": [face], "extras": {"targetNames": Vec::from_iter(self.shapes.iter().map(|shape| &shape.0))}}, {"primitives": [body]}],
            "animations": [{"name": "grin", "samplers": [{"input": times, "output": weights}], "channels": [{"sampler": 0, "target": {"node": 8, "path": "weights"}}]}],
            "buffers": [{"uri": format!("{name}.bin"), "byteLength": file.data.len()}],
            "bufferViews": file.views,
            "accessors": file.accessors,
        });
        (self.edit)(&mut avatar);
        sandbox.write(&format!("{name}.bin"), file.data);
        sandbox.write(&format!("{name}.gltf"), avatar.to_string());
    }
}
