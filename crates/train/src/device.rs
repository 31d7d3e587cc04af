//! What training runs on.

use std::fmt;
use std::sync::OnceLock;

use burn::tensor::wgpu::wgpu::DeviceType;
use burn::tensor::{Device, Tensor, TensorData};

use crate::CorrectionError;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum DeviceChoice {
    /// A real GPU, and otherwise the CPU.
    #[default]
    Auto,
    Cpu,
    /// Any adapter, even one that runs in software.
    Gpu,
}

#[derive(Clone, Debug)]
pub enum ComputeDevice {
    Cpu,
    Gpu(Gpu),
}

#[derive(Clone, Debug)]
pub struct Gpu {
    pub(crate) device: Device,
    pub(crate) name: String,
    /// The largest buffer that a kernel can be given.
    pub(crate) buffer_bytes: usize,
    is_software: bool,
}

impl ComputeDevice {
    pub fn choose(choice: DeviceChoice) -> Result<Self, CorrectionError> {
        Ok(match choice {
            DeviceChoice::Cpu => Self::Cpu,
            DeviceChoice::Gpu => Self::Gpu(Gpu::find().ok_or(CorrectionError::NoGpu)?),
            DeviceChoice::Auto => {
                Gpu::find().filter(|gpu| !gpu.is_software).map_or(Self::Cpu, Self::Gpu)
            }
        })
    }

    /// Never `Device::default()`: that is a GPU even where there is none, and panics when used.
    pub(crate) fn device(&self) -> Device {
        match self {
            Self::Cpu => Device::flex(),
            Self::Gpu(gpu) => gpu.device.clone(),
        }
    }

    /// Refuses to go on if `what`, of so many floats, cannot be in one buffer.
    pub(crate) fn check_room(
        &self,
        what: &'static str,
        floats: usize,
    ) -> Result<(), CorrectionError> {
        match self {
            Self::Gpu(gpu) => gpu.check_room(what, floats),
            Self::Cpu => Ok(()),
        }
    }
}

impl fmt::Display for ComputeDevice {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Cpu => write!(formatter, "the CPU ({} threads)", rayon::current_num_threads()),
            Self::Gpu(Gpu { name, is_software: false, .. }) => write!(formatter, "the GPU {name}"),
            Self::Gpu(Gpu { name, .. }) => {
                write!(formatter, "the software GPU {name}, which is slow")
            }
        }
    }
}

impl Gpu {
    fn find() -> Option<Self> {
        // burn can open an adapter only once in a process.
        static FOUND: OnceLock<Option<Gpu>> = OnceLock::new();
        let open = || {
            let (device, setup) = Device::wgpu_options().init_with_setup().ok()?;
            let (about, limits) = (setup.adapter.get_info(), setup.device.limits());
            let bytes = limits.max_storage_buffer_binding_size.min(limits.max_buffer_size);
            Some(Self {
                device,
                name: format!("{} ({:?})", about.name, about.backend),
                // Our kernels count in 32 bits, and a buffer this large already fills any GPU's cores.
                buffer_bytes: bytes.min(1 << 30) as usize,
                is_software: about.device_type == DeviceType::Cpu,
            })
        };
        FOUND.get_or_init(open).clone()
    }

    pub(crate) fn check_room(
        &self,
        what: &'static str,
        floats: usize,
    ) -> Result<(), CorrectionError> {
        let [needed_mb, most_mb] =
            [4 * floats, self.buffer_bytes].map(|bytes| bytes.div_ceil(1 << 20));
        if 4 * floats <= self.buffer_bytes {
            return Ok(());
        }
        Err(CorrectionError::TooLargeForGpu { gpu: self.name.clone(), what, needed_mb, most_mb })
    }
}

pub(crate) fn tensor<const D: usize>(values: Vec<f32>, size: [usize; D], on: &Device) -> Tensor<D> {
    Tensor::from_data(TensorData::new(values, size), on)
}

/// Waits for all the work that the tensor depends on.
pub(crate) fn values<const D: usize>(tensor: Tensor<D>) -> Result<Vec<f32>, CorrectionError> {
    tensor.try_into_vec_as().map_err(|cause| {
        let cause = cause.to_string().split_whitespace().take(60).collect::<Vec<_>>().join(" ");
        CorrectionError::GpuFailed { cause }
    })
}

pub(crate) fn values_on_cpu<const D: usize>(tensor: Tensor<D>) -> Vec<f32> {
    values(tensor).expect("a float tensor on the CPU can be read")
}
