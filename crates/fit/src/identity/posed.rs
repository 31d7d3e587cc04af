//! Footage that has weights and no points: the rig itself stands in for the tracked face.

use std::collections::BTreeSet;

use alive_math::SurfacePoint;
use alive_retarget::{Correspondence, RigAnatomy};
use alive_rig::Rig;

use super::{Identity, IdentityReport, lip_gaps_mm};
use crate::TrackedFace;
use crate::stabilise::HeadStabiliser;

impl RigAnatomy {
    /// The rising points of the skin's triangles that touch the face or the lips' margins.
    pub fn posed_points(&self) -> Vec<u32> {
        let face = BTreeSet::from_iter(self.face.iter().copied().chain(self.mouth.points()));
        let touching = self.skin.iter().filter(|corners| corners.iter().any(|c| face.contains(c)));
        Vec::from_iter(BTreeSet::from_iter(touching.flatten().chain(&face).copied()))
    }
}

impl Identity {
    /// For clips that hold [`RigAnatomy::posed_points`] of this very rig.
    pub fn of_posed(rig: Rig, anatomy: &RigAnatomy) -> Self {
        let points = anatomy.posed_points();
        let place = |point: u32| points.binary_search(&point).ok().map(|place| place as u32);
        let pick = |all: &[glam::Vec3]| Vec::from_iter(points.iter().map(|&p| all[p as usize]));
        let triangle = |&[a, b, c]: &[u32; 3]| Some([place(a)?, place(b)?, place(c)?]);
        let skin = Vec::from_iter(anatomy.skin.iter().filter_map(triangle));
        let tracked = TrackedFace {
            rest: pick(rig.rest()),
            triangles: skin.clone(),
            mouth: anatomy.mouth.renumbered(|point| place(point).unwrap_or_default()),
            skin,
            opening: pick(&anatomy.opening),
            steadier: HeadStabiliser::default(),
        };
        let itself = |&point: &u32| {
            Some((point, SurfacePoint { corners: [place(point)?; 3], weights: [1.0, 0.0, 0.0] }))
        };
        let covered = Vec::from_iter(anatomy.face.iter().filter_map(itself));
        let [lip_gap_at_rest_mm, lip_gap_open_mm] = lip_gaps_mm(&rig, anatomy);
        let report = IdentityReport {
            covered_points: covered.len(),
            roughness_ratio: 1.0,
            lip_gap_at_rest_mm,
            lip_gap_open_mm,
            eyes_matched: anatomy.eyes.len(),
            warnings: vec![
                "Live Link takes have no points, so the rig is not reshaped and the targets are \
                 posed through it. The ceiling means nothing here: the rig can form them all."
                    .into(),
            ],
            ..Default::default()
        };
        Self {
            cover: crate::correspondence::correspondence(&rig, anatomy, &tracked, &covered),
            rig,
            tracked,
            report,
        }
    }
}
