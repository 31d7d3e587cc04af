//! A small random rig that uses every kind of table, with large angles so that mistakes show.

use glam::{Quat, Vec3};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::*;

/// Test control values. The last is negative, so products clamp it to 0.
pub const CONTROLS: [f32; 4] = [0.3, 0.7, 0.55, -0.4];
const POINTS: u32 = 12;

pub fn random_points(rng: &mut ChaCha8Rng, count: u32) -> Vec<Vec3> {
    (0..count).map(|_| Vec3::from_array([(); 3].map(|()| rng.random_range(-1.0..1.0)))).collect()
}

pub fn random_rig(seed: u64) -> Rig {
    let rng = &mut ChaCha8Rng::seed_from_u64(seed);
    let joint = |(index, parent): (usize, Option<u32>)| {
        let vectors = random_points(rng, 2);
        let rotation = Quat::from_scaled_axis(vectors[1]);
        Joint { name: format!("joint{index}"), parent, translation: vectors[0], rotation }
    };
    let joints = [None, Some(0), Some(1), Some(0)].into_iter().enumerate().map(joint).collect();
    let group = |outputs: std::ops::Range<u32>| JointGroup {
        inputs: (0..7).collect(),
        values: (0..7 * outputs.len()).map(|_| rng.random_range(-0.3..0.3)).collect(),
        outputs: outputs.collect(),
    };
    let joint_groups = [0..20, 20..36].map(group).into();
    let shape = |input| BlendShape {
        input,
        points: vec![input, input + 2, input + 5],
        offsets: random_points(rng, 3),
    };
    let shapes = (0..7).map(shape).collect();
    let influences = |point: u32| {
        let both = [(point % 4, 0.7), ((point + 1) % 4, 0.3)];
        both.map(|(joint, weight)| Influence { joint, weight })[..if point == 0 { 0 } else { 2 }]
            .into()
    };
    Rig::new(RigParts {
        controls: (0..4).map(|c| Control { min: -1.0, ..Control::unit(format!("c{c}")) }).collect(),
        products: [(vec![0, 1, 2], 2.0), (vec![1, 2], 4.0), (vec![0, 3], 1.0)]
            .map(|(controls, gain)| Product { controls, gain })
            .into(),
        gui: Vec::new(),
        joints,
        joint_groups,
        meshes: vec![MeshPart { name: "skin".into(), points: POINTS }],
        positions: random_points(rng, POINTS),
        colours: vec![[200, 150, 120]; POINTS as usize],
        triangles: vec![[0, 1, 2]],
        uvs: Uvs { coordinates: glam::Vec2::AXES.into(), triangles: vec![[1, 0, 1]] },
        shapes,
        skin: (0..POINTS).map(influences).collect(),
    })
    .unwrap()
}

pub fn random_face(seed: u64) -> Face {
    let rng = &mut ChaCha8Rng::seed_from_u64(seed);
    let shapes = ExtraShapes {
        controls: vec![0, 1, 3],
        // Control 1 is past the range that was seen.
        ranges: vec![(0.0, 1.0), (0.0, 0.5), (-1.0, 1.0)],
        mix: vec![vec![0.5, -1.0, 0.2], vec![1.5, 0.3, -0.7]],
        shapes: vec![random_points(rng, POINTS), random_points(rng, POINTS)],
        constant: random_points(rng, POINTS),
    };
    Face::new(random_rig(seed), shapes).unwrap()
}

/// Compares `backward` at [`CONTROLS`] with central differences of a random linear loss.
pub fn assert_gradient(pose: impl Fn(&[f32]) -> Vec<Vec3>, backward: impl Fn(&[Vec3], &mut [f32])) {
    const STEP: f32 = 4e-3;
    let grad_points = random_points(&mut ChaCha8Rng::seed_from_u64(99), POINTS);
    let mut gradient = [0.0; 4];
    backward(&grad_points, &mut gradient);
    for (control, found) in gradient.into_iter().enumerate() {
        let loss = |step: f32| {
            let mut controls = CONTROLS;
            controls[control] += step;
            pose(&controls).iter().zip(&grad_points).map(|(p, g)| p.dot(*g)).sum::<f32>()
        };
        let expected = (loss(STEP) - loss(-STEP)) / (2.0 * STEP);
        // Rounding in f32, divided by the step, is about 1e-3.
        let tolerance = 3e-3 * expected.abs().max(1.0);
        assert!((found - expected).abs() < tolerance, "{found} for {expected}");
    }
}
