//! One training run. Its randomness depends only on its seed and the step, so it resumes exactly.

use std::f64::consts::PI;
use std::ops::Range;
use std::path::Path;

use alive_files::arrays::{NpzReader, NpzWriter};
use alive_lipsync::{Correction, read_weights, write_weights};
use alive_speech::ROWS_PER_SECOND;
use burn::tensor::{Device, Tensor};
use ndarray::Array2;
use rand::{Rng, RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde::{Deserialize, Serialize};

use crate::batch::{Head, Window};
use crate::network::{Network, initial_weights};
use crate::optimiser::{Optimiser, initial_state};
use crate::tensors::{read_back, tensor};
use crate::{ComputeDevice, LossTables, Result, TrainError, TrainingExample};

const WARM_UP_FRACTION: f64 = 0.03;
/// The maximum number of steps queued on a GPU. More would only fill memory with batches.
const MAX_QUEUED_STEPS: usize = 25;
const STATE_ARRAYS: [&str; 3] = ["weights", "mean_gradient", "mean_square_gradient"];

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TrainSettings {
    pub seeds: Vec<u32>,
    pub steps: usize,
    pub validate_every: usize,
    #[serde(rename = "windows")]
    pub batch_size: usize,
    pub window_rows: usize,
    pub learning_rate: f64,
    pub weight_decay: f32,
    pub dropout: f32,
    pub input_dropout: f32,
    #[serde(rename = "rehearsed_share")]
    pub augmented_share: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct ValidationPoint {
    pub step: usize,
    /// The mean training loss since the previous validation, in millimetres.
    pub loss_mm: f32,
    /// The validation score. Higher is better.
    pub validation: f32,
}

/// The inputs that the runs of all seeds share.
#[derive(Clone, Copy)]
pub struct TrainingSetup<'a> {
    /// If it has weights, every run starts from them.
    pub untrained: &'a Correction,
    /// There must be at least one example.
    pub examples: &'a [TrainingExample<'a>],
    /// The same video frames as `examples`, with augmented audio.
    pub augmented: &'a [TrainingExample<'a>],
    /// The loss tables for the controls that `untrained` drives.
    pub loss: &'a LossTables,
    pub settings: &'a TrainSettings,
    pub device: &'a ComputeDevice,
}

pub struct Trainer<'a> {
    setup: TrainingSetup<'a>,
    seed: u32,
    device: Device,
    head: Head<'a>,
    optimiser: Optimiser,
    /// The correction with the best validation score so far.
    best: Correction,
    best_score: Option<f32>,
    history: Vec<ValidationPoint>,
}

impl TrainingSetup<'_> {
    fn typical_frames(&self) -> usize {
        let intervals = self.examples.iter().filter_map(|e| Some(e.times.get(1)? - e.times[0]));
        let rows_per_frame = intervals.fold(1.0, f64::min) * ROWS_PER_SECOND;
        let TrainSettings { batch_size, window_rows, .. } = *self.settings;
        batch_size * (window_rows as f64 / rows_per_frame).round() as usize
    }

    #[cfg(feature = "gpu")]
    fn largest_tensor(&self) -> usize {
        let layout = &self.untrained.layout;
        let rows = self.settings.window_rows + 2 * layout.network.context_rows();
        let widest = layout.weight_sizes().into_iter().map(|(m, n)| m.max(n)).max();
        let weights = layout.weight_sizes().into_iter().map(|(m, n)| m * n).sum();
        let interpolated = 2 * self.typical_frames() * layout.outputs.len();
        (self.settings.batch_size * rows * widest.unwrap_or(0)).max(weights).max(interpolated)
    }
}

impl<'a> Trainer<'a> {
    pub fn new(setup: TrainingSetup<'a>, seed: u32) -> Result<Self> {
        let (layout, device) = (&setup.untrained.layout, setup.device.burn_device());
        #[cfg(feature = "gpu")]
        if let ComputeDevice::Gpu(gpu) = setup.device {
            gpu.check_buffer_size("the network", setup.largest_tensor())?;
        }
        let rng = &mut ChaCha8Rng::seed_from_u64(seed.into());
        let weights = match &setup.untrained.weights[..] {
            [] => initial_weights(layout, rng),
            weights => weights.into(),
        };
        let state = initial_state(weights.iter().flatten().copied().collect());
        let face_loss = setup.device.loss(setup.loss, setup.typical_frames())?;
        Ok(Self {
            setup,
            seed,
            head: Head::new(setup.untrained, setup.loss, face_loss, &device),
            optimiser: Optimiser::new(state, &device),
            best: Correction { weights, ..setup.untrained.clone() },
            best_score: None,
            history: Vec::new(),
            device,
        })
    }

    pub fn steps_done(&self) -> usize {
        self.history.last().map_or(0, |point| point.step)
    }

    pub fn result(&self) -> (&Correction, &[ValidationPoint]) {
        (&self.best, &self.history)
    }

    /// Trains until the next validation. A higher score from `validate` is better.
    pub fn advance<E: From<TrainError>>(
        &mut self,
        after_step: impl Fn(),
        validate: impl Fn(&Correction) -> Result<f32, E>,
    ) -> Result<(), E> {
        let TrainingSetup { examples, augmented, settings, .. } = self.setup;
        let done = self.steps_done();
        let steps = done..settings.steps.min(done + settings.validate_every);
        let loss_mm = self.train_on(examples, augmented, steps.clone(), after_step)?;
        let current = self.current_correction()?;
        let validation = validate(&current)?;
        // The start competes too, so training never makes a model worse on validation.
        let mut best_score = self.best_score.map_or_else(|| validate(&self.best), Ok)?;
        if validation >= best_score {
            (self.best, best_score) = (current, validation);
        }
        self.best_score = Some(best_score);
        self.history.push(ValidationPoint { step: steps.end, loss_mm, validation });
        Ok(())
    }

