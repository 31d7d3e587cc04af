//! Times the rig's kernel: the forward pass from controls to a vertex loss, and the backward pass.

use std::time::{Duration, Instant};

use alive_math::SurfacePoint;
use alive_retarget::{Outline, Region, SampledFace};
use alive_rig::Face;
use alive_synthetic::{METAHUMAN_VERTICES, random_metahuman};
use alive_train::{ComputeDevice, LossBench, LossSettings, LossTables, Targets};
use anyhow::Result;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde::Serialize;

const SCORED_VERTICES: usize = 14_120;
const FRAMES: usize = 120;
const MIN_REPEATS: usize = 3;
const MIN_TIME: Duration = Duration::from_secs(2);

#[derive(Debug, Serialize)]
pub struct RigTiming {
    pub device: String,
    #[serde(rename = "points")]
    pub vertices: usize,
    pub frames: usize,
    /// The median speed over the repeats, after one untimed warm-up.
    pub frames_per_s: f64,
    pub repeats: usize,
}

pub fn time_rig(device: &ComputeDevice) -> Result<RigTiming> {
    let rig =
        random_metahuman(METAHUMAN_VERTICES).subset(&Vec::from_iter(0..SCORED_VERTICES as u32));
    let (count, rng) = (rig.controls().len(), &mut ChaCha8Rng::seed_from_u64(1));
    let mut frame = |_| Vec::from_iter((0..count).map(|_| rng.random_range(0.01..1.0)));
    let [controls, truth] = [(); 2].map(|()| Vec::from_iter((0..FRAMES).map(&mut frame)));

    let on_vertex = |vertex: u32| SurfacePoint { corners: [vertex; 3], weights: [1.0, 0.0, 0.0] };
    let mouth = Outline { upper: [on_vertex(0); 9], lower: [on_vertex(1); 9] };
    let samples = (0..SCORED_VERTICES as u32).map(on_vertex).collect();
    let face =
        SampledFace::new(Face::plain(rig), vec![Region::Cheeks; SCORED_VERTICES], mouth, samples);
    let targets = Targets { points: face.poses(&truth).collect(), mouths: face.mouths(&truth) };
    let settings = LossSettings {
        points: SCORED_VERTICES,
        lips: 0.0,
        velocity: 0.5,
        lip_gap: 0.3,
        jaw: 0.0,
        effort: 0.0,
    };
    let tables = LossTables::new(&face, &Vec::from_iter(0..count), &settings);

    let mut bench = LossBench::new(&tables, device, &targets, &controls)?;
    bench.gradient()?;
    let mut times = Vec::new();
    while times.len() < MIN_REPEATS || times.iter().sum::<Duration>() < MIN_TIME {
        let start = Instant::now();
        bench.gradient()?;
        times.push(start.elapsed());
    }
    times.sort();
    Ok(RigTiming {
        device: device.to_string(),
        vertices: SCORED_VERTICES,
        frames: FRAMES,
        frames_per_s: FRAMES as f64 / times[times.len() / 2].as_secs_f64(),
        repeats: times.len(),
    })
}
