//! Refits controls to approximate a face's extra shapes, for formats that cannot store them.

use std::collections::BTreeSet;

use alive_math::MM;
use alive_math::statistics::{evenly_spaced, mean};
use alive_rig::fast::{FastFace, LANES};
use alive_rig::{
    BlendShape, Control, Face, MeshPart, Retargeter, Rig, RigParts, Role, arkit, metahuman,
};
use glam::Vec3;
use serde::Serialize;

use crate::{CeilingSettings, Correspondence, Motion, Outline, Progress, Region, Solver};

/// Most of the fitted vertices are on the lips. Hidden ones, such as the teeth, constrain the jaw.
const LIP_VERTICES: usize = 300;
const SKIN_VERTICES: usize = 80;
const HIDDEN_VERTICES: usize = 20;
const SETTINGS: CeilingSettings =
    CeilingSettings { vertices: 0, steps: 12, pull_to_rest_mm: 0.05, pull_to_previous_mm: 0.05 };
/// The solver fits a simplified proxy face. Later rounds shift the targets to cancel its error.
const ROUNDS: usize = 3;
const LIVE_ROUNDS: usize = 2;
const BLOCK_FRAMES: usize = 2048;
/// ARKit's shapes are linearised at this weight.
const TYPICAL_WEIGHT: f32 = 0.5;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ControlSet {
    /// The rig's native controls.
    Native,
    /// The 52 controls in [`arkit::NAMES`].
    Arkit,
}

/// Mean lip errors in millimetres, relative to the face with its extra shapes.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct LipError {
    pub mm: f32,
    /// The error of the gap between the lips.
    pub gap_mm: f32,
    /// The error if control values were copied by name instead of being solved for.
    pub unsolved_mm: f32,
}

/// Finds the values of a control set that best reproduce a face without its extra shapes.
pub struct Refitter {
    space: ControlSpace,
    /// This is `None` if the values can simply be copied.
    fit: Option<Fit>,
    /// The last solution of [`Self::next`], and how far the proxy was from the rig there.
    previous: Option<(Vec<f32>, Vec<Vec3>)>,
}

/// The faces that a solve poses. They have only the fitted vertices.
struct Fit {
    full: FastFace,
    plain: FastFace,
    proxy: FastFace,
    solver: Solver,
    lip_count: usize,
    mouth: Outline,
}

/// The values for some frames, the rig's poses with them, and the proxy's offsets from those.
struct Round {
    values: Vec<Vec<f32>>,
    posed: Motion,
    proxy_errors: Motion,
}

fn shifted(vertices: &[Vec3], offsets: &[Vec3]) -> Vec<Vec3> {
    vertices.iter().zip(offsets).map(|(vertex, offset)| vertex + offset).collect()
}

impl Fit {
    fn finish_round(
        &self,
        space: &ControlSpace,
        frames: &[Vec<f32>],
        solved: &[Vec<f32>],
    ) -> Round {
        let values =
            Vec::from_iter(solved.iter().zip(frames).map(|(fit, frame)| space.merge(fit, frame)));
        let posed: Motion =
            self.plain.poses(&Vec::from_iter(values.iter().map(|v| space.to_rig(v)))).collect();
        let error = |(proxy, posed): (Vec<Vec3>, &Vec<Vec3>)| {
            proxy.iter().zip(posed).map(|(a, b)| a - b).collect()
        };
        Round {
            proxy_errors: self.proxy.poses(solved).zip(&posed).map(error).collect(),
            values,
            posed,
        }
    }
}

