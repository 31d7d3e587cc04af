//! Augments audio, and trains a correction by backpropagating through the rig.
//!
//! This is the only crate that uses burn. It prints nothing, and callers choose all file paths.

mod augment;
mod batch;
mod bench;
mod device;
mod error;
mod example;
#[cfg(feature = "gpu")]
mod gpu;
mod loss;
mod mouth;
mod network;
mod optimiser;
mod prior;
mod start;
mod tensors;
#[cfg(test)]
mod test_face;
mod train;

pub use augment::{AugmentSettings, AugmentedAudio, augment_audio, splice};
pub use bench::LossBench;
pub use device::{ComputeDevice, DeviceChoice};
pub use error::TrainError;
pub use example::TrainingExample;
pub use loss::{LossSettings, LossTables, Targets};
pub use mouth::{LinearMouth, MouthRegression, fit_base_mouth, fit_creator_mouth};
pub use start::{SolvedFrame, init_correction, input_statistics, start_from_base};
pub use train::{TrainSettings, Trainer, TrainingSetup, ValidationPoint};

type Result<T, E = TrainError> = std::result::Result<T, E>;
