//! Writes a stream of frames as clip files. It cuts at gaps, and splits long runs at a pause.

use std::ops::Range;
use std::path::{Path, PathBuf};

use alive_files::arrays::{NpzReader, NpzWriter, for_each_row};
use alive_math::Triangle;
use alive_media::FrameRate;
use glam::Vec3;

use crate::clip::read_neutral;
use crate::input::check_size;
use crate::listing::frame_numbers;
use crate::{Clip, FootageError, read_faces};

/// A clip that grows longer than this is cut, at a time within `CUT_SECONDS` of its start.
const MAX_SECONDS: f64 = 10.0;
const CUT_SECONDS: Range<f64> = 2.5..8.0;
const MIN_SECONDS: f64 = 0.5;
/// Stillness is measured this far to each side of a frame, so a consonant is not taken for a pause.
const STILL_SECONDS: f64 = 0.2;
const POINT_PAIRS: usize = 1000;

pub struct Cutter {
    folder: PathBuf,
    rate: FrameRate,
    /// The resting face and the triangles are stored in each clip that is written from now on.
    pub neutral: Option<Vec<Vec3>>,
    pub faces: Option<Vec<Triangle>>,
    first_frame: u32,
    pending: Vec<Vec<f32>>,
    written: Vec<Range<u32>>,
}

impl Cutter {
    pub fn new(folder: &Path, rate: FrameRate) -> Self {
        let (folder, pending, written) = (folder.into(), Vec::new(), Vec::new());
        Self { folder, rate, neutral: None, faces: None, first_frame: 0, pending, written }
    }

    pub fn rate(&self) -> FrameRate {
        self.rate
    }

    /// Adds a frame of flattened x, y and z values. A frame where tracking was lost becomes a gap.
    pub fn push(&mut self, frame: u32, points: Vec<f32>) -> Result<(), FootageError> {
        if !is_face(&points) || frame == u32::MAX {
            return Ok(());
        } else if frame != self.first_frame + self.pending.len() as u32 {
            self.end_clip()?;
            self.first_frame = frame;
        }
        self.pending.push(points);
        if self.pending.len() > self.frame_count(MAX_SECONDS) {
            self.write(self.stillest_frame())?;
        }
        Ok(())
    }

    pub fn end_clip(&mut self) -> Result<(), FootageError> {
        self.write(self.pending.len())
    }

    /// Ends the last clip, and returns the frames of each clip that was written.
    pub fn finish(mut self) -> Result<Vec<Range<u32>>, FootageError> {
        self.end_clip().map(|()| self.written)
    }

    /// Returns the file and the frames of each clip after the first `skipped`.
    pub(crate) fn written(&self, skipped: usize) -> Vec<(PathBuf, Range<u32>)> {
        (skipped..self.written.len()).map(|n| (self.path(n), self.written[n].clone())).collect()
    }

    fn path(&self, index: usize) -> PathBuf {
        self.folder.join(format!("c{index:03}.npz"))
    }

    fn frame_count(&self, seconds: f64) -> usize {
        self.rate.frame_at(seconds).max(1) as usize
    }

    /// Finds the stillest frame by the distances between points, which head motion cannot change.
    fn stillest_frame(&self) -> usize {
        let points = self.pending[0].len() / 3;
        let distances = |frame: &Vec<f32>| -> Vec<f32> {
            let point = |index: usize| Vec3::from_slice(&frame[3 * (index % points)..]);
            // Prime strides spread the pairs across the face, however its points are numbered.
            (0..POINT_PAIRS).map(|i| point(7919 * i).distance(point(104_729 * i + 1))).collect()
        };
        let (rows, radius) =
            (Vec::from_iter(self.pending.iter().map(distances)), self.frame_count(STILL_SECONDS));
        let movement = |frame: usize| -> f32 {
            let window = rows[frame - radius..=frame + radius].iter();
            window.flat_map(|row| row.iter().zip(&rows[frame]).map(|(a, b)| (a - b).powi(2))).sum()
        };
        let candidates = self.frame_count(CUT_SECONDS.start)..self.frame_count(CUT_SECONDS.end);
        let costs = candidates.map(|frame| (frame, movement(frame)));
        costs.min_by(|a, b| a.1.total_cmp(&b.1)).map_or(self.pending.len(), |(frame, _)| frame)
    }

