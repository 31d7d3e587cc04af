//! Targets: the tracked face's movement, carried to the rig's points through addresses fixed at rest.

use std::sync::OnceLock;

use alive_math::SurfacePoint;
use alive_math::statistics::evenly;
use alive_rig::Face;
use alive_rig::fast::FastFace;
use glam::Vec3;

use crate::{MouthShape, Outline, Region};

/// Points, frame by frame.
pub type Motion = Vec<Vec<Vec3>>;

/// The rig's points that the tracker covers, which are the scored ones, and where each reads it.
///
/// Footage is kept as *displacements*: the offsets from rest of just the tracked points that are read.
#[derive(Clone, Debug, PartialEq)]
pub struct Correspondence {
    pub rig_points: Vec<u32>,
    pub regions: Vec<Region>,
    pub rig_mouth: Outline,
    pub tracked_points: Vec<u32>,
    /// These three count in `tracked_points`.
    pub addresses: Vec<SurfacePoint>,
    pub tracked_mouth: Outline,
    pub tracked_rest: Vec<Vec3>,
}

impl Correspondence {
    /// The rig's scored points.
    pub fn rig_points(&self) -> &[u32] {
        &self.rig_points
    }

    pub fn rig_mouth(&self) -> &Outline {
        &self.rig_mouth
    }

    /// The displacement of a whole tracked frame whose head is held still.
    pub fn displacement(&self, steady: &[Vec3]) -> Vec<Vec3> {
        self.tracked_points
            .iter()
            .zip(&self.tracked_rest)
            .map(|(&p, &rest)| steady[p as usize] - rest)
            .collect()
    }

    pub fn tracked_mouth(&self, displacement: &[Vec3]) -> MouthShape {
        let posed: Vec<Vec3> =
            self.tracked_rest.iter().zip(displacement).map(|(r, d)| r + d).collect();
        self.tracked_mouth.shape(&posed)
    }

    /// `face` on at most `most` of the scored points, taken evenly.
    pub fn probe(&self, face: &Face, most: usize) -> SampledFace {
        let chosen: Vec<usize> = evenly(self.rig_points.len(), most).collect();
        let mut points: Vec<u32> = chosen.iter().map(|&i| self.rig_points[i]).collect();
        for point in self.rig_mouth.points() {
            if !points.contains(&point) {
                points.push(point);
            }
        }
        let renumber =
            |point| points.iter().position(|&other| other == point).unwrap_or_default() as u32;
        SampledFace::new(
            face.subset(&points),
            chosen.iter().map(|&i| self.regions[i]).collect(),
            self.rig_mouth.renumbered(renumber),
            chosen.iter().map(|&i| self.addresses[i]).collect(),
        )
    }
}

/// A face cut down to some scored points, which come first, and the points of its lips' margins.
pub struct SampledFace {
    pub face: Face,
    fast: OnceLock<FastFace>,
    /// One for each scored point.
    pub regions: Vec<Region>,
    pub mouth: Outline,
    /// Where each scored point reads a displacement.
    pub addresses: Vec<SurfacePoint>,
}

impl SampledFace {
    pub fn new(
        face: Face,
        regions: Vec<Region>,
        mouth: Outline,
        addresses: Vec<SurfacePoint>,
    ) -> Self {
        Self { face, fast: OnceLock::new(), regions, mouth, addresses }
    }

    /// The points under each frame's controls.
    pub fn poses<'a>(&'a self, frames: &'a [Vec<f32>]) -> impl Iterator<Item = Vec<Vec3>> + 'a {
        self.fast.get_or_init(|| FastFace::of(&self.face)).poses(frames)
    }

    pub fn scored_points(&self) -> usize {
        self.addresses.len()
    }

    /// The mouth under each frame's controls.
    pub fn mouths(&self, controls: &[Vec<f32>]) -> Vec<MouthShape> {
        self.poses(controls).map(|points| self.mouth.shape(&points)).collect()
    }

    /// Where the scored points belong in a frame with this displacement.
    pub fn target(&self, displacement: &[Vec3]) -> Vec<Vec3> {
        let rest = self.face.rig().rest();
        self.addresses
            .iter()
            .zip(rest)
            .map(|(address, rest)| rest + address.at(displacement))
            .collect()
    }
}
