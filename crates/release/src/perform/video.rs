//! A performance as moving pictures.

use alive_export::Performance;
use alive_files::disk;
use alive_media::{
    FrameReader, MediaError, MediaErrorKind, copy_as_wav, video_frame, write_gif, write_mp4,
};
use alive_render::{Camera, Mesh, RgbImage, caption, render};
use alive_rig::{HEAD_VIEW_HEIGHT, MOUTH_TO_HEAD_CENTRE};
use glam::Vec3;
use image::imageops::replace;
use rayon::prelude::*;

use crate::event::{Event, Observer};
use crate::perform::options::{Format, Line, Panel, PerformOptions};
use crate::perform::output::write_media;
use crate::{ReleaseError, Result};

const MP4_HEIGHT: u32 = 720;
const GIF_HEIGHT: u32 = 360;
const WIDTH_OVER_HEIGHT: f32 = 0.8;
const TURN_DEGREES: f32 = -12.0;
/// Drawn side by side on the cores.
const FRAMES_AT_ONCE: usize = 16;
const PALETTE_FRAMES: usize = 8;

/// What a video shows.
pub(super) struct Shot<'a> {
    pub performance: Performance<'a>,
    /// The controls for a second panel, or nothing.
    pub driver_alone: &'a [Vec<f32>],
    /// The centre of the mouth at rest, by which the head is framed.
    pub mouth: Vec3,
}

struct Film<'a> {
    shot: Shot<'a>,
    camera: Camera,
}

struct Video {
    pictures: FrameReader,
    /// It stays once the video has ended.
    last: RgbImage,
}

pub(super) fn write_video(
    shot: Shot,
    line: &Line,
    options: &PerformOptions,
    observer: Observer,
) -> Result<()> {
    let frames = shot.performance.controls.len();
    let (fps, is_gif) = (options.rate.per_second(), options.format == Format::Gif);
    let height = options.height.unwrap_or(if is_gif { GIF_HEIGHT } else { MP4_HEIGHT }) & !1;
    let even = |share: f32| (2 * (height as f32 * share / 2.0).round() as u32).clamp(2, 4 * height);
    let centre = shot.mouth + MOUTH_TO_HEAD_CENTRE;
    let camera = Camera {
        centre,
        // Life looks at whoever stands straight ahead.
        yaw_degrees: if shot.performance.life.is_some() { 0.0 } else { TURN_DEGREES },
        height: HEAD_VIEW_HEIGHT,
        pixels: (even(WIDTH_OVER_HEIGHT), height),
    };
    let open_video = || -> Result<Video> {
        let first = video_frame(&line.sound, 0, fps)?;
        let size = (even(first.width() as f32 / first.height() as f32), height);
        let last = image::imageops::thumbnail(&first, size.0, size.1);
        Ok(Video { pictures: FrameReader::at_rate(&line.sound, size, fps)?, last })
    };
    let mut video = options.beside.contains(&Panel::Video).then(open_video).transpose()?;
    let film = Film { shot, camera };

    let unwritten = |error| MediaErrorKind::Write(format!("{error}")).in_file(&line.out);
    let typical = (0..frames).step_by(frames.div_ceil(PALETTE_FRAMES)).filter(|_| is_gif);
    let still = video.as_ref().map(|video| &video.last);
    let typical =
        typical.map(|frame| film.draw(frame, still.cloned())).collect::<Result<Vec<_>>>()?;
    let pictures = (0..frames).step_by(FRAMES_AT_ONCE).flat_map(|first| {
        observer(Event::Progress { done: first, total: frames });
        match film.next_pictures(first..frames.min(first + FRAMES_AT_ONCE), &mut video) {
            Ok(pictures) => pictures.into_iter().map(Ok).collect(),
            Err(ReleaseError::Media(error)) => vec![Err(error)],
            Err(error) => vec![Err::<_, MediaError>(unwritten(error))],
        }
    });
    if is_gif {
        return write_media(&line.out, |to| write_gif(to, fps, &typical, pictures));
    }
    // As we decode it, so that the film's sound is on the clock on which it was heard.
    let sound = disk::beside(&line.out, "wav");
    let written = write_media(&line.out, |to| {
        copy_as_wav(&line.sound, &sound).and_then(|()| write_mp4(to, fps, &sound, pictures))
    });
    written.and(disk::remove(&sound).map_err(Into::into))
}

impl Film<'_> {
    fn next_pictures(
        &self,
        frames: std::ops::Range<usize>,
        video: &mut Option<Video>,
    ) -> Result<Vec<RgbImage>> {
        let mut filmed = Vec::new();
        for frame in frames {
            if let Some(Video { pictures, last }) = video {
                pictures.read()?.into_iter().for_each(|(_, picture)| *last = picture);
            }
            filmed.push((frame, video.as_ref().map(|video| video.last.clone())));
        }
        filmed.into_par_iter().map(|(frame, filmed)| self.draw(frame, filmed)).collect()
    }

    fn draw(&self, frame: usize, filmed: Option<RgbImage>) -> Result<RgbImage> {
        let Performance { face, controls, life, .. } = self.shot.performance;
        let (triangles, colours) = (&face.rig().parts().triangles, &face.rig().parts().colours);
        let bearing = life.map(|life| (life.body_rig, &life.body_poses[frame]));
        let tinted = bearing.map(|(figure, bearing)| figure.tinted(bearing, colours));
        let colours = tinted.as_ref().unwrap_or(colours);
        let head = |mut points: Vec<Vec3>| {
            bearing.iter().for_each(|(figure, bearing)| figure.apply(bearing, &mut points));
            render(Mesh { vertices: &points, triangles, colours }, &self.camera)
        };
        let model = head(face.pose(&controls[frame]));
        let driver =
            self.shot.driver_alone.get(frame).map(|controls| head(face.rig().pose(controls)));
        if filmed.is_none() && driver.is_none() {
            return Ok(model);
        }
        let panels = [("video", filmed), ("model", Some(model)), ("driver alone", driver)];
        let width = panels.iter().flat_map(|(_, panel)| panel).map(RgbImage::width).sum();
        let (mut all, mut left) = (RgbImage::new(width, self.camera.pixels.1), 0);
        for (label, mut panel) in
            panels.into_iter().filter_map(|(label, panel)| Some((label, panel?)))
        {
            caption(&mut panel, label)?;
            replace(&mut all, &panel, left, 0);
            left += i64::from(panel.width());
        }
        Ok(all)
    }
}
