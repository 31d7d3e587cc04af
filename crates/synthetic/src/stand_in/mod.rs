//! A stand-in for a real MetaHuman: the built-in head, with a MetaHuman's counts and control names.
//!
//! It has 263 raw controls, 545 PSDs, 870 joints, a million joint values, 782 blend shape channels
//! and 33,845 vertices on the first of 8 LODs. A control that has an ARKit counterpart copies that
//! shape's motion. Every control and PSD (a product of controls) also adds a small local bump.

mod controls;
mod joints;
mod layout;
mod meshes;
mod submesh;

use alive_rig_import::dna::Dna;
use alive_rig_import::dna::layers::{Behavior, Definition, Descriptor, Layers, LodMap};
use alive_rig_import::head::{Detail, Proportions, head};
use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;

use crate::sizes::SHAPES;
use controls::Inputs;
use joints::Skeleton;
use layout::{LODS, indices, numbered_names, on_every_lod, on_first_lod, table, xyz};

const ANIMATED_MAPS: usize = 82;

/// Returns the bytes of a `.dna` file.
pub fn stand_in_metahuman() -> Vec<u8> {
    let rng = &mut ChaCha8Rng::seed_from_u64(1);
    let [fine, coarse] =
        [Detail::Fine, Detail::Coarse].map(|detail| head(&Proportions::default(), detail));
    let inputs = Inputs::new(&fine, rng);
    let skeleton = Skeleton::new(&fine, rng);
    let levels = meshes::build_lods(&fine, &coarse);

    let (mut mesh_names, mut meshes, mut lists, mut mesh_channel_pairs) =
        (vec![], vec![], vec![], [vec![], vec![]]);
    for (lod, submeshes) in levels.iter().enumerate() {
        lists.push(Vec::from_iter(meshes.len() as u16..(meshes.len() + submeshes.len()) as u16));
        for (name, submesh) in submeshes {
            let mesh = meshes::build_mesh(name, lod, submesh, &skeleton, &inputs);
            mesh_channel_pairs[0].extend(mesh.targets.iter().map(|_| meshes.len() as u16));
            mesh_channel_pairs[1].extend(mesh.targets.iter().map(|target| target.channel));
            mesh_names.push(format!("{name}_lod{lod}_mesh").into_bytes());
            meshes.push(mesh.into());
        }
    }
    let (gui_names, gui_to_raw) = inputs.face_board();
    let [psd_rows, psd_columns] = inputs.psd_entries();
    let (rbf, rbf_routes) = inputs.neck_solver();
    let channel_inputs = Vec::from_iter((0..SHAPES).map(controls::input_of_channel));
    Dna::encode(&Layers {
        descriptor: Descriptor {
            name: "stand-in".into(),
            axes: [0, 2, 4],
            lods: LODS as u16,
            ..Default::default()
        },
        definition: Definition {
            lod_joints: on_every_lod(skeleton.names.len()),
            lod_channels: LodMap {
                list_of_lod: on_first_lod(1).iter().map(|first| 1 - first).collect(),
                lists: vec![indices(SHAPES), vec![]],
            },
            lod_animated_maps: on_every_lod(ANIMATED_MAPS),
            lod_meshes: LodMap { list_of_lod: indices(LODS), lists },
            gui_names,
            raw_names: inputs.raw.iter().map(|name| name.as_str().into()).collect(),
            joint_names: skeleton.names.clone(),
            channel_names: numbered_names("shape", SHAPES),
            animated_map_names: numbered_names("wrinkle", ANIMATED_MAPS),
            mesh_names,
            mesh_channel_pairs,
            parents: skeleton.parents.clone(),
            translations: skeleton.translations(),
            rotations: xyz(skeleton.rest_degrees.iter().copied()),
        },
        behavior: Behavior {
            psds: inputs.psds.len() as u16,
            gui_to_raw,
            psd_values: inputs.psd_values(),
            psd_rows,
            psd_columns,
            joint_rows_columns: [9 * skeleton.names.len() as u16, inputs.bumps.len() as u16],
            groups: skeleton.groups(&fine, &inputs),
            routes_of_lod: on_first_lod(SHAPES),
            route_inputs: channel_inputs,
            route_channels: indices(SHAPES),
            animated_map_rows_of_lod: vec![ANIMATED_MAPS as u16; LODS],
            animated_maps: table((0..ANIMATED_MAPS).map(|map| (map, map, [0.0, 1.0, 1.0]))),
        },
        meshes,
        rbf,
        rbf_routes,
    })
}
