//! Cuts a video's images into stretches that can each be tracked on their own.

use std::path::Path;

use alive_media::FrameReader;
use image::RgbImage;

use super::error::Result;

pub(crate) const STRETCH_FRAMES: usize = 96;
/// Each stretch resets the tracker and replays this many earlier frames. So the result is the same
/// for any number of cores, and after an interruption. By then, the points are within a twentieth of
/// their usual movement between frames of where an unbroken run puts them.
const WARM_UP_FRAMES: usize = 4;

pub(crate) struct Stretch {
    pub index: usize,
    pub warm_up: Vec<RgbImage>,
    /// Each image, with its time in seconds. The last stretch is shorter, and may be empty.
    pub frames: Vec<(f64, RgbImage)>,
}

pub(crate) struct Stretches {
    /// This is `None` once there is nothing more to give.
    images: Option<FrameReader>,
    index: usize,
    warm_up: Vec<RgbImage>,
}

impl Stretches {
    pub fn starting_at(index: usize, video: &Path, size: (u32, u32)) -> Result<Self> {
        let first = (index * STRETCH_FRAMES).saturating_sub(WARM_UP_FRAMES);
        let (mut images, mut warm_up) = (FrameReader::all_frames(video, size, first)?, Vec::new());
        for _ in first..index * STRETCH_FRAMES {
            warm_up.extend(images.read()?.map(|(_, image)| image));
        }
        Ok(Self { images: Some(images), index, warm_up })
    }

    pub fn read(&mut self) -> Result<Option<Stretch>> {
        let (Some(mut images), mut frames) = (self.images.take(), Vec::new()) else {
            return Ok(None);
        };
        while frames.len() < STRETCH_FRAMES
            && let Some(frame) = images.read()?
        {
            frames.push(frame);
        }
        self.images = (frames.len() == STRETCH_FRAMES).then_some(images);
        let last =
            frames.iter().skip(STRETCH_FRAMES - WARM_UP_FRAMES).map(|(_, image)| image.clone());
        let warm_up = std::mem::replace(&mut self.warm_up, last.collect());
        self.index += 1;
        Ok(Some(Stretch { index: self.index - 1, warm_up, frames }))
    }

    pub fn stop(&mut self) {
        self.images = None;
    }
}
