//! Checks our DNA reader and rig against files and results from Epic's RigLogic, which
//! are not in this repository:
//! `ALIVE_FORMATS=FOLDER cargo test --release --workspace --no-default-features --test dna -- --ignored`

use std::path::{Path, PathBuf};

use alive_rig::{Mapping, Piece, RetargetMap, Rig, Role, metahuman};
use alive_rig_import::dna::layers::{Xyz, text};
use alive_rig_import::dna::{Dna, DnaError};
use glam::Vec3;
use serde_json::{Value, json};

fn path(name: &str) -> PathBuf {
    let folder = std::env::var("ALIVE_FORMATS").expect("set ALIVE_FORMATS to the fixtures' folder");
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(folder).join(name)
}

fn bytes(name: &str) -> Vec<u8> {
    std::fs::read(path(&format!("fixtures/{name}"))).unwrap()
}

fn json(name: &str) -> Value {
    serde_json::from_slice(&std::fs::read(path(name)).unwrap()).unwrap()
}

fn list<T: serde::de::DeserializeOwned>(value: &Value) -> Vec<T> {
    serde_json::from_value(value.clone()).unwrap()
}

fn close(a: &[f32], b: &[f32]) -> bool {
    a.len() == b.len() && a.iter().zip(b).all(|(a, b)| (a - b).abs() <= 1e-5 * b.abs().max(1.0))
}

fn retargeted(rig: &Rig, names: &[String], values: &[f32]) -> Vec<f32> {
    let retarget_map =
        RetargetMap::new(&Vec::from_iter(names.iter().map(String::as_str)), rig, &Mapping::new());
    let mapped =
        Vec::from_iter(retarget_map.controls().into_iter().zip(retarget_map.apply(values)));
    rig.controls()
        .iter()
        .map(|c| mapped.iter().find(|r| r.0 == c.name).map_or(0.0, |r| r.1))
        .collect()
}

#[test]
#[ignore = "needs Epic's fixtures"]
fn every_case_with_the_neck_at_rest_matches_riglogic() {
    let (mut cases, mut worst) = (0, 0.0f32);
    for (name, metres_per_unit) in
        [("tiny", 0.01), ("tiny_neck", 0.01), ("tiny_neck24", 0.01), ("tiny_units", 1.0)]
    {
        let golden = json(&format!("fixtures/tiny/{name}.golden.json"));
        for file in list::<String>(&golden["files"]) {
            let dna = Dna::parse(bytes(&format!("tiny/{file}"))).unwrap();
            let all_cases = golden["cases"].as_array().unwrap().iter();
            for case in all_cases.filter(|c| !c["name"].as_str().unwrap().starts_with("neck_")) {
                let rig = dna.rig(case["lod"].as_u64().unwrap() as usize).unwrap();
                let raw: Vec<f32> = list(&case["raw"]);
                let (meshes, vertices) = (&rig.parts().meshes, &case["derived_vertices"]);
                let expected: Vec<[f32; 3]> =
                    meshes.iter().flat_map(|m| list::<[f32; 3]>(&vertices[&m.name])).collect();
                assert_eq!(meshes.len(), vertices.as_object().unwrap().len());
                assert_eq!(expected.len(), rig.rest().len());
                for (actual, expected) in rig.pose(&raw).iter().zip(expected) {
                    let expected = Vec3::from(expected).as_dvec3() * metres_per_unit;
                    let error = (actual.as_dvec3() - expected).abs().max_element();
                    assert!(error <= 1e-6, "{file} {}: {error} m", case["name"]);
                    worst = worst.max(error as f32);
                }
                if let Some(gui) = case.get("gui").map(list::<f32>) {
                    let names = Vec::from_iter(dna.layers.definition.gui_names.iter().map(text));
                    let mut unclamped = vec![0.0; raw.len()];
                    for curve in &rig.parts().gui {
                        let value = gui[names.iter().position(|name| *name == curve.name).unwrap()];
                        unclamped[curve.control as usize] += Piece::evaluate(&curve.pieces, value);
                    }
                    let clamped = Vec::from_iter(unclamped.iter().map(|v| v.clamp(0.0, 1.0)));
                    assert!(close(&clamped, &raw), "{file} {}", case["name"]);
                    // RigLogic gives 0 for a slider outside its range, but retargeting clamps it.
                    // That one case must therefore differ, and all others must match.
                    let agrees = close(&retargeted(&rig, &names, &gui), &raw);
                    assert_eq!(agrees, case["name"] != "gui_past_range", "{}", case["name"]);
                }
                cases += 1;
            }
            // Writing the unchanged rig back gives the same bytes.
            let rig = dna.rig(0).unwrap();
            assert_eq!(dna.reshaped(&rig).unwrap(), bytes(&format!("tiny/{file}")), "{file}");
        }
    }
    println!("{cases} cases, worst error {worst} m");
    assert_eq!(cases, 195, "some cases in the fixtures were skipped");
}

