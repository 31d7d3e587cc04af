//! One training run. Its randomness depends only on its seed and the step, so it resumes exactly.

use std::f64::consts::PI;
use std::ops::Range;
use std::path::Path;

use alive_arrays::{NpzReader, NpzWriter};
use burn::grad_clipping::GradientClippingConfig;
use burn::optim::{AdamWConfig, GradientsParams, ModuleOptimizer};
use burn::tensor::{Bytes, Device, Tensor, TensorData};
use ndarray::Array2;
use rand::{Rng, RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::model::{read_weights, rows_around, write_weights};
use crate::network::{Network, values};
use crate::{Correction, CorrectionError, FaceLoss, Lesson};

const WARM_UP_SHARE: f64 = 0.03;
/// Millimetres of loss for a control that is a whole unit out of its range, squared.
const OUT_OF_RANGE_COST: f32 = 0.3;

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
}

/// How a run stood at one of its validations.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Milestone {
    pub step: usize,
    /// Mean training loss since the milestone before, in millimetres.
    pub loss_mm: f32,
    pub validation: f32,
}

pub struct Trainer<'a> {
    lessons: &'a [Lesson<'a>],
    loss: &'a dyn FaceLoss,
    settings: &'a TrainSettings,
    seed: u32,
    device: Device,
    network: Network,
    optimiser: ModuleOptimizer,
    /// With the weights that did best on validation.
    best: Correction,
    history: Vec<Milestone>,
}

/// A stretch of one lesson: the rows that the network gives, and the frames that lie among them.
struct Window<'a> {
    lesson: &'a Lesson<'a>,
    rows: Range<i64>,
    frames: Range<usize>,
}

impl<'a> Trainer<'a> {
    pub fn new(
        untrained: &Correction,
        lessons: &'a [Lesson<'a>],
        loss: &'a dyn FaceLoss,
        settings: &'a TrainSettings,
        seed: u32,
    ) -> Self {
        let layout = &untrained.layout;
        let rng = &mut ChaCha8Rng::seed_from_u64(seed.into());
        let weights =
            layout.network.first_weights(layout.input_means.len(), layout.outputs.len(), rng);
        let device = Device::flex().autodiff();
        let optimiser = AdamWConfig::new()
            .with_weight_decay(settings.weight_decay)
            .with_epsilon(1e-7)
            .with_grad_clipping(Some(GradientClippingConfig::Norm(1.0)))
            .init();
        let network = Network::new(&weights, &device, true);
        let best = Correction { weights, ..untrained.clone() };
        Self {
            lessons,
            loss,
            settings,
            seed,
            device,
            network,
            optimiser,
            best,
            history: Vec::new(),
        }
    }

    pub fn steps_done(&self) -> usize {
        self.history.last().map_or(0, |milestone| milestone.step)
    }

    /// The correction that did best on validation, and every validation so far.
    pub fn result(&self) -> (&Correction, &[Milestone]) {
        (&self.best, &self.history)
    }

    /// Trains up to the next validation, for which a higher `validate` is better.
    pub fn advance<E>(
        &mut self,
        after_step: impl Fn(),
        validate: impl Fn(&Correction) -> Result<f32, E>,
    ) -> Result<(), E> {
        let steps = self.steps_done()
            ..self.settings.steps.min(self.steps_done() + self.settings.validate_every);
        let mut loss_mm = 0.0;
        for step in steps.clone() {
            loss_mm += self.step(step) / steps.len() as f32;
            after_step();
        }
        let now = Correction { weights: self.network.weights(), ..self.best.clone() };
        let validation = validate(&now)?;
        if validation.is_finite()
            && !self.history.iter().any(|earlier| earlier.validation >= validation)
        {
            self.best = now;
        }
        self.history.push(Milestone { step: steps.end, loss_mm, validation });
        Ok(())
    }

    fn step(&mut self, step: usize) -> f32 {
        let mut rng = ChaCha8Rng::seed_from_u64(self.seed.into());
        rng.set_stream(step as u64 + 1);
        let windows: Vec<Window> =
            (0..self.settings.windows).map(|_| self.draw_window(&mut rng)).collect();
        let spans: Vec<_> =
            windows.iter().map(|window| (window.lesson.heard, window.rows.clone())).collect();
        let input = self.best.inputs(&spans, &self.device);
        let dropout = |tensor| drop_out(tensor, self.settings.dropout, &mut rng);
        let changes = self.network.forward(input, &self.best.layout.network.dilations, dropout);

        let (correction, loss) = (&self.best, self.loss);
        let flat = values(changes.clone());
        let each = windows.par_iter().zip(flat.par_chunks(flat.len() / windows.len()));
        let (losses, gradients): (Vec<f32>, Vec<Vec<f32>>) =
            each.map(|(window, changes)| window.loss(correction, loss, changes)).unzip();
        let frames = windows.iter().map(|window| window.frames.len()).sum::<usize>().max(1) as f32;

        // The rig's gradient is known, so a linear loss with that slope hands it to burn.
        let slope =
            Tensor::from_data(TensorData::new(gradients.concat(), changes.dims()), &self.device);
        let gradients = GradientsParams::from_grads(
            (changes * (slope / frames)).sum().backward(),
            &self.network,
        );
        let done = (step as f64 + 0.5) / self.settings.steps as f64;
        let rate = self.settings.learning_rate
            * (done / WARM_UP_SHARE).min((1.0 + (PI * done).cos()) / 2.0);
        self.network = self.optimiser.step(rate, self.network.clone(), gradients);
        losses.iter().sum::<f32>() / frames
    }

    /// A window around a random frame, moved to lie within its clip as far as it can.
    fn draw_window(&self, rng: &mut ChaCha8Rng) -> Window<'a> {
        let mut frame = rng
            .random_range(0..self.lessons.iter().map(|lesson| lesson.times.len()).sum::<usize>());
        let mut lessons = self.lessons.iter();
        let lesson = loop {
            let lesson = lessons.next().expect("the frame is in one of the lessons");
            match frame.checked_sub(lesson.times.len()) {
                Some(later) => frame = later,
                None => break lesson,
            }
        };
        let row = |time: &f64| rows_around(*time)[0].0;
        let length = self.settings.window_rows as i64;
        let last_start = row(&lesson.times[lesson.times.len() - 1]) + 2 - length;
        let start =
            (row(&lesson.times[frame]) + 1 - length / 2).min(last_start).max(row(&lesson.times[0]));
        let [first, end] = [start, start + length - 1]
            .map(|limit| lesson.times.partition_point(|t| row(t) < limit));
        Window { lesson, rows: start..start + length, frames: first..end }
    }

    /// Writes all that [`Trainer::resumed`] needs, as one file.
    pub fn save(&self, path: &Path) -> Result<(), CorrectionError> {
        let optimiser =
            self.optimiser.into_bytes().map_err(|e| CorrectionError::damaged(path, e))?;
        let history: Vec<_> =
            self.history.iter().map(|m| [m.step as f32, m.loss_mm, m.validation]).collect();
        let mut file = NpzWriter::create(path)?;
        write_weights(&mut file, "now_", &self.network.weights())?;
        write_weights(&mut file, "best_", &self.best.weights)?;
        file.list::<u8>("optimiser", &optimiser)?;
        file.triples("history", &history)?;
        Ok(file.finish()?)
    }

    /// This new run, taken on to where the same run was saved.
    pub fn resumed(mut self, path: &Path) -> Result<Self, CorrectionError> {
        let mut file = NpzReader::open(path)?;
        let now: Vec<Array2<f32>> = read_weights(&mut file, "now_", &self.best.layout)?;
        self.network = Network::new(&now, &self.device, true);
        self.best.weights = read_weights(&mut file, "best_", &self.best.layout)?;
        let bytes = Bytes::from_bytes_vec(
            file.list::<u32>("optimiser")?.iter().map(|&byte| byte as u8).collect(),
        );
        self.optimiser =
            self.optimiser.from_bytes(bytes).map_err(|e| CorrectionError::damaged(path, e))?;
        let milestone = |[step, loss_mm, validation]: [f32; 3]| Milestone {
            step: step as usize,
            loss_mm,
            validation,
        };
        self.history = file.triples("history")?.into_iter().map(milestone).collect();
        Ok(self)
    }
}

