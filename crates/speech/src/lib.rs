//! Speech as features and generic control curves. It knows nothing of geometry.

mod bands;
mod energy;
mod heard;
pub mod spectral;

pub use energy::BandEnergies;
pub use heard::{Heard, ROWS_PER_SECOND};

/// Sound could not be turned into features, or stored features could not be read.
#[derive(Debug, thiserror::Error)]
pub enum SpeechError {
    #[error(transparent)]
    Media(#[from] alive_media::MediaError),
    #[error(transparent)]
    Array(#[from] alive_arrays::ArrayError),
}
