//! A DNA file's layers (its top-level sections), field by field and not yet validated.

pub use crate::dna::codec::Framed;
use crate::dna::codec::{Codec, Reader, Writer, records};

/// Bytes that are usually UTF-8.
pub type Text = Vec<u8>;
/// Vectors stored as three lists: all x, all y and all z.
pub type Xyz = [Vec<f32>; 3];

records! {
    /// The `desc` layer.
    Descriptor {
        name: Text,
        archetype_gender_age: [u16; 3],
        metadata: Vec<[Text; 2]>,
        /// The code is 0 for centimetres and 1 for metres.
        length_unit: u16,
        /// The code is 0 for degrees and 1 for radians.
        angle_unit: u16,
        /// Where x, y and z point: 0 left, 1 right, 2 up, 3 down, 4 front, 5 back.
        axes: [u16; 3],
        lods: u16,
        max_lod: u16,
        complexity: Text,
        database: Text,
    }

    /// Level of detail (LOD) `n` uses `lists[list_of_lod[n]]`.
    LodMap { list_of_lod: Vec<u16>, lists: Vec<Vec<u16>> }

    /// The `defn` layer.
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
        /// Each joint's parent. A root is its own parent.
        parents: Vec<u16>,
        translations: Xyz,
        rotations: Xyz,
    }

    /// Piecewise linear curves as parallel lists, with one entry per piece. `cut` is the intercept.
    Table { inputs: Vec<u16>, outputs: Vec<u16>, from: Vec<f32>, to: Vec<f32>, slope: Vec<f32>, cut: Vec<f32> }

    Group {
        rows_of_lod: Vec<u16>,
        inputs: Vec<u16>,
        outputs: Vec<u16>,
        /// A row-major matrix, with a row for each output and a column for each input.
        values: Vec<f32>,
        joints: Vec<u16>,
    }

    /// The `bhvr` layer. Its inputs index the *control vector*: raw controls, PSDs (products of
    /// controls), machine-learned controls and radial basis function (RBF) controls, in that order.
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

    /// An entry of the `geom` layer.
    Mesh {
        positions: Xyz,
        uvs: [Vec<f32>; 2],
        normals: Xyz,
        /// The position, UV and normal indices of each corner.
        corners: [Vec<u32>; 3],
        /// Polygons, as lists of corner indices.
        faces: Vec<Vec<u32>>,
        max_influences: u16,
        skin: Vec<Weights>,
        targets: Vec<Target>,
    }

    /// The `dsce` layer, without the winding order that version 2.8 adds.
    Rotations {
        /// The codes are 0 xyz, 1 xzy, 2 yxz, 3 yzx, 4 zxy and 5 zyx. The first axis acts first.
        order: u32,
        signs: [i32; 3],
    }

    RbfSolver {
        name: Text,
        inputs: Vec<u16>,
        poses: Vec<u16>,
        /// A row-major matrix, with a row for each pose and a column for each input.
        targets: Vec<f32>,
        radius: f32,
        threshold: f32,
        /// Type, automatic radius, distance, normalisation, kernel and twist axis.
        method: [u16; 6],
    }

    RbfPose { name: Text, scale: f32 }

    /// The `rbfb` layer.
    Rbf { lod_solvers: LodMap, solvers: Vec<Framed<RbfSolver>>, poses: Vec<RbfPose> }

    RbfRoute { inputs: Vec<u16>, outputs: Vec<u16>, weights: Vec<f32> }

    /// The `rbfe` layer. Each pose has a route, which lists the controls that the pose drives.
    RbfRoutes { control_names: Vec<Text>, routes: Vec<RbfRoute> }

    /// An entry of the `twsw` layer, which holds a list of twists and a list of swings.
    Twist { weights: Vec<f32>, joints: Vec<u16>, quaternion: Vec<u16>, axis: u16 }

    MlOperation { parameters: Vec<u32>, depends_on: [Vec<u16>; 2], kind: u16 }

    /// An entry of the first list in the `mlbe` layer.
    MlGraph { lods: Vec<LodMap>, operations: Vec<Vec<MlOperation>> }
}

/// The layers that are needed to pose a face.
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
    pub fn indices(&self, lod: usize) -> &[u16] {
        let list = self.list_of_lod.get(lod).and_then(|&list| self.lists.get(usize::from(list)));
        list.map_or(&[], Vec::as_slice)
    }
}

pub fn text(bytes: &Text) -> String {
    String::from_utf8_lossy(bytes).into()
}
