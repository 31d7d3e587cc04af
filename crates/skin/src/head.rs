//! Measures a rig's head, and says which of its pieces are painted.

use std::collections::BTreeMap;

use alive_math::{MM, Triangle, components, smoothstep, vertex_normals};
use alive_retarget::{Correspondence, Outline, RigAnatomy, STATIONS};
use alive_rig::{Rig, mesh_opacity};
use glam::{Vec2, Vec3, Vec3Swizzles, vec3};
use rayon::prelude::*;

/// The mouth's position on an average head. The origin is in the skull, at the height of the eyes.
pub(crate) const MOUTH: Vec3 = vec3(0.0, -68.0, 88.0);
const NOSE: Vec2 = Vec2::new(0.0, -45.0);
const NOSE_RADIUS: f32 = 28.0;
const EYEBALL_WIDTHS: std::ops::Range<f32> = 8.0..45.0;
const EYEBALL_REACH: f32 = 22.0;
pub(crate) const IRIS_MM: f32 = 5.6;
/// A pupil is painted no further than this from the middle of its eyeball.
const MAX_PUPIL_SHIFT: f32 = 3.0;
/// A separate piece this far to the side of the head is an ear.
const EAR_X: f32 = 50.0;

/// A rig that has been matched to a tracked face.
#[derive(Clone, Copy)]
pub struct Subject<'a> {
    pub rig: &'a Rig,
    pub anatomy: &'a RigAnatomy,
    pub correspondence: &'a Correspondence,
    /// If not, the rig's features lie elsewhere than the tracked ones that they match.
    pub is_reshaped: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Piece {
    Skin,
    /// It holds the position of the pupil, as seen from the front.
    Eyeball(Vec2),
    Unpainted,
}

pub(crate) struct Head<'a> {
    pub subject: Subject<'a>,
    origin: Vec3,
    /// The length in metres that counts as a millimetre.
    pub unit: f32,
    pub pieces: Vec<Piece>,
    /// The triangles of the skin and the ears, on welded vertices, and those vertices' normals.
    pub triangles: Vec<Triangle>,
    pub normals: Vec<Vec3>,
    /// For each vertex, the index of the nearest scored vertex, and its distance.
    pub nearest_scored: Vec<(usize, f32)>,
}

impl<'a> Head<'a> {
    pub fn new(subject: Subject<'a>) -> Self {
        let (Subject { rig, anatomy, correspondence, .. }, rest) = (subject, subject.rig.rest());
        let mouth = anatomy.mouth.centre(rest);
        let unit = ((anatomy.eye_level(rest) - mouth.y) / -MOUTH.y).max(0.3 * MM);
        let welded = rig.parts().triangles.iter().map(|t| t.map(|v| anatomy.welded[v as usize]));
        let (triangles, origin) = (Vec::from_iter(welded), mouth - MOUTH * unit);
        let mut head = Self {
            subject,
            origin,
            unit,
            triangles,
            pieces: vec![],
            normals: vec![],
            nearest_scored: vec![],
        };
        head.pieces = head.find_pieces();
        head.triangles.retain(|t| head.pieces[t[0] as usize] == Piece::Skin);
        head.normals = vertex_normals(rest, &head.triangles);
        let scored = Vec::from_iter(correspondence.rig_vertices.iter().map(|&v| rest[v as usize]));
        let nearest = |vertex: &Vec3| {
            let distances = scored.iter().map(|other| other.distance_squared(*vertex)).enumerate();
            let (index, square) = distances
                .fold((0, f32::MAX), |best, next| if next.1 < best.1 { next } else { best });
            (index, square.sqrt() / unit)
        };
        head.nearest_scored = rest.par_iter().map(nearest).collect();
        head
    }

    /// Converts a position in the rig to one on an average head.
    pub fn local(&self, position: Vec3) -> Vec3 {
        (position - self.origin) / self.unit
    }

    pub fn at(&self, vertex: usize) -> Vec3 {
        self.local(self.subject.rig.rest()[vertex])
    }

    /// Returns 0 for the nose and the lips, and rises to 1 at the edge of the face.
    pub fn off_nose(&self, vertex: usize) -> f32 {
        smoothstep(self.at(vertex).xy().distance(NOSE) / NOSE_RADIUS - 1.0)
    }

    /// Lists the welded vertices of the skin and the ears.
    pub fn skin_vertices(&self) -> impl Iterator<Item = usize> + Clone {
        (0..self.normals.len()).filter(|&vertex| self.normals[vertex] != Vec3::ZERO)
    }

    /// A resting iris stands on the lower lid, however far the upper one hangs.
    pub fn resting_pupil(&self, eye: &Outline) -> Vec3 {
        let lids = eye.at(self.subject.rig.rest());
        let (middle, lower) =
            (self.local(lids.midpoint(STATIONS / 2)), self.local(lids.lower[STATIONS / 2]));
        middle.with_y(middle.y.max(lower.y + IRIS_MM))
    }

    fn find_pieces(&self) -> Vec<Piece> {
        let (Subject { rig, anatomy, .. }, rest) = (self.subject, self.subject.rig.rest());
        let roots = components(rest.len(), &self.triangles);
        let root_of = |vertex: usize| roots[anatomy.welded[vertex] as usize];
        let meshes = rig.parts().meshes.iter();
        let opacities = meshes
            .flat_map(|mesh| std::iter::repeat_n(mesh_opacity(&mesh.name), mesh.vertices as usize));
        let mut bounds = BTreeMap::new();
        for (vertex, _) in opacities.enumerate().filter(|&(_, opacity)| opacity == 1.0) {
            let (low, high) = bounds.entry(root_of(vertex)).or_insert((Vec3::MAX, Vec3::MIN));
            (*low, *high) = (low.min(self.at(vertex)), high.max(self.at(vertex)));
        }
        let eyes = Vec::from_iter(anatomy.eyes.iter().map(|eye| self.resting_pupil(eye)));
        let classify = |(low, high): (Vec3, Vec3)| {
            let (centre, size) = ((low + high) / 2.0, high - low);
            let is_round = EYEBALL_WIDTHS.contains(&size.x) && (size.y / size.x - 1.0).abs() < 0.3;
            let eye = eyes.iter().find(|eye| is_round && eye.distance(centre) < EYEBALL_REACH);
            if let Some(pupil) = eye {
                let shift = (pupil - centre).xy().clamp_length_max(MAX_PUPIL_SHIFT);
                Piece::Eyeball(centre.xy() + shift)
            } else if centre.x.abs() > EAR_X
                && (MOUTH.y..-MOUTH.y).contains(&centre.y)
                && centre.z < 30.0
            {
                Piece::Skin
            } else {
                Piece::Unpainted
            }
        };
        let mut pieces =
            BTreeMap::from_iter(bounds.into_iter().map(|(root, bounds)| (root, classify(bounds))));
        pieces.extend(
            anatomy.skin.iter().map(|triangle| (root_of(triangle[0] as usize), Piece::Skin)),
        );
        (0..rest.len())
            .map(|vertex| pieces.get(&root_of(vertex)).copied().unwrap_or(Piece::Unpainted))
            .collect()
    }
}
