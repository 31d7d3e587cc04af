//! The base model: an ensemble of networks that gives ARKit curves for anyone's speech.

mod driver;
mod file;
mod lips;
mod model;

pub use file::{BASE_FILE, Shipped};
pub use lips::RigLips;
pub use model::{Base, BaseCard, BaseOutput, BaseScores};
