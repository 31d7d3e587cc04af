//! What the tracker saw in each picture, kept on disk a block at a time so that a run can resume.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};

use alive_files::arrays::{NpzReader, NpzWriter};
use alive_media::{Fault, MAX_HOURS, Pictures, video_frame, video_seconds};
use glam::Vec3;
use image::RgbImage;

use crate::tracking::tracker::Tracker;
use crate::tracking::{Environment, Progress, Result, io_error};

const BLOCK: usize = 500;
/// The tracker starts afresh this many pictures before each block, resumed or not, so both end alike.
const RUN_UP: usize = 6;
/// MediaPipe looks at a face in 192 pixels, so more would only be slower.
const MAX_PIXELS_A_SIDE: f32 = 1280.0;
/// About this many pixels are compared between two pictures.
const COMPARED_PIXELS: usize = 20_000;

pub(crate) struct Detection {
    pub seconds: f64,
    /// From the picture before: the mean difference, of 255.
    pub change: f32,
    /// In the pixels of the upright picture.
    pub faces: Vec<Vec<Vec3>>,
}

/// All blocks are full but the last, which may be empty.
pub(crate) struct Journal(PathBuf);

impl Journal {
    /// Tracks what `scratch` does not hold yet.
    pub fn of(video: &Path, scratch: &Path, progress: &dyn Fn(Progress)) -> Result<Self> {
        let (width, height) = video_frame(video, 0, 1.0)?.dimensions();
        let length = video_seconds(video).unwrap_or(0.0);
        if length > 3600.0 * f64::from(MAX_HOURS) {
            return Err(Fault::TooLong.in_file(video).into());
        }
        std::fs::create_dir_all(scratch).map_err(io_error(scratch))?;
        let journal = Self(scratch.into());
        let whole = (0..).map_while(|n| journal.read(n).ok().filter(|block| block.len() == BLOCK));
        let (mut number, resumed) =
            whole.fold((0, None), |(n, _), b| (n + 1, Some(b[BLOCK - 1].seconds)));
        let environment = Environment::find();
        environment.set_up(progress)?;
        resumed.into_iter().for_each(|seconds| progress(Progress::Resumed { seconds }));

        let scale = (MAX_PIXELS_A_SIDE / width.max(height) as f32).min(1.0);
        let size = [width, height].map(|side| ((side as f32 * scale).round() as u32).max(1)).into();
        let mut pictures = Pictures::all(video, size, (number * BLOCK).saturating_sub(RUN_UP))?;
        let (mut tracker, mut recent) = (Tracker::start(&environment, size)?, VecDeque::new());
        for _ in 0..RUN_UP.min(number * BLOCK) {
            recent.extend(pictures.read()?.map(|(_, picture)| picture));
        }
        loop {
            for (index, picture) in recent.iter().enumerate() {
                tracker.faces(picture, index == 0)?;
            }
            let mut block = Vec::new();
            while block.len() < BLOCK
                && let Some((seconds, picture)) = pictures.read()?
            {
                let mut faces = tracker.faces(&picture, false)?;
                faces.iter_mut().flatten().for_each(|point| *point *= width as f32);
                let change = recent.back().map_or(0.0, |before| difference(before, &picture));
                block.push(Detection { seconds, change, faces });
                recent.push_back(picture);
                recent.drain(..recent.len().saturating_sub(RUN_UP));
                progress(Progress::Tracked { seconds, of: length.max(seconds) });
            }
            journal.write(number, &block)?;
            if block.len() < BLOCK {
                return Ok(journal);
            }
            number += 1;
        }
    }

    pub fn each(&self, mut look: impl FnMut(&Detection) -> Result<()>) -> Result<()> {
        for number in 0.. {
            let block = self.read(number)?;
            block.iter().try_for_each(&mut look)?;
            if block.len() < BLOCK {
                break;
            }
        }
        Ok(())
    }

    fn path(&self, number: usize) -> PathBuf {
        self.0.join(format!("block{number}.npz"))
    }

    /// One that a kill cuts short cannot be read, and is tracked again.
    fn write(&self, number: usize, block: &[Detection]) -> Result<()> {
        let mut file = NpzWriter::create(&self.path(number))?;
        file.array("seconds", &[block.len()], block.iter().map(|own| own.seconds))?;
        file.array("change", &[block.len()], block.iter().map(|own| own.change))?;
        file.array("counts", &[block.len()], block.iter().map(|own| own.faces.len() as u32))?;
        file.point_sets("faces", &Vec::from_iter(block.iter().flat_map(|own| own.faces.clone())))?;
        Ok(file.finish()?)
    }

    fn read(&self, number: usize) -> Result<Vec<Detection>> {
        let mut file = NpzReader::open(&self.path(number))?;
        let mut faces = file.point_sets("faces")?.into_iter();
        let each = file.list("seconds")?.into_iter().zip(file.list("change")?);
        let sighting = |((seconds, change), count): ((f64, f32), u32)| Detection {
            seconds,
            change,
            faces: faces.by_ref().take(count as usize).collect(),
        };
        Ok(each.zip(file.list("counts")?).map(sighting).collect())
    }
}

fn difference(a: &RgbImage, b: &RgbImage) -> f32 {
    // An odd step, which passes through every column.
    let pairs = a.iter().zip(b.iter()).step_by((a.len() / COMPARED_PIXELS) | 1);
    pairs.clone().map(|(a, b)| f32::from(a.abs_diff(*b))).sum::<f32>() / pairs.len() as f32
}
