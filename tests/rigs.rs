//! Tests the rigs that users bring: a MetaHuman's DNA, and a whole avatar as glTF.

use std::collections::BTreeMap;

use alive_rig::{Face, Rig, arkit};
use alive_rig_import::dna::Dna;
use alive_rig_import::gltf_file::load_gltf;
use alive_rig_import::head::{Detail, head};
use glam::Vec3;
use serde_json::{Value, json};

use crate::sandbox::{Json, PROFILE, Sandbox, profile};

const IDENTITY: &str = "creators/me/build/cache/identity";

/// The lowest ring of the built-in head's neck.
fn neck_seam(rest: &[Vec3]) -> Vec<usize> {
    let lowest = rest.iter().map(|vertex| vertex.y).fold(f32::MAX, f32::min);
    (0..rest.len()).filter(|&vertex| rest[vertex].y < lowest + 1e-3).collect()
}

#[test]
fn a_rig_of_a_metahumans_size_goes_through_the_whole_build_and_comes_back_as_dna() {
    let (sandbox, bytes) = (Sandbox::with_footage(), alive_synthetic::stand_in_metahuman());
    sandbox.write("face.dna", &bytes);
    let stdout = sandbox.expect(0, "inspect face.dna").stdout;
    for size in [
        "33845",
        "head_lod0_mesh (24049)",
        "858 blend shapes, 870 joints, 545 correctives",
        "263,",
        "174 GUI",
        "2 of 2 eyes",
    ] {
        assert!(stdout.contains(size), "{size}: {stdout}");
    }
    let quick = profile().replace("steps = 200", "steps = 20").replace("rounds = 2", "rounds = 1");
    sandbox.write(PROFILE, format!("rig = '../face.dna'\n{quick}"));
    sandbox.expect(3, "build me --trust-gates");
    sandbox.expect(0, "promote me --wrong untrained");
    let status = sandbox.status();
    assert!(status["identity"]["gap_closed_percent"].as_f64() > Some(85.0), "{status:#}");
    let score = |name: &str| status["scores"][name].number();
    assert!(score("model") > score("average") + 15.0, "{status:#}");

    // Controls that Unreal holds at 1, such as the w of the neck's quaternions, must stay at 1.
    let controls = sandbox.perform_line("me");
    let names = sandbox.npz("line.npz").texts("control_names").unwrap();
    let held_at_one = names.iter().zip(&controls).filter(|(name, value)| {
        **value == 1.0 && (name.ends_with(".qw") || name.contains("WrinkleUpper"))
    });
    assert_eq!(held_at_one.count(), 5);

    let [stock, exported] = [bytes, sandbox.bytes("checkpoints/me/face/rig/face.dna")]
        .map(|bytes| Dna::parse(bytes).unwrap());
    let reshaped = Rig::load(&sandbox.path(IDENTITY)).unwrap();
    let pose = &controls[100 * 263..][..263];
    let posed = exported.rig(0).unwrap().pose(pose);
    assert!(posed.iter().zip(reshaped.pose(pose)).all(|(a, b)| a.distance(b) < 1e-5));
    assert!(exported.layers.behavior == stock.layers.behavior);
    for lod in [0, 7] {
        let [before, after] = [&stock, &exported].map(|dna| dna.rig(lod).unwrap());
        let moved = |vertex: usize| before.rest()[vertex].distance(after.rest()[vertex]);
        assert!(neck_seam(before.rest()).into_iter().all(|vertex| moved(vertex) < 1e-6));
        let mut start = 0;
        for mesh in &before.parts().meshes[..5] {
            let mut vertices = start..start + mesh.vertices as usize;
            assert!(vertices.any(|vertex| moved(vertex) > 5e-4), "{}", mesh.name);
            start += mesh.vertices as usize;
        }
    }
    let (before, after) =
        (stock.rig(0).unwrap().joint_rest_transforms(), reshaped.joint_rest_transforms());
    let shift = |name: &str| {
        let joint = reshaped.parts().joints.iter().position(|joint| joint.name == name).unwrap();
        before[joint].translation.distance(after[joint].translation)
    };
    assert!(shift("FACIAL_L_86") > 5e-4 && shift("head") == 0.0);

    sandbox.edit(PROFILE, "faces =", "reshape = false\nfaces =");
    sandbox.expect(0, "build me --until identity");
    assert!(sandbox.bytes(&format!("{IDENTITY}/face.dna")) == sandbox.bytes("face.dna"));
}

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
        let words = vectors
            .iter()
            .flat_map(|v| [v.x, -v.z, v.y].map(|value| (100.0 * value).to_le_bytes()));
        self.add(words, json!({"componentType": 5126, "type": "VEC3", "count": vectors.len(), "min": [0, 0, 0], "max": [0, 0, 0]}))
    }

    /// Builds a primitive with a separate copy of its vertices, all skinned to the only joint.
    fn primitive(&mut self, triangles: &[[u32; 3]], rest: &[Vec3], targets: &[Vec<Vec3>]) -> Value {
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
        json!({
            "indices": self.add(corners, json!({"componentType": 5125, "type": "SCALAR", "count": 3 * triangles.len()})),
            "attributes": {
                "POSITION": self.vectors(&pick(rest)),
                "TEXCOORD_0": self.add(uvs, json!({"componentType": 5126, "type": "VEC2", "count": vertices.len()})),
                "JOINTS_0": self.add(vec![[0; 4]; vertices.len()], bytes.clone()),
                "WEIGHTS_0": self.add(vec![[255, 0, 0, 0]; vertices.len()], bytes),
            },
            "targets": Vec::from_iter(targets.iter().map(|target| json!({"POSITION": self.vectors(&pick(target))}))),
        })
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

#[test]
fn only_the_head_of_an_avatar_changes_and_its_seams_stay_closed() {
    let sandbox = Sandbox::with_footage();
    write_avatar(&sandbox);
    assert!(sandbox.expect(1, "inspect avatar.gltf").stdout.contains("Gape"));
    sandbox.write(
        PROFILE,
        format!("rig = '../avatar.gltf'\n{}[mapping]\njawOpen = 'Gape'", profile()),
    );
    sandbox.expect(0, "build me --trust-gates --until ceiling");
    let identity = &sandbox.status()["identity"];
    assert!(
        identity["gap_closed_percent"].as_f64() > Some(85.0) && identity["eyes_matched"] == 2,
        "{identity}"
    );

    let stock = load_gltf(&sandbox.path("avatar.gltf")).unwrap();
    let reshaped = Rig::load(&sandbox.path(IDENTITY)).unwrap();
    let shapes = sandbox.path("creators/me/build/cache/ceiling");
    let face = Face::load_shapes(reshaped, &shapes).unwrap();
    let before = stock.rest();
    let posed = face.pose(&face.rig().arkit_values(&[("jawOpen", 0.4), ("mouthPucker", 0.5)]));
    // The first four vertices are the avatar's body.
    assert_eq!((stock.controls().len(), &posed[..4]), (52, &before[..4]));
    assert!(
        neck_seam(&before[4..])
            .into_iter()
            .all(|vertex| face.rig().rest()[4 + vertex] == before[4 + vertex])
    );
    let (mut seen_at, mut duplicates) = (BTreeMap::new(), 0);
    for vertex in
        (4..4 + stock.parts().meshes[1].vertices as usize).filter(|&vertex| before[vertex].z > 0.0)
    {
        if let Some(duplicate) = seen_at.insert(before[vertex].to_array().map(f32::to_bits), vertex)
        {
            assert!(posed[duplicate].distance(posed[vertex]) < 1e-6, "{}", before[vertex]);
            duplicates += 1;
        }
    }
    assert!(duplicates > 40, "{duplicates}");
}
