//! The network that corrects a driver's curves, and its training through the rig.
//!
//! This is the only crate that uses burn. It knows nothing of folders, and does not print.

mod loss;
mod model;
mod network;
mod start;
#[cfg(test)]
mod test_face;
mod train;

use std::path::PathBuf;

pub use loss::{CpuLoss, FaceLoss, LossSettings, Targets};
pub use model::{CORRECTION_FILES, Correction, driver_alone};
pub use network::NetworkSettings;
pub use start::{Lesson, SolvedFrame};
pub use train::{Milestone, TrainSettings, Trainer};

/// A correction, or a run's saved state, could not be read or written.
#[derive(Debug, thiserror::Error)]
pub enum CorrectionError {
    #[error("{}: {cause}. Check the path and its permissions", path.display())]
    Io { path: PathBuf, cause: std::io::Error },
    #[error("{}: is damaged ({cause}). Copy or build it again", path.display())]
    Damaged { path: PathBuf, cause: String },
    #[error(transparent)]
    Array(#[from] alive_arrays::ArrayError),
}

impl CorrectionError {
    fn damaged(path: &std::path::Path, cause: impl ToString) -> Self {
        Self::Damaged { path: path.into(), cause: cause.to_string() }
    }
}
