//! Controls that come closest to a whole face without its extra shapes, for formats that cannot carry them.

use std::collections::BTreeSet;

use alive_math::MM;
use alive_math::statistics::{evenly, mean};
use alive_rig::fast::{FastFace, LANES};
use alive_rig::{BlendShape, Control, Face, MeshPart, Retargeter, Rig, RigParts, Role, arkit};
use glam::Vec3;
use serde::Serialize;

use crate::{CeilingSettings, Correspondence, Motion, Outline, Progress, Region, Solver};

/// The lips come first by having most of the points. The teeth keep the jaw honest.
const LIP_POINTS: usize = 300;
const SKIN_POINTS: usize = 80;
const HIDDEN_POINTS: usize = 20;
const SETTINGS: CeilingSettings =
    CeilingSettings { points: 0, steps: 12, pull_to_rest_mm: 0.05, pull_to_last_mm: 0.05 };
/// After the first, each round aims off by what the solver's simpler face got wrong.
const ROUNDS: usize = 3;
const BLOCK_FRAMES: usize = 2048;
/// ARKit's shapes are made straight through this weight.
const TYPICAL_WEIGHT: f32 = 0.5;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ControlSet {
    /// The rig's own controls.
    Own,
    /// [`arkit::NAMES`].
    Arkit,
}

/// Mean distances from the face with its extra shapes.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct LipError {
    pub mm: f32,
    /// Of the gap between the lips.
    pub gap_mm: f32,
    /// If the values were only copied by name.
    pub unsolved_mm: f32,
}

/// The values in `dialect` for each of `frames`.
pub fn refit(
    face: &Face,
    cover: &Correspondence,
    frames: &[Vec<f32>],
    dialect: ControlSet,
    progress: Progress,
) -> (Vec<Vec<f32>>, LipError) {
    let (points, lips, mouth) = chosen_points(face.rig(), cover);
    let whole = face.subset(&points);
    let (space, bare) =
        (Space::of(whole.rig(), dialect), FastFace::of(&Face::plain(whole.rig().clone())));
    let (solver, simple) =
        (Solver::new(&space.face, points.len(), &SETTINGS), FastFace::of(&space.face));
    let whole = FastFace::of(&whole);

    let (mut all, mut error) = (Vec::new(), LipError::default());
    for block in frames.chunks(BLOCK_FRAMES) {
        progress(all.len(), frames.len());
        let wanted: Motion = whole.poses(block).collect();
        let (mut aims, mut values, mut posed) = (wanted.clone(), Vec::new(), Vec::new());
        for _ in 0..ROUNDS {
            let runs = Vec::from_iter(aims.chunks(block.len().div_ceil(LANES).max(LANES)));
            let solved = solver.solve_runs(&runs).concat();
            values =
                solved.iter().zip(block).map(|(free, own)| space.completed(free, own)).collect();
            posed = bare.poses(&Vec::from_iter(values.iter().map(|v| space.controls(v)))).collect();
            let aim = |((wanted, posed), simple): ((&Vec<Vec3>, &Vec<Vec3>), Vec<Vec3>)| {
                wanted.iter().zip(posed).zip(simple).map(|((w, p), s)| w - p + s).collect()
            };
            aims = wanted.iter().zip(&posed).zip(simple.poses(&solved)).map(aim).collect();
        }
        let share = 1.0 / (frames.len() as f32 * MM);
        let copied = Vec::from_iter(block.iter().map(|own| space.controls(&space.copied(own))));
        for ((wanted, posed), unsolved) in wanted.iter().zip(&posed).zip(bare.poses(&copied)) {
            let miss = |other: &[Vec3]| mean((0..lips).map(|p| wanted[p].distance(other[p])));
            error.mm += share * miss(posed);
            error.unsolved_mm += share * miss(&unsolved);
            error.gap_mm +=
                share * (mouth.shape(wanted).opening() - mouth.shape(posed).opening()).abs();
        }
        all.extend(values);
    }
    (all, error)
}

