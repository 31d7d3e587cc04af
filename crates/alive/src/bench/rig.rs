//! The rig's kernel alone: controls to a loss on the points, and the gradient back.

use std::time::{Duration, Instant};

use alive_math::SurfacePoint;
use alive_retarget::{Outline, Region, SampledFace};
use alive_rig::Face;
use alive_synthetic::{METAHUMAN_POINTS, random_metahuman};
use alive_train::{ComputeDevice, LossBench, LossSettings, LossTables, Targets};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde::Serialize;

use crate::bench::BenchError;

const SCORED: usize = 14_120;
const FRAMES: usize = 120;
const MIN_REPEATS: usize = 3;
const MIN_TIME: Duration = Duration::from_secs(2);

#[derive(Debug, Serialize)]
pub struct RigFigures {
    pub device: String,
    pub points: usize,
    pub frames: usize,
    /// At the median of the repeats, after one that is not timed.
    pub frames_per_s: f64,
    pub repeats: usize,
}

pub fn time_rig(processor: &ComputeDevice) -> Result<RigFigures, BenchError> {
    let rig = random_metahuman(METAHUMAN_POINTS).subset(&Vec::from_iter(0..SCORED as u32));
    let (count, rng) = (rig.controls().len(), &mut ChaCha8Rng::seed_from_u64(1));
    let mut frame = |_| Vec::from_iter((0..count).map(|_| rng.random_range(0.01..1.0)));
    let [controls, tracked] = [(); 2].map(|()| Vec::from_iter((0..FRAMES).map(&mut frame)));

    let at = |point: u32| SurfacePoint { corners: [point; 3], weights: [1.0, 0.0, 0.0] };
    let mouth = Outline { upper: [at(0); 9], lower: [at(1); 9] };
    let addresses = (0..SCORED as u32).map(at).collect();
    let probe = SampledFace::new(Face::plain(rig), vec![Region::Cheeks; SCORED], mouth, addresses);
    let targets =
        Targets { points: probe.poses(&tracked).collect(), mouths: probe.mouths(&tracked) };
    let settings = LossSettings { points: SCORED, lips: 0.0, velocity: 0.5, lip_gap: 0.3 };
    let tables = LossTables::new(&probe, &Vec::from_iter(0..count), &settings);

    let mut bench = LossBench::new(&tables, processor, &targets, &controls)?;
    bench.gradient()?;
    let mut times = Vec::new();
    while times.len() < MIN_REPEATS || times.iter().sum::<Duration>() < MIN_TIME {
        let start = Instant::now();
        bench.gradient()?;
        times.push(start.elapsed());
    }
    times.sort();
    Ok(RigFigures {
        device: processor.to_string(),
        points: SCORED,
        frames: FRAMES,
        frames_per_s: FRAMES as f64 / times[times.len() / 2].as_secs_f64(),
        repeats: times.len(),
    })
}
