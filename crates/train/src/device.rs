//! What training runs on.

use std::fmt;

use burn::tensor::Device;

use crate::TrainError;
use crate::loss::cpu::CpuLoss;
use crate::loss::{FaceLoss, LossTables};

#[cfg(feature = "gpu")]
use crate::gpu::{Gpu, GpuLoss};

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
    #[cfg(feature = "gpu")]
    Gpu(Gpu),
}

impl ComputeDevice {
    /// Whether the GPU path is compiled in.
    pub const HAS_GPU_SUPPORT: bool = cfg!(feature = "gpu");

    pub fn choose(choice: DeviceChoice) -> Result<Self, TrainError> {
        Ok(match choice {
            #[cfg(feature = "gpu")]
            DeviceChoice::Auto if let Some(gpu) = Gpu::find().filter(|gpu| !gpu.is_software) => {
                Self::Gpu(gpu)
            }
            #[cfg(feature = "gpu")]
            DeviceChoice::Gpu if let Some(gpu) = Gpu::find() => Self::Gpu(gpu),
            DeviceChoice::Auto | DeviceChoice::Cpu => Self::Cpu,
            DeviceChoice::Gpu if Self::HAS_GPU_SUPPORT => return Err(TrainError::NoGpu),
            DeviceChoice::Gpu => return Err(TrainError::NoGpuSupport),
        })
    }

    /// This avoids `Device::default()`, which is a GPU even where there is none, and panics.
    pub(crate) fn device(&self) -> Device {
        match self {
            Self::Cpu => Device::flex(),
            #[cfg(feature = "gpu")]
            Self::Gpu(gpu) => gpu.device.clone(),
        }
    }

    /// The loss on this device. `usual_frames` only sizes the blocks on a GPU: a batch may have more.
    #[cfg_attr(
        not(feature = "gpu"),
        expect(unused_variables, reason = "the CPU has no such limits")
    )]
    pub(crate) fn loss<'a>(
        &self,
        tables: &'a LossTables,
        usual_frames: usize,
    ) -> Result<Box<dyn FaceLoss + 'a>, TrainError> {
        Ok(match self {
            Self::Cpu => Box::new(CpuLoss::new(tables)),
            #[cfg(feature = "gpu")]
            Self::Gpu(gpu) => Box::new(GpuLoss::new(tables, gpu, usual_frames)?),
        })
    }
}

impl fmt::Display for ComputeDevice {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Cpu => write!(formatter, "the CPU ({} threads)", rayon::current_num_threads()),
            #[cfg(feature = "gpu")]
            Self::Gpu(gpu) => gpu.fmt(formatter),
        }
    }
}
