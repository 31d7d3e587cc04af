//! Runs the head on the GPU, between the network and the face.

use wgpu::Buffer;

use super::kernel::{Launch, wgsl_constants};
use super::network::GpuNetwork;
use super::{Gpu, GpuLoss};
use crate::Result;
use crate::batch::Batch;
use crate::head::{Head, HeadFrame, OUT_OF_RANGE_PENALTY};
use crate::weights::PADDING;

/// The floats before the baseline in a frame's record.
const RECORD_HEADER: usize = 4;

pub(super) struct GpuHead<'a> {
    head: Head<'a>,
    table: Buffer,
    pub losses: Buffer,
    pub forward: Launch,
    pub backward: Launch,
}

impl<'a> GpuHead<'a> {
    pub fn new(
        gpu: &Gpu,
        head: Head<'a>,
        [rows, max_frames]: [usize; 2],
        step: &Buffer,
        network: &GpuNetwork,
        face: &GpuLoss,
    ) -> Result<Self> {
        let outputs = head.outputs.len();
        gpu.check_buffer_size("a batch's controls", max_frames * (RECORD_HEADER + outputs))?;
        let table = gpu.zeros(max_frames * (RECORD_HEADER + outputs));
        let limits = head.outputs.iter().flat_map(|o| [o.scale, o.min, o.max, o.shortfall_cost]);
        let (limits, losses) = (gpu.upload(&Vec::from_iter(limits)), gpu.zeros(rows * outputs));
        let constants = wgsl_constants(
            &[("ROWS", rows), ("OUTPUTS", outputs), ("COLUMNS", outputs.next_multiple_of(PADDING))],
            &[("EFFORT", head.effort), ("OUT_OF_RANGE_PENALTY", OUT_OF_RANGE_PENALTY)],
        );
        let kernel = |body: &str, own: &[&Buffer]| {
            let source = [&constants, include_str!("step.wgsl"), include_str!("head.wgsl"), body];
            let buffers = [&[step, &table, &limits, &network.output], own].concat();
            gpu.bind(&source, rows * outputs, &buffers)
        };
        let gradients = [&face.grad_controls, &network.grad_output, &losses];
        let forward = kernel(include_str!("controls.wgsl"), &[&face.controls]);
        let backward = kernel(include_str!("controls_back.wgsl"), &gradients);
        Ok(Self { head, table, losses, forward, backward })
    }

    pub fn set_frames(&mut self, gpu: &Gpu, batch: &Batch) {
        let mut table = Vec::new();
        for (first_row, window) in (0..).step_by(batch.window_stride).zip(&batch.windows) {
            for HeadFrame { row, weights, jaw_floor, baseline } in self.head.frames(window) {
                table.extend([(first_row + row) as f32, weights[0], weights[1], jaw_floor]);
                table.extend(baseline);
            }
        }
        gpu.write(&self.table, 0, &table);
        self.forward.threads = batch.frame_count() * self.head.outputs.len();
    }
}
