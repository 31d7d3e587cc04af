//! Finds a GPU and checks buffer sizes against its limits.

use std::fmt;
use std::sync::OnceLock;

use burn::tensor::Device;
use burn::tensor::wgpu::wgpu::DeviceType;

use crate::{Result, TrainError};

#[derive(Clone, Debug)]
pub struct Gpu {
    pub(crate) device: Device,
    pub(crate) name: String,
    /// The largest buffer that a kernel can be given.
    pub(crate) buffer_bytes: usize,
    pub(crate) is_software: bool,
}

impl Gpu {
    pub(crate) fn find() -> Option<Self> {
        // burn can open an adapter only once in a process.
        static GPU: OnceLock<Option<Gpu>> = OnceLock::new();
        let open = || {
            let (device, setup) = Device::wgpu_options().init_with_setup().ok()?;
            let (info, limits) = (setup.adapter.get_info(), setup.device.limits());
            let bytes = limits.max_storage_buffer_binding_size.min(limits.max_buffer_size);
            Some(Self {
                device,
                name: format!("{} ({:?})", info.name, info.backend),
                // The kernels use 32-bit indices, and a 1 GiB buffer already saturates any GPU.
                buffer_bytes: bytes.min(1 << 30) as usize,
                is_software: info.device_type == DeviceType::Cpu,
            })
        };
        GPU.get_or_init(open).clone()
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
