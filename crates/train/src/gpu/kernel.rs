//! Binds WGSL kernels to their buffers once, so that a step only has to queue them.

use std::sync::atomic::Ordering;

use wgpu::{BindGroup, Buffer, ComputePipeline};

use super::Gpu;

pub(super) const GROUP_THREADS: usize = 256;
/// This is below the 65,535 workgroups that every adapter allows in one dimension.
const GROUPS_IN_A_ROW: usize = 1 << 15;

/// A kernel with its buffers.
pub(super) struct Launch {
    pipeline: ComputePipeline,
    bindings: BindGroup,
    pub threads: usize,
}

pub(super) fn wgsl_constants(integers: &[(&str, usize)], floats: &[(&str, f32)]) -> String {
    let integers = integers.iter().map(|(name, value)| format!("const {name} = {value}u;\n"));
    integers
        .chain(floats.iter().map(|(name, value)| format!("const {name} = {value:e}f;\n")))
        .collect()
}

impl Gpu {
    /// `buffers` must be in binding order, and the kernel must use all of its bindings.
    pub(super) fn bind(&self, source: &[&str], threads: usize, buffers: &[&Buffer]) -> Launch {
        let sizes = [("GROUP_THREADS", GROUP_THREADS), ("GROUPS_IN_A_ROW", GROUPS_IN_A_ROW)];
        let text = wgsl_constants(&sizes, &[]) + include_str!("thread.wgsl") + &source.concat();
        let mut pipelines = self.shared.pipelines.lock().expect("the lock is not poisoned");
        let pipeline = pipelines.entry(text).or_insert_with_key(|text| self.compile(text)).clone();
        let entries = (0..).zip(buffers).map(|(binding, buffer)| wgpu::BindGroupEntry {
            binding,
            resource: buffer.as_entire_binding(),
        });
        let bindings = self.device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: None,
            layout: &pipeline.get_bind_group_layout(0),
            entries: &Vec::from_iter(entries),
        });
        Launch { pipeline, bindings, threads }
    }

    fn compile(&self, text: &str) -> ComputePipeline {
        let source = wgpu::ShaderSource::Wgsl(text.into());
        self.device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: None,
            layout: None,
            module: &self
                .device
                .create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source }),
            entry_point: Some("main"),
            // Every kernel writes its shared memory before it reads it.
            compilation_options: wgpu::PipelineCompilationOptions {
                zero_initialize_workgroup_memory: false,
                ..Default::default()
            },
            cache: None,
        })
    }

    /// Sets a buffer to zero, and then runs the kernels in order, all in one submission.
    pub(super) fn run<'a>(&self, cleared: &Buffer, launches: impl Iterator<Item = &'a Launch>) {
        let mut encoder = self.device.create_command_encoder(&Default::default());
        encoder.clear_buffer(cleared, 0, None);
        let mut pass = encoder.begin_compute_pass(&Default::default());
        for Launch { pipeline, bindings, threads } in launches {
            let groups = threads.div_ceil(GROUP_THREADS).max(1);
            pass.set_pipeline(pipeline);
            pass.set_bind_group(0, bindings, &[]);
            let [x, y] = [groups.min(GROUPS_IN_A_ROW), groups.div_ceil(GROUPS_IN_A_ROW)];
            pass.dispatch_workgroups(x as u32, y as u32, 1);
            self.shared.launches.fetch_add(1, Ordering::Relaxed);
        }
        drop(pass);
        self.queue.submit([encoder.finish()]);
    }
}
