use alive_math::SurfacePoint;
use alive_rig::{ExtraShapes, Face};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::plain::plain_loss;
use super::*;
use crate::test_face::{LOSS, assert_close, lips, targets};
use crate::{ComputeDevice, LossBench};

/// Makes a 200-vertex face with a MetaHuman's joints and correctives, plus two extra shapes.
fn large_face(rng: &mut ChaCha8Rng) -> SampledFace {
    let rig = alive_synthetic::random_metahuman(200);
    let mut shape = || {
        let offset = |_| Vec3::from_array([(); 3].map(|()| rng.random_range(-0.01..0.01)));
        Vec::from_iter((0..200).map(offset))
    };
    let extra = ExtraShapes {
        controls: vec![1, 7, 9],
        ranges: vec![(0.0, 0.5), (0.0, 1.0), (0.2, 0.6)],
        mix: vec![vec![0.5, -1.0, 0.2], vec![1.5, 0.3, -0.7]],
        shapes: vec![shape(), shape()],
        constant: shape(),
    };
    let at = |point: usize| SurfacePoint {
        corners: [0, 1, 2].map(|c| point as u32 + c),
        weights: [0.5, 0.3, 0.2],
    };
    let mouth =
        Outline { upper: std::array::from_fn(at), lower: std::array::from_fn(|s| at(180 + s)) };
    let regions = (0..191).map(|point| Region::ALL[point % 5]).collect();
    SampledFace::new(Face::new(rig, extra).unwrap(), regions, mouth, vec![at(0); 191])
}

/// Uses frame ranges that end both inside blocks and on their edges.
fn assert_matches_plain_loss(device: &ComputeDevice, typical_frames: usize) {
    let rng = &mut ChaCha8Rng::seed_from_u64(1);
    let sampled = large_face(rng);
    let count = sampled.face.rig().controls().len();
    let driven = Vec::from_iter((0..count).filter(|control| control % 9 != 0));
    let mut draw = |_| {
        let mut values = vec![0.0; count];
        driven.iter().for_each(|&control| values[control] = rng.random_range(-0.1..1.1));
        values
    };
    let [controls, tracked] = [(); 2].map(|()| Vec::from_iter((0..38).map(&mut draw)));
    let mut points = Vec::from_iter(sampled.poses(&tracked));
    let mouths = sampled.mouths(&tracked);
    points.iter_mut().for_each(|frame| frame.truncate(sampled.scored_count()));
    let targets = Targets { points, mouths };
    let tables = LossTables::new(&sampled, &driven, &LOSS);

    for ranges in [&[0..15, 15..16, 16..38][..], &[3..20, 5..6], &[0..0, 2..3]] {
        let frames = Vec::from_iter(ranges.iter().flat_map(|range| targets.frames(range.clone())));
        let controls = &controls[..frames.len()];
        let (total, gradient) = plain_loss(&sampled, &LOSS, &frames, controls);
        let select_driven = |rows: &[Vec<f32>]| {
            Vec::from_iter(rows.iter().flat_map(|row| driven.iter().map(|&control| row[control])))
        };
        let values = select_driven(controls);
        let bench = LossBench::for_frames(&tables, device, &frames, values, typical_frames);
        let mut bench = bench.unwrap();
        assert_close(&bench.gradient().unwrap(), &select_driven(&gradient), 5e-5);
        assert_close(&[bench.loss_mm().unwrap()], &[total], 5e-5);
    }
}

#[test]
fn the_cpu_agrees_with_the_plain_loss() {
    assert_matches_plain_loss(&ComputeDevice::Cpu, 38);
}

#[test]
#[cfg(feature = "gpu")]
#[ignore = "needs a GPU, or Mesa's software Vulkan driver"]
fn gpu_agrees_with_the_plain_loss() {
    // The batch fits in one block at first, and then needs several.
    for typical_frames in [38, 16] {
        assert_matches_plain_loss(&crate::test_face::gpu(), typical_frames);
    }
}

#[test]
#[cfg(feature = "gpu")]
#[ignore = "needs a GPU, or Mesa's software Vulkan driver"]
fn gpu_with_small_buffers_takes_a_batch_in_blocks_or_refuses_it() {
    let ComputeDevice::Gpu(gpu) = crate::test_face::gpu() else { unreachable!() };
    let with = |buffer_bytes| ComputeDevice::Gpu(crate::gpu::Gpu { buffer_bytes, ..gpu.clone() });
    let sampled = lips();
    let tables = LossTables::new(&sampled, &[0, 1, 2], &LOSS);
    let jaw = Vec::from_iter((0..30).map(|frame| (frame as f32).sin().abs()));
    let (targets, controls) = (targets(&sampled, &jaw), vec![vec![0.3, 0.2, 0.1]; 30]);
    let frames = Vec::from_iter(targets.frames(0..30));
    let gradient = |device| LossBench::new(&tables, &device, &targets, &controls)?.gradient();
    // This is just enough for the 3×4 float transforms of 21 vertices in 8 frames.
    let min_bytes = 21 * 12 * 8 * 4;
    let expected = plain_loss(&sampled, &LOSS, &frames, &controls).1.concat();
    assert_close(&gradient(with(min_bytes)).unwrap(), &expected, 5e-5);
    assert!(matches!(gradient(with(min_bytes - 1)), Err(crate::TrainError::TooLargeForGpu { .. })));
}

#[test]
fn the_plain_gradient_matches_finite_differences() {
    let sampled = lips();
    let targets = targets(&sampled, &[0.9, 0.02, 0.5, 0.3]);
    let frames = Vec::from_iter(targets.frames(1..4));
    let controls = vec![vec![0.3, 0.4, 0.1], vec![0.7, 0.1, 0.2], vec![0.1, 0.8, 0.6]];
    let (_, gradient) = plain_loss(&sampled, &LOSS, &frames, &controls);
    for (frame, control) in (0..3).flat_map(|frame| (0..3).map(move |control| (frame, control))) {
        let loss_at = |step: f32| {
            let mut controls = controls.clone();
            controls[frame][control] += step;
            plain_loss(&sampled, &LOSS, &frames, &controls).0
        };
        let expected = (loss_at(2e-3) - loss_at(-2e-3)) / 4e-3;
        assert!((gradient[frame][control] - expected).abs() < 0.02, "{gradient:?} for {expected}");
    }
}

#[test]
fn crossed_lips_cost_as_much_as_lips_left_open() {
    let sampled = lips();
    let shut = targets(&sampled, &[0.0]);
    let frames = Vec::from_iter(shut.frames(0..1));
    let cost = |lip_gap: f32, jaw: f32| {
        plain_loss(&sampled, &LossSettings { lip_gap, ..LOSS }, &frames, &[vec![jaw, 0.0, 0.0]]).0
    };
    let [open, crossed] = [0.2, -0.2].map(|jaw| cost(1.0, jaw) - cost(0.0, jaw));
    assert!(open > 2.0 && (open - crossed).abs() < 1e-3, "{open} {crossed}");
}

#[test]
fn a_tiny_tracked_gap_becomes_a_closed_target() {
    let gaps = [-1.0, 0.8, 1.5, 2.0, 9.0].map(|mm| target_gap(mm / MM_PER_METRE) * MM_PER_METRE);
    assert_close(&gaps, &[0.0, 0.0, 1.0, 2.0, 9.0], 1e-5);
}
