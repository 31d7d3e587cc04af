//! Reading a rig from glTF or GLB: meshes with named morph targets.

use std::path::{Path, PathBuf};

use base64::Engine;
use glam::{Mat4, Vec3};
use gltf::accessor::{DataType, Dimensions};
use gltf::buffer::Source;
use gltf::json::validation::{self, Validate};
use gltf::{Accessor, Gltf, Semantic};

use crate::{BlendShape, Control, MeshPart, Rig, RigError, RigParts};

/// Extensions that change how geometry is stored. Others, for materials say, do not matter here.
const GEOMETRY_EXTENSIONS: [&str; 4] = [
    "KHR_draco_mesh_compression",
    "EXT_meshopt_compression",
    "KHR_meshopt_compression",
    "KHR_mesh_quantization",
];
const MOST_POINTS: usize = 2_000_000;
/// For a material whose colour is in a texture, which is not read.
const CLAY: [f32; 3] = [0.62, 0.45, 0.36];

/// Loads every mesh in file order. Morph targets of one name, in any mesh, share a control.
pub fn load_gltf(path: &Path) -> Result<Rig, RigError> {
    let file = open(path)?;
    let buffers = (file.buffers())
        .map(|buffer| read_buffer(path, &file, buffer.source()))
        .collect::<Result<Vec<_>, _>>()?;
    let mut parts = RigParts::default();
    for mesh in file.meshes() {
        add_mesh(&mut parts, &mesh, placement(&file, &mesh), &buffers)
            .map_err(|cause| unreadable(path, cause))?;
    }
    if parts.controls.is_empty() {
        return Err(RigError::NoControls { path: path.into() });
    }
    parts.skin = vec![Vec::new(); parts.positions.len()];
    Rig::new(parts).map_err(|cause| unreadable(path, cause))
}

/// The other files that hold a glTF file's geometry.
pub fn gltf_buffer_files(path: &Path) -> Result<Vec<PathBuf>, RigError> {
    let beside = |buffer: gltf::Buffer| match buffer.source() {
        Source::Uri(uri) if !uri.starts_with("data:") => Some(file_beside(path, uri)),
        _ => None,
    };
    Ok(open(path)?.buffers().filter_map(beside).collect())
}

fn unreadable(path: &Path, cause: impl ToString) -> RigError {
    RigError::Unreadable { path: path.into(), cause: cause.to_string() }
}

fn read(path: &Path) -> Result<Vec<u8>, RigError> {
    std::fs::read(path).map_err(|cause| RigError::Io { path: path.into(), cause })
}

fn open(path: &Path) -> Result<Gltf, RigError> {
    let bytes = read(path)?;
    let bytes = bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(&bytes);
    let Gltf { document, blob } =
        Gltf::from_slice_without_validation(bytes).map_err(|cause| unreadable(path, cause))?;
    let mut json = document.into_json();
    let required = std::mem::take(&mut json.extensions_required);
    if let Some(extension) =
        required.into_iter().find(|e| GEOMETRY_EXTENSIONS.contains(&e.as_str()))
    {
        return Err(RigError::Extension { path: path.into(), extension });
    }
    // The crate's own validation indexes these before it checks them.
    let mut attributes =
        json.meshes.iter().flat_map(|m| &m.primitives).flat_map(|p| p.attributes.values());
    if attributes.any(|accessor| accessor.value() >= json.accessors.len()) {
        return Err(unreadable(path, "a mesh names a missing array"));
    }
    // Textures are not read, and may name images through extensions that the crate lacks.
    json.textures.clear();
    json.animations.clear();
    for material in &mut json.materials {
        let mut plain = gltf::json::Material::default();
        let colour = &material.pbr_metallic_roughness;
        plain.pbr_metallic_roughness.base_color_factor.0 = match colour.base_color_texture {
            Some(_) => [CLAY[0], CLAY[1], CLAY[2], 1.0],
            None => colour.base_color_factor.0,
        };
        *material = plain;
    }
    match first_fault(&json) {
        Some(fault) => Err(unreadable(path, fault)),
        None => Ok(Gltf { document: gltf::Document::from_json_without_validation(json), blob }),
    }
}

fn first_fault(json: &gltf::json::Root) -> Option<String> {
    let mut first = None;
    json.validate(json, gltf::json::Path::new, &mut |place, fault| {
        let place = place().0;
        // The crate wants data for every array, but glTF reads one without any as zeros.
        let all_zeros = fault == validation::Error::Missing && place.ends_with("].bufferView");
        if !all_zeros {
            first.get_or_insert(format!("{place}: {fault}"));
        }
    });
    first
}

