//! Speech as features and generic control curves. It knows nothing of geometry.

mod alter;
mod bands;
pub mod drivers;
pub mod encoder;
mod energy;
mod heard;
mod hub;
pub mod onnx;
pub mod spectral;
mod utterance;
mod voicing;

pub use alter::{Altered, alter, splice};
pub use energy::BandEnergies;
pub use heard::{Heard, Hearing, Passage, ROWS_PER_SECOND};
pub use utterance::{Presence, Utterance, find_utterances, one_utterance};

/// Sound could not be turned into features, or stored features could not be read.
#[derive(Debug, thiserror::Error)]
pub enum SpeechError {
    #[error(transparent)]
    Media(#[from] alive_media::MediaError),
    #[error(transparent)]
    Array(#[from] alive_files::arrays::ArrayError),
}
