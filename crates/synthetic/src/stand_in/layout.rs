//! The units and table layouts of a DNA file.

use alive_rig_import::dna::layers::{LodMap, Table, Text, Xyz};
use glam::Vec3;

pub const LODS: usize = 8;
pub const CM_PER_METRE: f32 = 100.0;
/// The built-in head is raised by this, in metres, because a MetaHuman's origin is at its feet.
pub const EYE_HEIGHT: Vec3 = Vec3::new(0.0, 1.6, 0.0);

pub fn indices(count: usize) -> Vec<u16> {
    (0..count as u16).collect()
}

pub fn numbered_names(stem: &str, count: usize) -> Vec<Text> {
    (0..count).map(|index| format!("{stem}_{index}").into()).collect()
}

/// Gives every LOD the same indices, `0..count`.
pub fn on_every_lod(count: usize) -> LodMap {
    LodMap { list_of_lod: vec![0; LODS], lists: vec![indices(count)] }
}

/// Returns one count per LOD: `count` for LOD 0, and 0 for the others.
pub fn on_first_lod(count: usize) -> Vec<u16> {
    (0..LODS).map(|lod| if lod == 0 { count as u16 } else { 0 }).collect()
}

pub fn xyz(vectors: impl Iterator<Item = Vec3> + Clone) -> Xyz {
    [0, 1, 2].map(|axis| vectors.clone().map(|vector| vector[axis]).collect())
}

/// Builds a table in which each row is `(input, output, [from, to, slope])`.
pub fn table(rows: impl IntoIterator<Item = (usize, usize, [f32; 3])>) -> Table {
    let mut table = Table::default();
    for (input, output, [from, to, slope]) in rows {
        table.inputs.push(input as u16);
        table.outputs.push(output as u16);
        table.from.push(from);
        table.to.push(to);
        table.slope.push(slope);
        table.cut.push(0.0);
    }
    table
}
