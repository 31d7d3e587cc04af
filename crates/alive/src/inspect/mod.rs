//! `alive inspect`: identifies a file by its content and says how to use it. Nothing is written.

mod findings;
mod footage;
mod model;
mod rig;

use std::path::Path;

use alive_files::arrays::NpzReader;
use alive_files::start_of;
use alive_project::{ModelLocation, Root};
use alive_release::checkpoint;
use alive_rig_import::is_meant_as_dna;
use anyhow::Result;

use findings::{Findings, unrecognised};

/// `path` may also be `creator@release`. ONNX graphs run on `onnxruntime` if it is given.
pub fn inspect(root: &Root, path: &Path, onnxruntime: Option<&Path>) -> (Findings, Result<()>) {
    let mut findings = Findings::default();
    let release =
        if path.exists() { Ok(None) } else { ModelLocation::find(root, path).map(|n| n.release) };
    let outcome = match release {
        Ok(release) => identify(release.as_deref().unwrap_or(path), onnxruntime, &mut findings),
        Err(error) => Err(error.into()),
    };
    (findings, outcome)
}

fn identify(path: &Path, onnxruntime: Option<&Path>, findings: &mut Findings) -> Result<()> {
    if path.is_dir() {
        return match checkpoint::locate(path) {
            Some(release) => model::release(&release, findings),
            None if model::is_driver(path) => model::driver(path, onnxruntime, findings),
            None if alive_footage::track_files(path).is_ok() || footage::source(path).is_ok() => {
                footage::tracks(path, findings)
            }
            None => Err(unrecognised(path)),
        };
    }
    let start = start_of(path)?;
    let has_extension = |wanted: &str| alive_files::has_extension(path, wanted);
    if start.starts_with(b"glTF") || has_extension("gltf") || is_meant_as_dna(path)? {
        rig::rig(path, findings)
    } else if start.starts_with(b"PK") {
        let file = NpzReader::open(path)?;
        let arrays = ["control_names", "verts", "jaw_pose", "raw", "v_template"];
        match arrays.map(|name| file.has(name)) {
            [true, ..] => model::performance(file, findings),
            [_, true, ..] | [_, _, true, ..] => footage::tracks(path, findings),
            [.., true, _] => model::curves(path, findings),
            [.., true] => footage::flame(path, findings),
            _ => parent_model(path, onnxruntime, findings),
        }
    } else if start.starts_with(b"\x93NUMPY") {
        let is_faces = matches!(alive_files::arrays::npy_shape(path)?[..], [_, 3]);
        if is_faces { footage::faces(path, findings) } else { footage::tracks(path, findings) }
    } else if has_extension("pkl") {
        footage::flame(path, findings)
    } else if alive_files::text::decode_lossy(&start).to_lowercase().contains("blendshapecount")
        || (has_extension("csv") && alive_motion::read_take(path).is_ok())
    {
        footage::tracks(path, findings)
    } else if has_extension("onnx") {
        model::graph(path, onnxruntime, findings)?;
        let folder = path.with_file_name(".");
        if model::is_driver(&folder) {
            model::driver(&folder, onnxruntime, findings)
        } else {
            Ok(())
        }
    } else if has_extension("safetensors")
        || ["model.json", "config.json", "manifest.json"].iter().any(|name| path.ends_with(name))
    {
        parent_model(path, onnxruntime, findings)
    } else if ["csv", "tsv", "json"].into_iter().any(has_extension) {
        model::curves(path, findings)
    } else {
        footage::audio(path, findings)
    }
}

/// Inspects the checkpoint or the speech model that a file belongs to.
fn parent_model(path: &Path, onnxruntime: Option<&Path>, findings: &mut Findings) -> Result<()> {
    let folder = path.with_file_name(".");
    match checkpoint::locate(&folder.join("..")) {
        _ if model::is_driver(&folder) => model::driver(&folder, onnxruntime, findings),
        Some(release) => model::release(&release, findings),
        None => Err(unrecognised(path)),
    }
}
