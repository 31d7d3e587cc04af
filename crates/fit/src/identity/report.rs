//! Measures how well a rig has taken a tracked head's shape.

use alive_math::statistics::mean;
use alive_math::{MM, Surface, flipped_triangles, mean_dihedral_angle};
use alive_retarget::{Correspondence, Outline, RigAnatomy, trace_eyes};
use alive_rig::Rig;
use serde::{Deserialize, Serialize};

use crate::TrackedFace;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct IdentitySettings {
    pub tolerance_mm: f32,
    pub roughness_budget: f32,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct IdentityReport {
    pub reshaped: bool,
    #[serde(rename = "covered_points")]
    pub covered_vertices: usize,
    /// The mean distance from the covered vertices (those with a match) to the tracked surface.
    pub gap_before_mm: f32,
    pub gap_after_mm: f32,
    pub gap_closed_percent: f32,
    /// The mean dihedral angle, divided by the stock rig's.
    pub roughness_ratio: f32,
    pub flipped_triangles: usize,
    /// The mean distance that the covered vertices were moved.
    pub moved_mm: f32,
    pub lip_gap_at_rest_mm: f32,
    /// The gap between the lips with `jawOpen` at 0.5.
    pub lip_gap_open_mm: f32,
    pub eyes_matched: usize,
    pub warnings: Vec<String>,
}

/// Returns the roughness of a reshaped rig as a multiple of the stock rig's, and its flipped triangles.
pub(super) fn damage(stock: &Rig, rig: &Rig) -> (f32, usize) {
    let triangles = &stock.parts().triangles;
    let [before, after] =
        [stock, rig].map(|rig| mean_dihedral_angle(rig.rest(), triangles).max(f32::MIN_POSITIVE));
    (after / before, flipped_triangles(stock.rest(), rig.rest(), triangles))
}

/// Returns the tracked eyes, in the order of the rig's.
pub(super) fn tracked_eyes(
    stock: &Rig,
    anatomy: &RigAnatomy,
    tracked: &TrackedFace,
) -> Vec<Option<Outline>> {
    let centres = Vec::from_iter(anatomy.eyes.iter().map(|eye| eye.centre(stock.rest())));
    trace_eyes(&tracked.rest, &tracked.skin, tracked.triangles.iter().copied(), &centres)
}

/// Returns the gap between the lips at rest, and with the jaw half open.
pub(super) fn lip_gaps_mm(rig: &Rig, anatomy: &RigAnatomy) -> [f32; 2] {
    let posed = [0.0, 0.5].map(|jaw| rig.pose(&rig.arkit_values(&[("jawOpen", jaw)])));
    posed.map(|vertices| anatomy.mouth.shape(&vertices).opening() / MM)
}

impl IdentityReport {
    /// Two faces that differ by less than this look the same.
    const MIN_VISIBLE_MM: f32 = 0.3;

    /// `tracked` is aligned with `rig`, which was made from `stock`.
    pub fn measure(
        [stock, rig]: [&Rig; 2],
        anatomy: &RigAnatomy,
        tracked: &TrackedFace,
        correspondence: &Correspondence,
        settings: &IdentitySettings,
    ) -> Self {
        let surface = Surface::new(&tracked.rest, &tracked.skin);
        let vertices = || correspondence.rig_vertices.iter().map(|&vertex| vertex as usize);
        let gap = |point| {
            surface.as_ref().map_or(0.0, |surface| surface.nearest(point).point.distance(point))
        };
        let [gap_before_mm, gap_after_mm] =
            [stock, rig].map(|rig| mean(vertices().map(|v| gap(rig.rest()[v]))) / MM);
        let ([lip_gap_at_rest_mm, lip_gap_open_mm], (roughness_ratio, flipped_triangles)) =
            (lip_gaps_mm(rig, anatomy), damage(stock, rig));
        let report = Self {
            reshaped: rig.rest() != stock.rest(),
            covered_vertices: vertices().count(),
            gap_before_mm,
            gap_after_mm,
            gap_closed_percent: 100.0 * (1.0 - gap_after_mm / gap_before_mm.max(1e-6)),
            roughness_ratio,
            flipped_triangles,
            moved_mm: mean(vertices().map(|v| stock.rest()[v].distance(rig.rest()[v]))) / MM,
            lip_gap_at_rest_mm,
            lip_gap_open_mm,
            eyes_matched: tracked_eyes(stock, anatomy, tracked).iter().flatten().count(),
            warnings: Vec::new(),
        };
        Self { warnings: report.find_warnings(settings), ..report }
    }

    pub fn is_still_stock(&self) -> bool {
        self.moved_mm < Self::MIN_VISIBLE_MM
    }

    fn find_warnings(&self, settings: &IdentitySettings) -> Vec<String> {
        let checks = [
            (
                self.reshaped && self.is_still_stock(),
                "Their rig is still the stock face. Check that the tracks hold this person's head \
                 shape and not a template's. If the rig is already a likeness, set reshape = false.",
            ),
            (
                !self.is_still_stock() && self.gap_closed_percent < 60.0,
                "The rig is still far from the tracked head, so it may not look like them.",
            ),
            (
                self.roughness_ratio > settings.roughness_budget || self.flipped_triangles > 0,
                "Reshaping creased or folded the mesh. Look for damage in the tracked head.",
            ),
            (
                self.reshaped && self.lip_gap_at_rest_mm > 1.5,
                "The lips are apart at rest, as on the tracked resting face. To close them, add \
                 footage with pauses in which the lips are shut.",
            ),
            (
                self.eyes_matched < 2,
                "An eye could not be found on the rig or on the tracked head, so reshaping moves \
                 it with the skin around it.",
            ),
        ];
        checks.into_iter().filter(|(applies, _)| *applies).map(|(_, text)| text.into()).collect()
    }
}
