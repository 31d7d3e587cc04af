//! Trains on the CPU. A core takes one window at a time, forward and backward, while it is in cache.

use std::sync::Mutex;

use alive_lipsync::{Correction, Layout};
use rayon::prelude::*;

use crate::Result;
use crate::batch::Batch;
use crate::dropout::Dropout;
use crate::head::Head;
use crate::learner::Learner;
use crate::loss::LossTables;
use crate::loss::cpu::{Blocks, CpuLoss};
use crate::network::{Activations, Mask, transpose_weights};
use crate::optimiser::{State, Update};
use crate::weights::FlatNetwork;

/// A batch is summed in at most this many parts, so the result is the same on any number of cores.
const MAX_PARTS: usize = 8;

pub(crate) struct CpuLearner<'a> {
    layout: &'a Layout,
    network: FlatNetwork,
    head: Head<'a>,
    face_loss: CpuLoss<'a>,
    dropout: Dropout,
    state: State,
    transposed: Vec<f32>,
    /// The gradient of each part of the batch.
    gradients: Vec<Vec<f32>>,
    /// A pool of buffers, one set for each core at work.
    pool: Mutex<Vec<(Activations, Blocks)>>,
    loss_mm: f32,
}

impl<'a> CpuLearner<'a> {
    pub fn new(
        model: &'a Correction,
        loss: &'a LossTables,
        dropout: Dropout,
        state: State,
    ) -> Self {
        Self {
            layout: &model.layout,
            network: FlatNetwork::new(&model.layout),
            head: Head::new(model, loss),
            face_loss: CpuLoss::new(loss),
            dropout,
            transposed: vec![0.0; state[0].len()],
            state,
            gradients: Vec::new(),
            pool: Mutex::default(),
            loss_mm: 0.0,
        }
    }

    /// Adds the gradient of one window to `gradient`, and returns its loss. Both are summed over frames.
    fn add_window(&self, batch: &Batch, index: usize, gradient: &mut [f32]) -> f32 {
        let pool = || self.pool.lock().expect("the lock is not poisoned");
        let (mut values, mut blocks) = pool().pop().unwrap_or_default();
        let (window, first_row) = (&batch.windows[index], index * batch.window_stride);
        batch.gather_input(index, self.layout, &mut values.input);
        let mask = Mask { dropout: self.dropout, key: batch.key, first_row };
        values.forward(&self.network, &self.state[0], mask);
        self.face_loss.set_targets(&mut blocks, &Vec::from_iter(window.targets()));
        let loss = self.head.backpropagate(
            &self.head.frames(window),
            &mut values.output,
            self.network.last.outputs,
            |controls| self.face_loss.backpropagate(&mut blocks, controls),
        );
        values.backward(&self.network, &self.transposed, gradient);
        pool().push((values, blocks));
        loss
    }
}

impl Learner for CpuLearner<'_> {
    fn step(&mut self, batch: &Batch, update: Update) {
        transpose_weights(&self.network, &self.state[0], &mut self.transposed);
        let mut gradients = std::mem::take(&mut self.gradients);
        gradients.resize(batch.windows.len().min(MAX_PARTS), Vec::new());
        let add_part = |(part, gradient): (usize, &mut Vec<f32>)| -> f32 {
            gradient.clear();
            gradient.resize(self.network.weight_count(), 0.0);
            let windows = (part..batch.windows.len()).step_by(MAX_PARTS);
            windows.map(|index| self.add_window(batch, index, gradient)).sum()
        };
        let losses: Vec<f32> = gradients.par_iter_mut().enumerate().map(add_part).collect();
        let per_frame = (batch.frame_count() as f32).recip();
        let (total, others) = gradients.split_first_mut().expect("a batch has a window");
        for other in others {
            total.iter_mut().zip(other).for_each(|(sum, value)| *sum += *value);
        }
        total.iter_mut().for_each(|sum| *sum *= per_frame);
        update.apply(&mut self.state, total);
        self.loss_mm += losses.iter().sum::<f32>() * per_frame;
        self.gradients = gradients;
    }

    fn take_loss(&mut self) -> Result<f32> {
        Ok(std::mem::take(&mut self.loss_mm))
    }

    fn state(&self) -> Result<State> {
        Ok(self.state.clone())
    }

    fn set_state(&mut self, state: State) {
        self.state = state;
    }
}
