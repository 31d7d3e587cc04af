//! Computes the loss on the GPU. Only the targets are uploaded, and nothing is read back.
//!
//! A block's width is its number of frames. One block holds the whole batch if the buffers allow.

use burn::tensor::Tensor;
use cubecl::server::Handle;

use super::Gpu;
use super::kernel::{Kernel, Queue, buffer};
use super::product::{SparseMatmul, WriteMode};
use crate::Result;
use crate::loss::{FaceLoss, Frame, LossTables, blocks};

/// A block's width is a multiple of this.
const WIDTH_STEP: usize = 8;
/// Wider blocks would be no faster, and only take memory.
const MAX_WIDTH: usize = 1024;

pub(crate) struct GpuLoss<'a> {
    tables: &'a LossTables,
    queue: Queue,
    width: usize,
    /// The packed targets of each block of the batch, which the kernels call `goal`.
    goals: Vec<Handle>,
    terms: Handle,
    joints: Handle,
    weights: Handle,
    /// Maps the rig's inputs to its joint channels and extra shape weights.
    linear: Passes<SparseMatmul>,
    shapes: Passes<SparseMatmul>,
    skin: Passes<SparseMatmul>,
    extra: Passes<SparseMatmul>,
    inputs_kernel: Passes<Kernel>,
    skin_kernel: Passes<Kernel>,
    joints_kernel: Kernel,
    /// The backward kernel and joint range for each depth of the skeleton, deepest first.
    levels: Vec<(Kernel, Handle)>,
    loss_kernel: Kernel,
    buffers: Buffers,
}

struct Passes<T> {
    forward: T,
    backward: T,
}

/// The backward pass overwrites a buffer with its gradient, unless there is a `grad_` buffer for it.
struct Buffers {
    inputs: Handle,
    outputs: Handle,
    grad_outputs: Handle,
    world: Handle,
    skinning: Handle,
    unskinned: Handle,
    blended: Handle,
    points: Handle,
    grad_points: Handle,
}

impl<'a> GpuLoss<'a> {
    pub fn new(tables: &'a LossTables, gpu: &Gpu, typical_frames: usize) -> Result<Self> {
        let (face, queue) = (&tables.face, Queue::new(gpu));
        let (points, joints) = (face.vertices(), face.joints.len());
        let max_rows = (12 * points.max(joints)).max(face.linear.rows()).max(face.inputs());
        gpu.check_buffer_size("a block of posed points", max_rows * WIDTH_STEP)?;
        let limit = gpu.buffer_bytes / 4 / max_rows / WIDTH_STEP * WIDTH_STEP;
        let width = typical_frames.max(1).next_multiple_of(WIDTH_STEP).min(limit).min(MAX_WIDTH);

        let constants = tables.wgsl_constants(width);
        let kernel =
            |head: &str, body: &str, rows| Kernel::new(&[&constants, head, body], rows * width);
        let passes = |matrix: &alive_rig::Sparse, width, backward| -> Result<_> {
            Ok(Passes {
                forward: SparseMatmul::new(&queue, matrix, width, WriteMode::Overwrite)?,
                backward: SparseMatmul::new(&queue, &matrix.transposed(), width, backward)?,
            })
        };
        let (terms, joint, skin) =
            (include_str!("terms.wgsl"), include_str!("joint.wgsl"), include_str!("skin.wgsl"));
        let level = |joints: std::ops::Range<usize>| {
            let kernel = kernel(joint, include_str!("joints_back.wgsl"), joints.len());
            Ok((kernel, queue.upload_table(vec![joints.start as u32, joints.end as u32])?))
        };
        let rows = |count: usize| queue.scratch(count * width);
        Ok(Self {
            tables,
            width,
            goals: Vec::new(),
            terms: queue.upload_table(super::tables::pack_terms(face))?,
            joints: queue.upload_table(super::tables::pack_joints(face))?,
            weights: queue.upload(tables.weights.clone()),
            linear: passes(&face.linear, width, WriteMode::Accumulate)?,
            shapes: passes(&face.shapes, width, WriteMode::Overwrite)?,
            skin: passes(&face.skin, 12 * width, WriteMode::Overwrite)?,
            extra: passes(&face.extra, width, WriteMode::Overwrite)?,
            inputs_kernel: Passes {
                forward: kernel(terms, include_str!("inputs.wgsl"), face.inputs()),
                backward: kernel(terms, include_str!("inputs_back.wgsl"), face.controls),
            },
            skin_kernel: Passes {
                forward: kernel("const BACKWARD = false;\n", skin, points),
                backward: kernel("const BACKWARD = true;\n", skin, points),
            },
            joints_kernel: kernel(joint, include_str!("joints.wgsl"), joints),
            levels: super::tables::joint_levels(face).map(level).collect::<Result<_>>()?,
            loss_kernel: kernel("", include_str!("loss.wgsl"), points),
            buffers: Buffers {
                inputs: rows(face.inputs()),
                outputs: rows(face.linear.rows()),
                grad_outputs: rows(face.linear.rows()),
                world: rows(9 * joints),
                skinning: rows(12 * joints),
                unskinned: rows(3 * points),
                blended: rows(12 * points),
                points: rows(3 * points),
                grad_points: rows(3 * points),
            },
            queue,
        })
    }

