//! The loss on the GPU. Only the targets go to the device, and nothing comes back from it.
//!
//! A block is as wide as the batch, unless the adapter's largest buffer cannot hold that.

use burn::tensor::Tensor;
use cubecl::server::Handle;

use super::Gpu;
use super::kernel::{Kernel, Queue, buffer};
use super::product::{Output, Product};
use crate::TrainError;
use crate::loss::{FaceLoss, Frame, LossTables, blocks};

/// A block's width is a multiple of this.
const WIDTH_STEP: usize = 8;
/// Wider blocks would be no faster, and only take memory.
const WIDEST: usize = 1024;

pub(crate) struct GpuLoss<'a> {
    tables: &'a LossTables,
    queue: Queue,
    width: usize,
    /// One for each block of the batch.
    goals: Vec<Handle>,
    terms: Handle,
    joints: Handle,
    weights: Handle,
    drive: BothWays<Product>,
    shapes: BothWays<Product>,
    skin: BothWays<Product>,
    extra: BothWays<Product>,
    inputs_kernel: BothWays<Kernel>,
    skin_kernel: BothWays<Kernel>,
    joints_kernel: Kernel,
    levels: Vec<(Kernel, Handle)>,
    loss_kernel: Kernel,
    buffers: Buffers,
}

struct BothWays<T> {
    forward: T,
    back: T,
}

/// Those with no `by_` beside them are replaced by their gradient on the way back.
struct Buffers {
    inputs: Handle,
    driven: Handle,
    by_driven: Handle,
    world: Handle,
    skinning: Handle,
    unskinned: Handle,
    blended: Handle,
    points: Handle,
    by_points: Handle,
}

impl<'a> GpuLoss<'a> {
    pub fn new(tables: &'a LossTables, gpu: &Gpu, usual_frames: usize) -> Result<Self, TrainError> {
        let (face, queue) = (&tables.face, Queue::new(gpu));
        let (points, joints) = (face.points(), face.joints.len());
        let most_rows = (12 * points.max(joints)).max(face.drive.rows()).max(face.inputs());
        gpu.check_room("a block of posed points", most_rows * WIDTH_STEP)?;
        let room = gpu.buffer_bytes / 4 / most_rows / WIDTH_STEP * WIDTH_STEP;
        let width = usual_frames.max(1).next_multiple_of(WIDTH_STEP).min(room).min(WIDEST);

        let constants = tables.wgsl_constants(width);
        let kernel =
            |parts: [&str; 2], rows| Kernel::new(&[&constants, parts[0], parts[1]], rows * width);
        let both = |matrix: &alive_rig::Sparse, width, back| -> Result<_, TrainError> {
            Ok(BothWays {
                forward: Product::new(&queue, matrix, width, Output::Replaced)?,
                back: Product::new(&queue, &matrix.transposed(), width, back)?,
            })
        };
        let (terms, joint, skin) =
            (include_str!("terms.wgsl"), include_str!("joint.wgsl"), include_str!("skin.wgsl"));
        let level = |joints: std::ops::Range<usize>| {
            let kernel = kernel([joint, include_str!("joints_back.wgsl")], joints.len());
            Ok((kernel, queue.table(vec![joints.start as u32, joints.end as u32])?))
        };
        let rows = |count: usize| queue.scratch(count * width);
        Ok(Self {
            tables,
            width,
            goals: Vec::new(),
            terms: queue.table(super::tables::terms(face))?,
            joints: queue.table(super::tables::joints(face))?,
            weights: queue.upload(tables.weights.clone()),
            drive: both(&face.drive, width, Output::AddedTo)?,
            shapes: both(&face.shapes, width, Output::Replaced)?,
            skin: both(&face.skin, 12 * width, Output::Replaced)?,
            extra: both(&face.extra, width, Output::Replaced)?,
            inputs_kernel: BothWays {
                forward: kernel([terms, include_str!("inputs.wgsl")], face.inputs()),
                back: kernel([terms, include_str!("inputs_back.wgsl")], face.controls),
            },
            skin_kernel: BothWays {
                forward: kernel(["const BACKWARD = false;\n", skin], points),
                back: kernel(["const BACKWARD = true;\n", skin], points),
            },
            joints_kernel: kernel([joint, include_str!("joints.wgsl")], joints),
            levels: super::tables::levels(face).map(level).collect::<Result<_, TrainError>>()?,
            loss_kernel: kernel(["", include_str!("loss.wgsl")], points),
            buffers: Buffers {
                inputs: rows(face.inputs()),
                driven: rows(face.drive.rows()),
                by_driven: rows(face.drive.rows()),
                world: rows(9 * joints),
                skinning: rows(12 * joints),
                unskinned: rows(3 * points),
                blended: rows(12 * points),
                points: rows(3 * points),
                by_points: rows(3 * points),
            },
            queue,
        })
    }

    fn forward(&self, goal: &Handle, controls: &Handle) {
        let (queue, all) = (&self.queue, &self.buffers);
        queue.run(&self.inputs_kernel.forward, &[&self.terms, goal, controls, &all.inputs]);
        self.drive.forward.run(queue, &all.inputs, &all.driven);
        self.shapes.forward.run(queue, &all.inputs, &all.unskinned);
        self.extra.forward.run(queue, &all.driven, &all.points);
        queue.run(&self.joints_kernel, &[&self.joints, &all.driven, &all.world, &all.skinning]);
        self.skin.forward.run(queue, &all.skinning, &all.blended);
        queue.run(&self.skin_kernel.forward, &[&all.unskinned, &all.blended, &all.points]);
    }

    fn backward(&self, goal: &Handle, controls: &Handle, by_controls: &Handle) {
        let (queue, all) = (&self.queue, &self.buffers);
        queue.run(&self.skin_kernel.back, &[&all.unskinned, &all.blended, &all.by_points]);
        self.skin.back.run(queue, &all.blended, &all.skinning);
        self.extra.back.run(queue, &all.by_points, &all.by_driven);
        self.shapes.back.run(queue, &all.unskinned, &all.inputs);
        for (kernel, level) in &self.levels {
            let joints = &self.joints;
            queue.run(
                kernel,
                &[joints, &all.driven, &all.world, &all.skinning, &all.by_driven, level],
            );
        }
        self.drive.back.run(queue, &all.by_driven, &all.inputs);
        queue.run(
            &self.inputs_kernel.back,
            &[&self.terms, goal, controls, &all.inputs, by_controls],
        );
    }
}

impl FaceLoss for GpuLoss<'_> {
    fn aim(&mut self, frames: &[Frame]) {
        let goal = |block| self.queue.upload(self.tables.goal(frames, block, self.width));
        self.goals = blocks(frames.len(), self.width).map(goal).collect();
    }

    fn loss(&mut self, controls: Tensor<2>) -> (Tensor<1>, Tensor<2>) {
        let (size, device, all) = (controls.dims(), &self.queue.gpu.device, &self.buffers);
        let controls = buffer(&controls.reshape([size[0] * size[1]]));
        let by_controls = Tensor::<1>::zeros([size[0] * size[1]], device);
        let losses = Tensor::<1>::zeros([self.tables.face.points() * self.width], device);
        for goal in &self.goals {
            self.forward(goal, &controls);
            let buffers = [&self.weights, goal, &all.points, &all.by_points, &buffer(&losses)];
            self.queue.run(&self.loss_kernel, &buffers);
            self.backward(goal, &controls, &buffer(&by_controls));
        }
        (losses.sum(), by_controls.reshape(size))
    }
}
