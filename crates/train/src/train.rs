//! One training run. Its randomness depends only on its seed and the step, so it resumes exactly.

use std::f64::consts::PI;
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
use crate::network::{Network, first_weights};
use crate::optimiser::Optimiser;
use crate::tensors::{tensor, values};
use crate::{ComputeDevice, LossTables, TrainError, TrainingExample};

const WARM_UP_SHARE: f64 = 0.03;
/// Steps that a GPU may fall behind by. More would only fill memory with waiting batches.
const STEPS_AHEAD: usize = 25;
const STATE_ARRAYS: [&str; 3] = ["weights", "mean_gradient", "mean_square_gradient"];

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TrainSettings {
    pub seeds: Vec<u32>,
    pub steps: usize,
    pub validate_every: usize,
    pub windows: usize,
    pub window_rows: usize,
    pub learning_rate: f64,
    pub weight_decay: f32,
    pub dropout: f32,
    pub input_dropout: f32,
    pub rehearsed_share: f64,
}

/// How a run stood at one of its validations.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct ValidationPoint {
    pub step: usize,
    /// Mean training loss since the milestone before, in millimetres.
    pub loss_mm: f32,
    pub validation: f32,
}

/// All that the runs of one training share.
#[derive(Clone, Copy)]
pub struct TrainingSetup<'a> {
    pub untrained: &'a Correction,
    /// At least one.
    pub lessons: &'a [TrainingExample<'a>],
    /// The same frames with their sound altered.
    pub rehearsed: &'a [TrainingExample<'a>],
    /// For the controls that `untrained` drives.
    pub loss: &'a LossTables,
    pub settings: &'a TrainSettings,
    pub processor: &'a ComputeDevice,
}

pub struct Trainer<'a> {
    course: TrainingSetup<'a>,
    seed: u32,
    device: Device,
    head: Head<'a>,
    optimiser: Optimiser,
    /// With the weights that did best on validation.
    best: Correction,
    history: Vec<ValidationPoint>,
}

impl TrainingSetup<'_> {
    fn usual_frames(&self) -> usize {
        let steps = self.lessons.iter().filter_map(|l| Some(l.times.get(1)? - l.times[0]));
        let rows_of_a_frame = steps.fold(1.0, f64::min) * ROWS_PER_SECOND;
        self.settings.windows
            * (self.settings.window_rows as f64 / rows_of_a_frame).round() as usize
    }

    #[cfg(feature = "gpu")]
    fn largest_tensor(&self) -> usize {
        let layout = &self.untrained.layout;
        let rows = self.settings.window_rows + 2 * layout.network.context_rows();
        let widest = layout.weight_sizes().into_iter().map(|(from, to)| from.max(to)).max();
        let weights = layout.weight_sizes().into_iter().map(|(from, to)| from * to).sum();
        let at_frames = 2 * self.usual_frames() * layout.outputs.len();
        (self.settings.windows * rows * widest.unwrap_or(0)).max(weights).max(at_frames)
    }
}

impl<'a> Trainer<'a> {
    pub fn new(course: TrainingSetup<'a>, seed: u32) -> Result<Self, TrainError> {
        let (layout, device) = (&course.untrained.layout, course.processor.device());
        #[cfg(feature = "gpu")]
        if let ComputeDevice::Gpu(gpu) = course.processor {
            gpu.check_room("the network", course.largest_tensor())?;
        }
        let rng = &mut ChaCha8Rng::seed_from_u64(seed.into());
        let weights = first_weights(layout, rng);
        let state = Optimiser::first_state(weights.iter().flatten().copied().collect());
        let face = course.processor.loss(course.loss, course.usual_frames())?;
        Ok(Self {
            course,
            seed,
            head: Head::new(course.untrained, face, &device),
            optimiser: Optimiser::new(state, &device),
            best: Correction { weights, ..course.untrained.clone() },
            history: Vec::new(),
            device,
        })
    }

    pub fn steps_done(&self) -> usize {
        self.history.last().map_or(0, |milestone| milestone.step)
    }

    /// The correction that did best on validation, and every validation so far.
    pub fn result(&self) -> (&Correction, &[ValidationPoint]) {
        (&self.best, &self.history)
    }

    /// Trains up to the next validation, for which a higher `validate` is better.
    pub fn advance<E: From<TrainError>>(
        &mut self,
        after_step: impl Fn(),
        validate: impl Fn(&Correction) -> Result<f32, E>,
    ) -> Result<(), E> {
        let TrainSettings { steps, validate_every, .. } = *self.course.settings;
        let steps = self.steps_done()..steps.min(self.steps_done() + validate_every);
        let mut loss_mm = 0.0;
        for first in steps.clone().step_by(STEPS_AHEAD) {
            let mut sum = Tensor::<1>::zeros([1], &self.device);
            for step in first..steps.end.min(first + STEPS_AHEAD) {
                let (loss, gradient) = self.loss_and_gradient(step);
                let decay = self.course.settings.weight_decay;
                self.optimiser.step(step, gradient, self.learning_rate(step), decay);
                sum = sum + loss;
                after_step();
            }
            loss_mm += values(sum)?[0] / steps.len() as f32;
        }
        let now = self.correction()?;
        let validation = validate(&now)?;
        if validation.is_finite()
            && !self.history.iter().any(|earlier| earlier.validation >= validation)
        {
            self.best = now;
        }
        self.history.push(ValidationPoint { step: steps.end, loss_mm, validation });
        Ok(())
    }

