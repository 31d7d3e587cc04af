//! Describes a rig for `alive inspect`.

use std::path::Path;

use alive_avatar::StockRig;
use alive_files::text::keys::short_list;
use alive_motion::{StockRequest, stock_model, write_rig_sheet};
use alive_project::ProjectError;
use alive_retarget::RigAnatomy;
use alive_rig::{Rig, Role, arkit, metahuman};
use alive_rig_import::dna::Dna;
use alive_rig_import::dna::layers::text;
use anyhow::{Result, bail};

use super::findings::Findings;

const DNA: &str = "a MetaHuman DNA rig";
const GLTF: &str = "a glTF rig";

pub(super) fn draw_rig(path: &Path, out: &Path, findings: &mut Findings) -> Result<()> {
    if ![DNA, GLTF].contains(&findings.kind) {
        bail!("{}: is not a rig, so there is nothing to draw. Leave out -o", path.display());
    }
    write_rig_sheet(
        &stock_model(StockRequest { rig: Some(path), base: None, driver: None })?,
        path,
        out,
    )?;
    findings.add("drawn in", out.display());
    Ok(())
}

pub(super) fn describe_rig(path: &Path, findings: &mut Findings) -> Result<()> {
    let StockRig { rig, dna, avatar, notes } = StockRig::open(Some(path), &Default::default())?;
    findings.kind = if dna.is_some() { DNA } else { GLTF };
    if let Some(model) = avatar.as_ref().map(|avatar| &avatar.model) {
        model
            .vrm()
            .iter()
            .for_each(|vrm| findings.add("VRM", if vrm.is_version_0 { "0.x" } else { "1.0" }));
        let kinds =
            Vec::from_iter(model.materials.images.iter().map(
                |image| match image.bytes.is_empty() {
                    true => "missing",
                    false => image.mime_type.trim_start_matches("image/"),
                },
            ));
        findings.add("textures", if kinds.is_empty() { "none".into() } else { short_list(&kinds) });
    }
    dna.iter().for_each(|dna| describe_dna(dna, findings));
    describe_sizes(&rig, findings);
    describe_controls(&rig, findings);
    notes.into_iter().for_each(|(subject, phrase)| findings.add(subject, phrase));

    let anatomy = RigAnatomy::new(&rig)
        .map_err(|cause| ProjectError::Anatomy { path: path.into(), cause })?;
    let mouth = anatomy.mouth.shape(rig.rest());
    let (width_mm, eyes) = (1000.0 * mouth.width, anatomy.eyes.len());
    findings.add("found", format!("lips {width_mm:.0} mm wide, and {eyes} of 2 eyes"));
    let dna_note = if dna.is_some() { " The reshaped rig is also saved as a .dna." } else { "" };
    findings.add("use", format!("Give this file as `--rig`, or as `rig` in a profile.{dna_note}"));
    Ok(())
}

fn describe_dna(dna: &Dna, findings: &mut Findings) {
    let descriptor = &dna.layers.descriptor;
    let (version, name, family) = (dna.version, text(&descriptor.name), text(&descriptor.database));
    findings.add("file", format!("version 2.{version}, {name:?} of the family {family:?}"));
    let axes = descriptor
        .axes
        .map(|axis| ["left", "right", "up", "down", "front", "back"][usize::from(axis)]);
    let units = [
        ["centimetres", "metres"][usize::from(descriptor.length_unit)],
        ["degrees", "radians"][usize::from(descriptor.angle_unit)],
    ];
    findings.add("space", format!("{}; x, y and z point {}", units.join(" and "), axes.join(", ")));
    findings.add("LODs", format!("{}; the first is used, and all are reshaped", descriptor.lods));
    let rbf = dna.layers.rbf.solvers.len();
    findings.add("face board", format!("{} GUI controls", dna.layers.definition.gui_names.len()));
    findings.add("neck", format!("held still, with its RBF solvers ({rbf}) at rest"));
    if !dna.unknown_layers.is_empty() {
        findings.add("unknown layers (kept)", dna.unknown_layers.join(", "));
    }
}

pub(super) fn describe_sizes(rig: &Rig, findings: &mut Findings) {
    let parts = rig.parts();
    let meshes = Vec::from_iter(
        parts.meshes.iter().map(|mesh| format!("{} ({})", mesh.name, mesh.vertices)),
    );
    findings.add("points", format!("{}, in {} triangles", rig.rest().len(), parts.triangles.len()));
    findings.add("meshes", short_list(&meshes));
    let uvs = parts.uvs.coordinates.len();
    findings.add("UVs", if uvs == 0 { "none".into() } else { uvs.to_string() });
    let products = parts.products.iter().filter(|product| !product.controls.is_empty()).count();
    let (shapes, joints) = (parts.shapes.len(), parts.joints.len());
    let deformers = format!("{shapes} blend shapes, {joints} joints, {products} correctives");
    findings.add("moved by", deformers);
}

fn describe_controls(rig: &Rig, findings: &mut Findings) {
    let learned = rig.controls().iter().filter(|control| control.role() == Role::Learned).count();
    let count = rig.controls().len();
    findings.add("controls", format!("{count}, of which the correction moves {learned}"));
    let is_known = |name: &str| {
        metahuman::stem(name).is_some()
            || metahuman::quaternion_rest(name).is_some()
            || arkit::canonical_name(name).is_some()
    };
    let names = rig.controls().iter().map(|control| control.name.as_str());
    let unknown = Vec::from_iter(names.filter(|name| !is_known(name)));
    let is_missing = |name: &&str| *name != "mouthClose" && rig.control_for(name).is_none();
    let missing = Vec::from_iter(arkit::NAMES.into_iter().filter(is_missing));
    for (name, list) in [("unrecognised controls", unknown), ("ARKit shapes it lacks", missing)] {
        if !list.is_empty() {
            findings.add(name, short_list(&list));
        }
    }
}
