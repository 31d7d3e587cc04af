//! Tests that any avatar speaks as it comes, and is given back whole.

use alive_avatar::StockRig;
use alive_math::statistics::correlation;
use alive_retarget::RigAnatomy;
use alive_rig::arkit;
use alive_rig_import::gltf_file::{Avatar, Model, MorphWeight, entries};
use glam::{Quat, Vec3};
use serde_json::{Value, json};

use crate::avatar_files::{BONES, Figure};
use crate::sandbox::{Json, Sandbox};

const SPEAK: &str = "lipsync footage/short.wav --driver spectral";
const BLINK: &[(&str, f32)] = &[("eyeBlinkLeft", 1.0), ("eyeBlinkRight", 1.0)];

fn with_arkit(name: impl Fn(usize, &str) -> Option<String>) -> Figure {
    let shapes = Vec::from_iter(
        arkit::NAMES
            .iter()
            .enumerate()
            .filter_map(|(n, &shape)| Some((name(n, shape)?, [(shape, 1.0)]))),
    );
    Figure::new(&Vec::from_iter(shapes.iter().map(|(name, weights)| (name.as_str(), &weights[..]))))
}

fn with_vowels(names: [&str; 4]) -> Figure {
    Figure::new(&[
        (names[0], &[("jawOpen", 0.5)]),
        (names[1], &[("jawOpen", 0.15), ("mouthSmileLeft", 0.4), ("mouthSmileRight", 0.4)]),
        (names[2], &[("jawOpen", 0.12), ("mouthPucker", 0.8)]),
        (names[3], BLINK),
    ])
}

fn vrm() -> Figure {
    let edit = |file: &mut Value| {
        let bind =
            |index: usize| json!({"morphTargetBinds": [{"node": 8, "index": index, "weight": 1}]});
        file["extensionsUsed"] = json!(["VRMC_vrm"]);
        file["extensions"]["VRMC_vrm"] = json!({
            "humanoid": {"humanBones": {"head": {"node": 3}, "neck": {"node": 2}}},
            "expressions": {"preset": {"aa": bind(0), "ih": bind(1), "ou": bind(2), "blink": bind(3)}},
        });
    };
    Figure { edit, ..with_vowels(["s0", "s1", "s2", "s3"]) }
}

fn jaw_bone() -> Figure {
    Figure { has_jaw_bone: true, ..with_arkit(|_, name| (name != "jawOpen").then(|| name.into())) }
}

/// Returns the lip gap, and how far the lower teeth have dropped, in each frame of `a.npz`.
fn gaps_and_teeth(sandbox: &Sandbox, figure: &Figure) -> (Vec<f32>, Vec<f32>) {
    let (rig, frames) = (&figure.rig, sandbox.npz("a.npz").point_sets("verts").unwrap());
    let (mouth, open) =
        (RigAnatomy::new(rig).unwrap().mouth, rig.pose(&rig.arkit_values(&[("jawOpen", 0.3)])));
    let inside = rig.parts().meshes[0].vertices as usize..rig.rest().len();
    let tooth = inside
        .filter(|&v| open[v].y < rig.rest()[v].y - 0.003)
        .max_by(|&a, &b| open[a].z.total_cmp(&open[b].z))
        .unwrap();
    frames
        .iter()
        .map(|frame| (mouth.shape(frame).opening(), frames[0][tooth].y - frame[tooth].y))
        .unzip()
}

