//! Packs the video frames of the timing review's excerpts, cropped to the mouth.

use alive_export::web::Pack;
use alive_fit::TrackedFace;
use alive_media::{FrameReader, has_ffmpeg, video_frame};
use alive_project::Recording;
use glam::{Vec2, Vec3};
use image::codecs::jpeg::JpegEncoder;
use image::imageops::{crop_imm, thumbnail};
use serde_json::Value;

use crate::pictures::timing::mouth_crop;

/// The image's height, in mouth widths.
pub(super) const VIEW_HEIGHT: f32 = 2.1;
const MAX_PIXELS: Vec2 = Vec2::new(400.0, 300.0);
const QUALITY: u8 = 85;

/// Returns a JPEG for each of the tracker's `frames`, or a sentence that says why there are none.
pub(super) fn pack_frames(
    recording: &Recording,
    first_frame: u32,
    face: &TrackedFace,
    frames: &[Vec<Vec3>],
    pack: &Pack,
) -> Value {
    let fps = recording.rate.per_second();
    let read = |video| {
        let (width, height) = video_frame(video, first_frame, fps).ok()?.dimensions();
        let size = Vec2::new(width as f32, height as f32);
        let view = VIEW_HEIGHT * MAX_PIXELS / MAX_PIXELS.y;
        let crop = mouth_crop(face, &frames[frames.len() / 2], size, view);
        let (corner, span) = crop.unwrap_or((Vec2::ZERO, size));
        let pixels = (span * (MAX_PIXELS / span).min_element().min(1.0)).max(Vec2::ONE);
        let mut reader = FrameReader::from_frame(video, (width, height), fps, first_frame).ok()?;
        let mut next = |_| {
            let (picture, mut bytes) = (reader.read().ok()??.1, Vec::new());
            let crop =
                crop_imm(&picture, corner.x as u32, corner.y as u32, span.x as u32, span.y as u32);
            JpegEncoder::new_with_quality(&mut bytes, QUALITY)
                .encode_image(&thumbnail(&*crop, pixels.x as u32, pixels.y as u32))
                .ok()?;
            Some(pack.bytes(bytes))
        };
        Some(Vec::from_iter(frames.iter().map_while(&mut next))).filter(|jpegs| !jpegs.is_empty())
    };
    match &recording.files.video {
        None => "The profile names no video.".into(),
        Some(_) if !has_ffmpeg() => "The video needs ffmpeg, which was not found.".into(),
        Some(video) => {
            read(video).map_or("ffmpeg could not read these frames.".into(), Value::from)
        }
    }
}
