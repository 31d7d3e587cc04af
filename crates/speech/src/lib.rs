//! Speech as features and generic control curves. It knows nothing of geometry.

mod bands;
mod driver;
mod energy;
mod spectral;

pub use driver::{DRIVER_NAMES, Driver, DriverIdentity, Heard, ROWS_PER_SECOND, driver_named};
pub use energy::BandEnergies;

/// Sound could not be turned into features, or stored features could not be read.
#[derive(Debug, thiserror::Error)]
pub enum SpeechError {
    #[error(transparent)]
    Media(#[from] alive_media::MediaError),
    #[error(transparent)]
    Array(#[from] alive_arrays::ArrayError),
}
