//! Computes the face's loss on the GPU, and adds it up there until it is asked for.
//!
//! A block's width is its number of frames. One block holds the whole batch if the buffers allow.

use alive_rig::Sparse;
use wgpu::Buffer;

use super::Gpu;
use super::kernel::Launch;
use super::product::{SparseMatmul, WriteMode};
use super::tables::{joint_levels, pack_joints, pack_terms};
use crate::Result;
use crate::loss::{Frame, LossTables, blocks};

/// A block's width is a multiple of this.
const WIDTH_STEP: usize = 8;
/// Wider blocks would be no faster, and only take memory.
const MAX_WIDTH: usize = 1024;

pub(crate) struct GpuLoss<'a> {
    tables: &'a LossTables,
    gpu: Gpu,
    width: usize,
    /// `[frames, controls]`, like their gradient, which must be zero before the kernels run.
    pub controls: Buffer,
    pub grad_controls: Buffer,
    /// The kernels from the rig's inputs to its points, and back, which every block shares.
    forward: Vec<Launch>,
    backward: Vec<Launch>,
    /// There may be more of these than the current frames need.
    blocks: Vec<Block>,
    frames: usize,
    terms: Buffer,
    weights: Buffer,
    /// The backward pass overwrites this with its gradient.
    inputs: Buffer,
    points: Buffer,
    grad_points: Buffer,
    losses: Buffer,
}

/// A block's packed targets, and the kernels that read them.
struct Block {
    goal: Buffer,
    inputs: Launch,
    loss: Launch,
    inputs_back: Launch,
}

impl<'a> GpuLoss<'a> {
    /// `typical_frames` sets the size of a block, and no batch may have more than `max_frames`.
    pub fn new(
        tables: &'a LossTables,
        gpu: &Gpu,
        typical_frames: usize,
        max_frames: usize,
    ) -> Result<Self> {
        let face = &tables.face;
        let (vertices, joints) = (face.vertices(), face.joints.len());
        let max_rows = (12 * vertices.max(joints)).max(face.linear.rows()).max(face.inputs());
        gpu.check_buffer_size("a block of posed points", max_rows * WIDTH_STEP)?;
        gpu.check_buffer_size("a batch's controls", max_frames * face.controls)?;
        let limit = gpu.buffer_bytes / 4 / max_rows / WIDTH_STEP * WIDTH_STEP;
        let width = typical_frames.max(1).next_multiple_of(WIDTH_STEP).min(limit).min(MAX_WIDTH);

        // The backward pass overwrites a buffer with its gradient, unless there is a `grad_` buffer for it.
        let rows = |count: usize| gpu.zeros(count * width);
        let [inputs, world, skinning] = [face.inputs(), 9 * joints, 12 * joints].map(rows);
        let [outputs, grad_outputs] = [face.linear.rows(); 2].map(rows);
        let [unskinned, points, grad_points, blended] = [3, 3, 3, 12].map(|n| rows(n * vertices));
        let joint_table = gpu.upload_table(&pack_joints(face))?;

        let constants = tables.wgsl_constants(width);
        let kernel = |head: &str, body: &str, rows: usize, buffers: &[&Buffer]| {
            gpu.bind(&[&constants, head, body], rows * width, buffers)
        };
        let product = |matrix: &Sparse, width, input, output| -> Result<_> {
            Ok(SparseMatmul::new(gpu, matrix, width, WriteMode::Overwrite)?
                .bind(gpu, input, output))
        };
        let (joint, skin) = (include_str!("joint.wgsl"), include_str!("skin.wgsl"));
        let joint_buffers = [&joint_table, &outputs, &world, &skinning];
        let forward = vec![
            product(&face.linear, width, &inputs, &outputs)?,
            product(&face.shapes, width, &inputs, &unskinned)?,
            product(&face.extra, width, &outputs, &points)?,
            kernel(joint, include_str!("joints.wgsl"), joints, &joint_buffers),
            product(&face.skin, 12 * width, &skinning, &blended)?,
            kernel("const BACKWARD = false;\n", skin, vertices, &[&unskinned, &blended, &points]),
        ];
        let mut backward = vec![
            kernel(
                "const BACKWARD = true;\n",
                skin,
                vertices,
                &[&unskinned, &blended, &grad_points],
            ),
            product(&face.skin.transposed(), 12 * width, &blended, &skinning)?,
            product(&face.extra.transposed(), width, &grad_points, &grad_outputs)?,
            product(&face.shapes.transposed(), width, &unskinned, &inputs)?,
        ];
        for level in joint_levels(face) {
            let range = gpu.upload(&[level.start as u32, level.end as u32]);
            let buffers = [&joint_buffers[..], &[&grad_outputs, &range]].concat();
            backward.push(kernel(joint, include_str!("joints_back.wgsl"), level.len(), &buffers));
        }
        let linear =
            SparseMatmul::new(gpu, &face.linear.transposed(), width, WriteMode::Accumulate)?;
        backward.push(linear.bind(gpu, &grad_outputs, &inputs));
        Ok(Self {
            tables,
            gpu: gpu.clone(),
            width,
            controls: gpu.zeros(max_frames * face.controls),
            grad_controls: gpu.zeros(max_frames * face.controls),
            forward,
            backward,
            blocks: Vec::new(),
            frames: 0,
            terms: gpu.upload_table(&pack_terms(face))?,
            weights: gpu.upload(&tables.weights),
            inputs,
            points,
            grad_points,
            losses: rows(vertices),
        })
    }

