//! Prepares every video and puts it in time, leaving out those that cannot be used.

use std::ops::Range;
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};

use alive_fit::Lag;
use alive_project::{Event, Observer, Settings};

use super::head::BaseHead;
use super::prepare::{Prepared, Usable};
use super::take::Take;
use super::videos::Video;
use crate::Result;
use crate::cues::{Clock, opening_meter};
use crate::threads::map_on_threads;

/// A few seconds of someone else's speech can reach a lower correlation by chance.
const MIN_CORRELATION: f32 = 0.35;
/// Each tracker is a Python process, and takes about one core.
const MAX_TRACKERS: usize = 8;

pub(super) struct Gatherer<'a> {
    pub cache: &'a Path,
    pub head: &'a BaseHead,
    pub clock: &'a Clock,
    pub settings: &'a Settings,
    pub observer: Observer<'a>,
}

impl Gatherer<'_> {
    /// Returns the takes in the order of `videos`, and the reason for each video that is left out.
    pub fn gather(&self, videos: &[Video]) -> Result<(Vec<Take>, Vec<String>)> {
        let (next, done) = (AtomicUsize::new(0), AtomicUsize::new(0));
        let work = || -> Result<Vec<_>> {
            let mut outcomes = Vec::new();
            while let index = next.fetch_add(1, Ordering::Relaxed)
                && index < videos.len()
            {
                // An error that is not the video's own stops the other threads too.
                let outcome = self
                    .take(&videos[index])
                    .inspect_err(|_| next.store(videos.len(), Ordering::Relaxed))?;
                if let Err(reason) = &outcome {
                    (self.observer)(Event::Skipped { reason });
                }
                let done = done.fetch_add(1, Ordering::Relaxed) + 1;
                (self.observer)(Event::Progress { done, total: videos.len() });
                outcomes.push((index, outcome));
            }
            Ok(outcomes)
        };
        let threads = 0..rayon::current_num_threads().min(MAX_TRACKERS);
        let outcomes = map_on_threads(threads, |_| work())?;
        let mut outcomes = Vec::from_iter(outcomes.into_iter().flatten());
        outcomes.sort_by_key(|(index, _)| *index);
        let (mut takes, mut skipped) = (Vec::new(), Vec::new());
        for (_, outcome) in outcomes {
            outcome.map(|take| takes.push(take)).unwrap_or_else(|reason| skipped.push(reason));
        }
        Ok((takes, skipped))
    }

    fn take(&self, Video { path, person }: &Video) -> Usable<Take> {
        let video = match Prepared::open(path, self.cache, self.head, self.settings, self.observer)?
        {
            Ok(video) => video,
            Err(reason) => return Ok(Err(reason)),
        };
        let outcome = match self.lags(path, &video)? {
            Ok(lags) => {
                Take::new(person.clone(), video, lags)?.ok_or("its mouth hardly moves".into())
            }
            Err(reason) => Err(reason),
        };
        Ok(outcome.map_err(|reason| format!("{}: {reason}", path.display())))
    }

    /// Returns the lag of each clip.
    fn lags(&self, path: &Path, video: &Prepared) -> Usable<Vec<Lag>> {
        let meter = opening_meter(&self.clock.openings(path)?, video.rate, &self.settings.lag);
        let traces = video.openings()?;
        let peak = meter.measure(&traces, |_| true).peak;
        let sections = meter.find_sections(&traces, peak.lag);
        if sections.is_empty() && (!peak.clear || peak.r < MIN_CORRELATION) {
            let (search_ms, r) = (self.settings.lag.search_ms, peak.r);
            return Ok(Err(format!(
                "is out of sync: no lag within {search_ms} ms makes the mouth follow the sound (r = {r:.2})"
            )));
        }
        let lag = |frames: &Range<u32>| {
            let section = sections
                .iter()
                .rfind(|section| section.first_frame <= frames.start.midpoint(frames.end));
            section.or(sections.first()).map_or(peak.lag, |section| section.lag)
        };
        Ok(Ok(video.clips.iter().map(lag).collect()))
    }
}