    fn forward(&self, goal: &Handle, controls: &Handle) {
        let (queue, data) = (&self.queue, &self.buffers);
        queue.run(&self.inputs_kernel.forward, &[&self.terms, goal, controls, &data.inputs]);
        self.linear.forward.run(queue, &data.inputs, &data.outputs);
        self.shapes.forward.run(queue, &data.inputs, &data.unskinned);
        self.extra.forward.run(queue, &data.outputs, &data.points);
        queue.run(&self.joints_kernel, &[&self.joints, &data.outputs, &data.world, &data.skinning]);
        self.skin.forward.run(queue, &data.skinning, &data.blended);
        queue.run(&self.skin_kernel.forward, &[&data.unskinned, &data.blended, &data.points]);
    }

    fn backward(&self, goal: &Handle, controls: &Handle, grad_controls: &Handle) {
        let (queue, data) = (&self.queue, &self.buffers);
        queue.run(&self.skin_kernel.backward, &[&data.unskinned, &data.blended, &data.grad_points]);
        self.skin.backward.run(queue, &data.blended, &data.skinning);
        self.extra.backward.run(queue, &data.grad_points, &data.grad_outputs);
        self.shapes.backward.run(queue, &data.unskinned, &data.inputs);
        for (kernel, level) in &self.levels {
            let bindings = [
                &self.joints,
                &data.outputs,
                &data.world,
                &data.skinning,
                &data.grad_outputs,
                level,
            ];
            queue.run(kernel, &bindings);
        }
        self.linear.backward.run(queue, &data.grad_outputs, &data.inputs);
        let bindings = [&self.terms, goal, controls, &data.inputs, grad_controls];
        queue.run(&self.inputs_kernel.backward, &bindings);
    }
}

impl FaceLoss for GpuLoss<'_> {
    fn set_targets(&mut self, frames: &[Frame]) {
        let goal = |block| self.queue.upload(self.tables.goals(frames, block, self.width));
        self.goals = blocks(frames.len(), self.width).map(goal).collect();
    }

    fn loss(&mut self, controls: Tensor<2>) -> (Tensor<1>, Tensor<2>) {
        let (size, device, data) = (controls.dims(), &self.queue.gpu.device, &self.buffers);
        let controls = buffer(&controls.reshape([size[0] * size[1]]));
        let grad_controls = Tensor::<1>::zeros([size[0] * size[1]], device);
        let losses = Tensor::<1>::zeros([self.tables.face.vertices() * self.width], device);
        for goal in &self.goals {
            self.forward(goal, &controls);
            let bindings = [&self.weights, goal, &data.points, &data.grad_points, &buffer(&losses)];
            self.queue.run(&self.loss_kernel, &bindings);
            self.backward(goal, &controls, &buffer(&grad_controls));
        }
        (losses.sum(), grad_controls.reshape(size))
    }
}
