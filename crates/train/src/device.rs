//! Chooses the device that training runs on.

use std::fmt;

use burn::tensor::Device;

#[cfg(feature = "gpu")]
use crate::gpu::{Gpu, GpuLoss};
use crate::loss::{FaceLoss, LossTables, cpu::CpuLoss};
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

    /// This avoids `Device::default()`, which picks a GPU and panics if the machine has none.
    pub(crate) fn burn_device(&self) -> Device {
        match self {
            Self::Cpu => Device::flex(),
            #[cfg(feature = "gpu")]
            Self::Gpu(gpu) => gpu.device.clone(),
        }
    }

    /// `typical_frames` only sets the block size on a GPU, so a batch may have more frames.
    #[cfg_attr(not(feature = "gpu"), expect(unused_variables, reason = "only a GPU needs it"))]
    pub(crate) fn loss<'a>(
        &self,
        tables: &'a LossTables,
        typical_frames: usize,
    ) -> Result<Box<dyn FaceLoss + 'a>> {
        Ok(match self {
            Self::Cpu => Box::new(CpuLoss::new(tables)),
            #[cfg(feature = "gpu")]
            Self::Gpu(gpu) => Box::new(GpuLoss::new(tables, gpu, typical_frames)?),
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
