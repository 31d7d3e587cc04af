//! Draws a rig in the poses that speech and idle motion need, with what was found on it.

use std::path::Path;

use alive_files::{disk, has_extension};
use alive_release::{ReleaseError, refuse_overwriting};
use alive_render::{Camera, Painter, Row, Sheet, png};
use alive_rig::Framing;
use glam::Vec3;

use crate::pictures::cells::{rig_cell, texts};
use crate::{MotionError, Result, StockModel};

const CELL: (u32, u32) = (260, 300);
/// The height of a close-up, in mouth widths.
const CLOSE_UP: f32 = 2.2;
const POSES: [(&str, &[(&str, f32)]); 5] = [
    ("at rest", &[]),
    ("open", &[("jawOpen", 0.4)]),
    ("shut", &[("mouthPressLeft", 0.4), ("mouthPressRight", 0.4), ("mouthRollLower", 0.2)]),
    ("rounded", &[("jawOpen", 0.08), ("mouthPucker", 0.6), ("mouthFunnel", 0.3)]),
    ("blinking", &[("eyeBlinkLeft", 1.0), ("eyeBlinkRight", 1.0)]),
];

/// `rig` is the file that `stock` was read from.
pub fn write_rig_sheet(stock: &StockModel, rig: &Path, out: &Path) -> Result<()> {
    if !has_extension(out, "png") {
        return Err(ReleaseError::UnknownFormat { path: out.into(), extension: "png" }.into());
    }
    refuse_overwriting(&[out.into()], &[rig])?;
    if alive_files::read_start(out)
        .is_ok_and(|bytes| !bytes.is_empty() && !alive_render::is_our_png(&bytes))
    {
        return Err(MotionError::NotASheet { path: out.into() });
    }
    let (asset, anatomy) = (stock.model.character_asset(), &stock.anatomy);
    let (face, painter) = (asset.face.rig(), &Painter::new(stock.model.look(&asset.face)));
    let (Framing { centre, height }, width) =
        (Framing::of_head(face.rest(), asset.mouth), anatomy.mouth.shape(face.rest()).width);
    let poses = POSES.map(|(_, weights)| face.pose(&face.arkit_values(weights)));
    let row = |(label, centre, yaw_degrees, height): (&str, Vec3, f32, f32)| {
        let camera = Camera { centre, yaw_degrees, height, pixels: CELL };
        Row {
            label: texts([label]),
            cells: poses.iter().map(|posed| rig_cell(painter, posed, &camera)).collect(),
        }
    };
    let gaps = poses.each_ref().map(|posed| 1000.0 * anatomy.mouth.shape(posed).opening().max(0.0));
    let found = format!(
        "Lips {:.0} mm wide, {:.1} mm apart when open and {:.1} mm when shut. {} of 2 eyes found.",
        1000.0 * width,
        gaps[1],
        gaps[2],
        anatomy.eyes.len()
    );
    let notes = stock.notes.iter().map(|(subject, phrase)| format!("{subject}: {phrase}"));
    let sheet = Sheet {
        title: rig.file_name().unwrap_or_default().to_string_lossy().into(),
        notes: [found].into_iter().chain(notes).collect(),
        headings: texts(POSES.map(|(name, _)| name)),
        cell_size: CELL,
        rows: [
            ("front", centre, 0.0, height),
            ("turned", centre, -40.0, height),
            ("mouth", asset.mouth, 0.0, CLOSE_UP * width),
        ]
        .map(row)
        .into(),
        ..Default::default()
    };
    Ok(disk::write(out, &png(&sheet.draw()?)?)?)
}
