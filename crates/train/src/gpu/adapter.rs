//! Finds a GPU, and moves buffers to and from it.

use std::collections::HashMap;
use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, OnceLock};

use bytemuck::NoUninit;
use futures_lite::future::block_on;
use wgpu::{Buffer, BufferUsages, ComputePipeline, DeviceType, PollType};

use crate::{Result, TrainError};

#[derive(Clone, Debug)]
pub struct Gpu {
    pub(crate) device: wgpu::Device,
    pub(crate) queue: wgpu::Queue,
    pub(crate) name: String,
    /// The largest buffer that a kernel can be given.
    pub(crate) buffer_bytes: usize,
    pub(crate) is_software: bool,
    pub(crate) shared: Arc<Shared>,
}

#[derive(Debug, Default)]
pub(crate) struct Shared {
    /// Each compiled kernel, by its source, so that the seeds and the layers compile it once.
    pub(super) pipelines: Mutex<HashMap<String, ComputePipeline>>,
    pub(super) launches: AtomicUsize,
    uploaded_bytes: AtomicUsize,
    /// Work is queued without waiting, so its first failure is reported by the next read.
    failure: OnceLock<String>,
}

impl Gpu {
    pub(crate) fn find() -> Option<Self> {
        static GPU: OnceLock<Option<Gpu>> = OnceLock::new();
        GPU.get_or_init(Self::open).clone()
    }

    fn open() -> Option<Self> {
        let instance = wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle());
        let power_preference = wgpu::PowerPreference::HighPerformance;
        let options = wgpu::RequestAdapterOptions { power_preference, ..Default::default() };
        let adapter = block_on(instance.request_adapter(&options)).ok()?;
        let (info, limits) = (adapter.get_info(), adapter.limits());
        let bytes = limits.max_storage_buffer_binding_size.min(limits.max_buffer_size);
        let wanted = wgpu::DeviceDescriptor { required_limits: limits, ..Default::default() };
        let (device, queue) = block_on(adapter.request_device(&wanted)).ok()?;
        let shared = Arc::<Shared>::default();
        let (on_error, on_loss) = (shared.clone(), shared.clone());
        device.on_uncaptured_error(Arc::new(move |error| {
            drop(on_error.failure.set(error.to_string()))
        }));
        device.set_device_lost_callback(move |_, cause| drop(on_loss.failure.set(cause)));
        Some(Self {
            device,
            queue,
            name: format!("{} ({:?})", info.name, info.backend),
            // The kernels use 32-bit indices, and a 1 GiB buffer already saturates any GPU.
            buffer_bytes: bytes.min(1 << 30) as usize,
            is_software: info.device_type == DeviceType::Cpu,
            shared,
        })
    }

    pub(crate) fn launches_and_uploads(&self) -> [usize; 2] {
        [&self.shared.launches, &self.shared.uploaded_bytes].map(|n| n.load(Ordering::Relaxed))
    }

    fn allocate(&self, size: u64, usage: BufferUsages) -> Buffer {
        let wanted = wgpu::BufferDescriptor { label: None, size, usage, mapped_at_creation: false };
        self.device.create_buffer(&wanted)
    }

    /// Makes a buffer of 32-bit zeros.
    pub(super) fn zeros(&self, words: usize) -> Buffer {
        // A buffer must hold at least one element of the widest type that a kernel binds.
        let size = 4 * words.next_multiple_of(4).max(4) as u64;
        self.allocate(size, BufferUsages::STORAGE | BufferUsages::COPY_SRC | BufferUsages::COPY_DST)
    }

    pub(super) fn upload<T: NoUninit>(&self, words: &[T]) -> Buffer {
        let buffer = self.zeros(words.len());
        self.write(&buffer, 0, words);
        buffer
    }

    pub(super) fn upload_table(&self, words: &[u32]) -> Result<Buffer> {
        self.check_buffer_size("the rig's table", words.len())?;
        Ok(self.upload(words))
    }

    /// The write takes effect after the kernels that are already queued.
    pub(crate) fn write<T: NoUninit>(&self, buffer: &Buffer, first_word: usize, words: &[T]) {
        self.shared.uploaded_bytes.fetch_add(size_of_val(words), Ordering::Relaxed);
        self.queue.write_buffer(buffer, 4 * first_word as u64, bytemuck::cast_slice(words));
    }

    /// Waits for all the queued work, and returns a buffer's contents.
    pub(super) fn read(&self, buffer: &Buffer) -> Result<Vec<f32>> {
        let copy = self.allocate(buffer.size(), BufferUsages::MAP_READ | BufferUsages::COPY_DST);
        let mut encoder = self.device.create_command_encoder(&Default::default());
        encoder.copy_buffer_to_buffer(buffer, 0, &copy, 0, None);
        self.queue.submit([encoder.finish()]);
        let (sender, mapped) = std::sync::mpsc::channel();
        copy.map_async(wgpu::MapMode::Read, .., move |result| drop(sender.send(result)));
        let wait = || -> Result<Vec<f32>, Box<dyn std::error::Error>> {
            // wgpu panics if the GPU is lost during the wait, as when its driver is reset.
            let poll = AssertUnwindSafe(|| self.device.poll(PollType::wait_indefinitely()));
            catch_unwind(poll).map_err(|_| "it stopped answering")??;
            mapped.recv()??;
            Ok(bytemuck::cast_slice(&copy.get_mapped_range(..)?).to_vec())
        };
        let result = wait().map_err(|cause| cause.to_string());
        self.shared.failure.get().cloned().map_or(result, Err).map_err(|cause| {
            let cause = cause.split_whitespace().take(60).collect::<Vec<_>>().join(" ");
            TrainError::GpuFailed { cause }
        })
    }

    /// Returns the sum of a buffer, and sets it to zero.
    pub(super) fn take_sum(&self, buffer: &Buffer) -> Result<f32> {
        let sum: f64 = self.read(buffer)?.into_iter().map(f64::from).sum();
        let mut encoder = self.device.create_command_encoder(&Default::default());
        encoder.clear_buffer(buffer, 0, None);
        self.queue.submit([encoder.finish()]);
        Ok(sum as f32)
    }

    pub(crate) fn check_buffer_size(&self, what: &'static str, floats: usize) -> Result<()> {
        let [needed_mb, max_mb] = [4 * floats, self.buffer_bytes].map(|n| n.div_ceil(1 << 20));
        if 4 * floats <= self.buffer_bytes {
            return Ok(());
        }
        Err(TrainError::TooLargeForGpu { gpu: self.name.clone(), what, needed_mb, max_mb })
    }
}

impl fmt::Display for Gpu {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self.is_software {
            true => write!(formatter, "the software GPU {}, which is slow", self.name),
            false => write!(formatter, "the GPU {}", self.name),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    #[ignore = "needs a GPU, or Mesa's software Vulkan driver"]
    fn gpu_that_is_lost_gives_an_error_at_the_next_read() {
        let gpu = Gpu::open().unwrap();
        let buffer = gpu.upload(&[2.0f32; 4]);
        assert_eq!(gpu.read(&buffer).unwrap(), [2.0; 4]);
        gpu.device.destroy();
        assert!(matches!(gpu.read(&buffer), Err(TrainError::GpuFailed { .. })));
    }
}
