//! Transfers the tracked face's movement to the rig, through surface points matched at rest.

use std::sync::OnceLock;

use alive_math::SurfacePoint;
use alive_math::statistics::evenly_spaced;
use alive_rig::Face;
use alive_rig::fast::FastFace;
use glam::Vec3;

use crate::{MouthShape, Outline, Region};

/// Vertex positions for each frame.
pub type Motion = Vec<Vec<Vec3>>;

/// The rig's scored vertices, which the tracker covers, and their matches on the tracked mesh.
///
/// Footage is stored as *displacements*: the offsets from rest of `tracked_points` only.
#[derive(Clone, Debug, PartialEq)]
pub struct Correspondence {
    pub rig_points: Vec<u32>,
    pub regions: Vec<Region>,
    pub rig_mouth: Outline,
    pub tracked_points: Vec<u32>,
    /// This field and the next two index into `tracked_points`.
    pub surface_points: Vec<SurfacePoint>,
    pub tracked_mouth: Outline,
    pub tracked_rest: Vec<Vec3>,
}

impl Correspondence {
    pub fn rig_points(&self) -> &[u32] {
        &self.rig_points
    }

    pub fn rig_mouth(&self) -> &Outline {
        &self.rig_mouth
    }

    /// The displacement of a whole tracked frame, after its head is stabilised.
    pub fn displacement(&self, stabilised: &[Vec3]) -> Vec<Vec3> {
        let vertices = self.tracked_points.iter().zip(&self.tracked_rest);
        vertices.map(|(&vertex, &rest)| stabilised[vertex as usize] - rest).collect()
    }

    pub fn tracked_mouth(&self, displacement: &[Vec3]) -> MouthShape {
        let posed: Vec<Vec3> =
            self.tracked_rest.iter().zip(displacement).map(|(r, d)| r + d).collect();
        self.tracked_mouth.shape(&posed)
    }

    /// Reduces `face` to at most `max` evenly spaced scored vertices.
    pub fn sample(&self, face: &Face, max: usize) -> SampledFace {
        let chosen: Vec<usize> = evenly_spaced(self.rig_points.len(), max).collect();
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
            chosen.iter().map(|&i| self.surface_points[i]).collect(),
        )
    }
}

/// A face reduced to some scored vertices, which come first, and those of its lip margins.
pub struct SampledFace {
    pub face: Face,
    fast: OnceLock<FastFace>,
    /// The region of each scored vertex.
    pub regions: Vec<Region>,
    pub mouth: Outline,
    /// Each scored vertex's match on the tracked mesh.
    pub surface_points: Vec<SurfacePoint>,
}

impl SampledFace {
    pub fn new(
        face: Face,
        regions: Vec<Region>,
        mouth: Outline,
        surface_points: Vec<SurfacePoint>,
    ) -> Self {
        Self { face, fast: OnceLock::new(), regions, mouth, surface_points }
    }

    /// The vertices for each frame's controls.
    pub fn poses<'a>(&'a self, frames: &'a [Vec<f32>]) -> impl Iterator<Item = Vec<Vec3>> + 'a {
        self.fast.get_or_init(|| FastFace::from_face(&self.face)).poses(frames)
    }

    pub fn scored_points(&self) -> usize {
        self.surface_points.len()
    }

    /// The mouth's shape for each frame's controls.
    pub fn mouths(&self, controls: &[Vec<f32>]) -> Vec<MouthShape> {
        self.poses(controls).map(|points| self.mouth.shape(&points)).collect()
    }

    /// The target positions of the scored vertices in a frame with this displacement.
    pub fn target(&self, displacement: &[Vec3]) -> Vec<Vec3> {
        let matches = self.surface_points.iter().zip(self.face.rig().rest());
        matches.map(|(point, rest)| rest + point.at(displacement)).collect()
    }
}
