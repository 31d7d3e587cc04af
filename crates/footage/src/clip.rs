use std::ops::Range;
use std::path::PathBuf;

use alive_arrays::NpzReader;
use glam::Vec3;

use crate::mediapipe::is_mirrored_mediapipe;
use crate::{Fault, FootageError};

/// An unbroken run of tracked frames: where it lies, without its points.
#[derive(Clone, Debug, PartialEq)]
pub struct Clip {
    pub path: PathBuf,
    /// Its frame numbers in the recording.
    pub frames: Range<u32>,
    pub points: usize,
    /// A file with gaps in its `frames` holds several clips.
    pub(crate) first_row: usize,
}

/// A clip's points, in the tracker's own unit and axes.
#[derive(Clone, Debug)]
pub struct Track {
    pub frames: Vec<Vec<Vec3>>,
    /// The resting face, where the tracker gave one.
    pub neutral: Option<Vec<Vec3>>,
}

impl Clip {
    /// The file's name without its extension.
    pub fn name(&self) -> String {
        self.path.file_stem().unwrap_or_default().to_string_lossy().into()
    }

    /// Reads the points and checks that every frame holds a face.
    pub fn read(&self) -> Result<Track, FootageError> {
        let mut file = NpzReader::open(&self.path)?;
        let rows = file.point_sets("verts")?.into_iter();
        let mut frames: Vec<Vec<Vec3>> =
            rows.skip(self.first_row).take(self.frames.len()).collect();
        if frames.len() != self.frames.len() || frames[0].len() != self.points {
            return Err(Fault::Changed.in_file(&self.path));
        }
        let finite = |points: &[Vec3]| points.iter().all(|point| point.is_finite());
        let spread = |points: &[Vec3]| points.iter().any(|point| *point != points[0]);
        for (number, frame) in self.frames.clone().zip(&frames) {
            if !finite(frame) {
                return Err(Fault::NotFinite(number).in_file(&self.path));
            } else if !spread(frame) {
                return Err(Fault::EmptyFrame(number).in_file(&self.path));
            }
        }
        let mut neutral = file.has("neutral").then(|| self.read_neutral(&mut file)).transpose()?;
        if neutral.as_ref().is_some_and(|neutral| !finite(neutral) || !spread(neutral)) {
            return Err(Fault::BadNeutral.in_file(&self.path));
        }
        if is_mirrored_mediapipe(&frames[0]) {
            // Depth is what is turned round, so that x and y still point into the picture.
            frames.iter_mut().chain(&mut neutral).flatten().for_each(|point| point.z = -point.z);
        }
        Ok(Track { frames, neutral })
    }

    fn read_neutral(&self, file: &mut NpzReader) -> Result<Vec<Vec3>, FootageError> {
        // Models that work in batches save one face as [1, points, 3].
        let batch = [Some(1), Some(self.points), Some(3)];
        let shape = if file.sizes("neutral", &batch).is_ok() { &batch } else { &batch[1..] };
        Ok(file.flat("neutral", shape)?.chunks_exact(3).map(Vec3::from_slice).collect())
    }
}
