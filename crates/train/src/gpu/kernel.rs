//! Runs custom WGSL kernels in the same queue as burn's kernels, so that they stay in order.

use std::sync::Arc;

use burn::backend::Wgpu;
use burn::backend::wgpu::{
    CubeDim, CubeTensor, KernelSource, SourceKernel, SourceTemplate, into_contiguous,
};
use burn::tensor::{Bytes, Tensor};
use cubecl::client::Client;
use cubecl::prelude::{CubeCount, KernelId};
use cubecl::server::{Handle, KernelArguments};

use super::Gpu;
use crate::Result;

pub(super) const GROUP_THREADS: usize = 256;
/// This is below the 65,535 workgroups that every adapter allows in one dimension.
const GROUPS_IN_A_ROW: usize = 1 << 15;

/// A WGSL program with its constants filled in.
#[derive(Clone)]
pub(super) struct Kernel {
    text: Arc<str>,
    /// The hash of `text`, which is too long to compare at each launch.
    hash: u64,
    groups: usize,
}

impl Kernel {
    pub fn new(parts: &[&str], threads: usize) -> Self {
        use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
        let sizes = format!(
            "const GROUP_THREADS = {GROUP_THREADS}u;\nconst GROUPS_IN_A_ROW = {GROUPS_IN_A_ROW}u;\n"
        );
        let text = sizes + include_str!("thread.wgsl") + &parts.concat();
        let hash = BuildHasherDefault::<DefaultHasher>::new().hash_one(&text);
        Self { text: text.into(), hash, groups: threads.div_ceil(GROUP_THREADS).max(1) }
    }
}

impl KernelSource for Kernel {
    fn source(&self) -> SourceTemplate {
        SourceTemplate::new(&*self.text)
    }

    fn id(&self) -> KernelId {
        KernelId::new::<Self>().info(self.hash)
    }

    fn lang(&self) -> &'static str {
        "wgsl"
    }
}

pub(super) struct Queue {
    pub gpu: Gpu,
    client: Client,
}

impl Queue {
    pub fn new(gpu: &Gpu) -> Self {
        let client = primitive(Tensor::<1>::empty([1], &gpu.device)).client;
        Self { gpu: gpu.clone(), client }
    }

    /// Uploads a table of 32-bit values. Convert floats with `to_bits`.
    pub fn upload_table(&self, mut words: Vec<u32>) -> Result<Handle> {
        // A buffer must hold at least one element of the widest type that a kernel binds.
        words.resize(words.len().next_multiple_of(4).max(4), 0);
        self.gpu.check_buffer_size("the rig's table", words.len())?;
        Ok(self.client.create(Bytes::from_elems(words)))
    }

    pub fn upload(&self, values: Vec<f32>) -> Handle {
        self.client.create(Bytes::from_elems(values))
    }

    pub fn scratch(&self, floats: usize) -> Handle {
        self.client.empty(4 * floats)
    }

    /// `buffers` must be in binding order, and the kernel must use all of its bindings.
    pub fn run(&self, kernel: &Kernel, buffers: &[&Handle]) {
        let [x, y] = [kernel.groups.min(GROUPS_IN_A_ROW), kernel.groups.div_ceil(GROUPS_IN_A_ROW)];
        let buffers = buffers.iter().map(|&handle| handle.clone().binding()).collect();
        self.client.launch(
            Box::new(SourceKernel::new(kernel.clone(), CubeDim::new_1d(GROUP_THREADS as u32))),
            CubeCount::Static(x as u32, y as u32, 1),
            KernelArguments::new().with_buffers(buffers),
        );
    }
}

/// Returns the tensor's storage, so a kernel's writes change the tensor.
pub(super) fn buffer(tensor: &Tensor<1>) -> Handle {
    primitive(tensor.clone()).handle
}

fn primitive(tensor: Tensor<1>) -> CubeTensor {
    into_contiguous(tensor.try_into_primitive::<Wgpu>().expect("the tensor is on the GPU"))
}
