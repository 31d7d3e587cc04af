//! A synthetic creator: generated speech, and face tracks that match it.
//!
//! The footage uses the same file formats as a user's. To make fitting realistic, the person's mesh
//! and shape differ from the built-in head's, and some of their motion is beyond any control.

mod person;
mod phones;
mod random_rig;
mod script;
mod sizes;
mod stand_in;
mod voice;

use std::path::{Path, PathBuf};

use alive_files::arrays::{ArrayError, NpzWriter, write_npy};
use alive_media::{MediaError, write_wav};
use rayon::prelude::*;

pub use person::{Person, Tracker};
pub use random_rig::random_metahuman;
pub use script::{FPS, Script};
pub use sizes::METAHUMAN_VERTICES;
pub use stand_in::stand_in_metahuman;

/// The file that holds the tracked mesh's triangles. It is written next to the recordings.
pub const FACES_FILE: &str = "faces.npy";

#[derive(Debug, thiserror::Error)]
pub enum SyntheticError {
    #[error("{}: cannot be created ({cause}). Check the folder's permissions", path.display())]
    Folder { path: PathBuf, cause: std::io::Error },
    #[error(transparent)]
    Array(#[from] ArrayError),
    #[error(transparent)]
    Media(#[from] MediaError),
}

/// One recording to generate.
#[derive(Clone, Copy, Debug)]
pub struct Take<'a> {
    pub name: &'a str,
    pub seed: u64,
    pub clips: u32,
    pub clip_frames: u32,
    /// How far the audio lags behind the tracks. A negative value makes the audio early.
    pub audio_lag_ms: i32,
}

impl Take<'_> {
    pub fn script(&self) -> Script {
        Script::new(self.seed, f64::from(self.clips * self.clip_frames) / f64::from(FPS))
    }

    /// Writes `<name>.wav`.
    pub fn write_audio(&self, folder: &Path) -> Result<(), SyntheticError> {
        let samples = voice::synthesise(&self.script(), f64::from(self.audio_lag_ms) / 1000.0);
        Ok(write_wav(&folder.join(format!("{}.wav", self.name)), &samples)?)
    }

    /// Writes the audio, the clips as `<name>/c000.npz` and so on, and [`FACES_FILE`].
    pub fn write(&self, person: &Person, folder: &Path) -> Result<(), SyntheticError> {
        let tracks = folder.join(self.name);
        std::fs::create_dir_all(&tracks)
            .map_err(|cause| SyntheticError::Folder { path: tracks.clone(), cause })?;
        self.write_audio(folder)?;
        let faces = person.faces();
        write_npy(&folder.join(FACES_FILE), &[faces.len(), 3], faces.iter().flatten().copied())?;
        let script = self.script();
        (0..self.clips).into_par_iter().try_for_each(|clip| {
            let frames = clip * self.clip_frames..(clip + 1) * self.clip_frames;
            let mut file = NpzWriter::create(&tracks.join(format!("c{clip:03}.npz")))?;
            file.point_sets("verts", &person.track(&script, frames.clone()).frames)?;
            file.list("frames", &Vec::from_iter(frames))?;
            Ok(file.finish()?)
        })
    }
}
