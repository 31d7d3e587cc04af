//! A file's arrays, with the checks that the crate's readers take for granted.

use std::collections::BTreeMap;

use glam::{Vec2, Vec3};
use gltf::accessor::{DataType, Dimensions};
use gltf::mesh::Mode;
use gltf::{Accessor, Primitive, Semantic};

pub(super) const MAX_POINTS: usize = 2_000_000;
pub(super) const CUT_SHORT: &str = "its data is cut short";

pub(super) fn check_array(
    accessor: &Accessor,
    types: &[DataType],
    shape: Dimensions,
) -> Result<(), String> {
    let stride = accessor.view().and_then(|view| view.stride());
    let most = if shape == Dimensions::Scalar { 6 * MAX_POINTS } else { MAX_POINTS };
    if accessor.count() > most {
        return Err(too_large());
    }
    let sound = types.contains(&accessor.data_type())
        && accessor.dimensions() == shape
        && accessor.count() > 0
        && stride.is_none_or(|stride| stride >= accessor.size())
        && accessor.sparse().is_none_or(|sparse| sparse.count() > 0);
    sound
        .then_some(())
        .ok_or_else(|| format!("array {} has the wrong type or size", accessor.index()))
}

pub(super) fn too_large() -> String {
    format!("it has more than {MAX_POINTS} points; export the head alone")
}

pub(super) fn vectors(accessor: Accessor, buffers: &[Vec<u8>]) -> Result<Vec<Vec3>, String> {
    check_array(&accessor, &[DataType::F32], Dimensions::Vec3)?;
    let count = accessor.count();
    if accessor.view().is_none() && accessor.sparse().is_none() {
        return Ok(vec![Vec3::ZERO; count]);
    }
    let data = |buffer: gltf::Buffer| buffers.get(buffer.index()).map(Vec::as_slice);
    let values = gltf::accessor::Iter::<[f32; 3]>::new(accessor, data).ok_or(CUT_SHORT)?;
    Ok(values.take(count).map(Vec3::from_array).collect())
}

/// Posing needs none, so a set that cannot be read is no reason to refuse the rig.
pub(super) fn uvs(
    primitive: &Primitive,
    set: u32,
    points: usize,
    buffers: &[Vec<u8>],
) -> Option<Vec<Vec2>> {
    let accessor = primitive.get(&Semantic::TexCoords(set))?;
    check_array(&accessor, &[DataType::U8, DataType::U16, DataType::F32], Dimensions::Vec2).ok()?;
    let reader = primitive.reader(|buffer| buffers.get(buffer.index()).map(Vec::as_slice));
    let read = reader.read_tex_coords(set)?.into_f32().take(points).map(Vec2::from_array);
    Some(Vec::from_iter(read)).filter(|uvs| uvs.len() == points)
}

/// Its colours, and its UVs after the first set.
pub(super) fn further_attributes(
    primitive: &Primitive,
    points: usize,
    buffers: &[Vec<u8>],
) -> BTreeMap<String, Vec<Vec<f32>>> {
    let colours = || {
        let (accessor, types) =
            (primitive.get(&Semantic::Colors(0))?, [DataType::U8, DataType::U16, DataType::F32]);
        let shapes = [Dimensions::Vec3, Dimensions::Vec4];
        shapes.into_iter().find(|&shape| check_array(&accessor, &types, shape).is_ok())?;
        let reader = primitive.reader(|buffer| buffers.get(buffer.index()).map(Vec::as_slice));
        let rows =
            Vec::from_iter(reader.read_colors(0)?.into_rgba_f32().take(points).map(Vec::from));
        (rows.len() == points).then(|| ("COLOR_0".into(), rows))
    };
    let further = (1..).map_while(|set| {
        let rows = uvs(primitive, set, points, buffers)?.into_iter().map(|uv| vec![uv.x, uv.y]);
        Some((format!("TEXCOORD_{set}"), rows.collect()))
    });
    further.chain(colours()).collect()
}

pub(super) fn triangles(
    primitive: &Primitive,
    points: usize,
    buffers: &[Vec<u8>],
) -> Result<Vec<[u32; 3]>, String> {
    let corners: Vec<u32> = match primitive.indices() {
        Some(accessor) => {
            check_array(
                &accessor,
                &[DataType::U8, DataType::U16, DataType::U32],
                Dimensions::Scalar,
            )?;
            let reader = primitive.reader(|buffer| buffers.get(buffer.index()).map(Vec::as_slice));
            reader.read_indices().ok_or(CUT_SHORT)?.into_u32().collect()
        }
        None => (0..points as u32).collect(),
    };
    if corners.iter().any(|&corner| corner as usize >= points) {
        return Err("a triangle names a missing point".into());
    }
    Ok(match primitive.mode() {
        Mode::TriangleStrip => {
            corners.windows(3).enumerate().map(|(n, c)| [c[n % 2], c[1 - n % 2], c[2]]).collect()
        }
        Mode::TriangleFan => corners.windows(3).map(|c| [corners[0], c[1], c[2]]).collect(),
        _ => corners.as_chunks().0.into(),
    })
}
