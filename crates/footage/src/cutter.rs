//! Frames in, clip files out: cut at gaps, and in long runs where the face is stillest.

use std::ops::Range;
use std::path::{Path, PathBuf};

use alive_files::arrays::NpzWriter;
use alive_math::Triangle;
use alive_media::FrameRate;
use glam::Vec3;

use crate::FootageError;

/// A run that grows longer is cut somewhere in `CUT_SECONDS`.
const LONGEST_SECONDS: f64 = 10.0;
const CUT_SECONDS: Range<f64> = 2.5..8.0;
const SHORTEST_SECONDS: f64 = 0.5;
/// Half of a pause that no consonant matches.
const STILL_SECONDS: f64 = 0.2;
const MEASURED_PAIRS: usize = 1000;

pub struct Cutter {
    folder: PathBuf,
    rate: FrameRate,
    /// These two go into each clip that is written from now on.
    pub neutral: Option<Vec<Vec3>>,
    pub faces: Option<Vec<Triangle>>,
    first: u32,
    held: Vec<Vec<f32>>,
    written: Vec<Range<u32>>,
}

impl Cutter {
    pub fn new(folder: &Path, rate: FrameRate) -> Self {
        let (folder, held, written) = (folder.into(), Vec::new(), Vec::new());
        Self { folder, rate, neutral: None, faces: None, first: 0, held, written }
    }

    pub fn rate(&self) -> FrameRate {
        self.rate
    }

    /// Takes x, y and z of each point. A lost face is a gap.
    pub fn push(&mut self, frame: u32, points: Vec<f32>) -> Result<(), FootageError> {
        if !is_a_face(&points) || frame == u32::MAX {
            return Ok(());
        } else if frame != self.first + self.held.len() as u32 {
            self.end_clip()?;
            self.first = frame;
        }
        self.held.push(points);
        if self.held.len() > self.frames_in(LONGEST_SECONDS) {
            self.write(self.stillest())?;
        }
        Ok(())
    }

    pub fn end_clip(&mut self) -> Result<(), FootageError> {
        self.write(self.held.len())
    }

    /// The frames of each clip that was written.
    pub fn finish(mut self) -> Result<Vec<Range<u32>>, FootageError> {
        self.end_clip().map(|()| self.written)
    }

    fn frames_in(&self, seconds: f64) -> usize {
        self.rate.frame_at(seconds).max(1) as usize
    }

    /// By the distances between its points, which the head's own movement leaves alone.
    fn stillest(&self) -> usize {
        let count = self.held[0].len() / 3;
        let distances = |frame: &Vec<f32>| -> Vec<f32> {
            let point = |number: usize| Vec3::from_slice(&frame[3 * (number % count)..]);
            // Steps of two primes spread the pairs over any numbering of the points.
            (0..MEASURED_PAIRS).map(|i| point(7919 * i).distance(point(104_729 * i + 1))).collect()
        };
        let (all, reach) =
            (Vec::from_iter(self.held.iter().map(distances)), self.frames_in(STILL_SECONDS));
        let movement = |frame: usize| -> f32 {
            let near = all[frame - reach..=frame + reach].iter();
            near.flat_map(|other| other.iter().zip(&all[frame]).map(|(a, b)| (a - b).powi(2))).sum()
        };
        let places = self.frames_in(CUT_SECONDS.start)..self.frames_in(CUT_SECONDS.end);
        let each = places.map(|frame| (frame, movement(frame)));
        each.min_by(|a, b| a.1.total_cmp(&b.1)).map_or(self.held.len(), |(frame, _)| frame)
    }

    fn write(&mut self, count: usize) -> Result<(), FootageError> {
        let frames = self.first..self.first + count as u32;
        let rows = Vec::from_iter(self.held.drain(..count));
        self.first = frames.end;
        if count < self.frames_in(SHORTEST_SECONDS) {
            return Ok(());
        }
        let mut file =
            NpzWriter::create(&self.folder.join(format!("c{:03}.npz", self.written.len())))?;
        file.array("verts", &[count, rows[0].len() / 3, 3], rows.iter().flatten().copied())?;
        file.list("frames", &Vec::from_iter(frames.clone()))?;
        self.neutral.iter().try_for_each(|neutral| file.points("neutral", neutral))?;
        self.faces.iter().try_for_each(|faces| file.triples("faces", faces))?;
        self.written.push(frames);
        Ok(file.finish()?)
    }
}

/// Trackers mark a lost face with NaN or with zeros.
pub(crate) fn is_a_face(points: &[f32]) -> bool {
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
        assert!(
            written[..3].iter().all(|clip| (134..146).contains(&(clip.end % 150))),
            "{written:?}"
        );
        assert_eq!(written[3..], [written[2].end..600, 606..700]);
        let listed = list_clips(folder.path(), &FirstFrames::new()).unwrap();
        assert_eq!(Vec::from_iter(listed.into_iter().map(|clip| clip.frames)), written);
    }
}
