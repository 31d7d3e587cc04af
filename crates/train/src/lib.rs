//! Augments audio, and trains a correction by backpropagating through the rig.
//!
//! It prints nothing, and callers choose all file paths.

mod augment;
mod batch;
mod bench;
mod cpu_learner;
mod device;
mod dropout;
mod error;
mod example;
#[cfg(feature = "gpu")]
mod gpu;
mod head;
mod learner;
mod loss;
mod matmul;
mod mouth;
mod network;
mod optimiser;
mod start;
#[cfg(test)]
mod test_face;
mod train;
mod weights;

pub use augment::{AugmentSettings, AugmentedAudio, augment_audio, splice};
pub use bench::{LossBench, peak_flops};
pub use device::{ComputeDevice, DeviceChoice};
pub use error::TrainError;
pub use example::TrainingExample;
pub use loss::{LossSettings, LossTables, Targets};
pub use mouth::{LinearMouth, MouthRegression, fit_base_mouth, fit_creator_mouth};
pub use start::{SolvedFrame, init_correction, input_statistics, start_from_base};
pub use train::{TrainSettings, Trainer, TrainingSetup, ValidationPoint};

type Result<T, E = TrainError> = std::result::Result<T, E>;
