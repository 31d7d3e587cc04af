use glam::Vec3;

use super::*;
use crate::{Control, GuiCurve, MeshPart, Rig, RigParts, arkit, metahuman};

fn rig<S: Into<String>>(names: impl IntoIterator<Item = S>, gui: Vec<GuiCurve>) -> Rig {
    let parts = RigParts {
        controls: names.into_iter().map(Control::unit).collect(),
        meshes: vec![MeshPart { name: "dot".into(), vertices: 1 }],
        positions: vec![Vec3::ZERO],
        colours: vec![[0; 3]],
        skin: vec![vec![]],
        gui,
        ..Default::default()
    };
    Rig::new(parts).unwrap()
}

/// Retargets `curves` and lists the non-zero controls, without the MetaHuman prefix.
fn apply(rig: &Rig, mapping: &Mapping, curves: &[(&str, f32)]) -> String {
    let (names, values): (Vec<&str>, Vec<f32>) = curves.iter().copied().unzip();
    let map = RetargetMap::new(&names, rig, mapping);
    let moved =
        map.controls().into_iter().zip(map.apply(&values)).filter(|(_, value)| *value != 0.0);
    let labels = moved.map(|(name, value)| format!("{} {value}", name.rsplit('.').next().unwrap()));
    Vec::from_iter(labels).join(", ")
}

#[test]
fn arkit_curves_drive_a_metahuman() {
    let (rig, empty) = (rig(metahuman::raw_names(), vec![]), Mapping::new());
    assert_eq!(
        apply(
            &rig,
            &empty,
            &[("JawOpen", 0.5), ("MouthClose", 0.25), ("mouthSmile_R", 1.2), ("TongueRollUp", 0.5)]
        ),
        "mouthCornerPullR 1, mouthLipsTogetherUL 0.5, mouthLipsTogetherUR 0.5, mouthLipsTogetherDL 0.5, \
         mouthLipsTogetherDR 0.5, jawOpen 0.5, tongueBendUp 0.5"
    );
    assert_eq!(apply(&rig, &empty, &[("jawOpen", 0.0), ("mouthClose", 0.3)]), "");
    assert_eq!(RetargetMap::new(&arkit::NAMES, &rig, &empty).unmapped_curves(), [""; 0]);
}

#[test]
fn shapes_that_share_raw_controls_add_up_and_are_told_apart_again() {
    let (raw_names, empty) = (metahuman::raw_names(), Mapping::new());
    let (metahuman, arkit) = (rig(raw_names.clone(), vec![]), rig(arkit::NAMES, vec![]));
    assert_eq!(apply(&metahuman, &empty, &[("browDownLeft", 1.0)]), "browDownL 1");
    let weights = [
        ("mouthFunnel", 0.25),
        ("mouthPucker", 0.5),
        ("browInnerUp", 0.25),
        ("browOuterUpLeft", 0.5),
    ];
    let raw = apply(&metahuman, &empty, &weights);
    for expected in [
        "FunnelUL 0.625",
        "PurseDR 0.5",
        "TowardsUL 0.205",
        "RaiseInL 0.75",
        "RaiseInR 0.25",
        "LateralR 0.25",
    ] {
        assert!(raw.contains(expected), "{expected}: {raw}");
    }
    let (names, values): (Vec<&str>, Vec<f32>) = weights.into_iter().unzip();
    let controls = Retargeter::new(&names, &metahuman).controls(&values);
    let back = Retargeter::new(&Vec::from_iter(raw_names.iter().map(String::as_str)), &arkit)
        .controls(&controls);
    assert!(
        back.iter().zip(arkit.arkit_values(&weights)).all(|(a, b)| (a - b).abs() < 1e-6),
        "{back:?}"
    );
}

#[test]
fn metahuman_curves_drive_an_arkit_rig() {
    let (rig, empty) = (rig(arkit::NAMES, vec![]), Mapping::new());
    let gui = [
        ("CTRL_C_jaw.ty", 0.5),
        ("CTRL_C_jaw.tx", -1.09),
        ("CTRL_L_mouth_lipsTogetherU.ty", 1.0),
        ("CTRL_R_mouth_lipsTogetherU.ty", 0.5),
        ("CTRL_L_eye_blink.ty", -0.25),
    ];
    assert_eq!(
        apply(&rig, &empty, &gui),
        "eyeWideLeft 0.25, jawLeft 1, jawOpen 0.5, mouthClose 0.375"
    );
    assert_eq!(
        apply(&rig, &empty, &[("ctrl_expressions_mouthcornerpulll", 0.5)]),
        "mouthSmileLeft 0.5"
    );
    let map = RetargetMap::new(&["CTRL_C_jaw.ty", "CTRL_L_nose.tx", "HeadYaw"], &rig, &empty);
    assert_eq!(map.unmapped_curves(), ["CTRL_L_nose.tx", "HeadYaw"]);
}

#[test]
fn a_rigs_gui_table_has_priority_and_clamps_values_to_its_range() {
    let pieces = vec![
        Piece { from: 0.0, to: 0.5, slope: 0.5, intercept: 0.0 },
        Piece { from: 0.5, to: 1.0, slope: 1.0, intercept: -0.25 },
    ];
    let gui = vec![GuiCurve { name: "CTRL_C_jaw.ty".into(), control: 1, pieces }];
    let rig = rig(["CTRL_expressions.jawOpen", "CTRL_expressions.jawOpenExtreme"], gui);
    for (value, expected) in
        [(0.5, "jawOpenExtreme 0.25"), (1.09, "jawOpenExtreme 0.75"), (-0.1, "")]
    {
        assert_eq!(apply(&rig, &Mapping::new(), &[("CTRL_C_jaw.ty", value)]), expected);
    }
}

#[test]
fn a_profile_redirects_a_curve_or_drops_it_and_names_a_control() {
    let mapping: Mapping =
        serde_json::from_str(r#"{"jawOpen": {"Gape": 0.5}, "mouthPucker": {}}"#).unwrap();
    let rig = rig(["Gape", "mouthPucker"], vec![]).with_names_from(&mapping);
    assert_eq!(apply(&rig, &mapping, &[("JawOpen", 0.5), ("mouthPucker", 1.0)]), "Gape 0.25");
    assert_eq!(
        apply(&rig, &mapping, &[("CTRL_C_jaw.ty", 0.5), ("CTRL_L_mouth_purseU.ty", 1.0)]),
        "Gape 0.25"
    );
    assert_eq!(rig.arkit_values(&[("jawOpen", 0.3)]), [0.3, 0.0]);
}

#[test]
fn lips_still_shut_when_the_jaw_is_mapped() {
    let mapping = |text: &str| serde_json::from_str::<Mapping>(text).unwrap();
    let metahuman =
        rig(["CTRL_expressions.jawOpen", "CTRL_expressions.mouthLipsTogetherUL"], vec![]);
    let halved = mapping(r#"{"jawOpen": {"CTRL_expressions.jawOpen": 0.5}}"#);
    assert_eq!(
        apply(&metahuman, &halved, &[("jawOpen", 0.5), ("mouthClose", 0.5)]),
        "jawOpen 0.25, mouthLipsTogetherUL 1"
    );
    let gui = [("CTRL_C_jaw.ty", 0.5), ("CTRL_L_mouth_lipsTogetherU.ty", 1.0)];
    let halved = mapping(r#"{"CTRL_C_jaw.ty": {"jawOpen": 0.5}}"#);
    assert_eq!(apply(&rig(arkit::NAMES, vec![]), &halved, &gui), "jawOpen 0.25, mouthClose 0.25");
}
