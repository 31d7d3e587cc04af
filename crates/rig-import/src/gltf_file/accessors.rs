//! Reads accessors, with the checks that the `gltf` crate's readers leave out.

use std::collections::BTreeMap;

use glam::{Vec2, Vec3};
use gltf::accessor::{DataType, Dimensions};
use gltf::mesh::Mode;
use gltf::{Accessor, Primitive, Semantic};

pub const MAX_VERTICES: usize = 2_000_000;
pub const TRUNCATED: &str = "its data is cut short";
/// The component types that can be read as floats. Integers are normalised to 0..=1.
pub const FLOAT_TYPES: &[DataType] = &[DataType::U8, DataType::U16, DataType::F32];

pub fn check_accessor(
    accessor: &Accessor,
    types: &[DataType],
    shape: Dimensions,
) -> Result<(), String> {
    let stride = accessor.view().and_then(|view| view.stride());
    let max_count = if shape == Dimensions::Scalar { 6 * MAX_VERTICES } else { MAX_VERTICES };
    if accessor.count() > max_count {
        return Err(too_large());
    }
    let is_valid = types.contains(&accessor.data_type())
        && accessor.dimensions() == shape
        && accessor.count() > 0
        && stride.is_none_or(|stride| stride >= accessor.size())
        && accessor.sparse().is_none_or(|sparse| sparse.count() > 0);
    let invalid = || format!("array {} has the wrong type or size", accessor.index());
    is_valid.then_some(()).ok_or_else(invalid)
}

pub fn too_large() -> String {
    format!("it has more than {MAX_VERTICES} vertices; export the head alone")
}

pub fn read_vectors(accessor: Accessor, buffers: &[Vec<u8>]) -> Result<Vec<Vec3>, String> {
    check_accessor(&accessor, &[DataType::F32], Dimensions::Vec3)?;
    let count = accessor.count();
    if accessor.view().is_none() && accessor.sparse().is_none() {
        return Ok(vec![Vec3::ZERO; count]);
    }
    let data = |buffer: gltf::Buffer| buffers.get(buffer.index()).map(Vec::as_slice);
    let values = gltf::accessor::Iter::<[f32; 3]>::new(accessor, data).ok_or(TRUNCATED)?;
    Ok(values.take(count).map(Vec3::from_array).collect())
}

/// Reads a UV set. Posing needs no UVs, so an unreadable set gives `None` rather than an error.
pub fn read_uvs(
    primitive: &Primitive,
    set: u32,
    count: usize,
    buffers: &[Vec<u8>],
) -> Option<Vec<Vec2>> {
    let accessor = primitive.get(&Semantic::TexCoords(set))?;
    check_accessor(&accessor, FLOAT_TYPES, Dimensions::Vec2).ok()?;
    let reader = primitive.reader(|buffer| buffers.get(buffer.index()).map(Vec::as_slice));
    let values = reader.read_tex_coords(set)?.into_f32().take(count).map(Vec2::from_array);
    Some(Vec::from_iter(values)).filter(|uvs| uvs.len() == count)
}

/// Reads a primitive's vertex colours, and its UV sets after the first.
pub fn extra_attributes(
    primitive: &Primitive,
    count: usize,
    buffers: &[Vec<u8>],
) -> BTreeMap<String, Vec<Vec<f32>>> {
    let colours = || {
        let accessor = primitive.get(&Semantic::Colors(0))?;
        let shapes = [Dimensions::Vec3, Dimensions::Vec4];
        shapes.into_iter().find(|&shape| check_accessor(&accessor, FLOAT_TYPES, shape).is_ok())?;
        let reader = primitive.reader(|buffer| buffers.get(buffer.index()).map(Vec::as_slice));
        let rows =
            Vec::from_iter(reader.read_colors(0)?.into_rgba_f32().take(count).map(Vec::from));
        (rows.len() == count).then(|| ("COLOR_0".into(), rows))
    };
    let extra_uvs = (1..).map_while(|set| {
        let rows = read_uvs(primitive, set, count, buffers)?.into_iter().map(|uv| vec![uv.x, uv.y]);
        Some((format!("TEXCOORD_{set}"), rows.collect()))
    });
    extra_uvs.chain(colours()).collect()
}

pub fn read_triangles(
    primitive: &Primitive,
    count: usize,
    buffers: &[Vec<u8>],
) -> Result<Vec<[u32; 3]>, String> {
    let corners: Vec<u32> = match primitive.indices() {
        Some(accessor) => {
            let types = [DataType::U8, DataType::U16, DataType::U32];
            check_accessor(&accessor, &types, Dimensions::Scalar)?;
            let reader = primitive.reader(|buffer| buffers.get(buffer.index()).map(Vec::as_slice));
            reader.read_indices().ok_or(TRUNCATED)?.into_u32().collect()
        }
        None => (0..count as u32).collect(),
    };
    if corners.iter().any(|&corner| corner as usize >= count) {
        return Err("a triangle names a missing vertex".into());
    }
    Ok(match primitive.mode() {
        Mode::TriangleStrip => {
            corners.windows(3).enumerate().map(|(n, c)| [c[n % 2], c[1 - n % 2], c[2]]).collect()
        }
        Mode::TriangleFan => corners.windows(3).map(|c| [corners[0], c[1], c[2]]).collect(),
        _ => corners.as_chunks().0.into(),
    })
}