impl Window<'_> {
    /// The loss over the window's frames, and its gradient by the network's `changes`.
    fn loss(
        &self,
        correction: &Correction,
        loss: &dyn FaceLoss,
        changes: &[f32],
    ) -> (f32, Vec<f32>) {
        let times = &self.lesson.times[self.frames.clone()];
        let at =
            |&time: &f64| correction.outputs_at(self.lesson.heard, time, self.rows.start, changes);
        let outputs: Vec<Vec<f32>> = times.iter().map(at).collect();
        let controls: Vec<Vec<f32>> =
            outputs.iter().map(|outputs| correction.in_range(outputs)).collect();
        let (total, by_controls) = loss.loss(&controls, &self.lesson.targets, self.frames.start);

        let mut by_changes = vec![0.0; changes.len()];
        for (frame, &time) in times.iter().enumerate() {
            for (number, &control) in correction.driven.iter().enumerate() {
                let (beyond, slope) = (
                    outputs[frame][number] - controls[frame][control],
                    by_controls[frame][control],
                );
                // A hard clamp has no gradient outside the range, where a control could die. So a
                // pull back towards the range gets through, and a weak one is always there.
                let through = if beyond * slope >= 0.0 { slope } else { 0.0 };
                let slope = (through + 2.0 * OUT_OF_RANGE_COST * beyond)
                    * correction.layout.outputs[number].spread;
                for (row, weight) in rows_around(time) {
                    by_changes
                        [(row - self.rows.start) as usize * correction.driven.len() + number] +=
                        slope * weight;
                }
            }
        }
        (total, by_changes)
    }
}

/// burn's own dropout draws from one generator for the whole process, which runs would share.
fn drop_out(tensor: Tensor<3>, share: f32, rng: &mut ChaCha8Rng) -> Tensor<3> {
    let threshold = (share * 256.0) as u8;
    let kept = 256.0 / (256.0 - f32::from(threshold));
    let mut draws = vec![0u8; tensor.dims().iter().product()];
    rng.fill_bytes(&mut draws);
    let mask: Vec<f32> =
        draws.iter().map(|&draw| if draw < threshold { 0.0 } else { kept }).collect();
    let mask = Tensor::from_data(TensorData::new(mask, tensor.dims()), &tensor.device());
    tensor * mask
}

#[cfg(test)]
mod tests;
