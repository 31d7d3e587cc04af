//! One recording, with its clips trimmed by `exclude` and split at section starts.

use std::ops::Range;
use std::path::Path;

use alive_fit::{OpeningTrace, Section};
use alive_footage::Clip;
use alive_media::{FrameRate, VideoStills};

use crate::{ProjectError, RecordingFiles, Result, format_time, format_time_range};

pub struct Recording {
    pub files: RecordingFiles,
    pub rate: FrameRate,
    /// The clips before trimming and splitting, in time order.
    pub whole_clips: Vec<Clip>,
    pub excluded: Vec<Range<u32>>,
    /// The first frame of each section (a span with one audio lag), ascending from 0.
    pub section_starts: Vec<u32>,
}

impl Recording {
    pub fn new(
        files: &RecordingFiles,
        whole_clips: Vec<Clip>,
        rate: FrameRate,
        profile: &Path,
    ) -> Result<Self> {
        let invalid = |cause: String| ProjectError::Profile { path: profile.into(), cause };
        let frames = |range: &Range<f64>| rate.frame_at(range.start)..rate.frame_at(range.end);
        let recording = Self {
            files: files.clone(),
            rate,
            whole_clips,
            excluded: files.exclude.iter().map(frames).collect(),
            section_starts: files.sections.iter().map(|&start| rate.frame_at(start)).collect(),
        };
        recording.check_times().map_err(invalid)?;
        Ok(recording)
    }

    /// Returns the clips without their excluded frames, and cut at each section start.
    pub fn clips(&self) -> Vec<Clip> {
        let pieces = |clip: &Clip| clip.pieces(&self.excluded, &self.section_starts);
        self.whole_clips.iter().flat_map(pieces).collect()
    }

    /// Whether the build found sections that the profile does not give.
    pub fn has_found_sections(&self) -> bool {
        self.section_starts.len() > self.files.sections.len()
    }

    pub fn section_of(&self, frame: u32) -> usize {
        self.section_starts.partition_point(|&start| start <= frame) - 1
    }

    /// Returns `None` if the recording has no video.
    pub fn stills(&self) -> Option<VideoStills<'_>> {
        Some(VideoStills::open(self.files.video.as_ref()?, self.rate.per_second()))
    }

    pub fn seconds(&self, frames: &Range<u32>) -> Range<f64> {
        self.rate.seconds(frames.start)..self.rate.seconds(frames.end)
    }

    /// Groups traces, which must be in time order, by section.
    pub fn by_section<'a>(
        &'a self,
        traces: &'a [OpeningTrace],
    ) -> impl Iterator<Item = &'a [OpeningTrace]> {
        traces.chunk_by(|a, b| self.section_of(a.first_frame) == self.section_of(b.first_frame))
    }

    /// Returns text such as "+10 ms, then +160 ms from 2:30.00".
    pub fn describe_lags(&self, sections: &[Section]) -> String {
        let [first, rest @ ..] = sections else { return String::new() };
        if rest.is_empty() {
            return first.lag.to_string();
        }
        let changes = rest.iter().map(|Section { first_frame, lag }| {
            let start = format_time(self.rate.seconds(*first_frame));
            format!(", then {:+} ms from {start}", lag.milliseconds())
        });
        format!("{:+} ms{}", first.lag.milliseconds(), String::from_iter(changes))
    }

    fn check_times(&self) -> Result<(), String> {
        let (name, clips) = (&self.files.name, self.clips());
        let end = self.whole_clips.last().map_or(0, |clip| clip.frames.end);
        if let Some(range) = self.excluded.iter().find(|frames| frames.start >= end) {
            return Err(format!(
                "the recording `{name}` excludes {}, but its tracks end at {}. Give times, not frames",
                format_time_range(&self.seconds(range)),
                format_time(self.rate.seconds(end))
            ));
        } else if clips.is_empty() {
            return Err(format!("`exclude` leaves nothing of `{name}`. Remove that [[recording]]"));
        }
        let is_used =
            |section| clips.iter().any(|clip| self.section_of(clip.frames.start) == section);
        match (0..self.section_starts.len()).find(|&section| !is_used(section)) {
            Some(section) => Err(format!(
                "the section of `{name}` that begins at {} holds no clip. Remove {} from `sections`",
                format_time(self.files.sections[section]),
                format_time(self.files.sections[section.max(1)])
            )),
            None => Ok(()),
        }
    }
}
