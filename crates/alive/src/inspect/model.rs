//! Describes speech models, releases and their output for `alive inspect`.

use std::path::Path;

use alive_files::arrays::NpzReader;
use alive_files::text::keys::short_list;
use alive_project::ProjectError;
use alive_release::checkpoint;
use alive_rig::{Mapping, RetargetMap, Rig};
use alive_rig_import::head::{Detail, head};
use alive_speech::drivers::{CurveFile, DriverChoice, DriverError, Model};
use alive_speech::onnx::{Graph, Port};
use anyhow::Result;

use super::findings::Findings;

pub(super) fn is_driver(folder: &Path) -> bool {
    let choice = DriverChoice { model: Model::from_path(folder), ..Default::default() };
    !matches!(choice.files(), Err(DriverError::NoModel { .. }))
}

pub(super) fn describe_driver(
    folder: &Path,
    onnxruntime: Option<&Path>,
    findings: &mut Findings,
) -> Result<()> {
    findings.kind = "a speech model";
    let mut choice = DriverChoice {
        model: Model::from_path(folder),
        onnxruntime: onnxruntime.map(Into::into),
        ..Default::default()
    };
    let driver = choice.files().and_then(|_| choice.open_for_training(None, &|_| ()));
    let info = driver.map_err(ProjectError::from_driver(folder))?.info().clone();
    findings.add("model", &info.description);
    findings.add("identity", &info.identity);
    add_curves(&info.curves, findings);
    findings.add("use", "It loads. Set `driver` to its folder in a profile.");
    Ok(())
}

pub(super) fn describe_base(path: &Path, findings: &mut Findings) -> Result<()> {
    let base = alive_lipsync::Base::read(path)?;
    findings.kind = "a base model";
    crate::base::describe(base.card())
        .into_iter()
        .for_each(|(name, fact)| findings.add(name, fact));
    findings.add("use", "Give it to `lipsync` with --base, or set `base` to it in a profile.");
    Ok(())
}

pub(super) fn describe_graph(
    path: &Path,
    onnxruntime: Option<&Path>,
    findings: &mut Findings,
) -> Result<()> {
    findings.kind = "an ONNX graph";
    let graph = Graph::load(path, onnxruntime).map_err(DriverError::from)?;
    let list = |ports: &[Port]| Vec::from_iter(ports.iter().map(Port::to_string)).join(", ");
    findings.add("inputs", list(&graph.inputs));
    findings.add("outputs", list(&graph.outputs));
    if !is_driver(&path.with_file_name(".")) {
        let usage = "Not usable alone. A driver is a whole folder, with its original file names.";
        findings.add("use", usage);
    }
    Ok(())
}

pub(super) fn describe_curves(path: &Path, findings: &mut Findings) -> Result<()> {
    let file = CurveFile::read(path)?;
    findings.kind = "curves that were computed elsewhere";
    findings.add("format", file.format);
    let count = file.times.len();
    let (start, end) = (file.times[0], file.times[count - 1]);
    findings.add("frames", format!("{count}, from {start:.2} to {end:.2} s"));
    add_curves(&file.names, findings);
    let columns = file.features.map(|features| features.ncols().to_string());
    findings.add("features", columns.unwrap_or("none; the built-in driver's are used".into()));
    findings.add("use", "Set a recording's `curves` to this path, or use `perform --curves`.");
    Ok(())
}

fn add_curves(names: &[String], findings: &mut Findings) {
    findings.add("curves", short_list(names));
    let rig = Rig::new(head(&Default::default(), Detail::Coarse));
    let names = Vec::from_iter(names.iter().map(String::as_str));
    let map = RetargetMap::new(&names, &rig.expect("the built-in head is valid"), &Mapping::new());
    if !map.unmapped_curves().is_empty() {
        findings.add("unused on an ARKit rig", short_list(&map.unmapped_curves()));
    }
}

pub(super) fn describe_release(folder: &Path, findings: &mut Findings) -> Result<()> {
    findings.kind = "a checkpoint";
    let (manifest, parts) = checkpoint::load(folder)?;
    let checkpoint::Manifest { release, creator, promoted_at, .. } = &manifest;
    findings.add("release", format!("{release} of {creator}, promoted {promoted_at}"));
    findings.add("still wrong", format!("{:?}", manifest.known_issues));
    let scores =
        manifest.record.get("scores").and_then(|scores| scores.as_object()).into_iter().flatten();
    let scores = Vec::from_iter(scores.map(|(name, score)| format!("{name} {score}")));
    findings.add("scores", if scores.is_empty() { "unknown".into() } else { scores.join(", ") });
    super::rig::describe_sizes(parts.face.rig(), findings);
    findings.add("driver", &parts.driver);
    manifest.privacy_note().into_iter().for_each(|note| findings.add("skin", note));
    let needs = match &parts.driver_choice.model {
        Model::Spectral => "It needs nothing else.".into(),
        Model::Curves => "Each audio file needs its --curves.".into(),
        Model::Hub { repository, .. } => {
            format!("It downloads {repository} unless that is cached.")
        }
        Model::Folder(folder) => {
            format!("It needs the driver at {}, or --driver.", folder.display())
        }
    };
    findings.add("use", format!("Every part matches its manifest. Give it to `perform`. {needs}"));
    Ok(())
}

pub(super) fn describe_performance(mut file: NpzReader, findings: &mut Findings) -> Result<()> {
    findings.kind = "a performance";
    let sizes = file.sizes("controls", &[None, None])?;
    let timing = if file.has("clip_names") {
        format!("in {} of the creator's own clips", file.texts("clip_names")?.len())
    } else {
        format!("at {} fps", file.flat::<f32>("fps", &[])?[0])
    };
    findings.add("frames", format!("{} {timing}, of {} controls", sizes[0], sizes[1]));
    let shape = file.has("verts").then(|| file.sizes("verts", &[None; 3])).transpose()?;
    findings.add("points", shape.map_or("left out".into(), |shape| shape[1].to_string()));
    Ok(())
}
