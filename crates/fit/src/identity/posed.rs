//! Uses the rig itself as the tracked face, for footage that has ARKit weights but no points.

use std::collections::BTreeSet;

use alive_math::SurfacePoint;
use alive_retarget::RigAnatomy;
use alive_rig::Rig;

use super::report::lip_gaps_mm;
use super::{Identity, IdentityReport};
use crate::TrackedFace;
use crate::correspondence::find_correspondence;
use crate::stabilise::HeadStabiliser;

/// Returns the sorted vertices of the skin triangles that touch the face or the lips' margins.
pub fn posed_vertices(anatomy: &RigAnatomy) -> Vec<u32> {
    let face = BTreeSet::from_iter(anatomy.face.iter().copied().chain(anatomy.mouth.vertices()));
    let triangles = anatomy.skin.iter().filter(|corners| corners.iter().any(|c| face.contains(c)));
    Vec::from_iter(BTreeSet::from_iter(triangles.flatten().chain(&face).copied()))
}

impl Identity {
    /// Builds the identity for clips that hold the [`posed_vertices`] of this same rig.
    pub fn from_posed_rig(rig: Rig, anatomy: &RigAnatomy) -> Self {
        let vertices = posed_vertices(anatomy);
        let index = |vertex: u32| vertices.binary_search(&vertex).ok().map(|index| index as u32);
        let pick = |mesh: &[glam::Vec3]| Vec::from_iter(vertices.iter().map(|&p| mesh[p as usize]));
        let triangle = |&[a, b, c]: &[u32; 3]| Some([index(a)?, index(b)?, index(c)?]);
        let skin = Vec::from_iter(anatomy.skin.iter().filter_map(triangle));
        let tracked = TrackedFace {
            rest: pick(rig.rest()),
            triangles: skin.clone(),
            mouth: anatomy.mouth.renumbered(|vertex| index(vertex).unwrap_or_default()),
            skin,
            open_offsets: pick(&anatomy.open_offsets),
            depths: None,
            stabiliser: HeadStabiliser::default(),
        };
        let self_match = |&vertex: &u32| {
            Some((vertex, SurfacePoint { corners: [index(vertex)?; 3], weights: [1.0, 0.0, 0.0] }))
        };
        let matches = Vec::from_iter(anatomy.face.iter().filter_map(self_match));
        let [lip_gap_at_rest_mm, lip_gap_open_mm] = lip_gaps_mm(&rig, anatomy);
        let report = IdentityReport {
            covered_vertices: matches.len(),
            roughness_ratio: 1.0,
            lip_gap_at_rest_mm,
            lip_gap_open_mm,
            eyes_matched: anatomy.eyes.len(),
            warnings: vec![
                "Live Link takes have no points, so the rig is not reshaped. The targets are poses \
                 of the rig itself, which it can match exactly, so the ceiling means nothing."
                    .into(),
            ],
            ..Default::default()
        };
        let correspondence = find_correspondence(&rig, anatomy, &tracked, &matches);
        Self { rig, tracked, correspondence, report }
    }
}
