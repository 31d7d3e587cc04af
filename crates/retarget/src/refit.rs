//! Refits controls to approximate a face's extra shapes, for formats that cannot store them.

use std::collections::BTreeSet;

use alive_math::MM;
use alive_math::statistics::{evenly_spaced, mean};
use alive_rig::fast::{FastFace, LANES};
use alive_rig::{BlendShape, Control, Face, MeshPart, Retargeter, Rig, RigParts, Role, arkit};
use glam::Vec3;
use serde::Serialize;

use crate::{CeilingSettings, Correspondence, Motion, Outline, Progress, Region, Solver};

/// The lips get most of the vertices, and so most of the weight. The teeth constrain the jaw.
const LIP_VERTICES: usize = 300;
const SKIN_VERTICES: usize = 80;
const HIDDEN_VERTICES: usize = 20;
const SETTINGS: CeilingSettings =
    CeilingSettings { points: 0, steps: 12, pull_to_rest_mm: 0.05, pull_to_last_mm: 0.05 };
/// Each round after the first shifts the targets to cancel the error of the solver's simpler face.
const ROUNDS: usize = 3;
const BLOCK_FRAMES: usize = 2048;
/// ARKit's shapes are linearised at this weight.
const TYPICAL_WEIGHT: f32 = 0.5;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ControlSet {
    /// The rig's own controls.
    Own,
    /// The 52 controls in [`arkit::NAMES`].
    Arkit,
}

/// Mean lip errors in millimetres, relative to the face with its extra shapes.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct LipError {
    pub mm: f32,
    /// The error of the gap between the lips.
    pub gap_mm: f32,
    /// The error if the values were only copied by name.
    pub unsolved_mm: f32,
}

/// Solves for the values in `control_set` for each of `frames`.
pub fn refit(
    face: &Face,
    correspondence: &Correspondence,
    frames: &[Vec<f32>],
    control_set: ControlSet,
    progress: Progress,
) -> (Vec<Vec<f32>>, LipError) {
    let (points, lips, mouth) = choose_vertices(face.rig(), correspondence);
    let full = face.subset(&points);
    let space = ControlSpace::new(full.rig(), control_set);
    let bare = FastFace::from_face(&Face::plain(full.rig().clone()));
    let solver = Solver::new(&space.face, points.len(), &SETTINGS);
    let simple = FastFace::from_face(&space.face);
    let full = FastFace::from_face(&full);

    let (mut all, mut error) = (Vec::new(), LipError::default());
    for block in frames.chunks(BLOCK_FRAMES) {
        progress(all.len(), frames.len());
        let wanted: Motion = full.poses(block).collect();
        let (mut targets, mut values, mut posed) = (wanted.clone(), Vec::new(), Vec::new());
        for _ in 0..ROUNDS {
            let runs = Vec::from_iter(targets.chunks(block.len().div_ceil(LANES).max(LANES)));
            let solved = solver.solve_runs(&runs).concat();
            values =
                solved.iter().zip(block).map(|(free, frame)| space.merge(free, frame)).collect();
            posed = bare.poses(&Vec::from_iter(values.iter().map(|v| space.controls(v)))).collect();
            let target = |((wanted, posed), simple): ((&Vec<Vec3>, &Vec<Vec3>), Vec<Vec3>)| {
                wanted.iter().zip(posed).zip(simple).map(|((w, p), s)| w - p + s).collect()
            };
            targets = wanted.iter().zip(&posed).zip(simple.poses(&solved)).map(target).collect();
        }
        let weight = 1.0 / (frames.len() as f32 * MM);
        let copied = Vec::from_iter(block.iter().map(|frame| space.controls(&space.copied(frame))));
        for ((wanted, posed), unsolved) in wanted.iter().zip(&posed).zip(bare.poses(&copied)) {
            let lip_error = |other: &[Vec3]| mean((0..lips).map(|p| wanted[p].distance(other[p])));
            error.mm += weight * lip_error(posed);
            error.unsolved_mm += weight * lip_error(&unsolved);
            error.gap_mm +=
                weight * (mouth.shape(wanted).opening() - mouth.shape(posed).opening()).abs();
        }
        all.extend(values);
    }
    (all, error)
}

