//! The layers of a file, field by field as they are stored. Nothing here has been checked.

pub use crate::dna::codec::Framed;
use crate::dna::codec::{Codec, Reader, Writer, records};

/// Bytes that are usually UTF-8.
pub type Text = Vec<u8>;
/// All x, all y, all z.
pub type Xyz = [Vec<f32>; 3];

records! {
    /// `desc`.
    Descriptor {
        name: Text,
        archetype_gender_age: [u16; 3],
        metadata: Vec<[Text; 2]>,
        /// 0 centimetres, 1 metres.
        length_unit: u16,
        /// 0 degrees, 1 radians.
        angle_unit: u16,
        /// Where x, y and z point: 0 left, 1 right, 2 up, 3 down, 4 front, 5 back.
        axes: [u16; 3],
        lods: u16,
        max_lod: u16,
        complexity: Text,
        database: Text,
    }

    /// LOD `n` uses `lists[list_of_lod[n]]`.
    LodMap { list_of_lod: Vec<u16>, lists: Vec<Vec<u16>> }

    /// `defn`.
    Definition {
        lod_joints: LodMap,
        lod_channels: LodMap,
        lod_animated_maps: LodMap,
        lod_meshes: LodMap,
        gui_names: Vec<Text>,
        raw_names: Vec<Text>,
        joint_names: Vec<Text>,
        channel_names: Vec<Text>,
        animated_map_names: Vec<Text>,
        mesh_names: Vec<Text>,
        mesh_channel_pairs: [Vec<u16>; 2],
        /// A root names itself.
        parents: Vec<u16>,
        translations: Xyz,
        rotations: Xyz,
    }

    /// Parallel lists, with an entry for each piece of a curve.
    Table { inputs: Vec<u16>, outputs: Vec<u16>, from: Vec<f32>, to: Vec<f32>, slope: Vec<f32>, cut: Vec<f32> }

    Group {
        rows_of_lod: Vec<u16>,
        inputs: Vec<u16>,
        outputs: Vec<u16>,
        /// Row-major, outputs by inputs.
        values: Vec<f32>,
        joints: Vec<u16>,
    }

    /// `bhvr`. Every input counts in one vector: raw controls, PSDs, ML controls, RBF controls.
    Behavior {
        psds: u16,
        gui_to_raw: Table,
        psd_rows: Vec<u16>,
        psd_columns: Vec<u16>,
        psd_values: Vec<f32>,
        joint_rows_columns: [u16; 2],
        groups: Vec<Group>,
        routes_of_lod: Vec<u16>,
        route_inputs: Vec<u16>,
        route_channels: Vec<u16>,
        animated_map_rows_of_lod: Vec<u16>,
        animated_maps: Table,
    }

    Weights { weights: Vec<f32>, joints: Vec<u16> }

    Target { deltas: Xyz, positions: Vec<u32>, channel: u16 }

    /// An entry of `geom`.
    Mesh {
        positions: Xyz,
        uvs: [Vec<f32>; 2],
        normals: Xyz,
        /// For each corner: its position, its UV and its normal.
        corners: [Vec<u32>; 3],
        /// Polygons of corners.
        faces: Vec<Vec<u32>>,
        most_influences: u16,
        skin: Vec<Weights>,
        targets: Vec<Target>,
    }

    /// `dsce`, less the winding that version 2.8 adds.
    Rotations {
        /// 0 xyz, 1 xzy, 2 yxz, 3 yzx, 4 zxy, 5 zyx. The first letter acts first.
        order: u32,
        signs: [i32; 3],
    }

    RbfSolver {
        name: Text,
        inputs: Vec<u16>,
        poses: Vec<u16>,
        /// Row-major, poses by inputs.
        targets: Vec<f32>,
        radius: f32,
        threshold: f32,
        /// Type, automatic radius, distance, normalisation, kernel and twist axis.
        method: [u16; 6],
    }

    RbfPose { name: Text, scale: f32 }

    /// `rbfb`.
    Rbf { lod_solvers: LodMap, solvers: Vec<Framed<RbfSolver>>, poses: Vec<RbfPose> }

    RbfRoute { inputs: Vec<u16>, outputs: Vec<u16>, weights: Vec<f32> }

    /// `rbfe`, with a route for each pose.
    RbfRoutes { control_names: Vec<Text>, routes: Vec<RbfRoute> }

    /// `twsw` holds a list of twists and a list of swings.
    Twist { weights: Vec<f32>, joints: Vec<u16>, quaternion: Vec<u16>, axis: u16 }

    MlOperation { parameters: Vec<u32>, depends_on: [Vec<u16>; 2], kind: u16 }

    /// An entry of the list that `mlbe` starts with.
    MlGraph { lods: Vec<LodMap>, operations: Vec<Vec<MlOperation>> }
}

/// The layers that shape a face.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Layers {
    pub descriptor: Descriptor,
    pub definition: Definition,
    pub behavior: Behavior,
    pub meshes: Vec<Framed<Mesh>>,
    pub rbf: Rbf,
    pub rbf_routes: RbfRoutes,
}

impl LodMap {
    pub fn of(&self, lod: usize) -> &[u16] {
        let list = self.list_of_lod.get(lod).and_then(|&list| self.lists.get(usize::from(list)));
        list.map_or(&[], Vec::as_slice)
    }
}

pub fn text(bytes: &Text) -> String {
    String::from_utf8_lossy(bytes).into()
}