#[test]
fn a_rig_speaks_alike_with_no_names_only_vowels_a_jaw_bone_or_still_teeth() {
    let sandbox = Sandbox::with_footage().with_short_audio();
    let speak = |figure: Figure| {
        figure.write(&sandbox, "rig");
        sandbox.expect(0, &format!("{SPEAK} --rig rig.gltf -o a.npz"));
        gaps_and_teeth(&sandbox, &figure)
    };
    let mut still_teeth = with_vowels(["aa", "ih", "ou", "blink"]);
    let skin = still_teeth.rig.parts().meshes[0].vertices as usize;
    still_teeth.shapes.iter_mut().for_each(|shape| shape.1[skin..].fill(Vec3::ZERO));
    let mut teeth_apart = with_vowels(["aa", "ih", "ou", "blink"]);
    let mut teeth = teeth_apart.shapes[0].1.clone();
    teeth[..skin].fill(Vec3::ZERO);
    teeth_apart.shapes = [&still_teeth.shapes[..], &[("t7".into(), teeth)]].concat();
    let doubled = with_arkit(|_, name| Some(format!("AK_{name}")));
    let doubled = Figure {
        shapes: [&doubled.shapes[..], &[("SR_Jaw_Open".into(), doubled.shapes[17].1.clone())]]
            .concat(),
        ..doubled
    };
    let (plain, _) = speak(with_arkit(|_, name| Some(name.into())));
    let widest = (0..plain.len()).max_by(|&a, &b| plain[a].total_cmp(&plain[b])).unwrap();
    let scrambled = with_arkit(|n, _| Some(format!("shape{}", n * 7 % 52)));
    for (index, figure) in
        [scrambled, vrm(), jaw_bone(), still_teeth, teeth_apart, doubled].into_iter().enumerate()
    {
        let (gaps, teeth) = speak(figure);
        let worst = gaps
            .iter()
            .zip(&plain)
            .filter(|pair| *pair.1 < 5e-4)
            .map(|(a, b)| (a - b).abs())
            .fold(0.0, f32::max);
        let (r, share) = (correlation(&gaps, &plain), teeth[widest] / gaps[widest]);
        assert!(
            r > 0.97 && worst < 5e-4 && (0.33..1.5).contains(&share),
            "case {index}: {r} {worst} {share}"
        );
    }
}

/// Poses an exported file at a frame of its first animation, as a glTF viewer would.
fn play(sandbox: &Sandbox, name: &str, frame: usize) -> Vec<Vec3> {
    let (mut document, mut weights) =
        (Model::read(&sandbox.path(name)).unwrap().document, Vec::new());
    let animation = document.json["animations"][0].clone();
    for channel in entries(&animation["channels"]) {
        let (sampler, target) =
            (&animation["samplers"][channel["sampler"].number() as usize], &channel["target"]);
        let [times, values] = ["input", "output"]
            .map(|key| document.read_floats(&sampler[key], &[1, 3, 4]).unwrap().0);
        let (node, key) = (
            target["node"].number() as usize,
            values.chunks(values.len() / times.len()).nth(frame).unwrap(),
        );
        match target["path"].as_str().unwrap() {
            "weights" => {
                weights.extend(key.iter().enumerate().map(|(target, &weight)| MorphWeight {
                    node,
                    target,
                    weight,
                }))
            }
            path => document.json["nodes"][node][path] = json!(key),
        }
    }
    sandbox.write("posed.glb", document.to_glb().unwrap());
    let mut posed = Avatar::new(Model::read(&sandbox.path("posed.glb")).unwrap());
    posed.binding.rest = weights;
    posed.rest()
}

/// `to_rig` takes the file's space to that of `a.npz`, which must hold the same performance.
fn assert_plays_as_we_do(sandbox: &Sandbox, name: &str, to_rig: impl Fn(Vec3) -> Vec3) {
    let frames = sandbox.npz("a.npz").point_sets("verts").unwrap();
    for frame in [20, 45, 70] {
        let pairs = play(sandbox, name, frame).into_iter().zip(&frames[frame]);
        let worst = pairs.map(|(played, ours)| to_rig(played).distance(*ours)).fold(0.0, f32::max);
        assert!(worst < 8e-4, "{name} {frame}: {worst}");
    }
}

/// In JSON, 3 and 3.0 are one number, but they are different `Value`s.
fn with_floats(value: &serde_json::Value) -> serde_json::Value {
    use serde_json::Value::{Array, Number, Object};
    match value {
        Array(items) => items.iter().map(with_floats).collect(),
        Object(fields) => fields.iter().map(|(key, field)| (key, with_floats(field))).collect(),
        Number(number) => number.as_f64().into(),
        other => other.clone(),
    }
}

