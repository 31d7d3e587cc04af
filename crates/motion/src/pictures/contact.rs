//! Draws a contact sheet of the clips that tracking kept and the gaps that it left.

use std::path::Path;

use alive_files::Name;
use alive_footage::tracking::{GapReason, TrackSummary};
use alive_footage::{Clip, FirstFrames, list_clips};
use alive_project::{ClipsSummary, format_time};
use alive_render::{Cell, RgbImage, Row, Sheet, caption};
use glam::{Vec2, Vec3, Vec3Swizzles};
use image::imageops::{FilterType, crop_imm, replace, resize};
use rayon::prelude::*;

use crate::Result;

const TILE_SIDE: u32 = 180;
const COLUMNS: usize = 8;
const MAX_CLIPS: usize = 5 * COLUMNS;
/// The crop's side, in face heights.
const CROP_SIDE: f32 = 1.5;
const DOT_COLOUR: [u8; 3] = [70, 255, 120];

pub(crate) fn contact_sheet(
    creator: &Name,
    summary: &ClipsSummary,
    video: &Path,
    tracking: &TrackSummary,
    folder: &Path,
) -> Result<RgbImage> {
    let (clips, rate) = (list_clips(folder, &FirstFrames::new())?, tracking.rate);
    let stills = alive_media::VideoStills::open(video, rate.per_second());
    let cell = |frame: u32, points: &[Vec3], text: String| {
        let Ok(picture) = stills.frame(frame) else {
            return Ok(Cell::Note(text));
        };
        let mut tile = draw_tile(&picture, points);
        caption(&mut tile, &text)?;
        Ok(Cell::Image(tile))
    };
    let clip_cell = |clip: &Clip| {
        let middle = clip.frames.len() / 2;
        let (start, length) = (clip.frames.start, clip.frames.len() as f64);
        let text = format!("{}, {:.1} s", format_time(rate.seconds(start)), rate.seconds(length));
        cell(start + middle as u32, &clip.read()?.frames[middle], text)
    };
    let stride = clips.len().div_ceil(MAX_CLIPS);
    let tiles = clips.par_iter().step_by(stride).map(clip_cell).collect::<Result<Vec<_>>>()?;

    let mut gaps = tracking.gaps.clone();
    // Sort the longest gaps first, and scene cuts last.
    gaps.sort_by_key(|(reason, seconds)| {
        (*reason == GapReason::Cut, -i64::from(rate.frame_at(seconds.end - seconds.start)))
    });
    let gaps = gaps.par_iter().take(COLUMNS).map(|(reason, seconds)| {
        let middle = seconds.start.midpoint(seconds.end) * rate.per_second();
        cell(middle as u32, &[], format!("{} {}", format_time(seconds.start), reason.description()))
    });
    let mut rows = Vec::new();
    for (label, mut cells) in [("kept", tiles), ("left out", gaps.collect::<Result<_>>()?)] {
        while !cells.is_empty() {
            let cells = cells.drain(..cells.len().min(COLUMNS)).collect();
            rows.push(Row { label: vec![label.into()], cells });
        }
    }
    let sheet = Sheet {
        title: format!("{creator}, {}: what was kept", summary.recording),
        notes: vec![
            format!("{}. Shown: 1 clip in {stride}, and the longest stretches that were left out.", summary.description),
            "Every picture should show the same person, with the dots on their lips. Give `exclude` the times of any that do not.".into(),
        ],
        headings: vec![String::new(); COLUMNS],
        cell_size: (TILE_SIDE, TILE_SIDE),
        rows,
        ..Default::default()
    };
    Ok(sheet.draw()?)
}

/// Crops to the face and draws its landmarks. With no landmarks, it shows the whole picture.
fn draw_tile(picture: &RgbImage, points: &[Vec3]) -> RgbImage {
    let size = Vec2::new(picture.width() as f32, picture.height() as f32);
    let bounds = [Vec3::min, Vec3::max].map(|end| points.iter().copied().reduce(end));
    let (corner, span) = bounds[0].zip(bounds[1]).map_or((Vec2::ZERO, size), |(low, high)| {
        let span =
            Vec2::splat(CROP_SIDE * (high - low).xy().max_element()).clamp(Vec2::ONE, size).floor();
        ((low.midpoint(high).xy() - span / 2.0).clamp(Vec2::ZERO, size - span).floor(), span)
    });
    let crop = crop_imm(picture, corner.x as u32, corner.y as u32, span.x as u32, span.y as u32);
    let scale = TILE_SIDE as f32 / span.max_element();
    let pixels = (span * scale).round().max(Vec2::ONE).as_uvec2();
    let mut tile = RgbImage::new(TILE_SIDE, TILE_SIDE);
    replace(&mut tile, &resize(&*crop, pixels.x, pixels.y, FilterType::Triangle), 0, 0);
    for dot in points.iter().map(|point| ((point.xy() - corner) * scale).as_uvec2()) {
        tile.get_pixel_mut_checked(dot.x, dot.y).into_iter().for_each(|pixel| pixel.0 = DOT_COLOUR);
    }
    tile
}
