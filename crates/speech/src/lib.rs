//! Turns audio into features and generic control curves, which do not depend on a creator's face.

mod bands;
pub mod drivers;
pub mod encoder;
mod energy;
mod features;
mod hub;
pub mod onnx;
pub mod spectral;
mod utterance;

pub use energy::BandEnergies;
pub use features::{
    ROWS_PER_SECOND, SAMPLES_PER_ROW, SegmentedFeatures, SpeechFeatures, UtteranceFeatures,
};
pub use utterance::{FadeEnvelope, LiveVoice, Utterance, find_utterances, single_utterance};

#[derive(Debug, thiserror::Error)]
pub enum SpeechError {
    #[error(transparent)]
    Media(#[from] alive_media::MediaError),
    #[error(transparent)]
    Array(#[from] alive_files::arrays::ArrayError),
}
