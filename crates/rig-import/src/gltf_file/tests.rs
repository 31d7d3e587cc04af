use alive_rig::RigError;
use glam::Vec3;
use serde_json::{Value, json};

use super::*;

/// Loads one triangle, scaled by its node, with a dense and a sparse morph target.
fn load(edit: impl Fn(&mut Value)) -> Result<Model, RigError> {
    let floats = [0., 0., 0., 1., 0., 0., 0., 1., 0., 0., 0., 0., 0., 0., 0., 0., 0., 3.0f32];
    let inverse_bind = glam::Mat4::from_translation(Vec3::Y * -2.0).to_cols_array();
    let skin = [&[0.0; 3][..], &[1.0, 0.0, 0.0, 0.0].repeat(3), &inverse_bind].concat();
    let bytes =
        |floats: &[f32]| Vec::from_iter(floats.iter().flat_map(|float| float.to_le_bytes()));
    let data = [bytes(&floats), 1u32.to_le_bytes().into(), bytes(&skin)].concat();
    let view = |offset, length| json!({"buffer": 0, "byteOffset": offset, "byteLength": length});
    let mut file = json!({
        "asset": {"version": "2.0"},
        "nodes": [{"children": [1], "scale": [2, 2, 2]}, {"mesh": 0}],
        "meshes": [{"extras": {"targetNames": ["jawOpen", "eyeBlink_L"]}, "primitives": [
            {"attributes": {"POSITION": 0}, "targets": [{"POSITION": 1}, {"POSITION": 2}]}]}],
        "buffers": [{"uri": "the%20data.bin", "byteLength": data.len()}],
        "bufferViews": [view(0, 36), view(36, 36), view(72, 4), view(12, 12)],
        "accessors": [
            {"bufferView": 0, "componentType": 5126, "type": "VEC3", "count": 3,
             "min": [0, 0, 0], "max": [1, 1, 0]},
            {"bufferView": 1, "componentType": 5126, "type": "VEC3", "count": 3},
            {"componentType": 5126, "type": "VEC3", "count": 3, "sparse": {"count": 1,
             "indices": {"bufferView": 2, "componentType": 5125}, "values": {"bufferView": 3}}}],
    });
    edit(&mut file);
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("the data.bin"), data).unwrap();
    std::fs::write(folder.path().join("rig.gltf"), file.to_string()).unwrap();
    Model::read(&folder.path().join("rig.gltf"))
}

fn posed(model: Model, weights: [f32; 2]) -> Vec<Vec3> {
    let (node, mut avatar) = (model.morphs[0].node, Avatar::new(model));
    avatar.binding.rest =
        Vec::from([0, 1].map(|target| MorphWeight { node, target, weight: weights[target] }));
    avatar.rest()
}

fn names(model: &Model) -> Vec<&str> {
    model.morphs.iter().map(|morph| morph.name.as_str()).collect()
}

#[test]
fn morph_targets_are_read_in_the_scenes_space() {
    let model = load(|_| ()).unwrap();
    assert_eq!(names(&model), ["jawOpen", "eyeBlink_L"]);
    assert_eq!(posed(model, [0.5, 1.0]), [Vec3::ZERO, Vec3::X * 4.0, Vec3::new(0.0, 2.0, 3.0)]);
}

#[test]
fn quantised_positions_are_read_and_a_texture_that_is_no_image_stays_a_link() {
    let model = load(|f| {
        // The floats 1.0 and 0.0 are these shorts: 0, 16256, 0, 0.
        f["accessors"][0] = json!({"bufferView": 0, "byteOffset": 6, "componentType": 5122, "normalized": true, "type": "VEC3", "count": 3});
        f["images"] = json!([{"uri": "the%20data.bin"}, {"uri": "gone.png"}]);
    });
    let model = model.unwrap();
    assert!(model.parts.positions[1].abs_diff_eq(Vec3::Y * 2.0 * 16256.0 / 32767.0, 1e-6));
    assert_eq!(
        model.document.json["images"],
        json!([{"uri": "the%20data.bin"}, {"uri": "gone.png"}])
    );
}

