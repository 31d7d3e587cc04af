use std::collections::BTreeSet;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use alive_files::arrays::NpzReader;
use glam::Vec3;
use serde::Deserialize;

use crate::mediapipe::{is_mediapipe, is_mirrored_mediapipe};
use crate::posed::ClipRig;
use crate::{FileErrorKind, FootageError};

/// A reference to consecutive tracked frames in a file. [`Clip::read`] loads their points.
#[derive(Clone, Debug)]
pub struct Clip {
    pub path: PathBuf,
    /// The clip's frame indices in the recording.
    pub frames: Range<u32>,
    pub points: usize,
    /// The clip's first row in its file. A file with gaps in its `frames` holds several clips.
    pub(crate) first_row: usize,
    /// This is `None` if nobody has said. MediaPipe's mesh shows its own.
    pub axes: Option<Axes>,
    /// If the file holds controls, this poses them.
    pub(crate) rig: Option<Arc<ClipRig>>,
    /// If the file holds controls, this is the hash that it would have if it held the points.
    pub points_sha256: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Axes {
    RightHanded,
    LeftHanded,
}

/// A clip's points, in the tracker's unit and axes.
#[derive(Clone, Debug, Default)]
pub struct Track {
    pub frames: Vec<Vec<Vec3>>,
    /// The resting face, if the tracker provided one.
    pub neutral: Option<Vec<Vec3>>,
    /// Whether z was negated because the file had left-handed axes.
    pub z_flipped: bool,
    /// Whether the axes were taken to be right-handed for want of evidence.
    pub has_assumed_axes: bool,
}

pub fn overlap(a: &Range<u32>, b: &Range<u32>) -> Option<Range<u32>> {
    Some(a.start.max(b.start)..a.end.min(b.end)).filter(|range| !range.is_empty())
}

impl Clip {
    pub(crate) fn new(path: PathBuf, frames: Range<u32>, points: usize) -> Self {
        Self { path, frames, points, first_row: 0, axes: None, rig: None, points_sha256: None }
    }

    pub fn name(&self) -> String {
        self.path.file_stem().unwrap_or_default().to_string_lossy().into()
    }

    /// Returns the part of the clip that lies inside `frames`.
    pub fn within(&self, frames: &Range<u32>) -> Option<Self> {
        let frames = overlap(&self.frames, frames)?;
        let first_row = self.first_row + (frames.start - self.frames.start) as usize;
        Some(Self { frames, first_row, ..self.clone() })
    }

    /// Removes the `excluded` frames, and splits the remainder at each of `cuts`.
    pub fn pieces(&self, excluded: &[Range<u32>], cuts: &[u32]) -> Vec<Self> {
        let ends = excluded.iter().chain([&self.frames]).flat_map(|run| [run.start, run.end]);
        let edges = Vec::from_iter(BTreeSet::from_iter(ends.chain(cuts.iter().copied())));
        let included =
            edges.windows(2).filter(|pair| !excluded.iter().any(|run| run.contains(&pair[0])));
        included.filter_map(|pair| self.within(&(pair[0]..pair[1]))).collect()
    }

    /// Reads the points and checks that every frame holds a face.
    pub fn read(&self) -> Result<Track, FootageError> {
        let mut file = NpzReader::open(&self.path)?;
        let rows = self.first_row..self.first_row + self.frames.len();
        let mut frames = match &self.rig {
            Some(rig) => rig.pose(&mut file, rows)?,
            None => file.point_sets_in("verts", rows)?,
        };
        if frames.len() != self.frames.len() || frames[0].len() != self.points {
            return Err(FileErrorKind::Changed.in_file(&self.path));
        }
        for (index, frame) in self.frames.clone().zip(&frames) {
            if !all_finite(frame) {
                return Err(FileErrorKind::NotFinite(index).in_file(&self.path));
            } else if !has_extent(frame) {
                return Err(FileErrorKind::EmptyFrame(index).in_file(&self.path));
            }
        }
        let mut neutral = read_neutral(&mut file, self.points)?;
        let (z_flipped, has_assumed_axes) = match is_mediapipe(self.points) {
            true => (is_mirrored_mediapipe(&frames[0]), false),
            false => (self.axes == Some(Axes::LeftHanded), self.axes.is_none()),
        };
        if z_flipped {
            // Negate z, so that x and y remain image coordinates.
            frames.iter_mut().chain(&mut neutral).flatten().for_each(|point| point.z = -point.z);
        }
        Ok(Track { frames, neutral, z_flipped, has_assumed_axes })
    }
}

fn all_finite(points: &[Vec3]) -> bool {
    // With no early exit, this runs in SIMD.
    points.iter().flat_map(Vec3::to_array).fold(true, |all, value| all & value.is_finite())
}

fn has_extent(points: &[Vec3]) -> bool {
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
    let is_face = all_finite(&neutral) && has_extent(&neutral);
    is_face.then_some(Some(neutral)).ok_or_else(|| FileErrorKind::BadNeutral.in_file(file.path()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pieces_keep_their_rows() {
        let clip = Clip { first_row: 7, ..Clip::new("a".into(), 100..200, 1) };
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
