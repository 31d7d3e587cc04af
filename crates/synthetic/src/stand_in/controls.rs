//! The stand-in's controls: raw ones, PSDs (products of raw controls) and RBF solver outputs.

use alive_rig::{Control, RigParts, arkit, metahuman};
use alive_rig_import::dna::layers::{Rbf, RbfPose, RbfRoute, RbfRoutes, RbfSolver, Table, Text};
use glam::{Quat, Vec3};
use rand::seq::{IndexedRandom, index};
use rand_chacha::ChaCha8Rng;

use super::layout::{indices, numbered_names, on_every_lod, table};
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
    pub offset: Vec3,
}

impl Bump {
    /// The falloff never reaches 0, so that the joint matrices are as dense as a real MetaHuman's.
    pub fn falloff(&self, point: Vec3) -> f32 {
        (-(point.distance(self.centre) / 0.013).powi(2)).exp().max(1e-4)
    }
}

/// The rig's inputs, in order: raw controls, PSDs, then RBF outputs.
pub(super) struct Inputs {
    pub raw: Vec<String>,
    pub psds: Vec<Vec<usize>>,
    /// Each input has one bump.
    pub bumps: Vec<Bump>,
    /// For each input, this lists the built-in head's inputs that it imitates, with their weights.
    pub built_in: Vec<Vec<(u32, f32)>>,
}

/// Returns the input that drives a blend shape channel. Expressions come first, and then PSDs.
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

        let skin = &head.positions[..head.meshes[0].vertices as usize];
        let [mouth, face] = [0.03, 0.11].map(|radius| {
            Vec::from_iter(skin.iter().filter(|p| p.distance(MOUTH) < radius && p.z > 0.04))
        });
        for input in 0..count {
            let on_mouth =
                inputs.raw.get(input).is_some_and(|name| Control::unit(name).moves_mouth());
            let centre =
                **if on_mouth { &mouth } else { &face }.choose(rng).expect("the head has a face");
            let size =
                if input < RAW_CONTROLS && inputs.built_in[input].is_empty() { 1e-3 } else { 1e-4 };
            let offset = size * random_vector(rng, 1.0);
            inputs.bumps.push(Bump { centre, offset });
        }
        inputs
    }

    fn raw_index(&self, stem: &str) -> usize {
        let index = self.raw.iter().position(|name| *name == metahuman::raw_name(stem));
        index.expect("a MetaHuman's control")
    }

    fn map_arkit(&mut self, head: &RigParts) {
        let arkit_index = |name: &str| {
            arkit::NAMES.iter().position(|other| *other == name).expect("an ARKit name") as u32
        };
        let jaw_product = head
            .products
            .iter()
            .position(|product| product.controls.contains(&arkit_index("mouthClose")));
        let jaw_product = (head.controls.len() + jaw_product.expect("the lips can shut")) as u32;
        for metahuman::ArkitShape { name, own: stems, .. } in metahuman::arkit_to_raw() {
            let weight = 1.0 / stems.len() as f32;
            for (psd, (stem, _)) in stems.iter().enumerate() {
                let raw = self.raw_index(stem);
                if name == "mouthClose" {
                    // Lip closing is scaled by jaw opening. The factor 0.4 is tuned for speech.
                    self.psds[psd] = vec![self.raw_index("jawOpen"), raw];
                    self.built_in[RAW_CONTROLS + psd] =
                        vec![(arkit_index(name), weight), (jaw_product, 0.4 * weight)];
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

    /// Returns the values of the PSD matrix's entries. Six are 4, and the rest are 1.
    pub fn psd_values(&self) -> Vec<f32> {
        let values = |(psd, inputs): (usize, &Vec<usize>)| {
            (0..inputs.len())
                .map(move |entry| if entry == 0 && (10..16).contains(&psd) { 4.0 } else { 1.0 })
        };
        self.psds.iter().enumerate().flat_map(values).collect()
    }

    /// Returns the face board (MetaHuman's GUI sliders), and its mapping to raw controls.
    /// The 81 sliders that the speech model drives have their real names. The rest are invented.
    pub fn face_board(&self) -> (Vec<Text>, Table) {
        const POSITIVE: [f32; 3] = [0.0, 1.0, 1.0];
        const NEGATIVE: [f32; 3] = [-1.0, 0.0, -1.0];
        let (mut names, mut rows) = (Vec::<Text>::new(), Vec::new());
        for (gui, curve) in metahuman::speech_curves().iter().enumerate() {
            names.push(curve.name.as_str().into());
            rows.push((gui, self.raw_index(&curve.positive), POSITIVE));
            rows.extend(curve.negative.iter().map(|stem| (gui, self.raw_index(stem), NEGATIVE)));
        }
        let unmapped =
            Vec::from_iter((0..EXPRESSIONS).filter(|raw| rows.iter().all(|row| row.1 != *raw)));
        let (first, other_count) = (names.len(), GUI_CONTROLS - names.len());
        for (index, raw) in unmapped.into_iter().enumerate() {
            let pieces: &[[f32; 3]] = match index {
                ..8 => &[[0.0, 0.5, 1.0], [0.5, 1.0, 1.0]],
                _ if index < other_count => &[POSITIVE],
                _ => &[NEGATIVE],
            };
            rows.extend(pieces.iter().map(|&piece| (first + index % other_count, raw, piece)));
        }
        names.extend(numbered_names("CTRL_other", other_count));
        (names, table(rows))
    }

    /// Returns an RBF solver that reads the neck's quaternions. Pose 0 is rest, and has no output.
    pub fn neck_solver(&self) -> (Rbf, RbfRoutes) {
        let pose_rotation = |pose: usize| {
            Quat::from_axis_angle(Vec3::AXES[pose % 3], 0.02 * pose as f32).to_array()
        };
        let solver = RbfSolver {
            name: "neck".into(),
            inputs: (EXPRESSIONS as u16..RAW_CONTROLS as u16).collect(),
            poses: indices(RBF_POSES),
            targets: (0..RBF_POSES).flat_map(|pose| pose_rotation(pose).repeat(3)).collect(),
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
            numbered_names("pose", RBF_POSES).into_iter().map(|name| RbfPose { name, scale: 1.0 });
        let (solvers, poses) = (vec![solver.into()], poses.collect());
        let control_names = numbered_names("neck_turn", RBF_CONTROLS);
        let routes = RbfRoutes { control_names, routes: (0..RBF_POSES).map(route).collect() };
        (Rbf { lod_solvers: on_every_lod(1), solvers, poses }, routes)
    }
}
