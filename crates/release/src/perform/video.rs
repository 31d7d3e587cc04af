//! Renders an animation as an MP4 or a GIF.

use alive_export::Performance;
use alive_files::disk;
use alive_media::{
    FrameReader, MediaError, MediaErrorKind, copy_as_wav, video_frame, write_gif, write_mp4,
};
use alive_render::{Camera, Painter, RgbImage, caption};
use alive_rig::{Framing, Look};
use glam::Vec3;
use image::imageops::replace;
use rayon::prelude::*;

use crate::event::{Event, Observer};
use crate::perform::line::Line;
use crate::perform::options::{Format, Panel, PerformOptions};
use crate::perform::output::write_media;
use crate::{ReleaseError, Result};

const MP4_HEIGHT: u32 = 720;
const GIF_HEIGHT: u32 = 360;
const ASPECT_RATIO: f32 = 0.8;
const CAMERA_YAW_DEGREES: f32 = -12.0;
/// The number of frames that are rendered in parallel.
const BATCH_FRAMES: usize = 16;
/// The number of frames that are sampled to choose a GIF's palette.
const PALETTE_FRAMES: usize = 8;

pub(super) struct Shot<'a> {
    pub performance: Performance<'a>,
    pub look: Look,
    /// The controls for the driver's panel. This is empty if that panel is not shown.
    pub driver_controls: &'a [Vec<f32>],
    /// The centre of the mouth at rest. The camera is positioned relative to it.
    pub mouth: Vec3,
}

struct Renderer<'a> {
    shot: Shot<'a>,
    camera: Camera,
    painter: Painter,
}

struct SourceVideo {
    reader: FrameReader,
    /// The latest frame, which is held after the video ends.
    last: RgbImage,
}

pub(super) fn write_video(
    mut shot: Shot,
    line: &Line,
    options: &PerformOptions,
    observer: Observer,
) -> Result<()> {
    let frames = shot.performance.controls.len();
    let (fps, is_gif) = (options.rate.per_second(), options.format == Format::Gif);
    let height = options.height.unwrap_or(if is_gif { GIF_HEIGHT } else { MP4_HEIGHT }) & !1;
    let width_for =
        |aspect: f32| (2 * (height as f32 * aspect / 2.0).round() as u32).clamp(2, 4 * height);
    let framing = Framing::of_head(shot.performance.face.rig().rest(), shot.mouth);
    let camera = Camera {
        centre: framing.centre,
        // With idle motion, the eyes look at a viewer straight ahead, so the camera stays there.
        yaw_degrees: if shot.performance.idle_motion.is_some() { 0.0 } else { CAMERA_YAW_DEGREES },
        height: framing.height,
        pixels: (width_for(ASPECT_RATIO), height),
    };
    let open_video = || -> Result<SourceVideo> {
        let first = video_frame(&line.audio, 0, fps)?;
        let size = (width_for(first.width() as f32 / first.height() as f32), height);
        let last = image::imageops::thumbnail(&first, size.0, size.1);
        Ok(SourceVideo { reader: FrameReader::at_rate(&line.audio, size, fps)?, last })
    };
    let mut video = options.side_panels.contains(&Panel::Video).then(open_video).transpose()?;
    let renderer = Renderer { painter: Painter::new(std::mem::take(&mut shot.look)), shot, camera };

    let write_error = |error| MediaErrorKind::Write(format!("{error}")).in_file(&line.out);
    let palette = (0..frames).step_by(frames.div_ceil(PALETTE_FRAMES)).filter(|_| is_gif);
    let still = video.as_ref().map(|video| &video.last);
    let palette =
        palette.map(|frame| renderer.draw(frame, still.cloned())).collect::<Result<Vec<_>>>()?;
    let images = (0..frames).step_by(BATCH_FRAMES).flat_map(|first| {
        observer(Event::Progress { done: first, total: frames });
        match renderer.draw_batch(first..frames.min(first + BATCH_FRAMES), &mut video) {
            Ok(images) => images.into_iter().map(Ok).collect(),
            Err(ReleaseError::Media(error)) => vec![Err(error)],
            Err(error) => vec![Err::<_, MediaError>(write_error(error))],
        }
    });
    if is_gif {
        return write_media(&line.out, |to| write_gif(to, fps, &palette, images));
    }
    // The MP4 gets the same decoded audio that the model did, which keeps the lips in sync.
    let audio = disk::temp_path(&line.out, "wav");
    let result = write_media(&line.out, |to| {
        copy_as_wav(&line.audio, &audio).and_then(|()| write_mp4(to, fps, &audio, images))
    });
    result.and(disk::remove(&audio).map_err(Into::into))
}

impl Renderer<'_> {
    fn draw_batch(
        &self,
        frames: std::ops::Range<usize>,
        video: &mut Option<SourceVideo>,
    ) -> Result<Vec<RgbImage>> {
        let mut inputs = Vec::new();
        for frame in frames {
            if let Some(SourceVideo { reader, last }) = video {
                reader.read()?.into_iter().for_each(|(_, image)| *last = image);
            }
            inputs.push((frame, video.as_ref().map(|video| video.last.clone())));
        }
        inputs.into_par_iter().map(|(frame, source)| self.draw(frame, source)).collect()
    }

    fn draw(&self, frame: usize, source: Option<RgbImage>) -> Result<RgbImage> {
        let Performance { face, controls, idle_motion, .. } = self.shot.performance;
        let pose = idle_motion.map(|idle| (idle.body_rig, &idle.body_poses[frame]));
        let tints = pose.map_or(&[][..], |(_, pose)| &pose.tints);
        let head = |mut vertices: Vec<Vec3>| {
            pose.iter().for_each(|(body_rig, pose)| body_rig.apply(pose, &mut vertices));
            self.painter.draw_tinted(&vertices, tints, &self.camera)
        };
        let model = head(face.pose(&controls[frame]));
        let driver =
            self.shot.driver_controls.get(frame).map(|controls| head(face.rig().pose(controls)));
        if source.is_none() && driver.is_none() {
            return Ok(model);
        }
        let panels = [("video", source), ("model", Some(model)), ("driver alone", driver)];
        let width = panels.iter().flat_map(|(_, panel)| panel).map(RgbImage::width).sum();
        let (mut canvas, mut left) = (RgbImage::new(width, self.camera.pixels.1), 0);
        for (label, panel) in panels {
            let Some(mut panel) = panel else { continue };
            caption(&mut panel, label)?;
            replace(&mut canvas, &panel, left, 0);
            left += i64::from(panel.width());
        }
        Ok(canvas)
    }
}
