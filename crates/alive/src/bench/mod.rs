//! Benchmarks of the rig's kernel, a whole build, the control stack and the studio. They measure, and judge nothing.

mod build;
mod device;
mod memory;
mod rig;
mod studio;

use std::path::PathBuf;

pub use build::{BuildFigures, Footage, JobFigures, time_build};
pub use device::{DeviceFigures, time_device};
pub use rig::{RigFigures, time_rig};
pub use studio::{StudioFigures, time_studio};

#[derive(Debug, thiserror::Error)]
pub enum BenchError {
    #[error("{}: {cause}. Check its permissions and the free disk space", path.display())]
    Io { path: PathBuf, cause: std::io::Error },
    #[error("the studio could not be timed: {0}")]
    Studio(Box<dyn std::error::Error + Send + Sync>),
    #[error(transparent)]
    Correction(#[from] alive_train::TrainError),
    #[error(transparent)]
    Demo(#[from] alive_synthetic::DemoError),
    #[error(transparent)]
    Recipe(#[from] alive_recipe::Error),
}
