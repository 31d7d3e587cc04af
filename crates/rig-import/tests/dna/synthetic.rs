//! Tests the reader and the writer on a small synthetic file.

use alive_rig_import::dna::layers::*;
use alive_rig_import::dna::{Dna, DnaError};
use glam::{Mat3, Vec3};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

const CONTROLS: [f32; 6] = [0.7, 0.5, 0.0, 0.0, 0.0, 1.0];

/// Builds a one-quad rig with a PSD, neck controls and two LODs. Its jaw precedes its parent joint.
fn layers() -> Layers {
    let names = |names: &str| Vec::from_iter(names.split(' ').map(Text::from));
    let mesh = Mesh {
        positions: [vec![0.0, 4.0, 4.0, -0.0], vec![0.0, 0.0, 3.0, 3.0], vec![5.0, 5.0, 6.0, 6.0]],
        normals: [vec![0.0], vec![0.0], vec![1.0]],
        corners: [vec![3, 2, 1, 0], vec![0; 4], vec![0; 4]],
        faces: vec![vec![3, 2, 1, 0]],
        skin: vec![Weights { weights: vec![0.75, 0.25], joints: vec![0, 1] }; 4],
        targets: vec![Target {
            deltas: [vec![1.0], vec![2.0], vec![3.0]],
            positions: vec![2],
            channel: 0,
        }],
        ..Default::default()
    };
    let group = |outputs: Vec<u16>, values| Group {
        rows_of_lod: vec![outputs.len() as u16; 2],
        inputs: vec![0, 6],
        outputs,
        values,
        joints: vec![0],
    };
    Layers {
        descriptor: Descriptor { axes: [0, 2, 4], lods: 2, ..Default::default() },
        definition: Definition {
            lod_meshes: LodMap { list_of_lod: vec![0, 1], lists: vec![vec![0], vec![1]] },
            gui_names: names("CTRL_C_jaw.ty"),
            raw_names: names(
                "CTRL_expressions.jawOpen CTRL_expressions.eyeBlinkL head.qx head.qy head.qz head.qw",
            ),
            joint_names: names("FACIAL_L_Jaw head"),
            mesh_names: names("fine coarse"),
            parents: vec![1, 1],
            translations: [vec![1.0, 0.5], vec![2.0, 1.0], vec![-1.0, 2.0]],
            rotations: [vec![30.0, 10.0], vec![-50.0, 20.0], vec![70.0, 5.0]],
            ..Default::default()
        },
        behavior: Behavior {
            psds: 1,
            gui_to_raw: Table {
                inputs: vec![0],
                outputs: vec![0],
                from: vec![1.0],
                to: vec![0.0],
                slope: vec![1.0],
                cut: vec![0.0],
            },
            psd_rows: vec![6, 6, 6],
            psd_columns: vec![0, 1, 5],
            psd_values: vec![2.0, 1.0, 1.0],
            groups: vec![
                group(vec![3], vec![99.0, 99.0]),
                group(vec![1, 3, 4, 5], vec![1.0, 0.0, 20.0, 5.0, 10.0, 0.0, 0.0, -30.0]),
            ],
            routes_of_lod: vec![1, 0],
            route_inputs: vec![1],
            route_channels: vec![0],
            ..Default::default()
        },
        meshes: vec![mesh.clone().into(), mesh.into()],
        ..Default::default()
    }
}

/// Encodes the small file with one more layer.
fn with_layer(id: &[u8; 4], content: &[u32]) -> Vec<u8> {
    let mut bytes = Dna::encode(&layers());
    // The new layer replaces the last entry of the index, whose layer is empty.
    let entry = 11 + 16 * 5;
    let span = [bytes.len() as u32, 4 * content.len() as u32].map(u32::to_be_bytes).concat();
    bytes[entry..entry + 4].copy_from_slice(id);
    bytes[entry + 8..entry + 16].copy_from_slice(&span);
    bytes.extend(content.iter().flat_map(|word| word.to_be_bytes()));
    bytes
}

/// Poses the quad with the format's formulas, in the file's axes and in centimetres.
fn reference_pose(order: [usize; 3], signs: Vec3) -> Vec<Vec3> {
    let rotation = |degrees: Vec3| {
        let rotate = |axis: usize| {
            Mat3::from_axis_angle(Vec3::AXES[axis], (degrees * signs)[axis].to_radians())
        };
        glam::Affine3A::from_mat3(rotate(order[2]) * rotate(order[1]) * rotate(order[0]))
    };
    let shift = |x, y, z| glam::Affine3A::from_translation(Vec3::new(x, y, z));
    let head = shift(0.5, 1.0, 2.0) * rotation(Vec3::new(10.0, 20.0, 5.0));
    let jaw = |amount: f32, psd: f32| {
        let change = Vec3::new(20.0 * amount + 5.0 * psd, 10.0 * amount, -30.0 * psd);
        head * shift(1.0, 2.0 + amount, -1.0)
            * rotation(Vec3::new(30.0, -50.0, 70.0))
            * rotation(change)
    };
    let skin = jaw(0.7, 2.0 * 0.7 * 0.5) * jaw(0.0, 0.0).inverse();
    let vertices =
        [[0.0, 0.0, 5.0], [4.0, 0.0, 5.0], [4.5, 4.0, 7.5], [0.0, 3.0, 6.0]].map(Vec3::from);
    vertices.map(|vertex| 0.75 * skin.transform_point3(vertex) + 0.25 * vertex).into()
}

