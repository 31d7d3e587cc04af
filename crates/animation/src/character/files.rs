//! Reads the TOML files that users write.

use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde::de::DeserializeOwned;

const VERSION: u64 = 1;
/// This is many times the size of a MetaHuman's stack file.
const MAX_BYTES: u64 = 4 << 20;

#[derive(Debug, thiserror::Error)]
#[error("{}: {cause}", path.display())]
pub struct CharacterError {
    pub path: PathBuf,
    pub cause: String,
}

impl CharacterError {
    pub(crate) fn in_file<E: ToString>(path: &Path) -> impl Fn(E) -> Self {
        move |cause| Self { path: path.into(), cause: cause.to_string() }
    }
}

pub(crate) fn read_toml<T: DeserializeOwned>(path: &Path) -> Result<T, CharacterError> {
    #[derive(Deserialize)]
    struct Versioned {
        format_version: Option<u64>,
    }
    let read = || {
        if path.metadata().is_ok_and(|file| file.len() > MAX_BYTES || !file.is_file()) {
            let limit = MAX_BYTES >> 20;
            return Err(format!("is not a file of up to {limit} MiB. Give a TOML file's path"));
        }
        let bytes = std::fs::read(path).map_err(|cause| format!("{cause}. Check the path"))?;
        let text = alive_files::text::decode(&bytes).ok_or("is not text. Save it as UTF-8")?;
        let describe = |error| alive_files::text::describe_toml_error(&text, &error);
        match toml::from_str::<Versioned>(&text).map_err(describe)?.format_version {
            None | Some(VERSION) => toml::from_str(&text).map_err(describe),
            Some(version) => Err(format!(
                "has format version {version}, but this program supports only version {VERSION}. Update alive"
            )),
        }
    };
    read().map_err(CharacterError::in_file(path))
}