#[test]
fn an_export_is_the_users_own_file_moved_by_its_own_bones() {
    let sandbox = Sandbox::with_footage().with_short_audio();
    let mut likeness = vrm();
    likeness
        .shapes
        .push(("wide".into(), likeness.rig.rest().iter().map(|p| Vec3::X * 0.1 * p.x).collect()));
    for (figure, out, turned) in
        [(jaw_bone(), "a.glb", &[1, 2, 3, 4][..]), (likeness, "a.vrm", &[1, 2, 3, 5, 6])]
    {
        figure.write(&sandbox, "rig");
        let mut source = sandbox.json("rig.gltf");
        source["nodes"][8]["weights"] =
            figure.shapes.iter().map(|shape| f32::from(shape.0 == "wide")).collect();
        sandbox.write("rig.gltf", source.to_string());
        sandbox.expect(0, &format!("{SPEAK} --rig rig.gltf -o a.npz --life"));
        sandbox.expect(0, &format!("{SPEAK} --rig rig.gltf -o {out}"));
        assert_plays_as_we_do(&sandbox, out, |p| 0.01 * Vec3::new(-p.x, p.y, -p.z));

        let file = crate::exports::glb_json(&sandbox.bytes(out));
        let (file, source) = (with_floats(&file), with_floats(&source));
        assert_eq!(file["nodes"].items()[..BONES.len()], source["nodes"].items()[..BONES.len()]);
        assert!(
            ["skins", "extensions"].iter().all(|key| file[key] == source[key])
                && file["asset"]["copyright"] == "ours"
        );
        assert_eq!(file["animations"][1]["name"], "grin");
        let rotations = file["animations"][0]["channels"]
            .items()
            .iter()
            .filter(|c| c["target"]["path"] == "rotation");
        assert_eq!(Vec::from_iter(rotations.map(|c| c["target"]["node"].number() as u8)), turned);
        let frames = sandbox.npz("a.npz").point_sets("verts").unwrap();
        assert!(frames.iter().all(|frame| frame.last() == frames[0].last()), "the foot stays");
        let width = |points: &[Vec3]| {
            points[..figure.rig.rest().len()].iter().map(|p| p.x).fold(0.0, f32::max)
        };
        let growth =
            width(&sandbox.npz("a.npz").points("neutral").unwrap()) / width(figure.rig.rest());
        assert!((growth - if out == "a.vrm" { 1.1 } else { 1.0 }).abs() < 1e-3, "{growth}");
    }
    jaw_bone().write(&sandbox, "rig");
    sandbox
        .refuses(&format!("{SPEAK} --rig rig.gltf -o b.vrm"), &["b.vrm", "only if the rig is one"]);
}

#[test]
fn a_creator_on_an_avatar_with_no_head_bone_gets_added_bones_and_targets() {
    let sandbox = crate::exports::avatar();
    sandbox.expect(0, "perform me footage/short.wav -o a.npz --life");
    sandbox.expect(0, "perform me footage/short.wav -o a.glb");
    assert_plays_as_we_do(&sandbox, "a.glb", |point| point);
    let frames = sandbox.npz("a.npz").point_sets("verts").unwrap();
    assert!(frames.iter().all(|frame| frame[2] == frames[0][2]), "the foot stays");
}

#[test]
fn added_targets_keep_the_files_own_animation_whole() {
    let (sandbox, mut figure) =
        (Sandbox::with_footage().with_short_audio(), with_vowels(["aa", "ih", "ou", "blink"]));
    let skin = figure.rig.parts().meshes[0].vertices as usize;
    figure.shapes.iter_mut().for_each(|shape| shape.1[skin..].fill(Vec3::ZERO));
    figure.write(&sandbox, "rig");
    sandbox.expect(0, &format!("{SPEAK} --rig rig.gltf -o a.glb"));
    let document = Model::read(&sandbox.path("a.glb")).unwrap().document;
    let (grin, targets) =
        (&document.json["animations"][1], document.json["meshes"][0]["weights"].items().len());
    let sampler = &grin["samplers"][grin["channels"][0]["sampler"].number() as usize];
    assert!(targets > 4);
    assert_eq!(
        document.read_floats(&sampler["output"], &[1]).unwrap().0,
        [vec![0.5; 4], vec![0.0; targets - 4]].concat()
    );
}

#[test]
fn a_creators_performance_moves_another_avatar() {
    let (sandbox, figure) = (Sandbox::promoted().with_short_audio(), vrm());
    figure.write(&sandbox, "rig");
    sandbox.expect(0, "perform me footage/short.wav -o own.npz");
    let face = crate::hand_off::released_face(&sandbox);
    let mouth = RigAnatomy::new(face.rig()).unwrap().mouth;
    let own = Vec::from_iter(
        sandbox
            .npz("own.npz")
            .point_sets("verts")
            .unwrap()
            .iter()
            .map(|frame| mouth.shape(frame).opening()),
    );
    sandbox.expect(0, "perform me footage/short.wav --rig rig.gltf -o a.npz");
    let (gaps, _) = gaps_and_teeth(&sandbox, &figure);
    assert!(correlation(&gaps, &own) > 0.97, "{}", correlation(&gaps, &own));
    assert!(gaps.iter().zip(&own).all(|(gap, &own)| own > 2e-4 || gap - gaps[0] < 5e-4));
    sandbox.expect(0, "perform me footage/short.wav --rig rig.gltf -o a.vrm");
}

