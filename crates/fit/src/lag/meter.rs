//! Correlates the mouth's opening with cues from the audio, at each trial lag.
//!
//! The cues are either band energies, or one column: the opening that a base model predicts.

use alive_media::FrameRate;
use faer::prelude::Solve;
use faer::{Mat, Side};
use ndarray::{Array1, Array2, ArrayView2, aview1};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::offset::Lag;
use super::report::{LagReport, STEP_MS, peak};
use crate::high_pass::high_pass;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct LagSettings {
    pub search_ms: u16,
}

/// The gap between the lips in each frame of one clip.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct OpeningTrace {
    pub first_frame: u32,
    pub openings: Vec<f32>,
}

/// Measures the lag between one recording's audio and any traces of the mouth's opening.
pub struct LagMeter {
    /// The high-passed cues.
    pub(super) bands: Array2<f32>,
    rows_per_second: f64,
    pub(super) rate: FrameRate,
    max_step: i32,
}

/// A frame's index in the recording, and its high-passed opening.
pub(super) type Frame = (u32, f32);

impl LagMeter {
    /// Row `k` of `cues` is `k / rows_per_second` seconds into the audio.
    pub fn new(
        cues: ArrayView2<f32>,
        rows_per_second: f64,
        rate: FrameRate,
        settings: &LagSettings,
    ) -> Self {
        let mut bands = Array2::zeros(cues.dim());
        for (mut filtered, band) in bands.columns_mut().into_iter().zip(cues.columns()) {
            filtered.assign(&aview1(&high_pass(&band.to_vec(), rows_per_second)));
        }
        let max_step = i32::from(settings.search_ms) / STEP_MS;
        Self { bands, rows_per_second, rate, max_step }
    }

    /// At each trial lag, regresses the mouth's opening on the cues, both high-passed.
    ///
    /// The lag is measured on the traces that `is_used` selects, and drift on all of them.
    pub fn measure(&self, traces: &[OpeningTrace], is_used: impl Fn(usize) -> bool) -> LagReport {
        let clips = Vec::from_iter(traces.iter().map(|trace| self.filtered_frames(trace)));
        let used = (0..clips.len()).filter(|&trace| is_used(trace)).flat_map(|t| &clips[t]);
        let (curve, frames) = (self.curve(&Vec::from_iter(used.copied())), clips.concat());
        let third = |i: usize| &frames[i * frames.len() / 3..(i + 1) * frames.len() / 3];
        LagReport {
            peak: peak(&curve),
            thirds: [0, 1, 2].map(|i| peak(&self.curve(third(i)))),
            curve,
        }
    }

    pub(super) fn filtered_frames(&self, trace: &OpeningTrace) -> Vec<Frame> {
        (trace.first_frame..).zip(high_pass(&trace.openings, self.rate.per_second())).collect()
    }

    pub(super) fn trial_lags(&self) -> Vec<Lag> {
        (-self.max_step..=self.max_step).map(|step| Lag { delay_ms: step * STEP_MS }).collect()
    }

    pub(super) fn audio_row(&self, frame: u32, lag: Lag) -> Option<usize> {
        let row = (lag.audio_time(self.rate.seconds(frame)) * self.rows_per_second).round();
        (0.0..self.bands.nrows() as f64).contains(&row).then_some(row as usize)
    }

    pub(super) fn pairs(&self, frames: &[Frame], lag: Lag) -> impl Iterator<Item = (usize, f32)> {
        frames.iter().filter_map(move |&(frame, gap)| Some((self.audio_row(frame, lag)?, gap)))
    }

    pub(super) fn curve(&self, frames: &[Frame]) -> Vec<(i32, f32)> {
        let evaluate = |lag: Lag| (lag.delay_ms, regress(self.pairs(frames, lag), &self.bands).1);
        self.trial_lags().into_par_iter().map(evaluate).collect()
    }
}

/// Regresses the opening on the bands. Returns their weights, and the square root of adjusted R².
pub(super) fn regress(
    rows: impl Iterator<Item = (usize, f32)>,
    bands: &Array2<f32>,
) -> (Array1<f32>, f32) {
    let size = bands.ncols();
    let (mut gram, mut cross) = (vec![0.0f64; size * size], vec![0.0f64; size]);
    let (mut total, mut count) = (0.0, 0.0);
    for (row, opening) in rows {
        let (row, opening) = (bands.row(row), f64::from(opening));
        let row = row.as_slice().expect("the bands are row-major");
        for ((&a, cross), gram) in row.iter().zip(&mut cross).zip(gram.chunks_exact_mut(size)) {
            *cross += f64::from(a) * opening;
            gram.iter_mut().zip(row).for_each(|(sum, &b)| *sum += f64::from(a * b));
        }
        total += opening * opening;
        count += 1.0;
    }
    let ridge = |a: usize, b: usize| if a == b { 1e-3 * count } else { 0.0 };
    let gram = Mat::from_fn(size, size, |a, b| gram[a * size + b] + ridge(a, b));
    let Ok(factored) = gram.llt(Side::Lower) else { return (Array1::zeros(size), 0.0) };
    let weights = factored.solve(Mat::from_fn(size, 1, |band, _| cross[band]));
    let explained = (0..size).map(|band| weights[(band, 0)] * cross[band]).sum::<f64>() / total;
    let adjusted = 1.0 - (1.0 - explained) * count / (count - size as f64);
    // A predicted opening that falls as the true one rises is half a syllable off.
    let is_inverted = size == 1 && weights[(0, 0)] < 0.0;
    let r = if count > 3.0 * size as f64 && !is_inverted {
        adjusted.max(0.0).sqrt() as f32
    } else {
        0.0
    };
    ((0..size).map(|band| weights[(band, 0)] as f32).collect(), r)
}
