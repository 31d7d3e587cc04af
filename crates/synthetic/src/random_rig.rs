//! A rig with a MetaHuman's sizes and random numbers in it, on which kernels are timed and tested.

use alive_rig::{
    BlendShape, Control, Influence, JOINT_CHANNELS, Joint, JointGroup, MeshPart, Product, Rig,
    RigParts,
};
use glam::{Quat, Vec3};
use rand::seq::index::sample;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

pub const METAHUMAN_POINTS: usize = 24_049;
const CONTROLS: usize = 263;
const EXPRESSIONS: u32 = 251;
/// How many products have 2 factors, 3 factors, and so on.
const PRODUCTS: [usize; 5] = [301, 166, 62, 14, 2];
const LEVELS: [u32; 13] = [1, 2, 2, 4, 8, 16, 32, 64, 100, 150, 160, 165, 166];
const GROUPS: usize = 121;
const GROUP_ROWS: usize = 42;
const GROUP_COLUMNS: usize = 197;
const SHAPES: u32 = 782;
const SHAPE_POINTS: usize = 3300;
const INFLUENCES: usize = 12;

/// With fewer `points` than [`METAHUMAN_POINTS`], each shape covers the same share of them.
pub fn random_metahuman(points: usize) -> Rig {
    let rng = &mut ChaCha8Rng::seed_from_u64(0);
    let degrees = (2..).zip(PRODUCTS).flat_map(|(factors, count)| vec![factors; count]);
    let product = |factors| Product {
        controls: (0..factors).map(|_| rng.random_range(0..EXPRESSIONS)).collect(),
        gain: 1.0,
    };
    let products = Vec::from_iter(degrees.map(product));
    let joints = joints(rng);
    let outputs = sample(rng, JOINT_CHANNELS * joints.len(), GROUPS * GROUP_ROWS).into_vec();
    let group = |outputs: &[usize]| JointGroup {
        inputs: sample(rng, CONTROLS + products.len(), GROUP_COLUMNS)
            .iter()
            .map(|i| i as u32)
            .collect(),
        outputs: outputs.iter().map(|&output| output as u32).collect(),
        values: (0..GROUP_ROWS * GROUP_COLUMNS).map(|_| rng.random_range(-0.005..0.005)).collect(),
    };
    let joint_groups = outputs.chunks(GROUP_ROWS).map(group).collect();
    let covered = points * SHAPE_POINTS / METAHUMAN_POINTS;
    let shape = |input| BlendShape {
        input,
        points: (rng.random_range(0..points - covered) as u32..).take(covered).collect(),
        offsets: (0..covered).map(|_| vector(rng, 0.001)).collect(),
    };
    let shapes = (0..SHAPES).map(shape).collect();
    let influences = |point: usize| {
        let weights = [(); INFLUENCES].map(|()| rng.random_range(0.1..1.0));
        let influence = |(joint, weight): (usize, f32)| Influence {
            joint: (joint % joints.len()) as u32,
            weight: weight / weights.iter().sum::<f32>(),
        };
        (point * joints.len() / points..).zip(weights).map(influence).collect()
    };
    Rig::new(RigParts {
        skin: (0..points).map(influences).collect(),
        controls: (0..CONTROLS).map(|number| Control::unit(format!("c{number}"))).collect(),
        meshes: vec![MeshPart { name: "head".into(), points: points as u32 }],
        positions: (0..points).map(|_| vector(rng, 0.1)).collect(),
        colours: vec![[0; 3]; points],
        products,
        joints,
        joint_groups,
        shapes,
        ..Default::default()
    })
    .expect("the tables fit one another")
}

fn vector(rng: &mut ChaCha8Rng, most: f32) -> Vec3 {
    Vec3::from_array([(); 3].map(|()| rng.random_range(-most..most)))
}

fn joints(rng: &mut ChaCha8Rng) -> Vec<Joint> {
    let (mut joints, mut above) = (Vec::new(), 0..0);
    for count in LEVELS {
        for number in above.end..above.end + count {
            joints.push(Joint {
                name: format!("j{number}"),
                parent: (!above.is_empty()).then(|| rng.random_range(above.clone())),
                translation: vector(rng, 0.02),
                rotation: Quat::from_scaled_axis(vector(rng, 1.0)),
            });
        }
        above = above.end..above.end + count;
    }
    joints
}
