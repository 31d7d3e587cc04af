//! A live face's queue of lines (uploaded speech) and streams. Times are in seconds since the face started.

use std::ops::Range;

use alive_live::Playback;
use alive_media::FrameRate;
use axum::body::Bytes;
use serde_json::{Value, json};

use crate::streams::{OnFinish, Streams};

pub(crate) const FRAMES_PER_SECOND: f64 = 60.0;
/// A line starts after this delay, so that clients can buffer its audio and the face can inhale.
const START_DELAY_SECONDS: f64 = 0.25;
const FADE_SECONDS: f64 = 0.12;

pub(crate) fn frame_rate() -> FrameRate {
    FRAMES_PER_SECOND.try_into().expect("the constant is a valid frame rate")
}

/// Uploaded audio, with the controls inferred for each frame.
pub(crate) struct AnimatedSpeech {
    pub controls: Vec<Vec<f32>>,
    pub utterance_times: Vec<Range<f64>>,
    pub wav: Bytes,
}

pub(crate) struct Line {
    pub id: u64,
    pub time: Range<f64>,
    pub speech: AnimatedSpeech,
}

#[derive(Default)]
pub(crate) struct SpeechQueue {
    /// The lines in the order in which they play.
    pub lines: Vec<Line>,
    pub streams: Streams,
    last_id: u64,
    /// The number of the speech that finished last, and how much of it was played.
    last_played: Option<(u64, f64)>,
    /// The number of hush (stop speaking) commands so far. Each cancels all audio sent before it.
    pub hush_count: u64,
}

impl Line {
    pub fn utterance_times(&self) -> impl Iterator<Item = Range<f64>> {
        let Range { start, end } = self.time;
        let shift = move |span: &Range<f64>| start + span.start..end.min(start + span.end);
        self.speech.utterance_times.iter().map(shift).filter(|span| !span.is_empty())
    }
}

impl SpeechQueue {
    fn lines_end(&self) -> f64 {
        self.lines.last().map_or(0.0, |line| line.time.end)
    }

    /// This is infinite while a stream plays that has not ended.
    pub fn end(&self) -> f64 {
        self.lines_end().max(self.streams.busy_until())
    }

    pub fn add_stream(&mut self, playback: Playback, on_finish: OnFinish) -> u64 {
        self.last_id += 1;
        self.streams.add(self.last_id, playback, on_finish);
        self.last_id
    }

    pub fn add(&mut self, speech: AnimatedSpeech, now: f64) -> &Line {
        let start = self.end().max(now + START_DELAY_SECONDS);
        self.last_id += 1;
        let time = start..start + speech.controls.len() as f64 / FRAMES_PER_SECOND;
        self.lines.push(Line { id: self.last_id, time, speech });
        &self.lines[self.lines.len() - 1]
    }

    /// Returns the number of the speech that was playing, or else next, or else last, and the seconds played.
    pub fn hush(&mut self, now: f64) -> Option<(u64, f64)> {
        let lines = self.lines.iter().filter(|line| now < line.time.end);
        let lines = lines.map(|line| (line.time.start, line.id, (now - line.time.start).max(0.0)));
        let streams = self.streams.unfinished().map(|(id, playback)| {
            let waiting = if playback.unplayed_seconds() > 0.0 { f64::MAX } else { f64::INFINITY };
            let start =
                playback.origin().map_or(waiting, |origin| origin + playback.played_seconds());
            (start, id, playback.played_seconds())
        });
        let first = lines.chain(streams).min_by(|a, b| a.0.total_cmp(&b.0));
        self.last_played = first.map(|(_, id, played)| (id, played)).or(self.last_played);
        self.streams.interrupt_all();
        self.lines.retain(|line| line.time.start < now);
        self.lines.iter_mut().for_each(|line| line.time.end = line.time.end.min(now));
        self.hush_count += 1;
        self.last_played
    }

    /// Blends the active lines into `controls`, which must hold the resting pose.
    /// A line fades in just before its start, and fades out just after its end.
    pub fn blend_into(&mut self, now: f64, controls: &mut [f32]) {
        let finished = self.streams.tick(now, self.lines_end());
        let ended = self.lines.iter().rfind(|line| line.time.end <= now);
        let ended = ended.map(|line| (line.id, line.time.end - line.time.start));
        self.last_played =
            [self.last_played, finished, ended].into_iter().flatten().max_by_key(|last| last.0);
        self.lines.retain(|line| now < line.time.end + FADE_SECONDS);
        let mut weight_left = 1.0;
        let rest = controls.to_vec();
        for Line { time, speech, .. } in
            self.lines.iter().take_while(|line| line.time.start - FADE_SECONDS < now)
        {
            let weight = (1.0 - (time.start - now).max(now - time.end).max(0.0) / FADE_SECONDS)
                .min(weight_left);
            let frame = ((now.min(time.end) - time.start) * FRAMES_PER_SECOND).round() as usize;
            let spoken = &speech.controls[frame.min(speech.controls.len() - 1)];
            for (value, (spoken, rest)) in controls.iter_mut().zip(spoken.iter().zip(&rest)) {
                *value += (spoken - rest) * weight as f32;
            }
            weight_left -= weight;
        }
        self.streams.blend_into(controls);
    }

    /// Returns the playback position of each line and running stream, which is negative before its start.
    pub fn progress(&self, now: f64) -> Value {
        let lines = self.lines.iter().filter(|line| now < line.time.end);
        let mut all = Vec::from_iter(lines.map(|line| (line.id, line.time.start, None)));
        all.extend(
            self.streams.running().map(|(id, origin, received)| (id, origin, Some(received))),
        );
        all.sort_by(|a, b| a.1.total_cmp(&b.1));
        let entry = |(id, start, received): (u64, f64, Option<f64>)| {
            let mut entry = json!({"id": id, "seconds": ((now - start) * 1e4).round() / 1e4});
            received.iter().for_each(|&seconds| entry["received"] = seconds.into());
            entry
        };
        all.into_iter().map(entry).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_follow_each_other_and_a_hush_fades_to_rest() {
        let (mut queue, speech) = (SpeechQueue::default(), |value| AnimatedSpeech {
            controls: vec![vec![value]; 60],
            utterance_times: Vec::new(),
            wav: Bytes::new(),
        });
        assert_eq!(
            [1.0, 0.5, 0.9].map(|value| (100.0 * queue.add(speech(value), 0.0).time.start).round()),
            [25.0, 125.0, 225.0]
        );
        let spoken = Vec::from_iter((0..180).map(|frame| {
            let (mut controls, now) = ([0.1], f64::from(frame) / 60.0);
            (frame == 100).then(|| queue.hush(now));
            queue.blend_into(now, &mut controls);
            controls[0]
        }));
        assert_eq!([0, 30, 90, 150].map(|frame| spoken[frame]), [0.1, 1.0, 0.5, 0.1]);
        assert!(spoken.windows(2).all(|pair| (pair[0] - pair[1]).abs() < 0.15));
        assert!(queue.lines.is_empty());
    }
}
