//! Trains on a GPU. A step uploads its inputs and targets, and queues all its kernels at once.

use alive_lipsync::{Correction, Layout};
use wgpu::Buffer;

use super::head::GpuHead;
use super::kernel::{GROUP_THREADS, Launch, wgsl_constants};
use super::network::GpuNetwork;
use super::{Gpu, GpuLoss};
use crate::Result;
use crate::batch::{Batch, Window};
use crate::dropout::Dropout;
use crate::head::Head;
use crate::learner::Learner;
use crate::loss::LossTables;
use crate::optimiser::{BETA_1, BETA_2, MAX_GRADIENT_NORM, State, Update};
use crate::weights::FlatNetwork;

/// This many workgroups share the sum of the gradient's squares.
const NORM_PARTS: usize = 64;

pub(crate) struct BatchSize {
    pub rows: usize,
    pub typical_frames: usize,
    pub max_frames: usize,
}

pub(crate) struct GpuLearner<'a> {
    gpu: Gpu,
    layout: &'a Layout,
    /// The buffer that `step.wgsl` describes.
    step: Buffer,
    state: [Buffer; 3],
    network: GpuNetwork,
    head: GpuHead<'a>,
    face: GpuLoss<'a>,
    optimiser: [Launch; 2],
    window_input: Vec<f32>,
}

impl<'a> GpuLearner<'a> {
    pub fn new(
        gpu: &Gpu,
        model: &'a Correction,
        loss: &'a LossTables,
        dropout: Dropout,
        BatchSize { rows, typical_frames, max_frames }: BatchSize,
        state: State,
    ) -> Result<Self> {
        let (layout, count) = (&model.layout, state[0].len());
        gpu.check_buffer_size("the network", count)?;
        let (step, state) = (gpu.zeros(6), state.map(|values| gpu.upload(&values)));
        let [weights, means, squares] = &state;
        let network =
            GpuNetwork::new(gpu, &FlatNetwork::new(layout), rows, dropout, [&step, weights])?;
        let face = GpuLoss::new(loss, gpu, typical_frames, max_frames)?;
        let head =
            GpuHead::new(gpu, Head::new(model, loss), [rows, max_frames], &step, &network, &face)?;

        let constants = wgsl_constants(
            &[("WEIGHTS", count), ("PARTS", NORM_PARTS)],
            &[("BETA_1", BETA_1), ("BETA_2", BETA_2), ("MAX_GRADIENT_NORM", MAX_GRADIENT_NORM)],
        );
        let (gradient, parts) = (&network.gradient, &gpu.zeros(NORM_PARTS));
        let norm = [&constants, include_str!("gradient_norm.wgsl")];
        let adam = [&constants, include_str!("step.wgsl"), include_str!("adam.wgsl")];
        let optimiser = [
            gpu.bind(&norm, NORM_PARTS * GROUP_THREADS, &[gradient, parts]),
            gpu.bind(&adam, count, &[&step, gradient, parts, weights, means, squares]),
        ];
        let (gpu, window_input) = (gpu.clone(), Vec::new());
        Ok(Self { gpu, layout, step, state, network, head, face, optimiser, window_input })
    }
}

impl Learner for GpuLearner<'_> {
    fn step(&mut self, batch: &Batch, Update { shrink, size, epsilon }: Update) {
        let (gpu, frames) = (&self.gpu, batch.frame_count());
        let per_frame = (frames as f32).recip();
        let factors = [per_frame, shrink, size, epsilon].map(f32::to_bits);
        gpu.write(&self.step, 0, &[&[batch.key, frames as u32][..], &factors].concat());
        for index in 0..batch.windows.len() {
            batch.gather_input(index, self.layout, &mut self.window_input);
            let first = index * batch.window_stride * self.layout.input_means.len();
            gpu.write(&self.network.input, first, &self.window_input);
        }
        self.head.set_frames(gpu, batch);
        let targets = Vec::from_iter(batch.windows.iter().flat_map(Window::targets));
        self.face.set_targets(&targets, per_frame);
        let forward = self.network.forward.iter().chain([&self.head.forward]);
        let backward = [&self.head.backward].into_iter().chain(&self.network.backward);
        let launches = forward.chain(self.face.launches()).chain(backward).chain(&self.optimiser);
        gpu.run(&self.face.grad_controls, launches);
    }

    fn take_loss(&mut self) -> Result<f32> {
        Ok(self.face.take_loss()? + self.gpu.take_sum(&self.head.losses)?)
    }

    fn state(&self) -> Result<State> {
        let [weights, means, squares] = self.state.each_ref().map(|buffer| self.gpu.read(buffer));
        Ok([weights?, means?, squares?])
    }

    fn set_state(&mut self, state: State) {
        self.state
            .iter()
            .zip(state)
            .for_each(|(buffer, values)| self.gpu.write(buffer, 0, &values));
    }
}
