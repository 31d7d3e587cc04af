//! The stand-in's vector of controls: raw, PSD and RBF.

use alive_rig::{Control, RigParts, arkit, metahuman};
use alive_rig_import::dna::layers::{Rbf, RbfPose, RbfRoute, RbfRoutes, RbfSolver, Table, Text};
use glam::{Quat, Vec3};
use rand::seq::{IndexedRandom, index};
use rand_chacha::ChaCha8Rng;

use super::layout::{indices, numbered, on_every_lod, table};
use crate::random_rig::random_vector;
use crate::sizes::{EXPRESSIONS, PSDS, RAW_CONTROLS};

const RBF_CONTROLS: usize = 18;
const RBF_POSES: usize = 38;
const GUI_CONTROLS: usize = 174;
const MOUTH: Vec3 = Vec3::new(0.0, -0.065, 0.09);

/// A smooth displacement of one part of the face.
#[derive(Clone, Copy)]
pub(super) struct Bump {
    pub centre: Vec3,
    pub push: Vec3,
}

impl Bump {
    /// Returns the falloff at `point`. It is never quite 0, so that the tables are as dense as a real head's.
    pub fn height(&self, point: Vec3) -> f32 {
        (-(point.distance(self.centre) / 0.013).powi(2)).exp().max(1e-4)
    }
}

pub(super) struct Inputs {
    pub raw: Vec<String>,
    pub psds: Vec<Vec<usize>>,
    /// One bump for each entry of the control vector.
    pub bumps: Vec<Bump>,
    /// For each entry, the built-in head's inputs that it stands in for, each with its weight.
    pub built_in: Vec<Vec<(u32, f32)>>,
}

/// Every expression has a channel, and then as many PSDs as there are channels left.
pub(super) fn input_of_channel(channel: usize) -> u16 {
    (if channel < EXPRESSIONS { channel } else { channel - EXPRESSIONS + RAW_CONTROLS }) as u16
}

impl Inputs {
    pub fn new(head: &RigParts, rng: &mut ChaCha8Rng) -> Self {
        let raw = metahuman::raw_names();
        let sizes = (2..).zip(PSDS).flat_map(|(size, count)| std::iter::repeat_n(size, count));
        let psds = sizes.map(|size| index::sample(rng, EXPRESSIONS, size).into_vec()).collect();
        let count = RAW_CONTROLS + PSDS.iter().sum::<usize>() + RBF_CONTROLS;
        let mut inputs = Self { raw, psds, bumps: Vec::new(), built_in: vec![Vec::new(); count] };
        inputs.map_arkit(head);

        let skin = &head.positions[..head.meshes[0].points as usize];
        let [mouth, face] = [0.03, 0.11].map(|reach| {
            Vec::from_iter(skin.iter().filter(|p| p.distance(MOUTH) < reach && p.z > 0.04))
        });
        for input in 0..count {
            let on_mouth =
                inputs.raw.get(input).is_some_and(|name| Control::unit(name).moves_mouth());
            let centre =
                **if on_mouth { &mouth } else { &face }.choose(rng).expect("the head has a face");
            let size =
                if input < RAW_CONTROLS && inputs.built_in[input].is_empty() { 1e-3 } else { 1e-4 };
            let push = size * random_vector(rng, 1.0);
            inputs.bumps.push(Bump { centre, push });
        }
        inputs
    }

    fn raw_index(&self, stem: &str) -> usize {
        let index = self.raw.iter().position(|name| *name == metahuman::raw_name(stem));
        index.expect("a MetaHuman's control")
    }

    fn map_arkit(&mut self, head: &RigParts) {
        let arkit_index = |name: &str| {
            arkit::NAMES.iter().position(|known| *known == name).expect("an ARKit name") as u32
        };
        let with_jaw = head
            .products
            .iter()
            .position(|product| product.controls.contains(&arkit_index("mouthClose")));
        let with_jaw = (head.controls.len() + with_jaw.expect("the lips can shut")) as u32;
        for (name, stems) in metahuman::from_arkit() {
            let weight = 1.0 / stems.len() as f32;
            for (psd, stem) in stems.iter().enumerate() {
                let raw = self.raw_index(stem);
                if name == "mouthClose" {
                    // These only act as far as the jaw is open. The second weight is tuned for speech.
                    self.psds[psd] = vec![self.raw_index("jawOpen"), raw];
                    self.built_in[RAW_CONTROLS + psd] =
                        vec![(arkit_index(name), weight), (with_jaw, 0.4 * weight)];
                } else {
                    self.built_in[raw].push((arkit_index(name), weight));
                }
            }
        }
    }