    fn write(&mut self, count: usize) -> Result<(), FootageError> {
        let frames = self.first_frame..self.first_frame + count as u32;
        let rows = Vec::from_iter(self.pending.drain(..count));
        self.first_frame = frames.end;
        if count < self.frame_count(MIN_SECONDS) {
            return Ok(());
        }
        let mut file = NpzWriter::create(&self.path(self.written.len()))?;
        file.array("verts", &[count, rows[0].len() / 3, 3], rows.iter().flatten().copied())?;
        file.list("frames", &Vec::from_iter(frames.clone()))?;
        self.neutral.iter().try_for_each(|neutral| file.points("neutral", neutral))?;
        self.faces.iter().try_for_each(|faces| file.triples("faces", faces))?;
        self.written.push(frames);
        Ok(file.finish()?)
    }
}

/// Feeds `cutter` the frames that `convert_row` returns for each row of a clip's file.
pub(crate) fn copy_frames(
    mut file: NpzReader,
    start: u32,
    cutter: &mut Cutter,
    mut convert_row: impl FnMut(u32, &[f32]) -> Vec<(u32, Vec<f32>)>,
) -> Result<(), FootageError> {
    let (path, sizes) = (file.path().to_owned(), file.sizes("verts", &[None, None, Some(3)])?);
    check_size(&path, sizes[0], sizes[1])?;
    let numbers = frame_numbers(&mut file, sizes[0])?.unwrap_or((0..sizes[0] as u32).collect());
    let clip = Clip::new(path.clone(), 0..0, sizes[1]);
    cutter.neutral = read_neutral(&mut file, sizes[1])?;
    cutter.faces = read_faces(None, &clip)?.or(cutter.faces.take());
    let mut numbers = numbers.into_iter().map(|number| start.saturating_add(number));
    for_each_row(&path, Some("verts"), |row| {
        let frames = convert_row(numbers.next().unwrap_or_default(), row);
        frames.into_iter().try_for_each(|(frame, points)| cutter.push(frame, points))
    })?;
    cutter.end_clip()
}

/// Trackers mark a lost face with NaN or with zeros.
pub(crate) fn is_face(points: &[f32]) -> bool {
    points.chunks(3).any(|point| point != &points[..3])
        && points.iter().all(|value| value.is_finite())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{FirstFrames, list_clips};

    #[test]
    fn a_long_run_is_cut_in_its_pauses_however_the_head_moves_and_lost_frames_are_gaps() {
        let folder = tempfile::tempdir().unwrap();
        let mut cutter = Cutter::new(folder.path(), "25".parse().unwrap());
        for frame in 0..700 {
            let is_pause = (130..150).contains(&(frame % 150));
            let (head, jaw) = ((frame as f32).sin() * f32::from(is_pause), (frame % 5) as f32);
            let chin = if is_pause { -9.0 } else { -9.0 - jaw };
            let lost = if [600, 605].contains(&frame) { f32::NAN } else { 0.0 };
            let points = [[0.0, 0.0, lost], [4.0, 0.0, 0.0], [2.0, chin, 1.0], [0.0, 3.0, 0.0]];
            let points = points.iter().chain(&[[1.0; 3]; 3]).flatten();
            cutter.push(frame, points.map(|value| value + 30.0 * head).collect()).unwrap();
        }
        let written = cutter.finish().unwrap();
        let ends_in_pause = |clip: &Range<u32>| (134..146).contains(&(clip.end % 150));
        assert!(written[..3].iter().all(ends_in_pause), "{written:?}");
        assert_eq!(written[3..], [written[2].end..600, 606..700]);
        let clips = list_clips(folder.path(), &FirstFrames::new()).unwrap();
        assert_eq!(Vec::from_iter(clips.into_iter().map(|clip| clip.frames)), written);
    }
}