impl Refitter {
    pub fn new(face: &Face, correspondence: &Correspondence, control_set: ControlSet) -> Self {
        let is_arkit = |control: &Control| metahuman::stem(&control.name).is_none();
        let has_same_names =
            control_set == ControlSet::Native || face.rig().controls().iter().all(is_arkit);
        if face.extra().shapes.is_empty() && has_same_names {
            let space = ControlSpace::new(&face.rig().subset(&[0]), control_set);
            return Self { space, fit: None, previous: None };
        }
        let (vertices, lip_count, mouth) = choose_vertices(face.rig(), correspondence);
        let full = face.subset(&vertices);
        let space = ControlSpace::new(full.rig(), control_set);
        let fit = Fit {
            full: FastFace::from_face(&full),
            plain: FastFace::from_face(&Face::plain(full.rig().clone())),
            proxy: FastFace::from_face(&space.face),
            solver: Solver::new(&space.face, vertices.len(), &SETTINGS),
            lip_count,
            mouth,
        };
        Self { space, fit: Some(fit), previous: None }
    }

    /// Solves a whole performance. If the frames can simply be copied, there is no error.
    pub fn all(
        &self,
        frames: &[Vec<f32>],
        progress: Progress,
    ) -> (Vec<Vec<f32>>, Option<LipError>) {
        let space = &self.space;
        let Some(fit) = &self.fit else {
            return (frames.iter().map(|frame| space.copy_by_name(frame)).collect(), None);
        };
        let (mut results, mut error) = (Vec::new(), LipError::default());
        for block in frames.chunks(BLOCK_FRAMES) {
            progress(results.len(), frames.len());
            let truth: Motion = fit.full.poses(block).collect();
            let solve = |targets: &Motion| {
                let runs = Vec::from_iter(targets.chunks(block.len().div_ceil(LANES).max(LANES)));
                fit.finish_round(space, block, &fit.solver.solve_runs(&runs).concat())
            };
            let Round { values, posed, .. } = (1..ROUNDS).fold(solve(&truth), |round, _| {
                solve(&truth.iter().zip(&round.proxy_errors).map(|(a, b)| shifted(a, b)).collect())
            });
            let weight = 1.0 / (frames.len() as f32 * MM);
            let copied =
                Vec::from_iter(block.iter().map(|frame| space.to_rig(&space.copy_by_name(frame))));
            for ((truth, posed), unsolved) in truth.iter().zip(&posed).zip(fit.plain.poses(&copied))
            {
                let lip_error =
                    |other: &[Vec3]| mean((0..fit.lip_count).map(|p| truth[p].distance(other[p])));
                let gap = |vertices: &[Vec3]| fit.mouth.shape(vertices).opening();
                error.mm += weight * lip_error(posed);
                error.unsolved_mm += weight * lip_error(&unsolved);
                error.gap_mm += weight * (gap(truth) - gap(posed)).abs();
            }
            results.extend(values);
        }
        (results, Some(error))
    }

    /// Solves one frame of a live performance. It takes few steps, as it starts from the frame before.
    pub fn next(&mut self, controls: &[f32]) -> Vec<f32> {
        let Some(fit) = &self.fit else { return self.space.copy_by_name(controls) };
        let (frames, mut values) = ([controls.to_vec()], Vec::new());
        let truth = fit.full.poses(&frames).next().expect("there is one frame");
        for _ in 0..if self.previous.is_some() { LIVE_ROUNDS } else { ROUNDS } {
            let (target, start) = match self.previous.take() {
                Some((solved, error)) => (shifted(&truth, &error), Some(vec![vec![solved]])),
                None => (truth.clone(), None),
            };
            let mut solved = fit.solver.refine_runs(&[&[target]], start.as_ref(), None).remove(0);
            let mut round = fit.finish_round(&self.space, &frames, &solved);
            self.previous = Some((solved.remove(0), round.proxy_errors.remove(0)));
            values = round.values.remove(0);
        }
        values
    }
}