#[test]
fn every_rotation_order_poses_by_the_formulas_in_any_axes() {
    let orders = [[0, 1, 2], [0, 2, 1], [1, 0, 2], [1, 2, 0], [2, 0, 1], [2, 1, 0]];
    let spaces = [
        ([0, 2, 4], [Vec3::X, Vec3::Y, Vec3::Z]),
        ([0, 4, 2], [Vec3::X, Vec3::Z, Vec3::Y]),
        ([5, 0, 3], [-Vec3::Z, Vec3::X, -Vec3::Y]),
    ];
    for (code, order) in (0..).zip(orders) {
        for (axes, [x, y, z]) in spaces {
            let mut dna = Dna::parse(with_layer(b"dsce", &[code, 1, -1i32 as u32, 1])).unwrap();
            dna.layers.descriptor.axes = axes;
            let posed = dna.rig(0).unwrap().pose(&CONTROLS);
            let reference = reference_pose(order, Vec3::new(1.0, -1.0, 1.0));
            for (actual, stored) in posed.iter().zip(reference) {
                let expected = Mat3::from_cols(x, y, z) * stored * 0.01;
                assert!(actual.distance(expected) < 1e-6, "{order:?} {axes:?}");
            }
        }
    }
}

#[test]
fn a_file_whose_right_is_the_viewers_is_not_mirrored() {
    let mut dna = Dna::parse(Dna::encode(&layers())).unwrap();
    let expected = dna.rig(0).unwrap().pose(&CONTROLS);
    dna.layers.descriptor.axes[0] = 1;
    assert_eq!(dna.rig(0).unwrap().pose(&CONTROLS), expected);
}

#[test]
fn a_reshaped_rig_reads_back_on_every_lod_and_an_untouched_one_is_the_same_bytes() {
    let bytes = with_layer(b"mine", &[1, 2, 3]);
    let dna = Dna::parse(bytes.clone()).unwrap();
    let original = dna.rig(0).unwrap();
    assert_eq!(dna.reshaped(&original).unwrap(), bytes);
    assert_eq!(dna.unknown_layers, ["mine"]);

    let reshaped =
        original.warped(|p| p * 1.1 + Vec3::Z * 0.3 * p.x, |control| control.moves_eyes());
    let written = dna.reshaped(&reshaped).unwrap();
    assert_eq!((written.len(), written.last_chunk::<12>()), (bytes.len(), bytes.last_chunk()));
    let reread = Dna::parse(written).unwrap();
    let near = |a: &[Vec3], b: &[Vec3]| a.iter().zip(b).all(|(a, b)| a.distance(*b) < 1e-6);
    assert!(near(&reread.rig(0).unwrap().pose(&CONTROLS), &reshaped.pose(&CONTROLS)));
    assert!(near(reread.rig(1).unwrap().rest(), reshaped.rest()));
    assert_eq!(reread.layers.behavior, dna.layers.behavior);
    assert!(reread.layers.meshes[0].fields.normals[0][0] < -0.2);
    // A MetaHuman shares its root joint with the body, so that joint must not move.
    assert_eq!(reread.layers.definition.translations.map(|list| list[1]), [0.5, 1.0, 2.0]);
}

#[test]
fn unsupported_features_are_refused_by_name() {
    let changed = |change: fn(&mut Layers)| {
        let mut layers = layers();
        change(&mut layers);
        Dna::encode(&layers)
    };
    let add_rbf_solver: fn(&mut Layers) =
        |l| l.rbf.solvers.push(RbfSolver { inputs: vec![0], ..Default::default() }.into());
    let cases = [
        (with_layer(b"mlbh", &[1, 0]), "machine-learned controls"),
        (with_layer(b"mlbe", &[1, 0, 1, 1, 0, 0, 0, 0]), "machine-learned operations"),
        (with_layer(b"jbmd", &[1, 1, 0]), "quaternion joints"),
        (changed(|l| l.behavior.psd_columns[0] = 6), "PSDs that read other PSDs"),
        (changed(add_rbf_solver), "RBF solvers"),
        (changed(|l| l.definition.parents = vec![1, 0]), "before its parent"),
        (changed(|l| l.meshes.clear()), "has no geometry"),
        (b"DNA\0\x03\0\x01".into(), "generation 3"),
        (b"DNA\0\x02\0\x09\0\0\0\0".into(), "no `desc` layer"),
    ];
    for (bytes, expected) in cases {
        let message = Dna::parse(bytes).and_then(|dna| dna.rig(0)).unwrap_err().to_string();
        assert!(message.contains(expected), "{message}");
    }
}

#[test]
fn every_truncation_is_an_error_and_no_mutation_panics() {
    let valid = Dna::encode(&layers());
    for length in 0..valid.len() {
        let error = Dna::parse(valid[..length].into()).err();
        assert!(matches!(error, Some(DnaError::NotDna | DnaError::Damaged(_))), "{length}");
    }
    let (mut rng, mut outcomes) = (ChaCha8Rng::seed_from_u64(1), [0; 2]);
    for _ in 0..30_000 {
        let mut bytes = valid.clone();
        for _ in 0..rng.random_range(1..4) {
            let byte = [0, 1, 2, 0x7f, 0xff, rng.random()][rng.random_range(0..6)];
            bytes[rng.random_range(0..valid.len())] = byte;
        }
        let result = Dna::parse(bytes).and_then(|dna| {
            let rig = dna.rig(0)?;
            rig.pose(&rig.arkit_values(&[("jawOpen", 0.5)]));
            dna.reshaped(&rig.displaced(|_| Vec3::X * 0.001))
        });
        outcomes[usize::from(result.is_ok())] += 1;
    }
    assert!(outcomes.iter().all(|&count| count > 3000), "{outcomes:?}");
}
