//! Tracks stretches of a video side by side, and caches each one's detections so that a run can resume.

use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::sync::mpsc::{Sender, channel};

use alive_files::arrays::{NpzReader, NpzWriter};
use alive_media::{MAX_HOURS, MediaErrorKind, video_frame, video_seconds};
use glam::Vec3;
use image::RgbImage;

use super::error::{Result, io_error};
use super::stretches::{STRETCH_FRAMES, Stretch, Stretches};
use super::tracker::Tracker;
use super::{Environment, Progress};

/// Each tracker is a process, so there are no more than this however many cores there are.
const MAX_TRACKERS: usize = 8;
/// The trackers' stretches hold at most this many pixels together, which take 1 GB.
const MAX_PIXELS: usize = 350_000_000;
/// MediaPipe scales a face to 192 pixels, so larger images would only be slower.
const MAX_SIDE_PIXELS: f32 = 1280.0;
/// About this many pixels are sampled to measure the change between two images.
const COMPARED_PIXELS: usize = 20_000;

pub(crate) struct Detection {
    pub seconds: f64,
    /// The mean absolute difference from the previous image, from 0 to 255.
    pub change: f32,
    /// The points of each face, in the pixels of the upright image.
    pub faces: Vec<Vec<Vec3>>,
}

/// A folder with one file for each stretch.
pub(crate) struct DetectionCache(PathBuf);

impl DetectionCache {
    /// Tracks the frames that `scratch` does not hold yet.
    pub fn fill(video: &Path, scratch: &Path, progress: &dyn Fn(Progress)) -> Result<Self> {
        let (width, height) = video_frame(video, 0, 1.0)?.dimensions();
        let duration = video_seconds(video).unwrap_or(0.0);
        if duration > 3600.0 * f64::from(MAX_HOURS) {
            return Err(MediaErrorKind::TooLong.in_file(video).into());
        }
        std::fs::create_dir_all(scratch).map_err(io_error(scratch))?;
        let cache = Self(scratch.into());
        let complete =
            (0..).map_while(|n| cache.read(n).ok().filter(|block| block.len() == STRETCH_FRAMES));
        let (index, resume_at) =
            complete.fold((0, None), |(n, _), b| (n + 1, Some(b[STRETCH_FRAMES - 1].seconds)));
        let environment = Environment::find();
        environment.set_up(progress)?;
        resume_at.into_iter().for_each(|seconds| progress(Progress::Resumed { seconds }));

        let scale = (MAX_SIDE_PIXELS / width.max(height) as f32).min(1.0);
        let size: (u32, u32) =
            [width, height].map(|side| ((side as f32 * scale).round() as u32).max(1)).into();
        let stretches = Mutex::new(Stretches::starting_at(index, video, size)?);
        let lock = || stretches.lock().expect("the lock is not poisoned");
        let next = || lock().read();
        let track = |sender: Sender<f64>| -> Result<()> {
            let mut tracker = Tracker::start(&environment, size)?;
            while let Some(stretch) = next()? {
                let detections = detect(&mut tracker, &stretch, width)?;
                cache.write(stretch.index, &detections)?;
                detections.last().into_iter().for_each(|last| _ = sender.send(last.seconds));
            }
            Ok(())
        };
        let room = MAX_PIXELS / (STRETCH_FRAMES * (size.0 * size.1) as usize);
        let trackers = rayon::current_num_threads().min(room).clamp(1, MAX_TRACKERS);
        std::thread::scope(|scope| {
            let (sender, times) = channel();
            let start = |sender| scope.spawn(|| track(sender).inspect_err(|_| lock().stop()));
            let threads = Vec::from_iter(vec![sender; trackers].into_iter().map(start));
            let mut seconds = 0.0;
            for time in times {
                seconds = time.max(seconds);
                progress(Progress::Tracked { seconds, total: duration.max(seconds) });
            }
            threads.into_iter().try_for_each(|thread| thread.join().expect("no tracker panics"))
        })?;
        Ok(cache)
    }

    pub fn for_each(&self, mut visit: impl FnMut(&Detection) -> Result<()>) -> Result<()> {
        for index in 0.. {
            let block = self.read(index)?;
            block.iter().try_for_each(&mut visit)?;
            if block.len() < STRETCH_FRAMES {
                break;
            }
        }
        Ok(())
    }

    fn path(&self, index: usize) -> PathBuf {
        self.0.join(format!("block{index}.npz"))
    }

    /// A block whose writing is interrupted cannot be read, so it is tracked again.
    fn write(&self, index: usize, block: &[Detection]) -> Result<()> {
        let mut file = NpzWriter::create(&self.path(index))?;
        file.array("seconds", &[block.len()], block.iter().map(|d| d.seconds))?;
        file.array("change", &[block.len()], block.iter().map(|d| d.change))?;
        file.array("counts", &[block.len()], block.iter().map(|d| d.faces.len() as u32))?;
        file.point_sets("faces", &Vec::from_iter(block.iter().flat_map(|d| d.faces.clone())))?;
        Ok(file.finish()?)
    }

    fn read(&self, index: usize) -> Result<Vec<Detection>> {
        let mut file = NpzReader::open(&self.path(index))?;
        let mut faces = file.point_sets("faces")?.into_iter();
        let rows = file.list("seconds")?.into_iter().zip(file.list("change")?);
        let detection = |((seconds, change), count): ((f64, f32), u32)| Detection {
            seconds,
            change,
            faces: faces.by_ref().take(count as usize).collect(),
        };
        Ok(rows.zip(file.list("counts")?).map(detection).collect())
    }
}

/// `width` is that of the video's own images, in pixels.
fn detect(tracker: &mut Tracker, stretch: &Stretch, width: u32) -> Result<Vec<Detection>> {
    for (index, image) in stretch.warm_up.iter().enumerate() {
        tracker.detect_faces(image, index == 0)?;
    }
    let mut previous = stretch.warm_up.last();
    let detections = stretch.frames.iter().map(|(seconds, image)| {
        let mut faces = tracker.detect_faces(image, false)?;
        faces.iter_mut().flatten().for_each(|point| *point *= width as f32);
        let change = previous.replace(image).map_or(0.0, |previous| difference(previous, image));
        Ok(Detection { seconds: *seconds, change, faces })
    });
    detections.collect()
}

fn difference(a: &RgbImage, b: &RgbImage) -> f32 {
    // The step is odd, so that it visits every column.
    let pairs = a.iter().zip(b.iter()).step_by((a.len() / COMPARED_PIXELS) | 1);
    pairs.clone().map(|(a, b)| f32::from(a.abs_diff(*b))).sum::<f32>() / pairs.len() as f32
}