/// Resolves a relative URI, undoing escapes such as `%20`.
fn file_beside(path: &Path, uri: &str) -> PathBuf {
    let mut pieces = uri.split('%');
    let mut name = pieces.next().unwrap_or_default().as_bytes().to_vec();
    for piece in pieces {
        match piece.get(..2).and_then(|code| u8::from_str_radix(code, 16).ok()) {
            Some(byte) => name.extend([&[byte], &piece.as_bytes()[2..]].concat()),
            None => name.extend([b"%", piece.as_bytes()].concat()),
        }
    }
    path.with_file_name(String::from_utf8_lossy(&name).as_ref())
}

fn read_buffer(path: &Path, file: &Gltf, source: Source) -> Result<Vec<u8>, RigError> {
    match source {
        Source::Bin => file.blob.clone().ok_or_else(|| unreadable(path, "its data is missing")),
        Source::Uri(uri) => match uri.strip_prefix("data:").and_then(|uri| uri.split_once(',')) {
            Some((_, data)) => {
                base64::prelude::BASE64_STANDARD.decode(data).map_err(|e| unreadable(path, e))
            }
            None => read(&file_beside(path, uri)),
        },
    }
}

/// Where the first node that shows a mesh puts it. glTF has a skinned mesh ignore its node.
fn placement(file: &Gltf, mesh: &gltf::Mesh) -> Mat4 {
    let shows = |node: &gltf::Node| node.mesh().is_some_and(|shown| shown.index() == mesh.index());
    let parent = |child: &gltf::Node| {
        file.nodes().find(|node| node.children().any(|c| c.index() == child.index()))
    };
    let node = file.nodes().find(shows).filter(|node| node.skin().is_none());
    std::iter::successors(node, parent)
        .take(file.nodes().len())
        .fold(Mat4::IDENTITY, |below, node| {
            Mat4::from_cols_array_2d(&node.transform().matrix()) * below
        })
}

fn target_names(mesh: &gltf::Mesh) -> Vec<String> {
    let extras = mesh.extras().as_ref().and_then(|extras| serde_json::from_str(extras.get()).ok());
    let names =
        extras.map(|mut extras: serde_json::Value| extras.get_mut("targetNames").map(|n| n.take()));
    names.flatten().and_then(|names| serde_json::from_value(names).ok()).unwrap_or_default()
}

/// Checks what the crate's readers take for granted.
fn check_array(accessor: &Accessor, types: &[DataType], shape: Dimensions) -> Result<(), String> {
    let stride = accessor.view().and_then(|view| view.stride());
    let sound = types.contains(&accessor.data_type())
        && accessor.dimensions() == shape
        && (1..=6 * MOST_POINTS).contains(&accessor.count())
        && stride.is_none_or(|stride| stride >= accessor.size())
        && accessor.sparse().is_none_or(|sparse| sparse.count() > 0);
    sound
        .then_some(())
        .ok_or_else(|| format!("array {} has the wrong type or size", accessor.index()))
}

