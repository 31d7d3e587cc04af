use alive_project::ProjectError;
use std::path::Path;

use alive_files::arrays::NpzReader;
use alive_files::text::keys::short_list;
use alive_release::checkpoint;
use alive_rig::{Mapping, RetargetMap, Rig};
use alive_speech::drivers::{CurveFile, DriverChoice, DriverError, Model};
use alive_speech::onnx::{Graph, Port};
use anyhow::Result;

use super::findings::Findings;

pub(super) fn is_driver(folder: &Path) -> bool {
    let choice = DriverChoice { model: Model::from_path(folder), ..Default::default() };
    !matches!(choice.files(), Err(DriverError::NoModel { .. }))
}

pub(super) fn driver(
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
    let card = choice.open(None, &|_| ()).map_err(ProjectError::driver(folder))?.info().clone();
    findings.add("model", &card.about);
    findings.add("identity", &card.identity);
    add_curves(&card.curves, findings);
    findings.add("use", "It loads. Name its folder as `driver` in a profile.");
    Ok(())
}

pub(super) fn graph(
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
        findings.add(
            "use",
            "None on its own: a driver is a whole folder, with its files' published names.",
        );
    }
    Ok(())
}

pub(super) fn curves(path: &Path, findings: &mut Findings) -> Result<()> {
    let file = CurveFile::read(path)?;
    findings.kind = "curves that were computed elsewhere";
    findings.add("format", file.format);
    findings.add(
        "frames",
        format!(
            "{}, from {:.2} to {:.2} s",
            file.times.len(),
            file.times[0],
            file.times[file.times.len() - 1]
        ),
    );
    add_curves(&file.names, findings);
    findings.add(
        "features",
        file.features
            .map_or("none; the built-in driver's are used".into(), |own| own.ncols().to_string()),
    );
    findings
        .add("use", "Name it as a recording's `curves`, or give it to `perform` with --curves.");
    Ok(())
}

fn add_curves(names: &[String], findings: &mut Findings) {
    findings.add("curves", short_list(names));
    let head = Rig::new(alive_rig_import::head::head(
        &Default::default(),
        alive_rig_import::head::Detail::Coarse,
    ))
    .expect("the built-in head is valid");
    let wiring =
        RetargetMap::new(&Vec::from_iter(names.iter().map(String::as_str)), &head, &Mapping::new());
    if !wiring.unmapped_curves().is_empty() {
        findings.add("unused on an ARKit rig", short_list(&wiring.unmapped_curves()));
    }
}

pub(super) fn release(folder: &Path, findings: &mut Findings) -> Result<()> {
    findings.kind = "a checkpoint";
    let (manifest, parts) = checkpoint::load(folder)?;
    findings.add(
        "release",
        format!("{} of {}, promoted {}", manifest.release, manifest.creator, manifest.promoted),
    );
    findings.add("still wrong", format!("{:?}", manifest.wrong));
    let scores =
        manifest.record.get("scores").and_then(|scores| scores.as_object()).into_iter().flatten();
    findings.add(
        "scores",
        Vec::from_iter(scores.map(|(name, score)| format!("{name} {score}"))).join(", "),
    );
    super::rig::sizes(parts.face.rig(), findings);
    findings.add("driver", &parts.driver);
    let needs = match &parts.choice.model {
        Model::Spectral => "It needs nothing else.".into(),
        Model::Curves => "Each sound needs its --curves.".into(),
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

pub(super) fn performance(mut file: NpzReader, findings: &mut Findings) -> Result<()> {
    findings.kind = "a performance";
    let sizes = file.sizes("controls", &[None, None])?;
    let timed = if file.has("clip_names") {
        format!("in {} of the creator's own clips", file.texts("clip_names")?.len())
    } else {
        format!("at {} fps", file.flat::<f32>("fps", &[])?[0])
    };
    findings.add("frames", format!("{} {timed}, of {} controls", sizes[0], sizes[1]));
    findings.add(
        "points",
        if file.has("verts") {
            file.sizes("verts", &[None; 3])?[1].to_string()
        } else {
            "left out".into()
        },
    );
    Ok(())
}
