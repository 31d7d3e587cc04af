//! A made-up creator: synthetic speech, and a tracked face that says it.
//!
//! The footage is written as a user's would be, so the build treats it like anyone's. The head has
//! another mesh and shape than the built-in one, and moves in ways that its controls cannot.

mod person;
mod phones;
mod random_rig;
mod script;
mod stand_in;
mod voice;

use std::path::{Path, PathBuf};

use alive_files::arrays::{ArrayError, NpzWriter, write_npy};
use alive_media::{MediaError, write_wav};
use rayon::prelude::*;

pub use person::{Person, Tracker};
pub use random_rig::{METAHUMAN_POINTS, random_metahuman};
pub use script::Script;
pub use stand_in::stand_in_metahuman;

pub const FPS: u32 = 25;
/// The file of the tracked mesh's triangles, beside the recordings.
pub const FACES_FILE: &str = "faces.npy";

#[derive(Debug, thiserror::Error)]
pub enum DemoError {
    #[error("{}: cannot be made ({cause}). Check the folder's permissions", path.display())]
    Folder { path: PathBuf, cause: std::io::Error },
    #[error(transparent)]
    Array(#[from] ArrayError),
    #[error(transparent)]
    Media(#[from] MediaError),
}

/// One recording to make up.
#[derive(Clone, Copy, Debug)]
pub struct Take<'a> {
    pub name: &'a str,
    pub seed: u64,
    pub clips: u32,
    pub clip_frames: u32,
    /// The lag to plant.
    pub sound_late_ms: i32,
}

impl Take<'_> {
    pub fn script(&self) -> Script {
        Script::new(self.seed, f64::from(self.clips * self.clip_frames) / f64::from(FPS))
    }

    /// Writes `<name>.wav`.
    pub fn write_sound(&self, folder: &Path) -> Result<(), DemoError> {
        let samples = voice::speak(&self.script(), f64::from(self.sound_late_ms) / 1000.0);
        Ok(write_wav(&folder.join(format!("{}.wav", self.name)), &samples)?)
    }

    /// Writes the sound, the clips as `<name>/c000.npz` and so on, and [`FACES_FILE`].
    pub fn write(&self, person: &Person, folder: &Path) -> Result<(), DemoError> {
        let tracks = folder.join(self.name);
        std::fs::create_dir_all(&tracks)
            .map_err(|cause| DemoError::Folder { path: tracks.clone(), cause })?;
        self.write_sound(folder)?;
        write_npy(
            &folder.join(FACES_FILE),
            &[person.faces().len(), 3],
            person.faces().iter().flatten().copied(),
        )?;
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
