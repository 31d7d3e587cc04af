use std::collections::BTreeSet;
use std::ops::Range;
use std::path::PathBuf;

use alive_files::arrays::NpzReader;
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
#[derive(Clone, Debug, Default)]
pub struct Track {
    pub frames: Vec<Vec<Vec3>>,
    /// The resting face, where the tracker gave one.
    pub neutral: Option<Vec<Vec3>>,
    /// Whether z is the opposite of the file's, which had left-handed axes.
    pub depth_turned: bool,
}

/// The frames that are in both, if there are any.
pub fn overlap(a: &Range<u32>, b: &Range<u32>) -> Option<Range<u32>> {
    Some(a.start.max(b.start)..a.end.min(b.end)).filter(|both| !both.is_empty())
}

impl Clip {
    /// The file's name without its extension.
    pub fn name(&self) -> String {
        self.path.file_stem().unwrap_or_default().to_string_lossy().into()
    }

    /// What it holds of `frames`.
    pub fn within(&self, frames: &Range<u32>) -> Option<Self> {
        let frames = overlap(&self.frames, frames)?;
        let first_row = self.first_row + (frames.start - self.frames.start) as usize;
        Some(Self { frames, first_row, ..self.clone() })
    }

    /// What is left without the `excluded` frames, with a new piece starting at each of `cuts`.
    pub fn pieces(&self, excluded: &[Range<u32>], cuts: &[u32]) -> Vec<Self> {
        let ends = excluded.iter().chain([&self.frames]).flat_map(|run| [run.start, run.end]);
        let edges = Vec::from_iter(BTreeSet::from_iter(ends.chain(cuts.iter().copied())));
        let kept =
            edges.windows(2).filter(|pair| !excluded.iter().any(|run| run.contains(&pair[0])));
        kept.filter_map(|pair| self.within(&(pair[0]..pair[1]))).collect()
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
        for (number, frame) in self.frames.clone().zip(&frames) {
            if !finite(frame) {
                return Err(Fault::NotFinite(number).in_file(&self.path));
            } else if !spread(frame) {
                return Err(Fault::EmptyFrame(number).in_file(&self.path));
            }
        }
        let mut neutral = read_neutral(&mut file, self.points)?;
        let depth_turned = is_mirrored_mediapipe(&frames[0]);
        if depth_turned {
            // Depth is what is turned round, so that x and y still point into the picture.
            frames.iter_mut().chain(&mut neutral).flatten().for_each(|point| point.z = -point.z);
        }
        Ok(Track { frames, neutral, depth_turned })
    }
}

fn finite(points: &[Vec3]) -> bool {
    points.iter().all(|point| point.is_finite())
}

fn spread(points: &[Vec3]) -> bool {
    points.iter().any(|point| *point != points[0])
}

pub(crate) fn read_neutral(
    file: &mut NpzReader,
    points: usize,
) -> Result<Option<Vec<Vec3>>, FootageError> {
    if !file.has("neutral") {
        return Ok(None);
    }
    // Models that work in batches save one face as [1, points, 3].
    let batch = [Some(1), Some(points), Some(3)];
    let shape = if file.sizes("neutral", &batch).is_ok() { &batch } else { &batch[1..] };
    let neutral =
        Vec::from_iter(file.flat("neutral", shape)?.chunks_exact(3).map(Vec3::from_slice));
    let is_a_face = finite(&neutral) && spread(&neutral);
    is_a_face.then_some(Some(neutral)).ok_or_else(|| Fault::BadNeutral.in_file(file.path()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pieces_keep_their_rows() {
        let clip = Clip { path: "a".into(), frames: 100..200, points: 1, first_row: 7 };
        let pieces = |excluded: &[Range<u32>], cuts: &[u32]| {
            Vec::from_iter(clip.pieces(excluded, cuts).into_iter().map(|c| (c.frames, c.first_row)))
        };
        assert_eq!(pieces(&[0..100, 200..210], &[0, 100, 300]), [(100..200, 7)]);
        assert_eq!(
            pieces(&[130..150, 90..110, 140..160], &[150, 180]),
            [(110..130, 17), (160..180, 67), (180..200, 87)]
        );
        assert_eq!(pieces(&[50..150, 150..250], &[]), []);
    }
}
