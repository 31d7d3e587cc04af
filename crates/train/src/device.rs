//! Chooses the device that training runs on.

use std::fmt;

#[cfg(feature = "gpu")]
use crate::gpu::Gpu;
use crate::{Result, TrainError};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum DeviceChoice {
    /// Uses a hardware GPU if there is one, and otherwise the CPU.
    #[default]
    Auto,
    Cpu,
    /// Uses any GPU adapter, even a software one.
    Gpu,
}

#[derive(Clone, Debug)]
pub enum ComputeDevice {
    Cpu,
    #[cfg(feature = "gpu")]
    Gpu(Gpu),
}

impl ComputeDevice {
    pub const HAS_GPU_SUPPORT: bool = cfg!(feature = "gpu");

    pub fn choose(choice: DeviceChoice) -> Result<Self> {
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

    /// Returns how many kernels this process has launched on a GPU, and how many bytes it has uploaded.
    pub fn launches_and_uploads(&self) -> Option<[usize; 2]> {
        match self {
            Self::Cpu => None,
            #[cfg(feature = "gpu")]
            Self::Gpu(gpu) => Some(gpu.launches_and_uploads()),
        }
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
