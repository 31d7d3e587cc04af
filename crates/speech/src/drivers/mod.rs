//! Loads and runs drivers, which are frozen speech models that output features and curves.

mod blocks;
mod choice;
mod curves;
mod error;
mod follower;
mod nvidia;
mod open_encoder;
mod segmented;
mod spectral;
mod two_file;
mod window;

use std::path::Path;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::SpeechFeatures;

pub use alive_media::Audio;

pub use choice::{DRIVER_NAMES, DriverChoice, Model, Options};
pub use curves::CurveFile;
pub use error::{DriverError, Result};
pub use segmented::{SegmentedAudio, encode_as_if_live, encode_speech, excerpts};
pub use window::{Listener, Window};

#[derive(Clone, Copy, Debug)]
pub enum Progress<'a> {
    Downloading { file: &'a str, done_bytes: u64, bytes: u64 },
    Encoding { done: usize, total: usize },
}

pub type Observer<'a> = &'a (dyn Fn(Progress) + Sync);

pub trait Driver: Sync {
    fn info(&self) -> &ModelInfo;

    /// This is false for a model that also animates pauses, and so needs the whole audio at once.
    fn encodes_per_utterance(&self) -> bool {
        false
    }

    /// Whether the first columns of its features are those of the spectral driver.
    fn starts_with_spectral_features(&self) -> bool {
        false
    }

    fn encode(&self, audio: Audio, observer: Observer) -> Result<SpeechFeatures>;

    /// Whether its [`Self::listener`] is cheap enough to run many times a second.
    fn is_quick(&self) -> bool {
        false
    }

    fn listener(&self) -> Listener<'_> {
        Box::new(|window| Ok(window.cut(&self.encode(Audio::Samples(window.samples), &|_| ())?)))
    }

    /// Encodes whole audio into features like those of its listener, which hears little of what follows a row.
    fn encode_short_sighted(&self, audio: Audio) -> Result<SpeechFeatures> {
        self.encode(audio, &|_| ())
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ModelInfo {
    pub identity: DriverIdentity,
    #[serde(rename = "about")]
    pub description: String,
    /// The name of each column of [`SpeechFeatures::curves`].
    pub curves: Vec<String>,
}

/// Identifies a driver exactly. A correction only works with the driver that it was trained on.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct DriverIdentity {
    pub name: String,
    /// The SHA-256 of the model's files and of every setting that changes its output.
    pub hash: String,
}

impl DriverIdentity {
    /// `settings` must end in a revision number. Raise it when a code change alters the output.
    fn compute(name: &str, files: &[impl AsRef<Path>], settings: &str) -> Result<Self> {
        let mut hasher = Sha256::new_with_prefix(settings);
        for path in files.iter().map(AsRef::as_ref) {
            let mut file_hasher = Sha256::new();
            std::fs::File::open(path)
                .and_then(|mut file| std::io::copy(&mut file, &mut file_hasher))
                .map_err(DriverError::io(path))?;
            hasher.update(file_hasher.finalize());
        }
        Ok(Self { name: name.into(), hash: format!("{:x}", hasher.finalize()) })
    }
}

impl std::fmt::Display for DriverIdentity {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{:?} ({:.12})", self.name, self.hash)
    }
}

/// Reads JSON in any of the text encodings that editors save.
fn read_json<T: serde::de::DeserializeOwned>(path: &Path) -> Result<T> {
    let text = alive_files::text::decode(&std::fs::read(path).map_err(DriverError::io(path))?);
    let text = text.ok_or_else(|| DriverError::mismatch(path, "it is not text"))?;
    serde_json::from_str(&text).map_err(|cause| DriverError::mismatch(path, cause))
}
