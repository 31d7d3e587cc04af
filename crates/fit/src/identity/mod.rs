//! Reshapes the stock rig, so that its resting surface matches the tracked person's.

mod align;
mod field;
mod matching;
mod neck;
mod posed;

use alive_math::statistics::mean;
use alive_math::{MM, flipped_triangles, mean_dihedral_angle, vertex_normals};
use alive_retarget::{Correspondence, Progress, RigAnatomy, part_lips, trace_eyes};
use alive_rig::Rig;
use serde::{Deserialize, Serialize};

use crate::correspondence::find_correspondence;
use crate::{FitError, TrackedFace};
use matching::Matcher;

pub use posed::posed_vertices;

/// A warp that creases or folds the mesh is retried with a larger tolerance, which is smoother.
const TOLERANCE_GROWTH: f32 = 1.8;
const MAX_ATTEMPTS: usize = 6;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct IdentitySettings {
    pub tolerance_mm: f32,
    pub roughness_budget: f32,
}

pub struct Identity {
    pub rig: Rig,
    /// The tracked face, aligned with the rig.
    pub tracked: TrackedFace,
    pub correspondence: Correspondence,
    pub report: IdentityReport,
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

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum Shaping {
    Reshape,
    /// Keep the rig, which already looks like the person. The warp is used only to match vertices.
    Keep,
}

pub fn reshape(
    stock: &Rig,
    anatomy: &RigAnatomy,
    tracked: &TrackedFace,
    shaping: Shaping,
    settings: &IdentitySettings,
    progress: Progress,
) -> Result<Identity, FitError> {
    progress(0, 3);
    let mut tracked =
        align::align_to_rig(stock.rest(), anatomy, tracked).ok_or(FitError::NoMatch(0.0))?;
    tracked.retrace_mouth();
    let eye_centres: Vec<_> = anatomy.eyes.iter().map(|eye| eye.centre(stock.rest())).collect();
    let eyes =
        trace_eyes(&tracked.rest, &tracked.skin, tracked.triangles.iter().copied(), &eye_centres);
    let matcher = Matcher::new(&tracked).ok_or(FitError::NoMatch(0.0))?;
    progress(1, 3);

    let triangles = &stock.parts().triangles;
    let stock_roughness = mean_dihedral_angle(stock.rest(), triangles).max(f32::MIN_POSITIVE);
    let mut attempt = 0;
    let (rig, roughness_ratio, flipped_triangles) = loop {
        let tolerance = settings.tolerance_mm * MM * TOLERANCE_GROWTH.powi(attempt as i32);
        let rig = field::warp_rig(stock, anatomy, &tracked, &eyes, &matcher, tolerance);
        let roughness = mean_dihedral_angle(rig.rest(), triangles) / stock_roughness;
        let flipped = flipped_triangles(stock.rest(), rig.rest(), triangles);
        attempt += 1;
        if (roughness <= settings.roughness_budget && flipped == 0) || attempt == MAX_ATTEMPTS {
            break (rig, roughness, flipped);
        }
    };
    progress(2, 3);

    let normals = vertex_normals(rig.rest(), &anatomy.skin);
    let open = part_lips(rig.rest(), &anatomy.open_offsets);
    let lips = anatomy.mouth.at(&open);
    let covered = anatomy.face.iter().filter_map(|&vertex| {
        let v = vertex as usize;
        let nearest = matcher.nearest(rig.rest()[v], anatomy.lips[v]);
        // Always keep the lips' edges. They matter most, but lie on the tracked mesh's border.
        let at_lip_edge = lips.distance(open[v]) < 3.0 * MM;
        (at_lip_edge || nearest.covers(rig.rest()[v], normals[v]))
            .then_some((vertex, nearest.hit.surface_point))
    });
    let covered: Vec<_> = covered.collect();
    let percent = 100.0 * covered.len() as f32 / anatomy.face.len() as f32;
    if percent < 30.0 {
        return Err(FitError::NoMatch(percent));
    }

    // Matching a drawn mouth to shut lips would flatten it to a line.
    let reshaped = shaping == Shaping::Reshape && !anatomy.is_drawn;
    let (rig, roughness_ratio, flipped_triangles) =
        if reshaped { (rig, roughness_ratio, flipped_triangles) } else { (stock.clone(), 1.0, 0) };
    let vertices = || covered.iter().map(|&(vertex, _)| vertex as usize);
    let [gap_before_mm, gap_after_mm] =
        [stock, &rig].map(|rig| mean(vertices().map(|v| matcher.distance(rig.rest()[v]))) / MM);
    let [lip_gap_at_rest_mm, lip_gap_open_mm] = lip_gaps_mm(&rig, anatomy);
    let mut report = IdentityReport {
        reshaped,
        covered_vertices: covered.len(),
        gap_before_mm,
        gap_after_mm,
        gap_closed_percent: 100.0 * (1.0 - gap_after_mm / gap_before_mm.max(1e-6)),
        roughness_ratio,
        flipped_triangles,
        moved_mm: mean(vertices().map(|v| stock.rest()[v].distance(rig.rest()[v]))) / MM,
        lip_gap_at_rest_mm,
        lip_gap_open_mm,
        eyes_matched: eyes.iter().flatten().count(),
        warnings: Vec::new(),
    };
    report.warnings = report.find_warnings(settings);
    let correspondence = find_correspondence(&rig, anatomy, &tracked, &covered);
    Ok(Identity { rig, tracked, correspondence, report })
}

/// Returns the gap between the lips at rest, and with the jaw half open.
fn lip_gaps_mm(rig: &Rig, anatomy: &RigAnatomy) -> [f32; 2] {
    let posed = [0.0, 0.5].map(|jaw| rig.pose(&rig.arkit_values(&[("jawOpen", jaw)])));
    posed.map(|vertices| anatomy.mouth.shape(&vertices).opening() / MM)
}

impl IdentityReport {
    /// Two faces that differ by less than this look the same.
    const MIN_VISIBLE_MM: f32 = 0.3;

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