    /// Returns the rows and the columns of the PSD matrix's entries.
    pub fn psd_entries(&self) -> [Vec<u16>; 2] {
        let rows = (RAW_CONTROLS as u16..)
            .zip(&self.psds)
            .flat_map(|(row, psd)| psd.iter().map(move |_| row));
        [rows.collect(), self.psds.iter().flatten().map(|&column| column as u16).collect()]
    }

    /// Six PSDs have the weight 4.
    pub fn psd_values(&self) -> Vec<f32> {
        let values = |(psd, inputs): (usize, &Vec<usize>)| {
            (0..inputs.len())
                .map(move |entry| if entry == 0 && (10..16).contains(&psd) { 4.0 } else { 1.0 })
        };
        self.psds.iter().enumerate().flat_map(values).collect()
    }

    /// Returns the speech model's 81 real sliders, and invented ones for the other controls.
    pub fn face_board(&self) -> (Vec<Text>, Table) {
        const POSITIVE: [f32; 3] = [0.0, 1.0, 1.0];
        const NEGATIVE: [f32; 3] = [-1.0, 0.0, -1.0];
        let (mut names, mut rows) = (Vec::<Text>::new(), Vec::new());
        for (gui, curve) in metahuman::speech_curves().iter().enumerate() {
            names.push(curve.name.as_str().into());
            rows.push((gui, self.raw_index(&curve.positive), POSITIVE));
            rows.extend(curve.negative.iter().map(|stem| (gui, self.raw_index(stem), NEGATIVE)));
        }
        let left =
            Vec::from_iter((0..EXPRESSIONS).filter(|raw| rows.iter().all(|row| row.1 != *raw)));
        let (first, others) = (names.len(), GUI_CONTROLS - names.len());
        for (index, raw) in left.into_iter().enumerate() {
            let pieces: &[[f32; 3]] = match index {
                ..8 => &[[0.0, 0.5, 1.0], [0.5, 1.0, 1.0]],
                _ if index < others => &[POSITIVE],
                _ => &[NEGATIVE],
            };
            rows.extend(pieces.iter().map(|&piece| (first + index % others, raw, piece)));
        }
        names.extend(numbered("CTRL_other", others));
        (names, table(rows))
    }

    /// Returns one solver on the neck's quaternions, whose first pose is rest and drives nothing.
    pub fn neck_solver(&self) -> (Rbf, RbfRoutes) {
        let turned = |pose: usize| {
            Quat::from_axis_angle(Vec3::AXES[pose % 3], 0.02 * pose as f32).to_array()
        };
        let solver = RbfSolver {
            name: "neck".into(),
            inputs: (EXPRESSIONS as u16..RAW_CONTROLS as u16).collect(),
            poses: indices(RBF_POSES),
            targets: (0..RBF_POSES).flat_map(|pose| turned(pose).repeat(3)).collect(),
            radius: 1.0,
            threshold: 0.001,
            method: [1, 0, 1, 1, 0, 0],
        };
        let route = |pose: usize| {
            let outputs = Vec::from_iter(
                (pose > 0).then_some((RAW_CONTROLS + self.psds.len() + pose % RBF_CONTROLS) as u16),
            );
            RbfRoute { inputs: Vec::new(), weights: vec![1.0; outputs.len()], outputs }
        };
        let poses =
            numbered("pose", RBF_POSES).into_iter().map(|name| RbfPose { name, scale: 1.0 });
        let (solvers, poses) = (vec![solver.into()], poses.collect());
        let control_names = numbered("neck_turn", RBF_CONTROLS);
        let routes = RbfRoutes { control_names, routes: (0..RBF_POSES).map(route).collect() };
        (Rbf { lod_solvers: on_every_lod(1), solvers, poses }, routes)
    }
}