/// Returns the vertices to fit, the number of leading lip vertices, and the mouth on them.
fn choose_vertices(rig: &Rig, correspondence: &Correspondence) -> (Vec<u32>, usize, Outline) {
    let pick =
        |all: Vec<u32>, max: usize| Vec::from_iter(evenly_spaced(all.len(), max).map(|i| all[i]));
    let within = |regions: &[Region]| {
        let pairs = correspondence.rig_points.iter().zip(&correspondence.regions);
        Vec::from_iter(pairs.filter(|(_, region)| regions.contains(region)).map(|(&p, _)| p))
    };
    let mut lips = BTreeSet::from_iter(pick(within(&[Region::Lips]), LIP_VERTICES));
    lips.extend(correspondence.rig_mouth.points());
    let lips = Vec::from_iter(lips);
    let open = rig.pose(&rig.arkit_values(&[("jawOpen", 1.0)]));
    let covered = BTreeSet::from_iter(&correspondence.rig_points);
    let is_hidden = |point: &u32| {
        !covered.contains(point)
            && open[*point as usize].distance(rig.rest()[*point as usize]) > 5.0 * MM
    };
    let others = [
        pick(within(&[Region::Jaw, Region::Cheeks, Region::Brow]), SKIN_VERTICES),
        pick((0..open.len() as u32).filter(is_hidden).collect(), HIDDEN_VERTICES),
    ];
    let others = others.concat().into_iter().filter(|point| lips.binary_search(point).is_err());
    let mouth =
        correspondence.rig_mouth.renumbered(|point| lips.partition_point(|&p| p < point) as u32);
    (lips.iter().copied().chain(others).collect(), lips.len(), mouth)
}

/// The values of a control set. The solver moves only those with [`Role::Learned`].
struct ControlSpace {
    /// The face that the solver fits. Its other controls are fixed at 0.
    face: Face,
    /// For each value, the index of the rig's control with the same name.
    rig_indices: Vec<Option<usize>>,
    retargeter: Option<Retargeter>,
}

impl ControlSpace {
    fn new(rig: &Rig, control_set: ControlSet) -> Self {
        let (mut parts, rig_indices, retargeter): (_, Vec<_>, _) = match control_set {
            ControlSet::Own => {
                (rig.parts().clone(), (0..rig.controls().len()).map(Some).collect(), None)
            }
            ControlSet::Arkit => {
                let retargeter = Retargeter::new(&arkit::NAMES, rig);
                let rig_indices = arkit::NAMES.map(|name| rig.control_for(name)).into();
                (linearise(rig, &retargeter), rig_indices, Some(retargeter))
            }
        };
        for control in parts.controls.iter_mut().filter(|control| control.role() != Role::Learned) {
            (control.min, control.max) = (0.0, 0.0);
        }
        let face = Face::plain(Rig::new(parts).expect("it is made from a valid rig"));
        Self { face, rig_indices, retargeter }
    }

    fn copied(&self, controls: &[f32]) -> Vec<f32> {
        self.rig_indices.iter().map(|control| control.map_or(0.0, |c| controls[c])).collect()
    }

    fn merge(&self, solved: &[f32], controls: &[f32]) -> Vec<f32> {
        let each = self.face.rig().controls().iter().zip(solved).zip(self.copied(controls));
        each.map(|((c, &solved), copied)| if c.min < c.max { solved } else { copied }).collect()
    }

    fn controls(&self, values: &[f32]) -> Vec<f32> {
        self.retargeter.as_ref().map_or_else(|| values.into(), |r| r.controls(values))
    }
}

/// Linearises the rig into one blend shape for each ARKit name.
fn linearise(rig: &Rig, retargeter: &Retargeter) -> RigParts {
    let posed = |names: &[&str]| {
        let weights = arkit::NAMES.map(|name| TYPICAL_WEIGHT * f32::from(names.contains(&name)));
        rig.pose(&retargeter.controls(&weights))
    };
    let count = rig.rest().len();
    let shape = |(input, name): (u32, &str)| {
        // `mouthClose` only has an effect while the jaw is open.
        let with = if name == "mouthClose" { "jawOpen" } else { "" };
        let ends = posed(&[name, with]).into_iter().zip(posed(&[with]));
        let offsets = ends.map(|(to, from)| (to - from) / TYPICAL_WEIGHT).collect();
        BlendShape { input, points: (0..count as u32).collect(), offsets }
    };
    RigParts {
        controls: arkit::NAMES.map(Control::unit).into(),
        meshes: vec![MeshPart { name: String::new(), points: count as u32 }],
        positions: posed(&[]),
        colours: rig.parts().colours.clone(),
        shapes: (0..).zip(arkit::NAMES).map(shape).collect(),
        skin: vec![Vec::new(); count],
        ..Default::default()
    }
}