    fn learning_rate(&self, step: usize) -> f32 {
        let done = (step as f64 + 0.5) / self.course.settings.steps as f64;
        let share = (done / WARM_UP_SHARE).min((1.0 + (PI * done).cos()) / 2.0);
        (self.course.settings.learning_rate * share) as f32
    }

    /// Of the batch that is drawn for this step, by all the weights.
    fn loss_and_gradient(&mut self, step: usize) -> (Tensor<1>, Tensor<1>) {
        let TrainingSetup { untrained, lessons, rehearsed, settings, .. } = self.course;
        let mut rng = ChaCha8Rng::seed_from_u64(self.seed.into());
        rng.set_stream(step as u64 + 1);
        let draw = |_| {
            let is_rehearsed = !rehearsed.is_empty() && rng.random_bool(settings.rehearsed_share);
            Window::draw(
                if is_rehearsed { rehearsed } else { lessons },
                settings.window_rows,
                &mut rng,
            )
        };
        let windows = Vec::from_iter((0..settings.windows).map(draw));
        let (mut input, columns) = (Vec::new(), untrained.layout.input_means.len());
        windows.iter().for_each(|w| untrained.add_input(w.lesson.heard, &w.rows, &mut input));
        let size = [windows.len(), input.len() / windows.len() / columns, columns];
        let input = tensor(input, size, &self.device);
        let input = Tensor::from_inner(drop_out(input, settings.input_dropout, &mut rng));
        let network = Network::learning(&self.optimiser.weights, &untrained.layout.weight_sizes());
        let dropout = |tensor| drop_out(tensor, settings.dropout, &mut rng);
        let changes = network.forward(input, &untrained.layout.network.dilations, dropout);
        let loss = self.head.loss(untrained, &windows, changes);
        (loss.millimetres, network.gradient(loss.tangent))
    }

    /// With the weights as they are now.
    fn correction(&self) -> Result<Correction, TrainError> {
        let mut all = values(self.optimiser.weights.clone())?.into_iter();
        let matrix = |size| Array2::from_shape_simple_fn(size, || all.next().unwrap_or(f32::NAN));
        let weights = self.best.layout.weight_sizes().into_iter().map(matrix).collect();
        Ok(Correction { weights, ..self.course.untrained.clone() })
    }

    /// Writes all that [`Trainer::resume`] needs, as one file.
    pub fn save(&self, path: &Path) -> Result<(), TrainError> {
        let history: Vec<_> =
            self.history.iter().map(|m| [m.step as f32, m.loss_mm, m.validation]).collect();
        let mut file = NpzWriter::create(path)?;
        for (name, values) in STATE_ARRAYS.into_iter().zip(self.optimiser.state()?) {
            file.list(name, &values)?;
        }
        write_weights(&mut file, "best_", &self.best.weights)?;
        file.triples("history", &history)?;
        Ok(file.finish()?)
    }

    /// Takes this new run on to where the same run was saved, on whichever processor.
    /// After an error it is still new.
    pub fn resume(&mut self, path: &Path) -> Result<(), TrainError> {
        let mut file = NpzReader::open(path)?;
        let size = [Some(self.optimiser.weights.dims()[0])];
        let [weights, mean, square] = STATE_ARRAYS.map(|name| file.flat::<f32>(name, &size));
        let state = [weights?, mean?, square?];
        let best = read_weights(&mut file, "best_", &self.best.layout)?;
        let milestone = |[step, loss_mm, validation]: [f32; 3]| ValidationPoint {
            step: step as usize,
            loss_mm,
            validation,
        };
        self.history = file.triples("history")?.into_iter().map(milestone).collect();
        (self.optimiser, self.best.weights) = (Optimiser::new(state, &self.device), best);
        Ok(())
    }
}

/// burn's own dropout draws from one generator for the whole process, which runs would share.
fn drop_out(all: Tensor<3>, share: f32, rng: &mut ChaCha8Rng) -> Tensor<3> {
    let threshold = (share * 256.0) as u8;
    let kept = 256.0 / (256.0 - f32::from(threshold));
    let mut draws = vec![0u8; all.dims().iter().product()];
    rng.fill_bytes(&mut draws);
    let mask = draws.iter().map(|&draw| if draw < threshold { 0.0 } else { kept }).collect();
    let mask = tensor(mask, all.dims(), &all.device());
    all * mask
}

#[cfg(test)]
mod tests;
