//! The stand-in's vector of controls: raw, PSD and RBF.

use alive_rig::{Control, RigParts, arkit, metahuman};
use alive_rig_import::dna::layers::{Rbf, RbfPose, RbfRoute, RbfRoutes, RbfSolver, Table, Text};
use glam::{Quat, Vec3};
use rand::RngExt;
use rand::seq::{IndexedRandom, index};
use rand_chacha::ChaCha8Rng;

use super::{numbered, numbers, on_every_lod, table};

pub(super) const CHANNELS: usize = 782;
const EXPRESSIONS: usize = 251;
const RAW: usize = 263;
/// How many PSDs have 2, 3, 4, 5 and 6 inputs.
const PSDS: [usize; 5] = [301, 166, 62, 14, 2];
const RBF_CONTROLS: usize = 18;
const RBF_POSES: usize = 38;
const GUI_CONTROLS: usize = 174;
const MOUTH: Vec3 = Vec3::new(0.0, -0.065, 0.09);

/// A smooth push on one part of the face.
#[derive(Clone, Copy)]
pub(super) struct Bump {
    pub centre: Vec3,
    pub push: Vec3,
}

impl Bump {
    /// Never quite 0, so that the tables are as dense as a real head's.
    pub fn height(&self, point: Vec3) -> f32 {
        (-(point.distance(self.centre) / 0.013).powi(2)).exp().max(1e-4)
    }
}

pub(super) struct Inputs {
    pub raw: Vec<String>,
    pub psds: Vec<Vec<usize>>,
    /// One for each entry of the vector.
    pub bumps: Vec<Bump>,
    /// For each entry, the built-in head's inputs that it stands in for, each with its share.
    pub built_in: Vec<Vec<(u32, f32)>>,
}

/// Every expression has a channel, and then as many PSDs as there are channels left.
pub(super) fn input_of_channel(channel: usize) -> u16 {
    (if channel < EXPRESSIONS { channel } else { channel - EXPRESSIONS + RAW }) as u16
}

impl Inputs {
    pub fn new(head: &RigParts, rng: &mut ChaCha8Rng) -> Self {
        let raw = metahuman::raw_names();
        let sizes = (2..).zip(PSDS).flat_map(|(size, count)| std::iter::repeat_n(size, count));
        let psds = sizes.map(|size| index::sample(rng, EXPRESSIONS, size).into_vec()).collect();
        let count = RAW + PSDS.iter().sum::<usize>() + RBF_CONTROLS;
        let mut inputs = Self { raw, psds, bumps: Vec::new(), built_in: vec![Vec::new(); count] };
        inputs.take_over_arkit(head);

        let skin = &head.positions[..head.meshes[0].points as usize];
        let [mouth, face] = [0.03, 0.11].map(|reach| {
            Vec::from_iter(skin.iter().filter(|p| p.distance(MOUTH) < reach && p.z > 0.04))
        });
        for input in 0..count {
            let on_mouth =
                inputs.raw.get(input).is_some_and(|name| Control::unit(name).moves_mouth());
            let centre =
                **if on_mouth { &mouth } else { &face }.choose(rng).expect("the head has a face");
            let size = if input < RAW && inputs.built_in[input].is_empty() { 1e-3 } else { 1e-4 };
            let push = size * Vec3::from_array([(); 3].map(|()| rng.random_range(-1.0..1.0)));
            inputs.bumps.push(Bump { centre, push });
        }
        inputs
    }

    fn number(&self, stem: &str) -> usize {
        self.raw
            .iter()
            .position(|name| *name == metahuman::raw_name(stem))
            .expect("a MetaHuman's control")
    }

    fn take_over_arkit(&mut self, head: &RigParts) {
        let own = |name: &str| {
            arkit::NAMES.iter().position(|known| *known == name).expect("an ARKit name") as u32
        };
        let with_jaw =
            head.products.iter().position(|product| product.controls.contains(&own("mouthClose")));
        let with_jaw = (head.controls.len() + with_jaw.expect("the lips can shut")) as u32;
        for (name, stems) in metahuman::from_arkit() {
            let share = 1.0 / stems.len() as f32;
            for (psd, stem) in stems.iter().enumerate() {
                let raw = self.number(stem);
                if name == "mouthClose" {
                    // These only act as far as the jaw is open. The second share suits speech.
                    self.psds[psd] = vec![self.number("jawOpen"), raw];
                    self.built_in[RAW + psd] = vec![(own(name), share), (with_jaw, 0.4 * share)];
                } else {
                    self.built_in[raw].push((own(name), share));
                }
            }
        }
    }

    /// Each entry's row, and its column.
    pub fn psd_entries(&self) -> [Vec<u16>; 2] {
        let rows =
            (RAW as u16..).zip(&self.psds).flat_map(|(row, psd)| psd.iter().map(move |_| row));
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

    /// The speech model's 81 sliders as they really are, and made-up ones for the other controls.
    pub fn face_board(&self) -> (Vec<Text>, Table) {
        const POSITIVE: [f32; 3] = [0.0, 1.0, 1.0];
        const NEGATIVE: [f32; 3] = [-1.0, 0.0, -1.0];
        let (mut names, mut rows) = (Vec::<Text>::new(), Vec::new());
        for (gui, curve) in metahuman::speech_curves().iter().enumerate() {
            names.push(curve.name.as_str().into());
            rows.push((gui, self.number(&curve.positive), POSITIVE));
            rows.extend(curve.negative.iter().map(|stem| (gui, self.number(stem), NEGATIVE)));
        }
        let left =
            Vec::from_iter((0..EXPRESSIONS).filter(|raw| rows.iter().all(|row| row.1 != *raw)));
        let (first, others) = (names.len(), GUI_CONTROLS - names.len());
        for (number, raw) in left.into_iter().enumerate() {
            let pieces: &[[f32; 3]] = match number {
                ..8 => &[[0.0, 0.5, 1.0], [0.5, 1.0, 1.0]],
                _ if number < others => &[POSITIVE],
                _ => &[NEGATIVE],
            };
            rows.extend(pieces.iter().map(|&piece| (first + number % others, raw, piece)));
        }
        names.extend(numbered("CTRL_other", others));
        (names, table(rows))
    }

    /// One solver on the neck's quaternions, whose first pose is rest and drives nothing.
    pub fn neck_solver(&self) -> (Rbf, RbfRoutes) {
        let turned = |pose: usize| {
            Quat::from_axis_angle(Vec3::AXES[pose % 3], 0.02 * pose as f32).to_array()
        };
        let solver = RbfSolver {
            name: "neck".into(),
            inputs: (EXPRESSIONS as u16..RAW as u16).collect(),
            poses: numbers(RBF_POSES),
            targets: (0..RBF_POSES).flat_map(|pose| turned(pose).repeat(3)).collect(),
            radius: 1.0,
            threshold: 0.001,
            method: [1, 0, 1, 1, 0, 0],
        };
        let route = |pose: usize| {
            let outputs = Vec::from_iter(
                (pose > 0).then_some((RAW + self.psds.len() + pose % RBF_CONTROLS) as u16),
            );
            RbfRoute { inputs: Vec::new(), weights: vec![1.0; outputs.len()], outputs }
        };
        let poses =
            numbered("pose", RBF_POSES).into_iter().map(|name| RbfPose { name, scale: 1.0 });
        (
            Rbf {
                lod_solvers: on_every_lod(1),
                solvers: vec![solver.into()],
                poses: poses.collect(),
            },
            RbfRoutes {
                control_names: numbered("neck_turn", RBF_CONTROLS),
                routes: (0..RBF_POSES).map(route).collect(),
            },
        )
    }
}
