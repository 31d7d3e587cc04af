//! A small random rig that uses every kind of table, with large angles so that mistakes show.

use glam::{Quat, Vec3};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::*;

/// Test control values. The last is negative, so products clamp it to 0.
pub const CONTROLS: [f32; 4] = [0.3, 0.7, 0.55, -0.4];
const VERTICES: u32 = 12;

pub fn random_vectors(rng: &mut ChaCha8Rng, count: u32) -> Vec<Vec3> {
    (0..count).map(|_| Vec3::from_array([(); 3].map(|()| rng.random_range(-1.0..1.0)))).collect()
}

pub fn random_rig(seed: u64) -> Rig {
    let rng = &mut ChaCha8Rng::seed_from_u64(seed);
    let joint = |(index, parent): (usize, Option<u32>)| {
        let vectors = random_vectors(rng, 2);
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
        vertices: vec![input, input + 2, input + 5],
        offsets: random_vectors(rng, 3),
    };
    let shapes = (0..7).map(shape).collect();
    let influences = |vertex: u32| {
        let pair = [(vertex % 4, 0.7), ((vertex + 1) % 4, 0.3)];
        pair.map(|(joint, weight)| Influence { joint, weight })[..if vertex == 0 { 0 } else { 2 }]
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
        meshes: vec![MeshPart { name: "skin".into(), vertices: VERTICES }],
        positions: random_vectors(rng, VERTICES),
        colours: vec![[200, 150, 120]; VERTICES as usize],
        triangles: vec![[0, 1, 2]],
        uvs: Uvs { coordinates: glam::Vec2::AXES.into(), triangles: vec![[1, 0, 1]] },
        shapes,
        skin: (0..VERTICES).map(influences).collect(),
    })
    .unwrap()
}

pub fn random_face(seed: u64) -> Face {
    let rng = &mut ChaCha8Rng::seed_from_u64(seed);
    let shapes = ExtraShapes {
        controls: vec![0, 1, 3],
        // `CONTROLS[1]` lies outside the second range, which tests the clamping.
        ranges: vec![(0.0, 1.0), (0.0, 0.5), (-1.0, 1.0)],
        mix: vec![vec![0.5, -1.0, 0.2], vec![1.5, 0.3, -0.7]],
        shapes: vec![random_vectors(rng, VERTICES), random_vectors(rng, VERTICES)],
        constant: random_vectors(rng, VERTICES),
    };
    Face::new(random_rig(seed), shapes).unwrap()
}

/// Compares `backward` at [`CONTROLS`] with central differences of a random linear loss.
pub fn assert_gradient(pose: impl Fn(&[f32]) -> Vec<Vec3>, backward: impl Fn(&[Vec3], &mut [f32])) {
    const STEP: f32 = 4e-3;
    let grad_vertices = random_vectors(&mut ChaCha8Rng::seed_from_u64(99), VERTICES);
    let mut gradient = [0.0; 4];
    backward(&grad_vertices, &mut gradient);
    for (control, actual) in gradient.into_iter().enumerate() {
        let loss = |step: f32| {
            let mut controls = CONTROLS;
            controls[control] += step;
            pose(&controls).iter().zip(&grad_vertices).map(|(p, g)| p.dot(*g)).sum::<f32>()
        };
        let expected = (loss(STEP) - loss(-STEP)) / (2.0 * STEP);
        // Rounding in f32, divided by the step, is about 1e-3.
        let tolerance = 3e-3 * expected.abs().max(1.0);
        assert!((actual - expected).abs() < tolerance, "{actual} for {expected}");
    }
}
