//! Draws the identity review: the stock rig, the reshaped rig and the tracked head, side by side.

use alive_avatar::StockRig;
use alive_files::Name;
use alive_fit::{Identity, IdentityReport};
use alive_render::{Camera, Painter, RgbImage, Row, Sheet};
use alive_retarget::RigAnatomy;
use glam::Vec3;

use crate::Result;
use crate::pictures::cells::{rig_cell, texts, tracker_cell};

const CELL: (u32, u32) = (340, 390);

pub(crate) fn identity_sheet(
    creator: &Name,
    stock: &StockRig,
    anatomy: &RigAnatomy,
    identity: &Identity,
) -> Result<RgbImage> {
    let Identity { rig, tracked, report, .. } = identity;
    let (painter, stock) = (&Painter::new(stock.look(&stock.rig)), &stock.rig);
    let mouth = anatomy.mouth.centre(stock.rest());
    let mouth_to_eyes = anatomy.eye_level(stock.rest()) - mouth.y;
    let centre = mouth + Vec3::new(0.0, 0.75, -0.8) * mouth_to_eyes;
    let posed = rig.pose(&rig.arkit_values(&[("jawOpen", 0.4), ("eyeBlinkLeft", 1.0)]));
    let row = |(label, yaw_degrees): (&str, f32)| {
        let camera = Camera { centre, yaw_degrees, height: 3.6 * mouth_to_eyes, pixels: CELL };
        let cells = vec![
            rig_cell(painter, stock.rest(), &camera),
            rig_cell(painter, rig.rest(), &camera),
            tracker_cell(tracked, &tracked.rest, &camera),
            rig_cell(painter, &posed, &camera),
        ];
        Row { label: texts([label]), cells }
    };
    let sheet = Sheet {
        title: format!("{creator}: does the reshaped rig look like this person?"),
        notes: vec!["The reshaped rig should have the tracked head's shape, with smooth skin and lips that part and meet.".into(), describe_identity(report)],
        warnings: report.warnings.clone(),
        chart: None,
        headings: texts(["stock rig", "their rig", "tracked head", "their rig: jaw open, one eye shut"]),
        cell_size: CELL,
        rows: [("front", 0.0), ("turned", -40.0), ("profile", -90.0)].map(row).into(),
    };
    Ok(sheet.draw()?)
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
