//! Draws the identity review: the creator beside their rig, and the rig beside the tracked head.

use alive_files::Name;
use alive_fit::{Identity, IdentityReport};
use alive_render::{Camera, Cell, Painter, RgbImage, Row, Sheet};
use alive_retarget::RigAnatomy;
use alive_rig::Rig;

use crate::Result;
use crate::likeness::portrait::{Portrait, head_camera};
use crate::pictures::cells::{rig_cell, texts, tracker_cell};

/// The painters draw the rig with its skin, and without. `skin_note` says where that came from.
pub(crate) fn identity_sheet(
    creator: &Name,
    stock: &Rig,
    anatomy: &RigAnatomy,
    Identity { rig, tracked, report, .. }: &Identity,
    [skinned, bare]: &[Painter; 2],
    portraits: Vec<(&str, Portrait)>,
    skin_note: &str,
) -> Result<RgbImage> {
    let posed = rig.pose(&rig.arkit_values(&[("jawOpen", 0.4), ("eyeBlinkLeft", 1.0)]));
    let row = |(label, yaw_degrees): (&str, f32)| {
        let camera = Camera { yaw_degrees, ..head_camera(anatomy, stock.rest(), Portrait::SIZE) };
        let cells = vec![
            rig_cell(bare, stock.rest(), &camera),
            rig_cell(bare, rig.rest(), &camera),
            tracker_cell(tracked, &tracked.rest, &camera),
            rig_cell(skinned, &posed, &camera),
        ];
        Row { label: texts([label]), cells }
    };
    let title = format!("{creator}: does their rig look like this person?");
    let notes = vec![
        format!("Its skin should be smooth, and its lips should part and meet. {skin_note}"),
        describe_identity(report),
    ];
    let shapes = Sheet {
        headings: texts([
            "stock rig",
            "their rig's bare shape",
            "tracked head",
            "their rig: jaw open, one eye shut",
        ]),
        cell_size: Portrait::SIZE,
        rows: [("front", 0.0), ("turned", -40.0), ("profile", -90.0)].map(row).into(),
        ..Default::default()
    };
    if portraits.is_empty() {
        return Ok(Sheet { title, notes, warnings: report.warnings.clone(), ..shapes }.draw()?);
    }
    let row = |(label, Portrait(pictures)): (&str, Portrait)| Row {
        label: label.split(' ').map(String::from).collect(),
        cells: pictures.map(Cell::Image).into(),
    };
    let (headings, rows) = (texts(Portrait::CAPTIONS), portraits.into_iter().map(row).collect());
    let upper = Sheet {
        title,
        notes,
        warnings: report.warnings.clone(),
        chart: None,
        headings,
        cell_size: Portrait::SIZE,
        rows,
    }
    .draw()?;
    let lower = shapes.draw()?;
    let (width, height) = (upper.width(), upper.height() + lower.height());
    Ok(RgbImage::from_vec(width, height, [upper.into_raw(), lower.into_raw()].concat())
        .expect("the sheets are equally wide"))
}

pub(crate) fn describe_identity(report: &IdentityReport) -> String {
    let prefix = if report.reshaped { "" } else { "The rig is kept as it is. " };
    format!(
        "{prefix}Surface gap {:.2} mm to {:.2} mm ({:.0}% closed). Roughness {:.2} times the stock rig's, {} flipped \
         triangles. Lip gap {:.1} mm at rest, {:.0} mm with the jaw half open.",
        report.gap_before_mm,
        report.gap_after_mm,
        report.gap_closed_percent,
        report.roughness_ratio,
        report.flipped_triangles,
        report.lip_gap_at_rest_mm,
        report.lip_gap_open_mm,
    )
}