/// With how many of them, at the start, are of the lips, and the lips' margins among them.
fn chosen_points(rig: &Rig, cover: &Correspondence) -> (Vec<u32>, usize, Outline) {
    let some = |all: Vec<u32>, most: usize| Vec::from_iter(evenly(all.len(), most).map(|i| all[i]));
    let within = |regions: &[Region]| {
        let each = cover.rig_points.iter().zip(&cover.regions);
        Vec::from_iter(each.filter(|(_, region)| regions.contains(region)).map(|(&point, _)| point))
    };
    let lips =
        some(within(&[Region::Lips]), LIP_POINTS).into_iter().chain(cover.rig_mouth.points());
    let lips = Vec::from_iter(BTreeSet::from_iter(lips));
    let (open, covered) =
        (rig.pose(&rig.arkit_values(&[("jawOpen", 1.0)])), BTreeSet::from_iter(&cover.rig_points));
    let is_hidden = |point: &u32| {
        !covered.contains(point)
            && open[*point as usize].distance(rig.rest()[*point as usize]) > 5.0 * MM
    };
    let others = [
        some(within(&[Region::Jaw, Region::Cheeks, Region::Brow]), SKIN_POINTS),
        some((0..open.len() as u32).filter(is_hidden).collect(), HIDDEN_POINTS),
    ];
    let others = others.concat().into_iter().filter(|point| lips.binary_search(point).is_err());
    let mouth = cover.rig_mouth.renumbered(|point| lips.partition_point(|&p| p < point) as u32);
    (lips.iter().copied().chain(others).collect(), lips.len(), mouth)
}

/// A dialect's values, of which the solver moves those that speech learns.
struct Space {
    /// What the solver sees. The other values stay at 0 in it.
    face: Face,
    /// For each value, the rig's control of its name.
    namesakes: Vec<Option<usize>>,
    poser: Option<Retargeter>,
}

impl Space {
    fn of(rig: &Rig, dialect: ControlSet) -> Self {
        let (mut parts, namesakes, poser): (_, Vec<_>, _) = match dialect {
            ControlSet::Own => {
                (rig.parts().clone(), (0..rig.controls().len()).map(Some).collect(), None)
            }
            ControlSet::Arkit => {
                let poser = Retargeter::new(&arkit::NAMES, rig);
                let namesakes = arkit::NAMES.map(|name| rig.control_for(name)).into();
                (straightened(rig, &poser), namesakes, Some(poser))
            }
        };
        for control in parts.controls.iter_mut().filter(|control| control.role() != Role::Learned) {
            (control.min, control.max) = (0.0, 0.0);
        }
        Self {
            face: Face::plain(Rig::new(parts).expect("it is made from a valid rig")),
            namesakes,
            poser,
        }
    }

    fn copied(&self, controls: &[f32]) -> Vec<f32> {
        self.namesakes.iter().map(|control| control.map_or(0.0, |c| controls[c])).collect()
    }

    fn completed(&self, solved: &[f32], controls: &[f32]) -> Vec<f32> {
        let each = self.face.rig().controls().iter().zip(solved).zip(self.copied(controls));
        each.map(|((own, &solved), copied)| if own.min < own.max { solved } else { copied })
            .collect()
    }

    fn controls(&self, values: &[f32]) -> Vec<f32> {
        self.poser.as_ref().map_or_else(|| values.into(), |poser| poser.controls(values))
    }
}

/// The rig as one blend shape for each ARKit name.
fn straightened(rig: &Rig, poser: &Retargeter) -> RigParts {
    let posed = |names: &[&str]| {
        let weights = arkit::NAMES.map(|name| TYPICAL_WEIGHT * f32::from(names.contains(&name)));
        rig.pose(&poser.controls(&weights))
    };
    let count = rig.rest().len();
    let shape = |(input, name): (u32, &str)| {
        // It only closes what the jaw has opened.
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
