//! Times a training step at the default settings, on random speech features and a random rig.

use std::time::Instant;

use alive_lipsync::{Correction, Layout, Output};
use alive_math::SurfacePoint;
use alive_project::Settings;
use alive_retarget::{Outline, Region, SampledFace};
use alive_rig::{BlendShape, Control, ExtraShapes, Face, MeshPart, Rig, RigParts};
use alive_speech::{SegmentedFeatures, SpeechFeatures};
use alive_train::{
    ComputeDevice, LossTables, Targets, Trainer, TrainingExample, TrainingSetup, peak_flops,
};
use anyhow::Result;
use glam::Vec3;
use ndarray::Array2;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde::Serialize;

/// These sizes are those of the default driver and of an ARKit rig. `tools/torch_step.py` has the same.
const FEATURES: usize = 1152;
const CONTROLS: usize = 52;
const FPS: usize = 25;
const SECONDS: usize = 600;
const MIN_SECONDS: f64 = 3.0;

#[derive(Debug, Serialize)]
pub struct StepTiming {
    pub device: String,
    /// The elapsed time divided by the steps of all the seeds, which train side by side.
    pub step_ms: f64,
    /// The arithmetic of the network's matrix products in a step, in billions of operations.
    pub step_gflop: f64,
    /// On the CPU, the most that the cores can do in a second.
    pub peak_gflops: Option<f64>,
    /// On a GPU, the kernels launched and the bytes uploaded in a step.
    pub launches: Option<usize>,
    pub uploaded_bytes: Option<usize>,
}

pub fn time_step(device: &ComputeDevice) -> Result<StepTiming> {
    let (settings, rng) = (Settings::default(), &mut ChaCha8Rng::seed_from_u64(1));
    let face = random_face(&settings, rng)?;
    let mut table = |rows, columns| Array2::from_shape_simple_fn((rows, columns), || rng.random());
    let (features, curves) = (table(50 * SECONDS, FEATURES), table(50 * SECONDS, CONTROLS));
    let truth = Vec::from_iter(table(FPS * SECONDS, CONTROLS).outer_iter().map(|row| row.to_vec()));
    let speech = SegmentedFeatures::unsegmented(SpeechFeatures {
        features,
        curves,
        seconds: SECONDS as f64,
    });
    let targets = Targets { points: face.poses(&truth).collect(), mouths: face.mouths(&truth) };
    let times = Vec::from_iter((0..truth.len()).map(|frame| (frame as f64 + 0.25) / FPS as f64));
    let examples = &TrainingExample::per_utterance(&speech, &times, &targets, 0);

    let untrained = &untrained(&settings, face.face.rig().controls());
    let loss = &LossTables::new(&face, &untrained.driven, &settings.loss);
    let setup = TrainingSetup {
        untrained,
        examples,
        augmented: &[],
        loss,
        settings: &settings.train,
        device,
    };
    let trainers = settings.train.seeds.iter().map(|&seed| Trainer::new(setup, seed));
    let mut trainers = trainers.collect::<Result<Vec<_>, _>>()?;
    let mut train = |steps: usize| -> Result<f64> {
        let start = Instant::now();
        std::thread::scope(|scope| {
            let runs = trainers.iter_mut().map(|trainer| {
                scope.spawn(move || trainer.train_on(examples, &[], 0..steps, || ()).map(drop))
            });
            Vec::from_iter(runs).into_iter().try_for_each(|run| run.join().expect("no run panics"))
        })?;
        Ok(start.elapsed().as_secs_f64())
    };
    // The first step compiles the kernels and allocates the buffers.
    train(1)?;
    let mut steps = 1;
    let (before, seconds) = loop {
        match (device.launches_and_uploads(), train(steps)?) {
            (before, seconds) if seconds >= MIN_SECONDS => break (before, seconds),
            _ => steps *= 2,
        }
    };
    let all_steps = steps * settings.train.seeds.len();
    let counts = device.launches_and_uploads().zip(before);
    let per_step = |n: usize| counts.map(|(after, before)| (after[n] - before[n]) / all_steps);
    Ok(StepTiming {
        device: device.to_string(),
        step_ms: 1000.0 * seconds / all_steps as f64,
        step_gflop: network_operations(&settings) as f64 / 1e9,
        peak_gflops: counts.is_none().then(|| peak_flops() / 1e9),
        launches: per_step(0),
        uploaded_bytes: per_step(1),
    })
}

/// Each layer has three products of one size, but the first needs no gradient of its input.
fn network_operations(Settings { network, train, .. }: &Settings) -> usize {
    let (width, mut rows) = (network.width, train.window_rows + 2 * network.context_rows());
    let mut terms = 2 * rows * (FEATURES + CONTROLS) * width;
    for dilation in &network.dilations {
        rows -= 2 * dilation;
        terms += 3 * rows * 3 * width * width;
    }
    2 * train.batch_size * (terms + 3 * rows * width * CONTROLS)
}

fn untrained(settings: &Settings, controls: &[Control]) -> Correction {
    let names = Vec::from_iter(controls.iter().map(|control| control.name.as_str()));
    let output = |control| Output { scale: 0.1, ..Output::pass_through(control, &names) };
    let layout = Layout {
        network: settings.network.clone(),
        outputs: controls.iter().map(output).collect(),
        input_means: vec![0.5; FEATURES + CONTROLS],
        input_stds: vec![0.3; FEATURES + CONTROLS],
        rest: vec![0.0; CONTROLS],
        mouth: None,
    };
    let driven = (0..CONTROLS).collect();
    Correction { layout, weights: Vec::new(), controls: controls.into(), driven }
}

/// Makes a face whose shapes, extra ones included, each move every vertex.
fn random_face(settings: &Settings, rng: &mut ChaCha8Rng) -> Result<SampledFace> {
    let (vertices, count) = (settings.loss.points, settings.shapes.count);
    let mix =
        (0..count).map(|_| (0..CONTROLS).map(|_| rng.random_range(-0.1..0.1)).collect()).collect();
    let mut offsets =
        || Vec::from_iter((0..vertices).map(|_| 0.001 * Vec3::from_array(rng.random())));
    let all = Vec::from_iter(0..vertices as u32);
    let shape = |input| BlendShape { input, vertices: all.clone(), offsets: offsets() };
    let rig = Rig::new(RigParts {
        controls: (0..CONTROLS).map(|n| Control::unit(format!("control{n}"))).collect(),
        meshes: vec![MeshPart { name: "face".into(), vertices: vertices as u32 }],
        shapes: (0..CONTROLS as u32).map(shape).collect(),
        positions: offsets(),
        colours: vec![[0; 3]; vertices],
        skin: vec![vec![]; vertices],
        ..Default::default()
    })?;
    let extra = ExtraShapes {
        controls: (0..CONTROLS as u32).collect(),
        ranges: vec![(0.0, 1.0); CONTROLS],
        mix,
        shapes: (0..count).map(|_| offsets()).collect(),
        constant: offsets(),
    };
    let on_vertex = |&vertex: &u32| SurfacePoint { corners: [vertex; 3], weights: [1.0, 0.0, 0.0] };
    let mouth = Outline { upper: [on_vertex(&0); 9], lower: [on_vertex(&1); 9] };
    let samples = all.iter().map(on_vertex).collect();
    Ok(SampledFace::new(Face::new(rig, extra)?, vec![Region::Lips; vertices], mouth, samples))
}
