//! Computes SHA-256 hashes. Sign-offs and manifests store them, so the method must never change.

use std::fs::File;
use std::path::Path;

use serde::Serialize;
use sha2::{Digest, Sha256};

use crate::FileError;

pub fn hash_value(value: &impl Serialize) -> String {
    let json = serde_json::to_vec(value).expect("hashed values are plain data");
    format!("{:x}", Sha256::digest(json))
}

pub fn hash_file(path: &Path) -> Result<String, FileError> {
    let mut hasher = Sha256::new();
    File::open(path)
        .and_then(|mut file| std::io::copy(&mut file, &mut hasher))
        .map_err(FileError::io(path))?;
    Ok(format!("{:x}", hasher.finalize()))
}

pub fn hash_bytes(bytes: &[u8]) -> String {
    format!("{:x}", Sha256::digest(bytes))
}
