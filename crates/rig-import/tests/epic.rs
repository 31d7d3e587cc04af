//! Against files that Epic's own library wrote and evaluated. They are not in this repository:
//! `ALIVE_FORMATS=../shared/formats cargo test --release --workspace --test epic -- --ignored`

use std::path::{Path, PathBuf};

use alive_rig::{Mapping, Piece, RetargetMap, Rig, Role, metahuman};
use alive_rig_import::dna::layers::{Xyz, text};
use alive_rig_import::dna::{Dna, DnaError};
use glam::Vec3;
use serde_json::{Value, json};

fn path(name: &str) -> PathBuf {
    let folder = std::env::var("ALIVE_FORMATS").expect("ALIVE_FORMATS names the folder of formats");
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

fn wired(rig: &Rig, names: &[String], values: &[f32]) -> Vec<f32> {
    let wiring =
        RetargetMap::new(&Vec::from_iter(names.iter().map(String::as_str)), rig, &Mapping::new());
    let reached = Vec::from_iter(wiring.controls().into_iter().zip(wiring.apply(values)));
    rig.controls()
        .iter()
        .map(|c| reached.iter().find(|r| r.0 == c.name).map_or(0.0, |r| r.1))
        .collect()
}

#[test]
#[ignore = "needs Epic's fixtures"]
fn every_still_neck_case_matches_riglogic() {
    let (mut cases, mut worst) = (0, 0.0f32);
    for (name, metres) in
        [("tiny", 0.01), ("tiny_neck", 0.01), ("tiny_neck24", 0.01), ("tiny_units", 1.0)]
    {
        let golden = json(&format!("fixtures/tiny/{name}.golden.json"));
        for file in list::<String>(&golden["files"]) {
            let dna = Dna::parse(bytes(&format!("tiny/{file}"))).unwrap();
            let still = golden["cases"].as_array().unwrap().iter();
            for case in still.filter(|case| !case["name"].as_str().unwrap().starts_with("neck_")) {
                let (rig, raw) =
                    (dna.rig(case["lod"].as_u64().unwrap() as usize).unwrap(), list(&case["raw"]));
                let meshes = rig.parts().meshes.iter();
                let expected = Vec::from_iter(
                    meshes.flat_map(|mesh| list::<[f32; 3]>(&case["derived_vertices"][&mesh.name])),
                );
                assert_eq!(
                    rig.parts().meshes.len(),
                    case["derived_vertices"].as_object().unwrap().len()
                );
                assert_eq!(expected.len(), rig.rest().len());
                for (found, expected) in rig.pose(&raw).iter().zip(expected) {
                    let miss = (found.as_dvec3() - Vec3::from(expected).as_dvec3() * metres)
                        .abs()
                        .max_element();
                    assert!(miss <= 1e-6, "{file} {}: {miss} m", case["name"]);
                    worst = worst.max(miss as f32);
                }
                if let Some(gui) = case.get("gui").map(list::<f32>) {
                    let names = Vec::from_iter(dna.layers.definition.gui_names.iter().map(text));
                    let mut unheld = vec![0.0; raw.len()];
                    for curve in &rig.parts().gui {
                        let value = gui[names.iter().position(|name| *name == curve.name).unwrap()];
                        unheld[curve.control as usize] +=
                            Piece::first_that_holds(&curve.pieces, value);
                    }
                    assert!(
                        close(&Vec::from_iter(unheld.iter().map(|v| v.clamp(0.0, 1.0))), &raw),
                        "{file} {}",
                        case["name"]
                    );
                    // Past its range RigLogic drops a value, and a model's output is held instead.
                    assert_eq!(
                        close(&wired(&rig, &names, &gui), &raw),
                        case["name"] != "gui_past_range",
                        "{}",
                        case["name"]
                    );
                }
                cases += 1;
            }
            let rig = dna.rig(0).unwrap();
            assert_eq!(dna.reshaped(&rig).unwrap(), bytes(&format!("tiny/{file}")), "{file}");
        }
    }
    println!("{cases} cases, worst miss {worst} m");
    assert_eq!(cases, 9 * 19 + 3 * 6 + 6);
}

#[test]
#[ignore = "needs Epic's fixtures"]
fn epics_parser_vectors_give_what_its_json_writer_gave() {
    for (file, dump) in (21..=28).map(|version| (version, version.max(22))) {
        let layers = Dna::parse(bytes(&format!("epic_vectors/v{file}.dna"))).unwrap().layers;
        let dump = json(&format!("fixtures/epic_vectors/v{dump}.json"));
        let same = |ours: &Xyz, theirs: &Value| {
            (0..3).all(|a| close(&ours[a], &list(&theirs[["xs", "ys", "zs"][a]])))
        };
        let (definition, behavior) = (&dump["defn1.1"], &dump["bhvr1.1"]);
        assert_eq!(text(&layers.descriptor.database), dump["desc1.1"]["dbName"]);
        assert_eq!(
            json!(Vec::from_iter(layers.definition.joint_names.iter().map(text))),
            definition["jointNames"]
        );
        assert!(same(&layers.definition.rotations, &definition["neutralJointRotations"]));
        assert!(close(&layers.behavior.psd_values, &list(&behavior["controls"]["psds"]["values"])));
        assert!(close(
            &layers.behavior.animated_maps.cut,
            &list(&behavior["animatedMaps"]["conditionals"]["cutValues"])
        ));
        let meshes = dump["geom1.1"]["meshes"].as_array().unwrap();
        assert_eq!(layers.meshes.len(), meshes.len());
        for (ours, theirs) in layers.meshes.iter().zip(meshes) {
            assert!(same(&ours.fields.positions, &theirs["positions"]));
            assert!(same(
                &ours.fields.targets[0].deltas,
                &theirs["blendShapeTargets"][0]["deltas"]
            ));
        }
        assert_eq!(layers.rbf.poses.len(), dump["rbfb1.0"]["poses"].as_array().map_or(0, Vec::len));
    }
    assert_eq!(Dna::parse(bytes("epic_vectors/v22.dna")).unwrap().skipped.len(), 2);
    assert!(Dna::parse(bytes("epic_vectors/v22_empty.dna")).unwrap().layers.meshes.is_empty());
    let unknown = Dna::parse(bytes("epic_vectors/newer_all_layers_unknown.dna"));
    assert_eq!(unknown.err(), Some(DnaError::MissingLayer("desc")));
    for file in ["tiny/tiny_ml_v23.dna", "tiny/tiny_ml_v28.dna"] {
        assert!(Dna::parse(bytes(file)).unwrap().rig(0).unwrap_err().to_string().contains("mlbh"));
    }
}

#[test]
#[ignore = "needs the names read from Unreal"]
fn our_name_tables_agree_with_unreals() {
    let known = json("metahuman_controls.json");
    let (raw, gui) = (list::<String>(&known["raw_names"]), list::<String>(&known["gui_names"]));
    assert_eq!(metahuman::raw_names(), raw);
    let curves = metahuman::speech_curves();
    assert_eq!(
        json!(Vec::from_iter(curves.iter().map(|curve| &curve.name))),
        known["speech_model"]["curve_names"]
    );
    for curve in curves {
        let rows = list::<[f32; 6]>(&known["gui_to_raw"])
            .into_iter()
            .filter(|row| gui[row[0] as usize] == curve.name);
        let mut theirs = Vec::from_iter(
            rows.map(|row| (raw[row[1] as usize].clone(), [row[2], row[3], row[4], row[5]])),
        );
        theirs.sort_by(|a, b| b.1[2].total_cmp(&a.1[2]));
        let ours = [(&curve.positive, [0.0, 1.0, 1.0, 0.0])]
            .into_iter()
            .chain(curve.negative.iter().map(|n| (n, [-1.0, 0.0, -1.0, 0.0])));
        assert_eq!(
            Vec::from_iter(ours.map(|(stem, row)| (metahuman::raw_name(stem), row))),
            theirs
        );
    }
    let at_one =
        raw.iter().filter(|&name| alive_rig::Control::unit(name).role() == Role::Held(1.0));
    let unreal = [&known["arkit"]["constant_raw"], &known["raw_rest_values"]];
    assert!(at_one.eq(unreal.iter().flat_map(|names| names.as_object().unwrap().keys())));
}
