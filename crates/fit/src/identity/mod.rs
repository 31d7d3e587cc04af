//! Reshapes the stock rig, so that its resting surface matches the tracked person's.

mod align;
mod field;
mod matching;
mod neck;
mod posed;
mod proportions;
mod report;
mod smooth;

use alive_math::{MM, vertex_normals};
use alive_retarget::{Correspondence, Progress, RigAnatomy, part_lips};
use alive_rig::Rig;
use serde::Serialize;

use crate::correspondence::find_correspondence;
use crate::{FitError, TrackedFace};
use matching::Matcher;

pub use posed::posed_vertices;
pub use report::{IdentityReport, IdentitySettings};

/// A warp that creases or folds the mesh is retried with a larger tolerance, which is smoother.
const TOLERANCE_GROWTH: f32 = 1.8;
const MAX_ATTEMPTS: usize = 6;

pub struct Identity {
    pub rig: Rig,
    /// The tracked face, aligned with the rig.
    pub tracked: TrackedFace,
    pub correspondence: Correspondence,
    pub report: IdentityReport,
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
    let (eyes, shape) =
        (report::tracked_eyes(stock, anatomy, &tracked), tracked.with_true_depths());
    let matcher = Matcher::new(&shape).ok_or(FitError::NoMatch(0.0))?;
    progress(1, 3);

    let mut attempt = 0;
    let rig = loop {
        let tolerance = settings.tolerance_mm * MM * TOLERANCE_GROWTH.powi(attempt as i32);
        let rig = field::warp_rig(stock, anatomy, &shape, &eyes, &matcher, tolerance);
        let (roughness, flipped) = report::damage(stock, &rig);
        attempt += 1;
        if (roughness <= settings.roughness_budget && flipped == 0) || attempt == MAX_ATTEMPTS {
            break rig;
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
    let rig = if shaping == Shaping::Reshape && !anatomy.is_drawn { rig } else { stock.clone() };
    let correspondence = find_correspondence(&rig, anatomy, &tracked, &covered);
    let report = IdentityReport::measure([stock, &rig], anatomy, &shape, &correspondence, settings);
    Ok(Identity { rig, tracked, correspondence, report })
}
