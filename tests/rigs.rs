//! Tests the rigs that users bring: a MetaHuman's DNA, and a whole avatar as glTF.

use std::collections::BTreeMap;

use alive_rig::{Face, Rig};
use alive_rig_import::dna::Dna;
use alive_rig_import::gltf_file::Model;
use glam::Vec3;

use crate::avatar_files::write_avatar;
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

#[test]
fn only_the_head_of_an_avatar_changes_and_its_seams_stay_closed() {
    let sandbox = Sandbox::with_footage();
    write_avatar(&sandbox);
    assert!(sandbox.expect(0, "inspect avatar.gltf").stdout.contains("Gape"));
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

    let stock = Model::read(&sandbox.path("avatar.gltf")).unwrap().parts;
    let reshaped = Rig::load(&sandbox.path(IDENTITY)).unwrap();
    let shapes = sandbox.path("creators/me/build/cache/ceiling");
    let face = Face::load_shapes(reshaped, &shapes).unwrap();
    let before = &stock.positions;
    let posed = face.pose(&face.rig().arkit_values(&[("jawOpen", 0.4), ("mouthPucker", 0.5)]));
    // The first four vertices are the avatar's body.
    assert_eq!((face.rig().controls().len(), &posed[..4]), (52, &before[..4]));
    assert!(
        neck_seam(&before[4..])
            .into_iter()
            .all(|vertex| face.rig().rest()[4 + vertex] == before[4 + vertex])
    );
    let (mut seen_at, mut duplicates) = (BTreeMap::new(), 0);
    for vertex in
        (4..4 + stock.meshes[1].vertices as usize).filter(|&vertex| before[vertex].z > 0.0)
    {
        if let Some(duplicate) = seen_at.insert(before[vertex].to_array().map(f32::to_bits), vertex)
        {
            assert!(posed[duplicate].distance(posed[vertex]) < 1e-6, "{}", before[vertex]);
            duplicates += 1;
        }
    }
    assert!(duplicates > 40, "{duplicates}");
}
