//! Tracks one face through a video with Google's MediaPipe, and cuts the track into clips.

mod detections;
mod environment;
mod error;
mod follow;
mod progress;
mod stretches;
mod tracker;

use std::ops::Range;
use std::path::Path;

use alive_media::FrameRate;

use crate::{Cutter, Resampler, typical_rate};
use detections::DetectionCache;
use error::Result;

pub use environment::{Environment, Installer};
pub use error::TrackError;
pub use follow::GapReason;
pub use progress::Progress;

/// In variable-rate video, frames up to this far apart are interpolated. A longer step is a gap.
const MAX_GAP_SECONDS: f64 = 0.11;
/// Faster video is thinned out to this rate or less.
const MAX_FPS: f64 = 61.0;

pub struct Request<'a> {
    pub video: &'a Path,
    /// The frame rate of the clips. The default is the video's typical rate.
    pub rate: Option<FrameRate>,
    /// The folder for the clips, whose points are in the pixels of the upright image.
    pub out: &'a Path,
    /// The folder that caches detections, so that tracking can resume.
    pub scratch: &'a Path,
}

pub struct TrackSummary {
    pub rate: FrameRate,
    pub seconds: f64,
    pub clips: Vec<Range<u32>>,
    /// The stretches that were left out, in seconds, each with its reason.
    pub gaps: Vec<(GapReason, Range<f64>)>,
}

/// Returns the rate of the clips that are made from a video with frames at these times.
pub fn clip_rate(frame_times: &[f64]) -> Option<FrameRate> {
    let fps = typical_rate(frame_times)?.per_second();
    (fps / (fps / MAX_FPS).ceil()).try_into().ok()
}

pub fn track(request: &Request, progress: &dyn Fn(Progress)) -> Result<TrackSummary> {
    alive_media::check_video(request.video)?;
    let cache = DetectionCache::fill(request.video, request.scratch, progress)?;
    let mut summaries = Vec::new();
    cache.for_each(|detection| {
        summaries.push(follow::FrameSummary::new(detection));
        Ok(())
    })?;
    let times = Vec::from_iter(summaries.iter().map(|summary| summary.seconds));
    let choices = follow::follow_face(&summaries);
    let no_face = || TrackError::NoFace(request.video.into());
    let fps = typical_rate(&times).ok_or_else(no_face)?.per_second();
    let rate = request.rate.or_else(|| clip_rate(&times)).ok_or_else(no_face)?;

    let mut resampler = Resampler::new(rate, MAX_GAP_SECONDS.max(1.5 / fps));
    let (mut cutter, mut faces) = (Cutter::new(request.out, rate), choices.iter());
    cache.for_each(|detection| {
        let Some(&Ok(face)) = faces.next() else {
            resampler.reset();
            return Ok(cutter.end_clip()?);
        };
        let points = Vec::from_iter(detection.faces[face].iter().flat_map(|p| p.to_array()));
        let frames = resampler.push(detection.seconds, &points);
        Ok(frames.into_iter().try_for_each(|(frame, points)| cutter.push(frame, points))?)
    })?;
    let clips = Some(cutter.finish()?).filter(|clips| !clips.is_empty()).ok_or_else(no_face)?;

    let reasons = Vec::from_iter(choices.iter().map(|face| face.err()).zip(&times));
    let runs = reasons.chunk_by(|a, b| a.0 == b.0);
    let gaps =
        runs.filter_map(|run| Some((run[0].0?, *run[0].1..run[run.len() - 1].1 + 1.0 / fps)));
    let seconds = times[times.len() - 1] + 1.0 / fps;
    Ok(TrackSummary { rate, seconds, clips, gaps: gaps.collect() })
}
