//! Rigs and extra shapes as plain arrays and JSON, as described in docs/formats.md.

use std::path::Path;

use alive_files::arrays::{NpzReader, NpzWriter};
use glam::{Quat, Vec2};
use serde::{Deserialize, Serialize};

use crate::{
    BlendShape, Control, ExtraShapes, Face, GuiCurve, Influence, Joint, JointGroup, MeshPart,
    Product, Rig, RigError, RigParts, Uvs,
};

/// The files that [`Rig::save`] writes: names and small tables, then arrays.
pub const RIG_FILES: [&str; 2] = ["rig.json", "rig.npz"];
/// The file that [`Face::save_shapes`] writes.
pub const SHAPES_FILE: &str = "extra_shapes.npz";

#[derive(Serialize, Deserialize)]
struct Tables {
    controls: Vec<Control>,
    gui: Vec<GuiCurve>,
    products: Vec<Product>,
    joints: Vec<StoredJoint>,
    joint_groups: Vec<StoredGroup>,
    meshes: Vec<MeshPart>,
}

#[derive(Serialize, Deserialize)]
struct StoredJoint {
    name: String,
    parent: Option<u32>,
    translation: [f32; 3],
    rotation_xyzw: [f32; 4],
}

/// A joint group without its values, which go in the NPZ file because there can be a million.
#[derive(Serialize, Deserialize)]
struct StoredGroup {
    inputs: Vec<u32>,
    outputs: Vec<u32>,
}

fn damaged(path: &Path, cause: impl ToString) -> RigError {
    RigError::Damaged { path: path.into(), cause: cause.to_string() }
}

impl Rig {
    pub fn save(&self, folder: &Path) -> Result<(), RigError> {
        let parts = self.parts();
        let [tables_path, arrays_path] = RIG_FILES.map(|name| folder.join(name));
        let to_stored = |joint: &Joint| StoredJoint {
            name: joint.name.clone(),
            parent: joint.parent,
            translation: joint.translation.into(),
            rotation_xyzw: joint.rotation.into(),
        };
        let groups = || parts.joint_groups.iter();
        let tables = Tables {
            controls: parts.controls.clone(),
            gui: parts.gui.clone(),
            products: parts.products.clone(),
            joints: parts.joints.iter().map(to_stored).collect(),
            joint_groups: groups()
                .map(|g| StoredGroup { inputs: g.inputs.clone(), outputs: g.outputs.clone() })
                .collect(),
            meshes: parts.meshes.clone(),
        };
        let text = serde_json::to_vec_pretty(&tables).expect("the tables are plain data");
        std::fs::write(&tables_path, text)
            .map_err(|cause| RigError::Io { path: tables_path, cause })?;

        let shapes = || parts.shapes.iter();
        let skin = || parts.skin.iter().flatten();
        let mut file = NpzWriter::create(&arrays_path)?;
        file.points("neutral", &parts.positions)?;
        file.triples("faces", &parts.triangles)?;
        file.triples("colours", &parts.colours)?;
        let uvs = &parts.uvs.coordinates;
        file.array("uvs", &[uvs.len(), 2], uvs.iter().flat_map(Vec2::to_array))?;
        file.triples("uv_faces", &parts.uvs.triangles)?;
        file.list("joint_values", &Vec::from_iter(groups().flat_map(|g| g.values.clone())))?;
        file.list("shape_inputs", &Vec::from_iter(shapes().map(|s| s.input)))?;
        file.list("shape_sizes", &Vec::from_iter(shapes().map(|s| s.vertices.len() as u32)))?;
        file.list("shape_points", &Vec::from_iter(shapes().flat_map(|s| s.vertices.clone())))?;
        file.points("shape_offsets", &Vec::from_iter(shapes().flat_map(|s| s.offsets.clone())))?;
        file.list("skin_sizes", &Vec::from_iter(parts.skin.iter().map(|s| s.len() as u32)))?;
        file.list("skin_joints", &Vec::from_iter(skin().map(|i| i.joint)))?;
        file.list("skin_weights", &Vec::from_iter(skin().map(|i| i.weight)))?;
        Ok(file.finish()?)
    }

