//! `alive inspect`: identifies a file by its content and says how to use it.

mod findings;
mod footage;
mod model;
mod rig;

use std::path::Path;

use alive_files::arrays::NpzReader;
use alive_files::read_start;
use alive_project::{ModelLocation, Root};
use alive_release::checkpoint;
use alive_rig_import::should_read_as_dna;
use anyhow::Result;

use findings::{Findings, unrecognised};

/// `path` may also be `creator@release`. ONNX graphs run on `onnxruntime` if it is given.
pub fn inspect(
    root: &Root,
    path: &Path,
    onnxruntime: Option<&Path>,
    sheet: Option<&Path>,
) -> (Findings, Result<()>) {
    let mut findings = Findings::default();
    let release =
        if path.exists() { Ok(None) } else { ModelLocation::find(root, path).map(|at| at.release) };
    let outcome = match release {
        Ok(release) => identify(release.as_deref().unwrap_or(path), onnxruntime, &mut findings),
        Err(error) => Err(error.into()),
    };
    let outcome =
        outcome.and_then(|()| sheet.map_or(Ok(()), |out| rig::draw_rig(path, out, &mut findings)));
    (findings, outcome)
}

fn identify(path: &Path, onnxruntime: Option<&Path>, findings: &mut Findings) -> Result<()> {
    if path.is_dir() {
        return match checkpoint::locate(path) {
            Some(release) => model::describe_release(&release, findings),
            None if model::is_driver(path) => model::describe_driver(path, onnxruntime, findings),
            None if footage::has_tracks(path) => footage::describe_tracks(path, findings),
            None => Err(unrecognised(path)),
        };
    }
    alive_files::refuse_lfs_pointer(path)?;
    let header = read_start(path)?;
    let has_extension = |extension: &str| alive_files::has_extension(path, extension);
    if header.starts_with(b"glTF")
        || ["gltf", "glb", "vrm"].into_iter().any(has_extension)
        || should_read_as_dna(path)?
    {
        rig::describe_rig(path, findings)
    } else if alive_lipsync::Base::is_base_file(path) {
        model::describe_base(path, findings)
    } else if header.starts_with(b"PK") {
        let file = NpzReader::open(path)?;
        let arrays = ["control_names", "verts", "jaw_pose", "raw", "v_template"];
        match arrays.map(|name| file.has(name)) {
            [true, ..] => model::describe_performance(file, findings),
            [_, true, ..] | [_, _, true, ..] => footage::describe_tracks(path, findings),
            [.., true, _] => model::describe_curves(path, findings),
            [.., true] => footage::describe_flame(path, findings),
            _ => describe_parent(path, onnxruntime, findings),
        }
    } else if header.starts_with(b"\x93NUMPY") {
        match alive_files::arrays::npy_shape(path)?[..] {
            [_, 3] => footage::describe_triangles(path, findings),
            _ => footage::describe_tracks(path, findings),
        }
    } else if has_extension("pkl") {
        footage::describe_flame(path, findings)
    } else if alive_files::text::decode_lossy(&header).to_lowercase().contains("blendshapecount")
        || (has_extension("csv") && alive_motion::read_take(path).is_ok())
    {
        footage::describe_tracks(path, findings)
    } else if has_extension("onnx") {
        model::describe_graph(path, onnxruntime, findings)?;
        let folder = path.with_file_name(".");
        match model::is_driver(&folder) {
            true => model::describe_driver(&folder, onnxruntime, findings),
            false => Ok(()),
        }
    } else if has_extension("safetensors")
        || ["model.json", "config.json", "manifest.json"].iter().any(|name| path.ends_with(name))
    {
        describe_parent(path, onnxruntime, findings)
    } else if ["csv", "tsv", "json"].into_iter().any(has_extension) {
        let text = alive_files::text::decode_lossy(&std::fs::read(path)?).to_lowercase();
        match ["facsnames", "weightmat", "blendshapes."].iter().any(|key| text.contains(key)) {
            true => model::describe_curves(path, findings),
            false => Err(unrecognised(path)),
        }
    } else {
        footage::describe_audio(path, findings)
    }
}

/// Inspects the checkpoint or the speech model that a file belongs to.
fn describe_parent(path: &Path, onnxruntime: Option<&Path>, findings: &mut Findings) -> Result<()> {
    let folder = path.with_file_name(".");
    match checkpoint::locate(&folder.join("..")) {
        _ if model::is_driver(&folder) => model::describe_driver(&folder, onnxruntime, findings),
        Some(release) => model::describe_release(&release, findings),
        None => Err(unrecognised(path)),
    }
}