    /// Takes these steps on any examples, and returns their mean loss in millimetres.
    pub fn train_on(
        &mut self,
        examples: &[TrainingExample],
        augmented: &[TrainingExample],
        steps: Range<usize>,
        after_step: impl Fn(),
    ) -> Result<f32> {
        let (mut loss_mm, weight_decay) = (0.0, self.setup.settings.weight_decay);
        for first in steps.clone().step_by(MAX_QUEUED_STEPS) {
            let mut sum = Tensor::<1>::zeros([1], &self.device);
            for step in first..steps.end.min(first + MAX_QUEUED_STEPS) {
                let (loss, gradient) = self.loss_and_gradient(examples, augmented, step);
                self.optimiser.step(step, gradient, self.learning_rate(step), weight_decay);
                sum = sum + loss;
                after_step();
            }
            loss_mm += read_back(sum)?[0] / steps.len() as f32;
        }
        Ok(loss_mm)
    }

    fn learning_rate(&self, step: usize) -> f32 {
        let progress = (step as f64 + 0.5) / self.setup.settings.steps as f64;
        let factor = (progress / WARM_UP_FRACTION).min((1.0 + (PI * progress).cos()) / 2.0);
        (self.setup.settings.learning_rate * factor) as f32
    }

    /// Draws the batch for this step, and returns its loss and the gradient of all the weights.
    fn loss_and_gradient<'e>(
        &mut self,
        examples: &'e [TrainingExample<'e>],
        augmented: &'e [TrainingExample<'e>],
        step: usize,
    ) -> (Tensor<1>, Tensor<1>) {
        let TrainingSetup { untrained, settings, .. } = self.setup;
        let mut rng = ChaCha8Rng::seed_from_u64(self.seed.into());
        rng.set_stream(step as u64 + 1);
        let draw = |_| {
            let is_augmented = !augmented.is_empty() && rng.random_bool(settings.augmented_share);
            let pool = if is_augmented { augmented } else { examples };
            Window::draw(pool, settings.window_rows, &mut rng)
        };
        let windows = Vec::from_iter((0..settings.batch_size).map(draw));
        let (mut input, columns) = (Vec::new(), untrained.layout.input_means.len());
        let append = |w: &Window| untrained.append_input(w.example.features, &w.rows, &mut input);
        windows.iter().for_each(append);
        let size = [windows.len(), input.len() / windows.len() / columns, columns];
        let input = tensor(input, size, &self.device);
        let input = Tensor::from_inner(apply_dropout(input, settings.input_dropout, &mut rng));
        let network = Network::trainable(&self.optimiser.weights, &untrained.layout.weight_sizes());
        let dropout = |tensor| apply_dropout(tensor, settings.dropout, &mut rng);
        let residuals = network.forward(input, &untrained.layout.network.dilations, dropout);
        let loss = self.head.loss(&windows, residuals);
        (loss.mean_mm, network.gradient(loss.surrogate))
    }

    pub fn current_correction(&self) -> Result<Correction> {
        let mut flat = read_back(self.optimiser.weights.clone())?.into_iter();
        let matrix = |size| Array2::from_shape_simple_fn(size, || flat.next().unwrap_or(f32::NAN));
        let weights = self.best.layout.weight_sizes().into_iter().map(matrix).collect();
        Ok(Correction { weights, ..self.setup.untrained.clone() })
    }

    pub fn save(&self, path: &Path) -> Result<()> {
        let history: Vec<_> =
            self.history.iter().map(|p| [p.step as f32, p.loss_mm, p.validation]).collect();
        let mut file = NpzWriter::create(path)?;
        for (name, values) in STATE_ARRAYS.into_iter().zip(self.optimiser.state()?) {
            file.list(name, &values)?;
        }
        write_weights(&mut file, "best_", &self.best.weights)?;
        file.triples("history", &history)?;
        Ok(file.finish()?)
    }

    /// Restores a saved state of the same run, which may come from another device.
    /// An error leaves the trainer unchanged.
    pub fn resume(&mut self, path: &Path) -> Result<()> {
        let mut file = NpzReader::open(path)?;
        let size = [Some(self.optimiser.weights.dims()[0])];
        let [weights, mean, square] = STATE_ARRAYS.map(|name| file.flat::<f32>(name, &size));
        let state = [weights?, mean?, square?];
        let best = read_weights(&mut file, "best_", &self.best.layout)?;
        let history =
            file.triples("history")?.into_iter().map(|[step, loss_mm, validation]: [f32; 3]| {
                ValidationPoint { step: step as usize, loss_mm, validation }
            });
        (self.history, self.best_score) = (history.collect(), None);
        (self.optimiser, self.best.weights) = (Optimiser::new(state, &self.device), best);
        Ok(())
    }
}

/// burn's dropout uses a process-wide generator, which would make parallel runs irreproducible.
fn apply_dropout(input: Tensor<3>, rate: f32, rng: &mut ChaCha8Rng) -> Tensor<3> {
    let threshold = (rate * 256.0) as u8;
    let scale = 256.0 / (256.0 - f32::from(threshold));
    let mut draws = vec![0u8; input.dims().iter().product()];
    rng.fill_bytes(&mut draws);
    let mask = draws.iter().map(|&draw| if draw < threshold { 0.0 } else { scale }).collect();
    let mask = tensor(mask, input.dims(), &input.device());
    input * mask
}

#[cfg(test)]
mod tests;
