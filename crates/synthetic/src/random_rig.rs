//! A MetaHuman-sized rig filled with random values, for timing and testing kernels.

use alive_rig::{
    BlendShape, Control, Influence, JOINT_CHANNELS, Joint, JointGroup, MeshPart, Product, Rig,
    RigParts,
};
use glam::{Quat, Vec3};
use rand::seq::index::sample;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::sizes::{
    EXPRESSIONS, GROUP_COLUMNS, GROUP_ROWS, GROUPS, INFLUENCES, METAHUMAN_VERTICES, PSDS,
    RAW_CONTROLS, SHAPE_VERTICES, SHAPES,
};

const JOINTS_PER_DEPTH: [u32; 13] = [1, 2, 2, 4, 8, 16, 32, 64, 100, 150, 160, 165, 166];

/// Blend shapes scale with `vertices`, so each moves the same share of the mesh as in a MetaHuman.
pub fn random_metahuman(vertices: usize) -> Rig {
    let rng = &mut ChaCha8Rng::seed_from_u64(0);
    let factor_counts = (2..).zip(PSDS).flat_map(|(factors, count)| vec![factors; count]);
    let product = |factors| Product {
        controls: (0..factors).map(|_| rng.random_range(0..EXPRESSIONS as u32)).collect(),
        gain: 1.0,
    };
    let products = Vec::from_iter(factor_counts.map(product));
    let joints = random_joints(rng);
    let outputs = sample(rng, JOINT_CHANNELS * joints.len(), GROUPS * GROUP_ROWS).into_vec();
    let group = |outputs: &[usize]| JointGroup {
        inputs: sample(rng, RAW_CONTROLS + products.len(), GROUP_COLUMNS)
            .iter()
            .map(|i| i as u32)
            .collect(),
        outputs: outputs.iter().map(|&output| output as u32).collect(),
        values: (0..GROUP_ROWS * GROUP_COLUMNS).map(|_| rng.random_range(-0.005..0.005)).collect(),
    };
    let joint_groups = outputs.chunks(GROUP_ROWS).map(group).collect();
    let shape_size = vertices * SHAPE_VERTICES / METAHUMAN_VERTICES;
    let shape = |input| BlendShape {
        input,
        vertices: (rng.random_range(0..vertices - shape_size) as u32..).take(shape_size).collect(),
        offsets: (0..shape_size).map(|_| random_vector(rng, 0.001)).collect(),
    };
    let shapes = (0..SHAPES as u32).map(shape).collect();
    let influences = |vertex: usize| {
        let weights = [(); INFLUENCES].map(|()| rng.random_range(0.1..1.0));
        let influence = |(joint, weight): (usize, f32)| Influence {
            joint: (joint % joints.len()) as u32,
            weight: weight / weights.iter().sum::<f32>(),
        };
        (vertex * joints.len() / vertices..).zip(weights).map(influence).collect()
    };
    Rig::new(RigParts {
        skin: (0..vertices).map(influences).collect(),
        controls: (0..RAW_CONTROLS).map(|index| Control::unit(format!("c{index}"))).collect(),
        meshes: vec![MeshPart { name: "head".into(), vertices: vertices as u32 }],
        positions: (0..vertices).map(|_| random_vector(rng, 0.1)).collect(),
        colours: vec![[0; 3]; vertices],
        products,
        joints,
        joint_groups,
        shapes,
        ..Default::default()
    })
    .expect("the tables fit one another")
}

pub(crate) fn random_vector(rng: &mut ChaCha8Rng, max: f32) -> Vec3 {
    Vec3::from_array([(); 3].map(|()| rng.random_range(-max..max)))
}

fn random_joints(rng: &mut ChaCha8Rng) -> Vec<Joint> {
    let (mut joints, mut parents) = (Vec::new(), 0..0);
    for count in JOINTS_PER_DEPTH {
        for index in parents.end..parents.end + count {
            joints.push(Joint {
                name: format!("j{index}"),
                parent: (!parents.is_empty()).then(|| rng.random_range(parents.clone())),
                translation: random_vector(rng, 0.02),
                rotation: Quat::from_scaled_axis(random_vector(rng, 1.0)),
            });
        }
        parents = parents.end..parents.end + count;
    }
    joints
}
