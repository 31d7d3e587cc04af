//! Finds a rig's mouth, eyes and skin from its controls and shape.

use alive_math::{MM, Surface, Triangle, components, vertex_normals};
use alive_rig::Rig;
use glam::Vec3;
use rayon::prelude::*;

use super::{Lip, Lips, Outline, part_lips};
use crate::{AnatomyError, Region};

/// The vertical distance from the lips to the eyes on an average adult.
const MOUTH_TO_EYES: f32 = 68.0 * MM;

/// The parts of a rig's face. They stay valid after reshaping, which keeps the vertex indices.
pub struct RigAnatomy {
    pub mouth: Outline,
    /// Whether the mouth has no opening, as on a cartoon.
    pub is_drawn: bool,
    pub eyes: Vec<Outline>,
    /// The skin's triangles, indexed by welded vertices.
    pub skin: Vec<Triangle>,
    /// Maps each vertex to the first of its duplicates across UV seams.
    pub welded: Vec<u32>,
    /// Each vertex's movement as the jaw opens, per unit of lip gap.
    pub open_offsets: Vec<Vec3>,
    /// For each vertex, the lip on its side of the mouth. Beyond the corners there is none.
    pub lips: Vec<Option<Lip>>,
    /// Skin vertices that a tracker can see: no scalp, ears, neck or inside of the mouth.
    pub face: Vec<u32>,
    /// Vertices of lashes, brows and other pieces that lie on the skin and must move with it.
    pub attached: Vec<u32>,
}

impl RigAnatomy {
    pub fn new(rig: &Rig) -> Result<Self, AnatomyError> {
        if rig.control_for("jawOpen").is_none() {
            return Err(AnatomyError::NoJawControl);
        }
        let (rest, triangles) = (rig.rest(), &rig.parts().triangles);
        let open = rig.pose(&rig.arkit_values(&[("jawOpen", 0.3)]));
        let Lips { mouth, is_drawn, skin, welded, open_offsets } =
            Lips::find(rest, &open, triangles)
                .or_else(|error| Lips::find_drawn(rest, &open, triangles).ok_or(error))?;
        let open = part_lips(rest, &open_offsets);
        let surface = Surface::new(rest, triangles).ok_or(AnatomyError::NoRigLips)?;
        let eyes = find_eyes(rig, &skin, &welded, mouth.centre(rest).x);
        let parted = mouth.at(&open);
        let lips = open.iter().map(|&point| parted.lip(point)).collect();
        let attached = find_attached(rest, triangles, &welded, &skin, &surface);
        let mut anatomy = Self {
            mouth,
            is_drawn,
            eyes,
            skin,
            welded,
            open_offsets,
            lips,
            face: Vec::new(),
            attached,
        };
        anatomy.face =
            anatomy.find_face(rest, &surface, triangles).ok_or(AnatomyError::NoRigLips)?;
        Ok(anatomy)
    }

    /// Returns the height of the eyes. If no eyes were found, it is estimated from the mouth.
    pub fn eye_level(&self, rest: &[Vec3]) -> f32 {
        match self.eyes.as_slice() {
            [] => self.mouth.centre(rest).y + MOUTH_TO_EYES,
            eyes => alive_math::statistics::mean(eyes.iter().map(|eye| eye.centre(rest).y)),
        }
    }

    pub fn region(&self, rest: &[Vec3], point: Vec3) -> Region {
        if self.mouth.at(rest).distance(point) < 12.0 * MM {
            Region::Lips
        } else if self.eyes.iter().any(|eye| eye.at(rest).distance(point) < 8.0 * MM) {
            Region::Eyes
        } else if point.y > self.eye_level(rest) {
            Region::Brow
        } else if point.y < self.mouth.centre(rest).y {
            Region::Jaw
        } else {
            Region::Cheeks
        }
    }

    fn find_face(&self, rest: &[Vec3], surface: &Surface, mesh: &[Triangle]) -> Option<Vec<u32>> {
        let open = part_lips(rest, &self.open_offsets);
        let open_mesh = Surface::new(&open, mesh)?;
        let (mouth, centre) = (self.mouth.at(rest), self.mouth.centre(rest));
        let scale = (self.eye_level(rest) - centre.y) / MOUTH_TO_EYES;
        let normals = vertex_normals(rest, &self.skin);
        let is_on_face = |&vertex: &u32| {
            let (point, normal) = (rest[vertex as usize], normals[vertex as usize]);
            let from_mouth = (point - centre) / scale;
            let below_hairline = from_mouth.y < MOUTH_TO_EYES + 58.0 * MM;
            // Below the mouth, this boundary slopes forward with the jaw, to exclude the throat.
            let in_front_of_ears = from_mouth.z > -85.0 * MM + 0.9 * (-from_mouth.y).max(0.0);
            let on_head = from_mouth.length() < 180.0 * MM;
            if normal == Vec3::ZERO || !on_head || !below_hairline || !in_front_of_ears {
                return false;
            }
            let margin_depth =
                mouth.interpolate(point.x, |s| mouth.upper[s].z.min(mouth.lower[s].z));
            match margin_depth.filter(|_| from_mouth.y.abs() < 10.0 * MM) {
                Some(depth) => {
                    point.z > depth - 1.5 * MM
                        && is_visible(&open_mesh, open[vertex as usize], normal)
                }
                None => is_visible(surface, point, normal),
            }
        };
        let face: Vec<u32> = (0..rest.len() as u32).into_par_iter().filter(is_on_face).collect();
        (face.len() >= 20).then_some(face)
    }
}