#[test]
fn uvs_follow_their_triangles_and_a_part_without_any_gets_the_origin() {
    assert_eq!(load(|_| ()).unwrap().parts.uvs, Default::default());
    let rig = load(|f| {
        let uvs = json!({"bufferView": 0, "byteOffset": 4, "componentType": 5126, "type": "VEC2", "count": 3});
        f["accessors"].as_array_mut().unwrap().push(uvs);
        let primitives = f["meshes"][0]["primitives"].as_array_mut().unwrap();
        primitives.push(primitives[0].clone());
        primitives[1]["attributes"]["TEXCOORD_0"] = 3.into();
        f["nodes"][0]["scale"][0] = (-2).into();
    });
    let parts = rig.unwrap().parts;
    let corners = |triangle: usize| {
        parts.uvs.triangles[triangle]
            .map(|corner| parts.uvs.coordinates[corner as usize].to_array())
    };
    assert_eq!(parts.triangles[1], [0, 2, 1]);
    assert_eq!([corners(0), corners(1)], [[[0.0; 2]; 3], [[0.0, 0.0], [0.0, 0.0], [1.0, 0.0]]]);
}

#[test]
fn whole_numbers_may_be_written_with_a_point() {
    let model = load(|f| {
        f["bufferViews"][1]["byteOffset"] = json!(36.0);
        f["nodes"][1]["mesh"] = json!(0.0);
    });
    assert_eq!(posed(model.unwrap(), [1.0; 2]), posed(load(|_| ()).unwrap(), [1.0; 2]));
}

#[test]
fn a_target_with_no_data_moves_nothing() {
    let rig = load(|f| drop(f["accessors"][2].as_object_mut().unwrap().remove("sparse"))).unwrap();
    assert_eq!(rig.parts.positions.clone(), posed(rig, [0.0, 1.0]));
}

