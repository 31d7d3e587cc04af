use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::*;
use crate::FacePose;
use crate::test_rig::{random_face, random_vectors};

#[test]
fn vertices_and_gradients_match_the_reference_for_any_subset_and_instruction_set() {
    let cases: [(&[u32], &[usize]); 3] = [
        (&[0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11], &[0, 1, 2, 3]),
        (&[7, 0, 7, 3, 11, 2, 5], &[3, 2, 1]),
        (&[4], &[2, 0]),
    ];
    for (seed, (vertices, controls)) in (0..12).zip(cases.into_iter().cycle()) {
        let (face, rng) = (random_face(seed), &mut ChaCha8Rng::seed_from_u64(seed));
        let mut fast = FastFace::new(&FlatFace::new(&face, vertices, controls));
        fast.level = if seed % 2 == 0 { Level::new() } else { Level::baseline() };
        let mut sample = || Vec::from_iter(controls.iter().map(|_| rng.random_range(-0.5..1.3)));
        let frames = Vec::from_iter((0..LANES + 3).map(|_| sample()));
        let loss_grads = random_vectors(rng, vertices.len() as u32);

        let column = |c: usize| Lanes(std::array::from_fn(|lane| frames[lane][c]));
        let lanes = Vec::from_iter((0..controls.len()).map(column));
        let mut objective = |first: usize, _: &TileVertices, grad_vertices: &mut TileVertices| {
            for (grad_vertex, grad) in grad_vertices.iter_mut().zip(&loss_grads[first..]) {
                *grad_vertex = grad.to_array().map(|value| Lanes([value; LANES]));
            }
        };
        let mut gradient = lanes.clone();
        // Run twice, since the second call reuses the first one's buffers.
        (0..2).for_each(|_| fast.gradient(&lanes, &mut objective, &mut gradient));

        assert_eq!(fast.poses(&frames).count(), frames.len());
        for (frame, posed) in fast.poses(&frames).enumerate() {
            let (mut values, mut pose) = ([0.0; 4], FacePose::default());
            controls.iter().zip(&frames[frame]).for_each(|(&c, &value)| values[c] = value);
            face.forward(&values, &mut pose);
            let mut grad_vertices = vec![Vec3::ZERO; pose.vertices().len()];
            assert_eq!(posed.len(), vertices.len());
            for ((&vertex, position), grad) in vertices.iter().zip(posed).zip(&loss_grads) {
                assert!(position.distance(pose.vertices()[vertex as usize]) < 2e-5, "seed {seed}");
                grad_vertices[vertex as usize] += grad;
            }
            face.backward(&mut pose, &grad_vertices, &mut values);
            for (&control, gradient) in controls.iter().zip(&gradient).filter(|_| frame < LANES) {
                assert!((gradient.0[frame] - values[control]).abs() < 1e-4, "seed {seed}");
            }
        }
    }
}