/// Returns the vertices to fit (lips first), the lip vertex count, and the reindexed mouth outline.
fn choose_vertices(rig: &Rig, correspondence: &Correspondence) -> (Vec<u32>, usize, Outline) {
    let pick =
        |ids: Vec<u32>, max: usize| Vec::from_iter(evenly_spaced(ids.len(), max).map(|i| ids[i]));
    let in_regions = |regions: &[Region]| {
        let pairs = correspondence.rig_vertices.iter().zip(&correspondence.regions);
        Vec::from_iter(pairs.filter(|(_, region)| regions.contains(region)).map(|(&p, _)| p))
    };
    let mut lips = BTreeSet::from_iter(pick(in_regions(&[Region::Lips]), LIP_VERTICES));
    lips.extend(correspondence.rig_mouth.vertices());
    let lips = Vec::from_iter(lips);
    let open = rig.pose(&rig.arkit_values(&[("jawOpen", 1.0)]));
    let scored = BTreeSet::from_iter(&correspondence.rig_vertices);
    let is_hidden = |vertex: &u32| {
        !scored.contains(vertex)
            && open[*vertex as usize].distance(rig.rest()[*vertex as usize]) > 5.0 * MM
    };
    let others = [
        pick(in_regions(&[Region::Jaw, Region::Cheeks, Region::Brow]), SKIN_VERTICES),
        pick((0..open.len() as u32).filter(is_hidden).collect(), HIDDEN_VERTICES),
    ];
    let others = others.concat().into_iter().filter(|vertex| lips.binary_search(vertex).is_err());
    let mouth =
        correspondence.rig_mouth.renumbered(|vertex| lips.partition_point(|&p| p < vertex) as u32);
    (lips.iter().copied().chain(others).collect(), lips.len(), mouth)
}

/// The parameters of a [`ControlSet`]. The solver moves only those with [`Role::Learned`].
struct ControlSpace {
    /// The proxy face that the solver fits. Its controls with any other role are fixed at 0.
    face: Face,
    /// For each value, the index of the rig's control with the same name.
    rig_indices: Vec<Option<usize>>,
    retargeter: Option<Retargeter>,
}

impl ControlSpace {
    fn new(rig: &Rig, control_set: ControlSet) -> Self {
        let (mut parts, rig_indices, retargeter): (_, Vec<_>, _) = match control_set {
            ControlSet::Native => {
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
        let face = Face::plain(Rig::new(parts).expect("the parts come from a valid rig"));
        Self { face, rig_indices, retargeter }
    }

    fn copy_by_name(&self, controls: &[f32]) -> Vec<f32> {
        self.rig_indices.iter().map(|control| control.map_or(0.0, |c| controls[c])).collect()
    }

    /// Takes the values that the solver may move from `solved`, and the others from `controls`.
    fn merge(&self, solved: &[f32], controls: &[f32]) -> Vec<f32> {
        let rows = self.face.rig().controls().iter().zip(solved).zip(self.copy_by_name(controls));
        rows.map(|((c, &solved), copied)| if c.min < c.max { solved } else { copied }).collect()
    }

    fn to_rig(&self, values: &[f32]) -> Vec<f32> {
        self.retargeter.as_ref().map_or_else(|| values.into(), |r| r.controls(values))
    }
}

/// Linearises the rig into one blend shape for each ARKit name.
fn linearise(rig: &Rig, retargeter: &Retargeter) -> RigParts {
    let pose = |names: &[&str]| {
        let weights = arkit::NAMES.map(|name| TYPICAL_WEIGHT * f32::from(names.contains(&name)));
        rig.pose(&retargeter.controls(&weights))
    };
    let count = rig.rest().len();
    let shape = |(input, name): (u32, &str)| {
        // `mouthClose` only has an effect while the jaw is open.
        let base = if name == "mouthClose" { "jawOpen" } else { "" };
        let ends = pose(&[name, base]).into_iter().zip(pose(&[base]));
        let offsets = ends.map(|(to, from)| (to - from) / TYPICAL_WEIGHT).collect();
        BlendShape { input, vertices: (0..count as u32).collect(), offsets }
    };
    RigParts {
        controls: arkit::NAMES.map(Control::unit).into(),
        meshes: vec![MeshPart { name: String::new(), vertices: count as u32 }],
        positions: pose(&[]),
        colours: rig.parts().colours.clone(),
        shapes: (0..).zip(arkit::NAMES).map(shape).collect(),
        skin: vec![Vec::new(); count],
        ..Default::default()
    }
}