/// Whether a vertex can be seen along its normal, or along the normal tilted towards +z.
///
/// Several rays must be clear, since a single ray can escape even from deep inside a nostril.
fn is_visible(surface: &Surface, point: Vec3, normal: Vec3) -> bool {
    let origin = point + normal * 0.1 * MM;
    [normal, (normal + 2.0 * Vec3::Z).normalize()].into_iter().any(|direction| {
        let (a, b) = direction.any_orthonormal_pair();
        let fan = [a, -a, b, -b].map(|side| (direction + 0.4 * side).normalize());
        fan.into_iter().filter(|&ray| surface.cast(origin, ray).is_none()).count() >= 3
    })
}

/// Finds each eye by tracing the opening near the vertex that a blink moves most.
fn find_eyes(rig: &Rig, skin: &[Triangle], welded: &[u32], midline: f32) -> Vec<Outline> {
    let rest = rig.rest();
    let triangles = rig.parts().triangles.iter().map(|t| t.map(|vertex| welded[vertex as usize]));
    let seed = |(blink, side): (&str, f32)| {
        let shut = rig.pose(&rig.arkit_values(&[(blink, 1.0)]));
        let distance = |vertex: &usize| rest[*vertex].distance(shut[*vertex]);
        let vertices = skin
            .as_flattened()
            .iter()
            .map(|&p| p as usize)
            .filter(|&p| side * (rest[p].x - midline) > 0.0);
        let lid = vertices.max_by(|a, b| distance(a).total_cmp(&distance(b)))?;
        (distance(&lid) > 2.0 * MM).then(|| rest[lid].midpoint(shut[lid]))
    };
    let seeds: Vec<Vec3> =
        [("eyeBlinkRight", -1.0), ("eyeBlinkLeft", 1.0)].into_iter().filter_map(seed).collect();
    trace_eyes(rest, skin, triangles, &seeds).into_iter().flatten().collect()
}

/// Traces the eye near each seed: a hole or deep socket in the skin, or else a visible eyeball.
pub fn trace_eyes(
    rest: &[Vec3],
    skin: &[Triangle],
    triangles: impl Iterator<Item = Triangle>,
    seeds: &[Vec3],
) -> Vec<Option<Outline>> {
    let mut in_skin = vec![false; rest.len()];
    skin.as_flattened().iter().for_each(|&vertex| in_skin[vertex as usize] = true);
    let others = Surface::new(rest, &Vec::from_iter(triangles.filter(|t| !in_skin[t[0] as usize])));
    let skin = Surface::new(rest, skin);
    let trace = |&seed: &Vec3| {
        [None, others.as_ref()].into_iter().find_map(|occluder| {
            let eye = Outline::trace(skin.as_ref()?, occluder, seed, 14.0 * MM)?;
            (16.0 * MM..55.0 * MM).contains(&eye.at(rest).width()).then_some(eye)
        })
    };
    seeds.iter().map(trace).collect()
}

/// Finds lashes and brows: pieces that, unlike eyeballs and teeth, are mostly visible.
fn find_attached(
    rest: &[Vec3],
    triangles: &[Triangle],
    welded: &[u32],
    skin: &[Triangle],
    surface: &Surface,
) -> Vec<u32> {
    let triangles: Vec<Triangle> =
        triangles.iter().map(|t| t.map(|v| welded[v as usize])).collect();
    let pieces = components(rest.len(), &triangles);
    let piece = |v: usize| pieces[welded[v] as usize] as usize;
    let others: Vec<usize> =
        (0..rest.len()).filter(|&p| piece(p) != piece(skin[0][0] as usize)).collect();
    let is_exposed = |&v: &usize| surface.cast(rest[v] + Vec3::Z * 0.5 * MM, Vec3::Z).is_none();
    let mut votes = vec![0i32; rest.len()];
    for (&v, exposed) in others.iter().zip(others.par_iter().map(is_exposed).collect::<Vec<_>>()) {
        votes[piece(v)] += if exposed { 1 } else { -1 };
    }
    others.into_iter().filter(|&v| votes[piece(v)] > 0).map(|v| v as u32).collect()
}
