//! Runs parts of training on their own, for benchmarks.

use std::time::Instant;

#[cfg(feature = "gpu")]
use crate::gpu::GpuLoss;
use crate::loss::Frame;
use crate::loss::cpu::{Blocks, CpuLoss};
use crate::matmul::saturate_core;
use crate::{ComputeDevice, LossTables, Result, Targets};

/// The loss without the network, for one batch whose controls and targets are already on the device.
pub struct LossBench<'a>(Prepared<'a>);

enum Prepared<'a> {
    Cpu {
        loss: Box<CpuLoss<'a>>,
        blocks: Blocks,
        controls: Vec<f32>,
        total_mm: f32,
    },
    #[cfg(feature = "gpu")]
    Gpu(Box<GpuLoss<'a>>),
}

impl<'a> LossBench<'a> {
    pub fn new(
        tables: &'a LossTables,
        device: &ComputeDevice,
        targets: &Targets,
        controls: &[Vec<f32>],
    ) -> Result<Self> {
        let frames = Vec::from_iter(targets.frames(0..controls.len()));
        Self::for_frames(tables, device, &frames, controls.concat(), frames.len())
    }

    #[cfg_attr(not(feature = "gpu"), expect(unused_variables, reason = "only a GPU needs it"))]
    pub(crate) fn for_frames(
        tables: &'a LossTables,
        device: &ComputeDevice,
        frames: &[Frame],
        controls: Vec<f32>,
        block_frames: usize,
    ) -> Result<Self> {
        Ok(Self(match device {
            ComputeDevice::Cpu => {
                let (loss, mut blocks) = (Box::new(CpuLoss::new(tables)), Blocks::default());
                loss.set_targets(&mut blocks, frames);
                Prepared::Cpu { loss, blocks, controls, total_mm: 0.0 }
            }
            #[cfg(feature = "gpu")]
            ComputeDevice::Gpu(gpu) => {
                let mut loss = GpuLoss::new(tables, gpu, block_frames, frames.len())?;
                loss.set_targets(frames, 1.0);
                gpu.write(&loss.controls, 0, &controls);
                Prepared::Gpu(Box::new(loss))
            }
        }))
    }

    /// Runs the forward and backward passes. Returns the gradient as a flat `[frames, controls]`.
    pub fn gradient(&mut self) -> Result<Vec<f32>> {
        match &mut self.0 {
            Prepared::Cpu { loss, blocks, controls, total_mm } => {
                let mut values = controls.clone();
                *total_mm += loss.backpropagate(blocks, &mut values);
                Ok(values)
            }
            #[cfg(feature = "gpu")]
            Prepared::Gpu(loss) => loss.gradient(),
        }
    }

    /// Returns the loss, summed over the frames and over the passes so far.
    #[cfg(test)]
    pub(crate) fn loss_mm(&self) -> Result<f32> {
        match &self.0 {
            Prepared::Cpu { total_mm, .. } => Ok(*total_mm),
            #[cfg(feature = "gpu")]
            Prepared::Gpu(loss) => loss.take_loss(),
        }
    }
}

/// Measures the most arithmetic that all the cores can do at once, in operations a second.
pub fn peak_flops() -> f64 {
    let trial = |_| {
        let start = Instant::now();
        let counts = rayon::broadcast(|_| saturate_core(50_000_000));
        counts.iter().sum::<usize>() as f64 / start.elapsed().as_secs_f64()
    };
    (0..5).map(trial).fold(0.0, f64::max)
}
