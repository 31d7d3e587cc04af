//! The lines that a live face is speaking and has yet to speak. Times are the face's, in seconds.

use std::ops::Range;

use axum::body::Bytes;
use serde_json::{Value, json};

use crate::FRAMES_PER_SECOND;

/// Time for a client to fetch the sound and get it to its speakers, and for the face to draw breath.
const LEAD_SECONDS: f64 = 0.25;
const FADE_SECONDS: f64 = 0.12;

/// A sound that has been heard.
pub(crate) struct SpeechFeatures {
    pub controls: Vec<Vec<f32>>,
    pub phrases: Vec<Range<f64>>,
    pub wav: Bytes,
}

pub(crate) struct Line {
    pub id: u64,
    pub time: Range<f64>,
    pub heard: SpeechFeatures,
}

#[derive(Default)]
pub(crate) struct Lines {
    /// In order.
    pub all: Vec<Line>,
    added: u64,
    /// A sound that was sent before a hush is not spoken after it.
    pub hushes: u64,
}

impl Line {
    pub fn phrases(&self) -> impl Iterator<Item = Range<f64>> {
        let each =
            self.heard.phrases.iter().map(|own| {
                self.time.start + own.start..self.time.end.min(self.time.start + own.end)
            });
        each.filter(|own| !own.is_empty())
    }
}

impl Lines {
    /// When all that is waiting will have been spoken.
    pub fn end(&self) -> f64 {
        self.all.last().map_or(0.0, |line| line.time.end)
    }

    pub fn add(&mut self, heard: SpeechFeatures, now: f64) -> &Line {
        let start = self.end().max(now + LEAD_SECONDS);
        self.added += 1;
        self.all.push(Line {
            id: self.added,
            time: start..start + heard.controls.len() as f64 / FRAMES_PER_SECOND,
            heard,
        });
        &self.all[self.all.len() - 1]
    }

    pub fn hush(&mut self, now: f64) {
        self.all.retain(|line| line.time.start < now);
        self.all.iter_mut().for_each(|line| line.time.end = line.time.end.min(now));
        self.hushes += 1;
    }

    /// Lays each line over the resting `controls`, fading in before it and out after it.
    pub fn speak(&mut self, now: f64, controls: &mut [f32]) {
        self.all.retain(|line| now < line.time.end + FADE_SECONDS);
        let mut left = 1.0;
        let rest = controls.to_vec();
        for Line { time, heard, .. } in
            self.all.iter().take_while(|line| line.time.start - FADE_SECONDS < now)
        {
            let share =
                (1.0 - (time.start - now).max(now - time.end).max(0.0) / FADE_SECONDS).min(left);
            let frame = ((now.min(time.end) - time.start) * FRAMES_PER_SECOND).round() as usize;
            let own = &heard.controls[frame.min(heard.controls.len() - 1)];
            controls
                .iter_mut()
                .zip(own.iter().zip(&rest))
                .for_each(|(value, (own, rest))| *value += (own - rest) * share as f32);
            left -= share;
        }
    }

    /// How far into each line it is; negative before its start.
    pub fn progress(&self, now: f64) -> Value {
        let unfinished = self.all.iter().filter(|line| now < line.time.end);
        unfinished.map(|line| json!({"id": line.id, "seconds": ((now - line.time.start) * 1e4).round() / 1e4})).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_follow_each_other_and_a_hush_fades_to_rest() {
        let (mut lines, heard) = (Lines::default(), |value| SpeechFeatures {
            controls: vec![vec![value]; 60],
            phrases: Vec::new(),
            wav: Bytes::new(),
        });
        assert_eq!(
            [1.0, 0.5, 0.9].map(|value| (100.0 * lines.add(heard(value), 0.0).time.start).round()),
            [25.0, 125.0, 225.0]
        );
        let spoken = Vec::from_iter((0..180).map(|frame| {
            let (mut controls, now) = ([0.1], f64::from(frame) / 60.0);
            (frame == 100).then(|| lines.hush(now));
            lines.speak(now, &mut controls);
            controls[0]
        }));
        assert_eq!([0, 30, 90, 150].map(|frame| spoken[frame]), [0.1, 1.0, 0.5, 0.1]);
        assert!(
            spoken.windows(2).all(|pair| (pair[0] - pair[1]).abs() < 0.15) && lines.all.is_empty()
        );
    }
}
