//! Every frozen speech model, behind one interface: built in, downloaded, brought, or run elsewhere.

mod blocks;
mod choice;
mod curves;
mod error;
mod listen;
mod nvidia;
mod open_encoder;
mod spectral;
mod two_file;

use std::path::Path;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::SpeechFeatures;

pub use alive_media::Sound;

pub use choice::{DRIVER_NAMES, DriverChoice, Model, Options};
pub use curves::CurveFile;
pub use error::{DriverError, Result};
pub use listen::{Speech, excerpts, listen};

#[derive(Clone, Copy, Debug)]
pub enum Progress<'a> {
    Downloading { file: &'a str, done_bytes: u64, bytes: u64 },
    SegmentedFeatures { done: usize, total: usize },
}

pub type Observer<'a> = &'a (dyn Fn(Progress) + Sync);

/// A frozen speech model.
pub trait Driver: Sync {
    fn card(&self) -> &ModelInfo;

    /// False for a model that animates the pauses too, which must hear a sound whole.
    fn hears_utterances(&self) -> bool {
        false
    }

    fn hear(&self, sound: Sound, observer: Observer) -> Result<SpeechFeatures>;
}

/// What is known of a driver once it is loaded.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ModelInfo {
    pub identity: DriverIdentity,
    /// What it is, for people.
    pub about: String,
    /// The name of each column of [`SpeechFeatures::curves`].
    pub curves: Vec<String>,
}

/// A correction only works with a driver of the identity that it was trained on.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct DriverIdentity {
    pub name: String,
    /// SHA-256 of the model's files and of every setting that changes what it gives.
    pub hash: String,
}

impl DriverIdentity {
    /// `settings` end in a revision, to be raised whenever our own code changes what the driver gives.
    fn of(name: &str, files: &[impl AsRef<Path>], settings: &str) -> Result<Self> {
        let mut all = Sha256::new_with_prefix(settings);
        for path in files.iter().map(AsRef::as_ref) {
            let mut own = Sha256::new();
            std::fs::File::open(path)
                .and_then(|mut file| std::io::copy(&mut file, &mut own))
                .map_err(DriverError::io(path))?;
            all.update(own.finalize());
        }
        Ok(Self { name: name.into(), hash: format!("{:x}", all.finalize()) })
    }
}

impl std::fmt::Display for DriverIdentity {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{:?} ({:.12})", self.name, self.hash)
    }
}

/// JSON as editors save it.
fn read_json<T: serde::de::DeserializeOwned>(path: &Path) -> Result<T> {
    let text = alive_files::text::decode(&std::fs::read(path).map_err(DriverError::io(path))?);
    let text = text.ok_or_else(|| DriverError::misfit(path, "it is not text"))?;
    serde_json::from_str(&text).map_err(|cause| DriverError::misfit(path, cause))
}