    fn new_block(&self) -> Block {
        let (face, constants) = (&self.tables.face, self.tables.wgsl_constants(self.width));
        let kernel = |head: &str, body: &str, rows: usize, buffers: &[&Buffer]| {
            self.gpu.bind(&[&constants, head, body], rows * self.width, buffers)
        };
        let goal = self.gpu.zeros(self.width * self.tables.goal_floats());
        let terms = include_str!("terms.wgsl");
        let inputs = [&self.terms, &goal, &self.controls, &self.inputs, &self.grad_controls];
        let loss = [&self.weights, &goal, &self.points, &self.grad_points, &self.losses];
        Block {
            inputs: kernel(terms, include_str!("inputs.wgsl"), face.inputs(), &inputs[..4]),
            loss: kernel("", include_str!("loss.wgsl"), face.vertices(), &loss),
            inputs_back: kernel(terms, include_str!("inputs_back.wgsl"), face.controls, &inputs),
            goal,
        }
    }

    /// The loss and its gradient are summed over the frames, and multiplied by `scale`.
    pub fn set_targets(&mut self, frames: &[Frame], scale: f32) {
        self.frames = frames.len();
        for (index, block) in blocks(frames.len(), self.width).enumerate() {
            if index == self.blocks.len() {
                self.blocks.push(self.new_block());
            }
            let goals = self.tables.goals(frames, block, self.width, scale);
            self.gpu.write(&self.blocks[index].goal, 0, &goals);
        }
    }

    pub(super) fn launches(&self) -> impl Iterator<Item = &Launch> {
        self.blocks.iter().take(blocks(self.frames, self.width).count()).flat_map(|block| {
            let forward = [&block.inputs].into_iter().chain(&self.forward);
            forward.chain([&block.loss]).chain(&self.backward).chain([&block.inputs_back])
        })
    }

    /// Runs the kernels on their own, and reads the gradient back.
    pub fn gradient(&self) -> Result<Vec<f32>> {
        self.gpu.run(&self.grad_controls, self.launches());
        let mut gradient = self.gpu.read(&self.grad_controls)?;
        gradient.truncate(self.frames * self.tables.face.controls);
        Ok(gradient)
    }

    /// Returns the sum of the losses since the last call, in millimetres.
    pub fn take_loss(&self) -> Result<f32> {
        self.gpu.take_sum(&self.losses)
    }
}
