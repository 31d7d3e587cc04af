//! Transfers the tracked face's movement to the rig, through surface points matched at rest.

use std::sync::OnceLock;

use alive_math::SurfacePoint;
use alive_math::statistics::evenly_spaced;
use alive_rig::Face;
use alive_rig::fast::FastFace;
use glam::Vec3;

use crate::{MouthShape, Outline, Region};

/// A rig is nearly linear up to this weight, which is about the largest in speech.
const TYPICAL_WEIGHT: f32 = 0.3;

/// Vertex positions for each frame.
pub type Motion = Vec<Vec<Vec3>>;

/// Matches each *scored* vertex (a rig vertex that the tracker sees) to the tracked mesh.
///
/// Footage is stored as *displacements*: the offsets from rest of `tracked_points` only.
#[derive(Clone, Debug, PartialEq)]
pub struct Correspondence {
    pub rig_vertices: Vec<u32>,
    pub regions: Vec<Region>,
    pub rig_mouth: Outline,
    pub tracked_points: Vec<u32>,
    /// Each scored vertex's match. Its corners, like `tracked_mouth`'s, index `tracked_points`.
    pub surface_points: Vec<SurfacePoint>,
    pub tracked_mouth: Outline,
    pub tracked_rest: Vec<Vec3>,
}

impl Correspondence {
    pub fn rig_vertices(&self) -> &[u32] {
        &self.rig_vertices
    }

    pub fn rig_mouth(&self) -> &Outline {
        &self.rig_mouth
    }

    /// Converts a full tracked frame, with head motion already removed, to a displacement.
    pub fn displacement(&self, stabilised: &[Vec3]) -> Vec<Vec3> {
        let points = self.tracked_points.iter().zip(&self.tracked_rest);
        points.map(|(&point, &rest)| stabilised[point as usize] - rest).collect()
    }

    pub fn tracked_mouth(&self, displacement: &[Vec3]) -> MouthShape {
        let posed: Vec<Vec3> =
            self.tracked_rest.iter().zip(displacement).map(|(r, d)| r + d).collect();
        self.tracked_mouth.shape(&posed)
    }

    /// Reduces `face` to at most `max` evenly spaced scored vertices.
    pub fn sample(&self, face: &Face, max: usize) -> SampledFace {
        let indices: Vec<usize> = evenly_spaced(self.rig_vertices.len(), max).collect();
        let mut vertices: Vec<u32> = indices.iter().map(|&i| self.rig_vertices[i]).collect();
        for vertex in self.rig_mouth.vertices() {
            if !vertices.contains(&vertex) {
                vertices.push(vertex);
            }
        }
        let renumber =
            |vertex| vertices.iter().position(|&other| other == vertex).unwrap_or_default() as u32;
        SampledFace::new(
            face.subset(&vertices),
            indices.iter().map(|&i| self.regions[i]).collect(),
            self.rig_mouth.renumbered(renumber),
            indices.iter().map(|&i| self.surface_points[i]).collect(),
        )
    }
}

/// A face reduced to some scored vertices, followed by the vertices of its lip margins.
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

    /// Yields the vertices for each frame's controls.
    pub fn poses<'a>(&'a self, frames: &'a [Vec<f32>]) -> impl Iterator<Item = Vec<Vec3>> + 'a {
        self.fast.get_or_init(|| FastFace::from_face(&self.face)).poses(frames)
    }

    pub fn scored_count(&self) -> usize {
        self.surface_points.len()
    }

    /// Returns the mouth's shape for each frame's controls.
    pub fn mouths(&self, controls: &[Vec<f32>]) -> Vec<MouthShape> {
        self.poses(controls).map(|posed| self.mouth.shape(&posed)).collect()
    }

    /// Returns how far these ARKit curves part the bare rig's lips, per unit of their weight.
    pub fn gap_per_unit(&self, curves: &[&str]) -> f32 {
        let rig = self.face.rig();
        let gap = |weight: f32| {
            let weights = Vec::from_iter(curves.iter().map(|&name| (name, weight)));
            self.mouth.shape(&rig.pose(&rig.arkit_values(&weights))).opening()
        };
        (gap(TYPICAL_WEIGHT) - gap(0.0)) / TYPICAL_WEIGHT
    }

    /// Returns the target positions of the scored vertices in a frame with this displacement.
    pub fn target(&self, displacement: &[Vec3]) -> Vec<Vec3> {
        let matches = self.surface_points.iter().zip(self.face.rig().rest());
        matches.map(|(point, rest)| rest + point.at(displacement)).collect()
    }
}