#[test]
fn a_mouth_that_is_only_a_patch_stretches_with_speech() {
    let (sandbox, mut figure) =
        (Sandbox::with_footage().with_short_audio(), with_vowels(["aa", "", "", ""]));
    let (mut parts, centre) = (
        figure.rig.parts().clone(),
        RigAnatomy::new(&figure.rig).unwrap().mouth.centre(figure.rig.rest()),
    );
    let first = parts.positions.len() as u32;
    let patch = Vec::from_iter(
        (0..18)
            .map(|n| Vec3::new(0.005 * (n / 2 - 4) as f32, 0.004 * (n % 2 * 2 - 1) as f32, 0.02)),
    );
    parts.positions.extend(patch.iter().map(|offset| centre + offset));
    parts
        .triangles
        .extend((first..first + 16).map(|n| [n, n + 2 - (n - first) % 2, n + 1 + (n - first) % 2]));
    parts.meshes.push(alive_rig::MeshPart { name: "patch".into(), vertices: 18 });
    parts.colours.resize(parts.positions.len(), [0; 3]);
    parts.skin.resize(parts.positions.len(), Vec::new());
    figure.shapes = vec![(
        "aa".into(),
        [vec![Vec3::ZERO; first as usize], patch.iter().map(|p| Vec3::Y * 1.5 * p.y).collect()]
            .concat(),
    )];
    figure.rig = alive_rig::Rig::new(parts).unwrap();
    figure.write(&sandbox, "rig");
    sandbox.expect(0, &format!("{SPEAK} --rig rig.gltf -o a.npz"));
    let frames = sandbox.npz("a.npz").point_sets("verts").unwrap();
    let heights = Vec::from_iter(
        frames.iter().map(|frame| frame[first as usize + 9].y - frame[first as usize + 8].y),
    );
    assert!(
        heights.iter().all(|&height| height > 0.95 * heights[0])
            && heights.iter().any(|&height| height > 1.6 * heights[0])
    );
}

#[test]
fn a_face_is_found_whichever_way_is_up() {
    let (sandbox, figure) = (Sandbox::with_footage(), with_vowels(["aa", "ih", "ou", "blink"]));
    figure.write(&sandbox, "rig");
    let mut file = sandbox.json("rig.gltf");
    for degrees in [[0.0, 0.0], [180.0, 0.0], [90.0, 0.0], [-90.0, 50.0f32]] {
        let [pitch, yaw] = degrees.map(f32::to_radians);
        file["nodes"][7]["rotation"] =
            json!((Quat::from_rotation_y(yaw) * Quat::from_rotation_x(pitch)).to_array());
        sandbox.write("rig.gltf", file.to_string());
        let rig = StockRig::open(Some(&sandbox.path("rig.gltf")), &Default::default()).unwrap().rig;
        let worst = rig
            .rest()
            .iter()
            .zip(figure.rig.rest())
            .map(|(a, b)| a.distance(*b))
            .fold(0.0, f32::max);
        assert!(worst < 0.003, "{degrees:?}: {worst}");
    }
}

#[test]
fn inspect_draws_a_rig_says_what_it_found_and_gives_the_true_cause() {
    let sandbox = Sandbox::with_footage();
    vrm().write(&sandbox, "rig");
    for _ in 0..2 {
        let facts = &sandbox.run_json(0, "inspect rig.gltf -o sheet.png")["facts"];
        let found = ["mouth opens by", "eyes shut by", "head turns by", "eyes turn by"]
            .map(|key| facts[key].as_str().unwrap());
        assert_eq!(found, ["aa", "blink", "its bones head, neck, chest", "its bones b5, b6"]);
    }
    let rig = StockRig::open(Some(&sandbox.path("rig.gltf")), &Default::default()).unwrap().rig;
    assert_eq!(RigAnatomy::new(&rig).unwrap().eyes.len(), 2);
    sandbox.write("photo.png", "mine");
    sandbox.refuses("inspect rig.gltf -o photo.png", &["photo.png", "would be lost"]);
    Figure::new(&[("wink", BLINK)]).write(&sandbox, "rig");
    sandbox.refuses("inspect rig.gltf", &["rig.gltf", "parts a pair of lips", "wink"]);
}
