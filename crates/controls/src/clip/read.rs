//! Reads a clip, and detects its format.

use std::path::Path;

use serde::Deserialize;

use super::{Clip, bundle, stored};
use crate::StackError;

/// This is enough for an hour with a keyframe on every frame, at 30 frames a second.
const MAX_BYTES: u64 = 256 << 20;

impl Clip {
    pub fn read(path: &Path) -> Result<Self, StackError> {
        let invalid = |cause: String| StackError::Clip { path: path.into(), cause };
        if path.metadata().is_ok_and(|file| file.len() > MAX_BYTES || !file.is_file()) {
            let limit = MAX_BYTES >> 20;
            let cause = format!("is not a file of up to {limit} MiB. Use a shorter clip");
            return Err(invalid(cause));
        }
        let bytes =
            std::fs::read(path).map_err(|cause| invalid(format!("{cause}. Check the path")))?;
        let text = alive_files::text::decode(&bytes)
            .ok_or_else(|| invalid("is not text. Save it as UTF-8".into()))?;
        Self::parse(&text).map_err(|cause| {
            invalid(format!("is not a valid Vizij clip ({cause}). Correct it, or export it again"))
        })
    }

    /// Parses either format: a bundle clip (bare or wrapped in an entry), or a StoredAnimation.
    pub fn parse(json: &str) -> Result<Self, String> {
        #[derive(Deserialize)]
        struct Header {
            #[serde(default)]
            tracks: Vec<TrackHeader>,
        }
        #[derive(Deserialize)]
        struct TrackHeader {
            points: Option<serde::de::IgnoredAny>,
        }
        fn read<'a, T: Deserialize<'a>>(json: &'a str) -> Result<T, String> {
            serde_json::from_str(json).map_err(|error| error.to_string())
        }
        // Bundle clips can be large, so they are tried first and parsed only once.
        let entry = match read::<bundle::RawClip>(json) {
            Ok(entry) => entry,
            Err(_) if read::<Header>(json)?.tracks.iter().any(|track| track.points.is_some()) => {
                return read::<stored::Animation>(json)?.validate();
            }
            Err(cause) => return Err(cause),
        };
        let raw = entry.clip.as_deref().unwrap_or(&entry);
        Self::from_tracks(&raw.tracks, raw.duration)
    }
}