    pub fn load(folder: &Path) -> Result<Self, RigError> {
        let [tables_path, arrays_path] = RIG_FILES.map(|name| folder.join(name));
        let text = std::fs::read(&tables_path)
            .map_err(|cause| RigError::Io { path: tables_path.clone(), cause })?;
        let tables: Tables = serde_json::from_slice(&text).map_err(|e| damaged(&tables_path, e))?;
        let joint = |stored: StoredJoint| Joint {
            name: stored.name,
            parent: stored.parent,
            translation: stored.translation.into(),
            rotation: Quat::from_array(stored.rotation_xyzw),
        };

        let mut file = NpzReader::open(&arrays_path)?;
        let mut entries =
            file.list::<u32>("shape_points")?.into_iter().zip(file.points("shape_offsets")?);
        let shape = |(input, size): (u32, u32)| {
            let (vertices, offsets) = entries.by_ref().take(size as usize).unzip();
            BlendShape { input, vertices, offsets }
        };
        let shape_inputs = file.list::<u32>("shape_inputs")?.into_iter();
        let shapes = shape_inputs.zip(file.list("shape_sizes")?).map(shape).collect();
        let mut influences =
            (file.list("skin_joints")?.into_iter().zip(file.list("skin_weights")?))
                .map(|(joint, weight)| Influence { joint, weight });
        let skin = (file.list::<u32>("skin_sizes")?.into_iter())
            .map(|size| influences.by_ref().take(size as usize).collect())
            .collect();
        let mut values = file.list::<f32>("joint_values")?.into_iter();
        let group = |StoredGroup { inputs, outputs }| JointGroup {
            values: values.by_ref().take(inputs.len() * outputs.len()).collect(),
            inputs,
            outputs,
        };
        let colours = file.triples::<u32>("colours")?.iter().map(|c| c.map(|v| v as u8)).collect();
        let uvs = file.flat::<f32>("uvs", &[None, Some(2)])?;
        let coordinates = uvs.chunks_exact(2).map(Vec2::from_slice).collect();
        Self::new(RigParts {
            controls: tables.controls,
            gui: tables.gui,
            products: tables.products,
            joints: tables.joints.into_iter().map(joint).collect(),
            joint_groups: tables.joint_groups.into_iter().map(group).collect(),
            meshes: tables.meshes,
            positions: file.points("neutral")?,
            colours,
            triangles: file.triples("faces")?,
            uvs: Uvs { coordinates, triangles: file.triples("uv_faces")? },
            shapes,
            skin,
        })
        .map_err(|error| damaged(&arrays_path, error))
    }
}

impl Face {
    pub fn save_shapes(&self, folder: &Path) -> Result<(), RigError> {
        let extra = self.extra();
        let count = extra.controls.len();
        let mut file = NpzWriter::create(&folder.join(SHAPES_FILE))?;
        file.list("controls", &extra.controls)?;
        file.array("ranges", &[count, 2], extra.ranges.iter().flat_map(|&(min, max)| [min, max]))?;
        file.array("mix", &[extra.mix.len(), count], extra.mix.iter().flatten().copied())?;
        file.point_sets("shapes", &extra.shapes)?;
        file.points("constant", &extra.constant)?;
        Ok(file.finish()?)
    }

    /// Builds a face from `rig` and the extra shapes that are saved in `folder`.
    pub fn load_shapes(rig: Rig, folder: &Path) -> Result<Self, RigError> {
        let path = folder.join(SHAPES_FILE);
        let mut file = NpzReader::open(&path)?;
        let ranges = file.flat::<f32>("ranges", &[None, Some(2)])?;
        let extra = ExtraShapes {
            controls: file.list("controls")?,
            ranges: ranges.chunks_exact(2).map(|range| (range[0], range[1])).collect(),
            mix: file.matrix("mix")?.outer_iter().map(|row| row.to_vec()).collect(),
            shapes: file.point_sets("shapes")?,
            constant: file.points("constant")?,
        };
        Self::new(rig, extra).map_err(|error| damaged(&path, error))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::test_rig::random_face;

    #[test]
    fn a_face_reads_back_exactly() {
        let (face, folder) = (random_face(6), tempfile::tempdir().unwrap());
        face.rig().save(folder.path()).unwrap();
        face.save_shapes(folder.path()).unwrap();
        let loaded = Face::load_shapes(Rig::load(folder.path()).unwrap(), folder.path()).unwrap();
        assert_eq!(loaded.rig().parts(), face.rig().parts());
        assert_eq!(loaded.extra(), face.extra());
    }
}
