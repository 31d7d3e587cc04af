//! Clips of a rig that captured weights pose. They are stored as controls, which take a hundredth of
//! the space of their points, and are posed whenever they are read.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use alive_files::arrays::NpzReader;
use alive_rig::fast::FastFace;
use alive_rig::{Face, Rig};
use glam::Vec3;

use crate::FootageError;

/// The subfolder of the clips that holds their rig.
pub(crate) const RIG: &str = "rig";

/// The rig of one folder of clips, which is loaded when the first of them is read.
#[derive(Debug)]
pub(crate) struct ClipRig {
    folder: PathBuf,
    face: OnceLock<FastFace>,
}

impl ClipRig {
    pub fn of(clips: &Path) -> Arc<Self> {
        Arc::new(Self { folder: clips.join(RIG), face: OnceLock::new() })
    }

    pub fn pose(
        &self,
        file: &mut NpzReader,
        rows: Range<usize>,
    ) -> Result<Vec<Vec<Vec3>>, FootageError> {
        let face = match self.face.get() {
            Some(face) => face,
            None => {
                let face = Face::plain(Rig::load(&self.folder).map_err(Box::new)?);
                self.face.get_or_init(|| FastFace::from_face(&face))
            }
        };
        let controls = file.matrix("controls")?;
        let frames = controls.outer_iter().take(rows.end).skip(rows.start).map(|row| row.to_vec());
        Ok(face.poses(&Vec::from_iter(frames)).collect())
    }
}
