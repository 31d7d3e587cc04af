use alive_project::ProjectError;
use std::path::Path;

use alive_files::text::keys::short_list;
use alive_retarget::RigAnatomy;
use alive_rig::{Rig, Role, arkit, metahuman};
use alive_rig_import::RigFile;
use alive_rig_import::dna::Dna;
use alive_rig_import::dna::layers::text;
use anyhow::Result;

use super::findings::Findings;

pub(super) fn rig(path: &Path, findings: &mut Findings) -> Result<()> {
    let RigFile { rig, dna } = RigFile::read(path)?;
    findings.kind = if dna.is_some() { "a MetaHuman DNA rig" } else { "a glTF rig" };
    dna.iter().for_each(|dna| file(dna, findings));
    sizes(&rig, findings);
    controls(&rig, findings);

    let anatomy = RigAnatomy::new(&rig)
        .map_err(|cause| ProjectError::Anatomy { path: path.into(), cause })?;
    let mouth = anatomy.mouth.shape(rig.rest());
    findings.add(
        "found",
        format!("lips {:.0} mm wide, and {} of 2 eyes", 1000.0 * mouth.width, anatomy.eyes.len()),
    );
    let back = if dna.is_some() { " Their rig is written back as a .dna too." } else { "" };
    findings.add("use", format!("Name it as `rig` in a profile.{back}"));
    Ok(())
}

fn file(dna: &Dna, findings: &mut Findings) {
    let about = &dna.layers.descriptor;
    findings.add(
        "file",
        format!(
            "version 2.{}, {:?} of the family {:?}",
            dna.version,
            text(&about.name),
            text(&about.database)
        ),
    );
    let axes =
        about.axes.map(|way| ["left", "right", "up", "down", "front", "back"][usize::from(way)]);
    let units = [
        ["centimetres", "metres"][usize::from(about.length_unit)],
        ["degrees", "radians"][usize::from(about.angle_unit)],
    ];
    findings.add("space", format!("{}; x, y and z point {}", units.join(" and "), axes.join(", ")));
    findings.add("LODs", format!("{}; the first is used, and all are reshaped", about.lods));
    let rbf = dna.layers.rbf.solvers.len();
    findings.add("face board", format!("{} GUI controls", dna.layers.definition.gui_names.len()));
    findings.add("neck", format!("held still, with its RBF solvers ({rbf}) at rest"));
    if !dna.skipped.is_empty() {
        findings.add("kept unread", dna.skipped.join(", "));
    }
}

pub(super) fn sizes(rig: &Rig, findings: &mut Findings) {
    let parts = rig.parts();
    let meshes =
        Vec::from_iter(parts.meshes.iter().map(|mesh| format!("{} ({})", mesh.name, mesh.points)));
    findings.add("points", format!("{}, in {} triangles", rig.rest().len(), parts.triangles.len()));
    findings.add("meshes", short_list(&meshes));
    let uvs = parts.uvs.coordinates.len();
    findings.add("UVs", if uvs == 0 { "none".into() } else { uvs.to_string() });
    let products = parts.products.iter().filter(|product| !product.controls.is_empty()).count();
    findings.add(
        "moved by",
        format!(
            "{} blend shapes, {} joints, {products} correctives",
            parts.shapes.len(),
            parts.joints.len()
        ),
    );
}

fn controls(rig: &Rig, findings: &mut Findings) {
    let learned = rig.controls().iter().filter(|control| control.role() == Role::Learned).count();
    findings.add(
        "controls",
        format!("{}, of which the correction moves {learned}", rig.controls().len()),
    );
    let is_known = |name: &str| {
        metahuman::stem(name).is_some()
            || metahuman::quaternion_rest(name).is_some()
            || arkit::canonical_name(name).is_some()
    };
    let unknown = Vec::from_iter(
        rig.controls().iter().map(|control| control.name.as_str()).filter(|name| !is_known(name)),
    );
    let missing = Vec::from_iter(
        arkit::NAMES
            .into_iter()
            .filter(|name| *name != "mouthClose" && rig.control_for(name).is_none()),
    );
    for (name, list) in [("names not known", unknown), ("ARKit shapes it lacks", missing)] {
        if !list.is_empty() {
            findings.add(name, short_list(&list));
        }
    }
}
