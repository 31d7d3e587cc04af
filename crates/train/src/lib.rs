//! The network that corrects a driver's curves, and its training through the rig.
//!
//! This is the only crate that uses burn. It knows nothing of folders, and does not print.

mod augment;
mod batch;
mod bench;
mod device;
mod example;
mod loss;
mod model;
mod network;
mod optimiser;
mod perform;
mod start;
#[cfg(test)]
mod test_face;
mod train;

use std::path::PathBuf;

pub use augment::{AugmentedAudio, alter, splice};
pub use bench::LossBench;
pub use device::{ComputeDevice, DeviceChoice, Gpu};
pub use example::TrainingExample;
pub use loss::{LossSettings, LossTables, Targets};
pub use model::{CORRECTION_FILES, Correction, driver_alone};
pub use network::NetworkSettings;
pub use perform::Blend;
pub use start::SolvedFrame;
pub use train::{TrainSettings, Trainer, TrainingSetup, ValidationPoint};

#[derive(Debug, thiserror::Error)]
pub enum CorrectionError {
    #[error("{}: {cause}. Check the path, its permissions and the free disk space", path.display())]
    Io { path: PathBuf, cause: std::io::Error },
    #[error("{}: is damaged ({cause}). Copy or build it again", path.display())]
    Damaged { path: PathBuf, cause: String },
    #[error(
        "--device gpu: no GPU was found. Install its driver (on Linux, with Vulkan and libvulkan1), or \
         use --device cpu"
    )]
    NoGpu,
    #[error(
        "{gpu}: {what} needs a buffer of {needed_mb} MB, and this GPU allows {most_mb} MB. Lower \
         loss.points, network.width, train.windows or train.window_rows, or use --device cpu"
    )]
    TooLargeForGpu { gpu: String, what: &'static str, needed_mb: usize, most_mb: usize },
    #[error("the GPU failed ({cause}). Build again with --device cpu, which resumes the runs")]
    GpuFailed { cause: String },
    #[error(transparent)]
    Array(#[from] alive_files::arrays::ArrayError),
}

impl CorrectionError {
    fn damaged(path: &std::path::Path, cause: impl ToString) -> Self {
        Self::Damaged { path: path.into(), cause: cause.to_string() }
    }
}