fn add_mesh(
    parts: &mut RigParts,
    mesh: &gltf::Mesh,
    placement: Mat4,
    buffers: &[Vec<u8>],
) -> Result<(), String> {
    let data = |buffer: gltf::Buffer| buffers.get(buffer.index()).map(Vec::as_slice);
    let vectors = |accessor: Accessor| -> Result<Vec<Vec3>, String> {
        check_array(&accessor, &[DataType::F32], Dimensions::Vec3)?;
        if accessor.view().is_none() && accessor.sparse().is_none() {
            return Ok(vec![Vec3::ZERO; accessor.count()]);
        }
        let count = accessor.count();
        let values =
            gltf::accessor::Iter::<[f32; 3]>::new(accessor, data).ok_or("its data is cut short")?;
        Ok(values.take(count).map(Vec3::from_array).collect())
    };
    let names = target_names(mesh);
    let mesh_start = parts.positions.len();
    for primitive in mesh.primitives().filter(|p| p.mode() == gltf::mesh::Mode::Triangles) {
        let positions =
            vectors(primitive.get(&Semantic::Positions).ok_or("a mesh has no points")?)?;
        let start = parts.positions.len() as u32;
        if start as usize + positions.len() > MOST_POINTS {
            return Err(format!("it has more than {MOST_POINTS} points; export the head alone"));
        }
        parts.positions.extend(positions.iter().map(|&point| placement.transform_point3(point)));
        let [r, g, b, _] = primitive.material().pbr_metallic_roughness().base_color_factor();
        let linear = if primitive.material().index().is_some() { [r, g, b] } else { CLAY };
        let colour = linear.map(|value| (255.0 * value.powf(1.0 / 2.2)) as u8);
        parts.colours.resize(parts.positions.len(), colour);

        let corners: Vec<u32> = match primitive.indices() {
            Some(accessor) => {
                check_array(
                    &accessor,
                    &[DataType::U8, DataType::U16, DataType::U32],
                    Dimensions::Scalar,
                )?;
                primitive
                    .reader(data)
                    .read_indices()
                    .ok_or("its data is cut short")?
                    .into_u32()
                    .collect()
            }
            None => (0..positions.len() as u32).collect(),
        };
        if corners.iter().any(|&corner| corner as usize >= positions.len()) {
            return Err("a triangle names a missing point".into());
        }
        let mirrored = placement.determinant() < 0.0;
        parts.triangles.extend(corners.as_chunks().0.iter().map(|&[a, b, c]| {
            if mirrored { [a, c, b] } else { [a, b, c] }.map(|corner| start + corner)
        }));

        for (target, name) in primitive.morph_targets().zip(&names) {
            let Some(accessor) = target.positions() else { continue };
            let offsets = vectors(accessor)?;
            if offsets.len() != positions.len() {
                return Err(format!("the morph target {name:?} is not for its mesh's points"));
            }
            let known = parts.controls.iter().position(|control| &control.name == name);
            let input = known.unwrap_or_else(|| {
                parts.controls.push(Control::unit(name));
                parts.controls.len() - 1
            });
            let (points, offsets) = ((start..).zip(offsets))
                .filter(|&(_, offset)| offset != Vec3::ZERO)
                .map(|(point, offset)| (point, placement.transform_vector3(offset)))
                .unzip();
            parts.shapes.push(BlendShape { input: input as u32, points, offsets });
        }
    }
    let name = mesh.name().map_or_else(|| format!("mesh{}", mesh.index()), String::from);
    parts.meshes.push(MeshPart { name, points: (parts.positions.len() - mesh_start) as u32 });
    Ok(())
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    /// One triangle, scaled by its node, with a dense and a sparse morph target.
    fn load(change: impl Fn(&mut Value)) -> Result<Rig, RigError> {
        let floats = [0., 0., 0., 1., 0., 0., 0., 1., 0., 0., 0., 0., 0., 0., 0., 0., 0., 3.0f32];
        let data = [floats.map(f32::to_le_bytes).concat(), 1u32.to_le_bytes().into()].concat();
        let view =
            |offset, length| json!({"buffer": 0, "byteOffset": offset, "byteLength": length});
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
        change(&mut file);
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("the data.bin"), data).unwrap();
        std::fs::write(folder.path().join("rig.gltf"), file.to_string()).unwrap();
        load_gltf(&folder.path().join("rig.gltf"))
    }

    #[test]
    fn morph_targets_become_controls() {
        let rig = load(|_| ()).unwrap();
        let posed = rig.pose(&rig.arkit_values(&[("jawOpen", 0.5), ("eyeBlinkLeft", 1.0)]));
        assert_eq!(posed, [Vec3::ZERO, Vec3::X * 4.0, Vec3::new(0.0, 2.0, 3.0)]);
    }

    #[test]
    fn a_target_with_no_data_moves_nothing() {
        let rig =
            load(|f| drop(f["accessors"][2].as_object_mut().unwrap().remove("sparse"))).unwrap();
        assert_eq!(rig.pose(&[0.0, 1.0]), rig.rest());
    }

    #[test]
    fn bad_files_are_refused_with_the_cause() {
        type Case = (fn(&mut Value), &'static str);
        let cases: [Case; 6] = [
            (|f| f["meshes"][0]["extras"] = json!([]), "no named morph targets"),
            (|f| f["extensionsRequired"] = json!(["KHR_draco_mesh_compression"]), "draco"),
            (|f| f["accessors"][1]["count"] = json!(300), "cut short"),
            (|f| f["accessors"][1]["componentType"] = json!(5120), "wrong type"),
            (
                |f| f["meshes"][0]["primitives"][0]["attributes"]["POSITION"] = json!(9),
                "missing array",
            ),
            (|f| f["buffers"][0]["uri"] = json!("gone.bin"), "gone.bin"),
        ];
        for (change, expected) in cases {
            let message = load(change).unwrap_err().to_string();
            assert!(message.contains(expected), "{message}");
        }
    }
}
