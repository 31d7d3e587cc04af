use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::*;
use crate::FacePose;
use crate::test_rig::{random_face, random_points};

#[test]
fn points_and_gradients_match_the_plain_face_on_any_points_controls_and_instruction_set() {
    let cases: [(&[u32], &[usize]); 3] = [
        (&[0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11], &[0, 1, 2, 3]),
        (&[7, 0, 7, 3, 11, 2, 5], &[3, 2, 1]),
        (&[4], &[2, 0]),
    ];
    for (seed, (points, controls)) in (0..12).zip(cases.into_iter().cycle()) {
        let (face, rng) = (random_face(seed), &mut ChaCha8Rng::seed_from_u64(seed));
        let mut fast = FastFace::new(&FlatFace::new(&face, points, controls));
        fast.level = if seed % 2 == 0 { Level::new() } else { Level::baseline() };
        let mut draw = || Vec::from_iter(controls.iter().map(|_| rng.random_range(-0.5..1.3)));
        let frames = Vec::from_iter((0..LANES + 3).map(|_| draw()));
        let slopes = random_points(rng, points.len() as u32);

        let column = |c: usize| Lanes(std::array::from_fn(|lane| frames[lane][c]));
        let lanes = Vec::from_iter((0..controls.len()).map(column));
        let mut objective = |first: usize, _: &TilePoints, grad_points: &mut TilePoints| {
            for (grad_point, slope) in grad_points.iter_mut().zip(&slopes[first..]) {
                *grad_point = slope.to_array().map(|value| Lanes([value; LANES]));
            }
        };
        let mut found = lanes.clone();
        // Run twice, since the second call reuses the first one's buffers.
        (0..2).for_each(|_| fast.gradient(&lanes, &mut objective, &mut found));

        assert_eq!(fast.poses(&frames).count(), frames.len());
        for (frame, posed) in fast.poses(&frames).enumerate() {
            let (mut values, mut pose) = ([0.0; 4], FacePose::default());
            controls.iter().zip(&frames[frame]).for_each(|(&c, &value)| values[c] = value);
            face.forward(&values, &mut pose);
            let mut grad_points = vec![Vec3::ZERO; pose.points().len()];
            assert_eq!(posed.len(), points.len());
            for ((&point, vertex), slope) in points.iter().zip(posed).zip(&slopes) {
                assert!(vertex.distance(pose.points()[point as usize]) < 2e-5, "seed {seed}");
                grad_points[point as usize] += slope;
            }
            face.backward(&mut pose, &grad_points, &mut values);
            for (&control, found) in controls.iter().zip(&found).filter(|_| frame < LANES) {
                assert!((found.0[frame] - values[control]).abs() < 1e-4, "seed {seed}");
            }
        }
    }
}
