//! Finds the voice and its level in sound that is still arriving.

use std::collections::VecDeque;
use std::ops::RangeInclusive;

use ndarray::s;

use super::levelling::TARGET_PEAK;
use super::voice::{BANDS, DELAY_FRAMES, Detector, HOP_SAMPLES};
use crate::bands::Analyser;

/// A voice starts when its probability passes the first of these, and ends below the second.
const START: f32 = 0.8;
const CONTINUE: f32 = 0.5;
/// The level leaves out the bands below about 300 Hz, and is averaged over 80 ms, as in a file.
const RUMBLE_BANDS: usize = 7;
const LEVEL_ROWS: usize = 4;
/// The peak falls by 3 dB a second, which keeps it through a pause and still follows a quieter voice.
const RELEASE_DB_PER_ROW: f32 = 0.06;
const MIN_PEAK_DB: f32 = -70.0;
/// Sound this far below the peak is silence, in which not even a breath could be heard.
const SILENT_DB: f32 = 60.0;
const MAX_RUNS: usize = 256;

pub struct LiveVoice {
    analyser: Analyser,
    detector: Detector,
    rows: usize,
    powers: [f32; LEVEL_ROWS],
    peak_db: f32,
    last_audible_row: usize,
    /// The rows of the latest runs of voice.
    runs: VecDeque<RangeInclusive<usize>>,
}

impl Default for LiveVoice {
    fn default() -> Self {
        Self {
            analyser: Analyser::new(BANDS, HOP_SAMPLES),
            detector: Detector::new(),
            rows: 0,
            powers: [0.0; LEVEL_ROWS],
            peak_db: MIN_PEAK_DB,
            last_audible_row: 0,
            runs: VecDeque::new(),
        }
    }
}

impl LiveVoice {
    pub fn push(&mut self, samples: &[f32]) {
        self.analyser.push(samples);
        for bands in self.analyser.take_frames().outer_iter() {
            self.powers[self.rows % LEVEL_ROWS] = bands.slice(s![RUMBLE_BANDS..]).sum();
            let level_db = 10.0 * (self.powers.iter().sum::<f32>() / LEVEL_ROWS as f32).log10();
            self.peak_db = (self.peak_db - RELEASE_DB_PER_ROW).max(level_db).max(MIN_PEAK_DB);
            if level_db > self.peak_db - SILENT_DB {
                self.last_audible_row = self.rows;
            }
            let [probability, _] = self.detector.next(bands);
            if let Some(row) = self.rows.checked_sub(DELAY_FRAMES[0]) {
                self.mark(row, probability);
            }
            self.rows += 1;
        }
    }

    fn mark(&mut self, row: usize, probability: f32) {
        match self.runs.back_mut().filter(|run| run.end() + 1 == row) {
            Some(run) if probability > CONTINUE => *run = *run.start()..=row,
            None if probability > START => self.runs.push_back(row..=row),
            _ => {}
        }
        self.runs.drain(..self.runs.len().saturating_sub(MAX_RUNS));
    }

    /// The gain that brings the voice to the level that models are trained on.
    pub fn gain(&self) -> f32 {
        TARGET_PEAK * 10f32.powf(-self.peak_db / 20.0)
    }

    pub fn is_silent_since(&self, row: usize) -> bool {
        self.last_audible_row < row
    }

    /// Whether a voice has been found from `before` rows before this one to `after` rows after it.
    pub fn is_near(&self, row: usize, before: usize, after: usize) -> bool {
        self.runs.iter().any(|run| *run.start() <= row + after && row <= run.end() + before)
    }
}
