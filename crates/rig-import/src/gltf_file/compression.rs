//! Decodes meshopt's buffer views and Draco's meshes to plain ones.

use bytemuck::{cast_slice, cast_slice_mut};
use draco_core::{DecoderBuffer, Mesh, MeshDecoder};
use optimesh::{indexcodec, vertexcodec, vertexfilter};
use serde_json::{Value, json};

use super::accessors::{Component, too_large, width};
use super::document::{Document, MAX_BYTES, entries, index, slice};

const DRACO: &str = "KHR_draco_mesh_compression";
const MESHOPT: [&str; 2] = ["EXT_meshopt_compression", "KHR_meshopt_compression"];
pub const EXTENSIONS: [&str; 3] = [DRACO, MESHOPT[0], MESHOPT[1]];

/// Whether a buffer only stands in for the decoded data.
pub fn is_fallback(buffer: &Value) -> bool {
    MESHOPT.iter().any(|name| buffer["extensions"][name]["fallback"] == true)
}

fn take_extension(owner: &mut Value, name: &str) -> Option<Value> {
    let extensions = owner.get_mut("extensions")?.as_object_mut()?;
    let extension = extensions.shift_remove(name)?;
    if extensions.is_empty() {
        owner.as_object_mut()?.shift_remove("extensions");
    }
    Some(extension)
}

/// Returns `None` for a view that is not compressed.
pub fn decode_meshopt(view: &mut Value, buffers: &[Vec<u8>]) -> Result<Option<Vec<u8>>, String> {
    let Some(packed) = MESHOPT.iter().find_map(|name| take_extension(view, name)) else {
        return Ok(None);
    };
    Ok(Some(unpack(&packed, buffers).ok_or("its meshopt data is damaged")?))
}

fn unpack(packed: &Value, buffers: &[Vec<u8>]) -> Option<Vec<u8>> {
    let source = slice(packed, buffers.get(index(&packed["buffer"])?)?)?;
    let (count, stride) = (index(&packed["count"])?, index(&packed["byteStride"])?);
    let size = count.checked_mul(stride).filter(|&size| size <= MAX_BYTES)?;
    // Words keep the memory aligned for every filter.
    let mut words = vec![0u32; size.div_ceil(4)];
    let bytes = &mut cast_slice_mut::<_, u8>(&mut words)[..size];
    match (packed["mode"].as_str()?, stride) {
        ("ATTRIBUTES", 4..=256) if stride % 4 == 0 => {
            vertexcodec::decode_vertex_buffer(bytes, count, stride, source).ok()?
        }
        ("TRIANGLES", _) if count % 3 != 0 => return None,
        ("TRIANGLES", 2) => {
            indexcodec::decode_index_buffer::<u16>(cast_slice_mut(bytes), source).ok()?
        }
        ("TRIANGLES", 4) => {
            indexcodec::decode_index_buffer::<u32>(cast_slice_mut(bytes), source).ok()?
        }
        ("INDICES", 2) => {
            indexcodec::decode_index_sequence::<u16>(cast_slice_mut(bytes), source).ok()?
        }
        ("INDICES", 4) => {
            indexcodec::decode_index_sequence::<u32>(cast_slice_mut(bytes), source).ok()?
        }
        _ => return None,
    }
    match (packed["filter"].as_str().unwrap_or("NONE"), stride) {
        ("NONE", _) => {}
        ("OCTAHEDRAL", 4) => vertexfilter::decode_filter_oct8(cast_slice_mut(bytes)),
        ("OCTAHEDRAL", 8) => vertexfilter::decode_filter_oct16(cast_slice_mut(bytes)),
        ("QUATERNION", 8) => vertexfilter::decode_filter_quat(cast_slice_mut(bytes)),
        ("COLOR", 4) => vertexfilter::decode_filter_color8(bytes),
        ("COLOR", 8) => vertexfilter::decode_filter_color16(cast_slice_mut(bytes)),
        ("EXPONENTIAL", 4..) => vertexfilter::decode_filter_exp(cast_slice_mut(bytes)),
        _ => return None,
    }
    Some(bytes.into())
}

pub fn decode_draco(document: &mut Document) -> Result<(), String> {
    for mesh in 0..entries(&document.json["meshes"]).len() {
        for number in 0..entries(&document.json["meshes"][mesh]["primitives"]).len() {
            let primitive = &mut document.json["meshes"][mesh]["primitives"][number];
            let Some(packed) = take_extension(primitive, DRACO) else { continue };
            let primitive = primitive.clone();
            let mut decoded = Mesh::new();
            let source = document.view(&packed["bufferView"]).ok_or("its Draco data is missing")?;
            MeshDecoder::new()
                .decode(&mut DecoderBuffer::new(source), &mut decoded)
                .map_err(|cause| format!("its Draco data is damaged: {cause}"))?;
            if decoded.num_points() > super::accessors::MAX_VERTICES {
                return Err(too_large());
            }
            fill_accessors(document, &primitive, &packed, &decoded)
                .ok_or("its Draco data does not fit its mesh")?;
        }
    }
    Ok(())
}

fn fill_accessors(
    document: &mut Document,
    primitive: &Value,
    packed: &Value,
    mesh: &Mesh,
) -> Option<()> {
    let set = |document: &mut Document, accessor: usize, view: usize, count: usize| {
        let accessor = document.json.get_mut("accessors")?.get_mut(accessor)?.as_object_mut()?;
        accessor.shift_remove("byteOffset");
        accessor.extend([("bufferView".into(), view.into()), ("count".into(), count.into())]);
        Some(())
    };
    let corners = Vec::from_iter(mesh.faces().iter().flatten().map(|corner| corner.0));
    let (indices, view) =
        (index(&primitive["indices"])?, document.add_view(json!({}), cast_slice(&corners)));
    set(document, indices, view, corners.len())?;
    document.json["accessors"][indices]["componentType"] = 5125.into();
    for (name, id) in packed["attributes"].as_object()? {
        let number = index(&primitive["attributes"][name])?;
        let accessor = &document.json["accessors"][number];
        let (component, width) = (Component::of(accessor)?, width(accessor)?);
        let attribute = mesh.attribute_by_unique_id(id.as_u64()?.try_into().ok()?)?;
        let values = attribute.read_f32s(mesh.num_points(), width);
        let (stride, mut bytes) = ((width * component.size()).next_multiple_of(4), Vec::new());
        for row in values.chunks(width) {
            row.iter().for_each(|&value| component.write(value, &mut bytes));
            bytes.resize(bytes.len().next_multiple_of(4), 0);
        }
        let has_bounds = !accessor["min"].is_null();
        let view = document.add_view(json!({"byteStride": stride}), &bytes);
        set(document, number, view, mesh.num_points())?;
        // Draco rounds positions, so they no longer have the bounds that the file states.
        for (key, pick) in [("min", f32::min as fn(_, _) -> _), ("max", f32::max)] {
            let bound = |column| values.iter().skip(column).step_by(width).copied().reduce(pick);
            if has_bounds {
                document.json["accessors"][number][key] = (0..width).filter_map(bound).collect();
            }
        }
    }
    Some(())
}