#[test]
fn bad_files_are_refused_with_the_cause() {
    type Case = (fn(&mut Value), &'static str);
    let cases: [Case; 8] = [
        (|f| f["buffers"][0]["uri"] = json!("../secret.key"), "outside its folder"),
        (
            |f| {
                f["meshes"][0]["primitives"][0]["extensions"] =
                    json!({"KHR_draco_mesh_compression": {"bufferView": 0}})
            },
            "Draco data is damaged",
        ),
        (
            |f| f["bufferViews"][0]["extensions"] = json!({"EXT_meshopt_compression": {"buffer": 0, "byteLength": 36, "count": 3, "byteStride": 12, "mode": "ATTRIBUTES"}}),
            "meshopt data is damaged",
        ),
        (|f| f["nodes"][0]["children"] = json!([7]), "missing node"),
        (|f| f["accessors"][1]["count"] = json!(300), "cut short"),
        (|f| f["accessors"][1]["componentType"] = json!(7), "wrong type"),
        (|f| f["meshes"][0]["primitives"][0]["attributes"]["POSITION"] = json!(9), "missing array"),
        (|f| f["buffers"][0]["uri"] = json!("gone.bin"), "gone.bin"),
    ];
    for (edit, expected) in cases {
        let message = load(edit).err().unwrap().to_string();
        assert!(message.contains(expected), "{message}");
    }
}

#[test]
fn a_skinned_mesh_follows_its_joints_and_ignores_its_node() {
    let rig = load(|f| {
        let joints = f["accessors"].as_array().unwrap().len();
        let views = f["bufferViews"].as_array_mut().unwrap();
        views.extend(
            [(76, 12), (88, 48), (136, 64)]
                .map(|(at, size)| json!({"buffer": 0, "byteOffset": at, "byteLength": size})),
        );
        let array = |view, component, shape, count| json!({"bufferView": view, "componentType": component, "type": shape, "count": count});
        f["accessors"].as_array_mut().unwrap().extend([
            array(4, 5121, "VEC4", 3),
            array(5, 5126, "VEC4", 3),
            array(6, 5126, "MAT4", 1),
        ]);
        let attributes = &mut f["meshes"][0]["primitives"][0]["attributes"];
        (attributes["JOINTS_0"], attributes["WEIGHTS_0"]) = (json!(joints), json!(joints + 1));
        f["nodes"] = json!([{"mesh": 0, "skin": 0, "scale": [9, 9, 9]}, {"children": [2], "scale": [0.5, 0.5, 0.5]}, {"translation": [0, 4, 0]}]);
        f["skins"] = json!([{"joints": [2], "inverseBindMatrices": joints + 2}]);
    });
    assert_eq!(
        posed(rig.unwrap(), [1.0, 0.0]),
        [Vec3::Y, Vec3::new(0.5, 1.0, 0.0), Vec3::new(0.0, 1.5, 1.5)]
    );
}

#[test]
fn primitives_share_vertices_and_instances_repeat() {
    let rig = load(|f| {
        let mut teeth = f["meshes"][0].clone();
        teeth["primitives"][0]["extras"] = json!({"targetNames": ["shape2.JawOpen", "viseme_aa"]});
        teeth["extras"] = json!({});
        let primitives = f["meshes"][0]["primitives"].as_array_mut().unwrap();
        primitives.push(primitives[0].clone());
        f["meshes"].as_array_mut().unwrap().push(teeth);
        f["nodes"] = json!([{"mesh": 1, "scale": [-1, 1, 1]}, {"mesh": 1}, {"mesh": 0}]);
    });
    let model = rig.unwrap();
    assert_eq!(names(&model)[..4], ["jawOpen", "eyeBlink_L", "shape2.JawOpen", "viseme_aa"]);
    assert_eq!(model.parts.triangles, [[0, 1, 2], [0, 1, 2], [3, 5, 4], [6, 7, 8]]);
}

#[test]
fn only_the_scene_is_read_and_unnamed_targets_and_strips_are_kept() {
    let rig = load(|f| {
        (f["meshes"][0]["extras"], f["meshes"][0]["primitives"][0]["mode"]) = (json!({}), json!(5));
        f["nodes"] = json!([{"mesh": 0, "scale": [5, 5, 5]}, {"mesh": 0}]);
        (f["scenes"], f["scene"]) = (json!([{"nodes": [0]}, {"nodes": [1]}]), json!(1));
    });
    let model = rig.unwrap();
    let parts = &model.parts;
    assert_eq!(parts.positions, [Vec3::ZERO, Vec3::X, Vec3::Y]);
    assert_eq!(parts.triangles, [[0, 1, 2]]);
    assert_eq!(names(&model)[1], "mesh0.target1");
}

/// `plain.glb` is a wavy grid. gltfpack 1.3 made `meshopt.glb` from it with `-cc`, and Google's
/// draco3dgltf made `draco.glb`.
#[test]
fn compressed_meshes_read_as_the_plain_one_and_are_given_back_plain() {
    let read = |name: &str| {
        let path = format!("{}/tests/compressed/{name}.glb", env!("CARGO_MANIFEST_DIR"));
        let model = Model::read(path.as_ref()).unwrap();
        assert!(!model.document.json.to_string().contains("_compression"));
        let triangles = model.parts.triangles.clone();
        let posed = posed(model, [1.0, 0.0]);
        Vec::from_iter(triangles.iter().map(|t| t.iter().map(|&v| posed[v as usize]).sum::<Vec3>()))
    };
    let plain = read("plain");
    for found in ["meshopt", "draco"].map(read) {
        assert_eq!(found.len(), plain.len());
        assert!(plain.iter().all(|a| found.iter().any(|b| a.distance(*b) < 2e-3)));
    }
}