#[test]
#[ignore = "needs Epic's fixtures"]
fn epic_test_vectors_match_their_json_dumps() {
    for version in 21..=28 {
        let layers = Dna::parse(bytes(&format!("epic_vectors/v{version}.dna"))).unwrap().layers;
        // Version 2.1 is compared with the dump of version 2.2.
        let dump = json(&format!("fixtures/epic_vectors/v{}.json", version.max(22)));
        let is_close = |parsed: &Xyz, expected: &Value| {
            (0..3).all(|a| close(&parsed[a], &list(&expected[["xs", "ys", "zs"][a]])))
        };
        let (definition, behavior) = (&dump["defn1.1"], &dump["bhvr1.1"]);
        assert_eq!(text(&layers.descriptor.database), dump["desc1.1"]["dbName"]);
        let joint_names = Vec::from_iter(layers.definition.joint_names.iter().map(text));
        assert_eq!(json!(joint_names), definition["jointNames"]);
        assert!(is_close(&layers.definition.rotations, &definition["neutralJointRotations"]));
        assert!(close(&layers.behavior.psd_values, &list(&behavior["controls"]["psds"]["values"])));
        let cuts = &behavior["animatedMaps"]["conditionals"]["cutValues"];
        assert!(close(&layers.behavior.animated_maps.cut, &list(cuts)));
        let meshes = dump["geom1.1"]["meshes"].as_array().unwrap();
        assert_eq!(layers.meshes.len(), meshes.len());
        for (parsed, expected) in layers.meshes.iter().zip(meshes) {
            assert!(is_close(&parsed.fields.positions, &expected["positions"]));
            let deltas = &expected["blendShapeTargets"][0]["deltas"];
            assert!(is_close(&parsed.fields.targets[0].deltas, deltas));
        }
        assert_eq!(layers.rbf.poses.len(), dump["rbfb1.0"]["poses"].as_array().map_or(0, Vec::len));
    }
    assert_eq!(Dna::parse(bytes("epic_vectors/v22.dna")).unwrap().unknown_layers.len(), 2);
    assert!(Dna::parse(bytes("epic_vectors/v22_empty.dna")).unwrap().layers.meshes.is_empty());
    let unknown = Dna::parse(bytes("epic_vectors/newer_all_layers_unknown.dna"));
    assert_eq!(unknown.err(), Some(DnaError::MissingLayer("desc")));
    for file in ["tiny/tiny_ml_v23.dna", "tiny/tiny_ml_v28.dna"] {
        assert!(Dna::parse(bytes(file)).unwrap().rig(0).unwrap_err().to_string().contains("mlbh"));
    }
}

#[test]
#[ignore = "needs the names read from Unreal"]
fn name_tables_match_unreal() {
    let golden = json("metahuman_controls.json");
    let (raw, gui) = (list::<String>(&golden["raw_names"]), list::<String>(&golden["gui_names"]));
    assert_eq!(metahuman::raw_names(), raw);
    let curves = metahuman::speech_curves();
    let names = Vec::from_iter(curves.iter().map(|curve| &curve.name));
    assert_eq!(json!(names), golden["speech_model"]["curve_names"]);
    for curve in curves {
        let rows = list::<[f32; 6]>(&golden["gui_to_raw"])
            .into_iter()
            .filter(|&[slider, ..]| gui[slider as usize] == curve.name);
        let mut expected = Vec::from_iter(
            rows.map(|[_, control, piece @ ..]| (raw[control as usize].clone(), piece)),
        );
        // A piece is `[from, to, slope, intercept]`. The rising one comes first.
        expected.sort_by(|(_, a), (_, b)| b[2].total_cmp(&a[2]));
        let pieces = [(&curve.positive, [0.0, 1.0, 1.0, 0.0])]
            .into_iter()
            .chain(curve.negative.iter().map(|n| (n, [-1.0, 0.0, -1.0, 0.0])));
        let actual = Vec::from_iter(pieces.map(|(stem, row)| (metahuman::raw_name(stem), row)));
        assert_eq!(actual, expected);
    }
    let held_at_one =
        raw.iter().filter(|&name| alive_rig::Control::unit(name).role() == Role::Held(1.0));
    let unreal = [&golden["arkit"]["constant_raw"], &golden["raw_rest_values"]];
    assert!(held_at_one.eq(unreal.iter().flat_map(|names| names.as_object().unwrap().keys())));
}
