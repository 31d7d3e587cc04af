//! One training run. Its randomness depends only on its seed and the step, so it resumes exactly.

use std::f64::consts::PI;
use std::ops::Range;
use std::path::Path;

use alive_files::arrays::{NpzReader, NpzWriter};
use alive_lipsync::{Correction, read_weights, write_weights};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde::{Deserialize, Serialize};

use crate::batch::{Batch, Window};
use crate::cpu_learner::CpuLearner;
use crate::dropout::Dropout;
#[cfg(feature = "gpu")]
use crate::gpu::{BatchSize, GpuLearner};
use crate::learner::Learner;
use crate::optimiser::{State, Update, initial_state};
use crate::weights::{FlatNetwork, initial_weights};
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
    network: FlatNetwork,
    learner: Box<dyn Learner + 'a>,
    /// The correction with the best validation score so far.
    best: Correction,
    best_score: Option<f32>,
    history: Vec<ValidationPoint>,
}

impl<'a> TrainingSetup<'a> {
    fn window_stride(&self) -> usize {
        self.settings.window_rows + 2 * self.untrained.layout.network.context_rows()
    }

    fn learner(&self, state: State) -> Result<Box<dyn Learner + 'a>> {
        let (model, dropout) = (self.untrained, Dropout::new(self.settings.dropout));
        Ok(match self.device {
            ComputeDevice::Cpu => Box::new(CpuLearner::new(model, self.loss, dropout, state)),
            #[cfg(feature = "gpu")]
            ComputeDevice::Gpu(gpu) => {
                Box::new(GpuLearner::new(gpu, model, self.loss, dropout, self.batch_size(), state)?)
            }
        })
    }

    #[cfg(feature = "gpu")]
    fn batch_size(&self) -> BatchSize {
        let intervals = self.examples.iter().filter_map(|e| Some(e.times.get(1)? - e.times[0]));
        let rows_per_frame = intervals.fold(1.0, f64::min) * alive_speech::ROWS_PER_SECOND;
        let TrainSettings { batch_size, window_rows, .. } = *self.settings;
        BatchSize {
            rows: batch_size * self.window_stride(),
            typical_frames: batch_size * (window_rows as f64 / rows_per_frame).round() as usize,
            max_frames: batch_size * window_rows * crate::batch::MAX_FRAMES_PER_ROW,
        }
    }
}

impl<'a> Trainer<'a> {
    pub fn new(setup: TrainingSetup<'a>, seed: u32) -> Result<Self> {
        let layout = &setup.untrained.layout;
        let weights = match &setup.untrained.weights[..] {
            [] => initial_weights(layout, &mut ChaCha8Rng::seed_from_u64(seed.into())),
            weights => weights.into(),
        };
        let network = FlatNetwork::new(layout);
        Ok(Self {
            setup,
            seed,
            learner: setup.learner(initial_state(network.flatten(&weights)))?,
            network,
            best: Correction { weights, ..setup.untrained.clone() },
            best_score: None,
            history: Vec::new(),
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
            for step in first..steps.end.min(first + MAX_QUEUED_STEPS) {
                let update = Update::new(step, self.learning_rate(step), weight_decay);
                self.learner.step(&self.draw_batch(examples, augmented, step), update);
                after_step();
            }
            loss_mm += self.learner.take_loss()? / steps.len() as f32;
        }
        Ok(loss_mm)
    }

    fn learning_rate(&self, step: usize) -> f32 {
        let progress = (step as f64 + 0.5) / self.setup.settings.steps as f64;
        let factor = (progress / WARM_UP_FRACTION).min((1.0 + (PI * progress).cos()) / 2.0);
        (self.setup.settings.learning_rate * factor) as f32
    }

    fn draw_batch<'e>(
        &self,
        examples: &'e [TrainingExample<'e>],
        augmented: &'e [TrainingExample<'e>],
        step: usize,
    ) -> Batch<'e> {
        let settings = self.setup.settings;
        let mut rng = ChaCha8Rng::seed_from_u64(self.seed.into());
        rng.set_stream(step as u64 + 1);
        let draw = |_| {
            let is_augmented = !augmented.is_empty() && rng.random_bool(settings.augmented_share);
            let pool = if is_augmented { augmented } else { examples };
            Window::draw(pool, settings.window_rows, &mut rng)
        };
        Batch {
            windows: (0..settings.batch_size).map(draw).collect(),
            key: rng.random(),
            window_stride: self.setup.window_stride(),
            input_dropout: Dropout::new(settings.input_dropout),
        }
    }

    pub fn current_correction(&self) -> Result<Correction> {
        let [weights, ..] = self.learner.state()?;
        Ok(Correction { weights: self.network.unflatten(&weights), ..self.setup.untrained.clone() })
    }

    pub fn save(&self, path: &Path) -> Result<()> {
        let history: Vec<_> =
            self.history.iter().map(|p| [p.step as f32, p.loss_mm, p.validation]).collect();
        let mut file = NpzWriter::create(path)?;
        for (name, values) in STATE_ARRAYS.into_iter().zip(self.learner.state()?) {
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
        let size = [Some(self.network.weight_count())];
        let [weights, mean, square] = STATE_ARRAYS.map(|name| file.flat::<f32>(name, &size));
        let state = [weights?, mean?, square?];
        let best = read_weights(&mut file, "best_", &self.best.layout)?;
        let history =
            file.triples("history")?.into_iter().map(|[step, loss_mm, validation]: [f32; 3]| {
                ValidationPoint { step: step as usize, loss_mm, validation }
            });
        (self.history, self.best_score) = (history.collect(), None);
        self.best.weights = best;
        self.learner.set_state(state);
        Ok(())
    }
}

#[cfg(test)]
mod tests;
