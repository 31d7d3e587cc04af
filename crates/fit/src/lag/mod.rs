//! How late a recording's sound is against its mouth, measured from the sound itself.

mod sections;

use std::fmt;
use std::ops::Range;

use alive_math::statistics::quantile;
use alive_media::FrameRate;
use faer::prelude::Solve;
use faer::{Mat, Side};
use ndarray::{Array1, Array2, ArrayView2, aview1};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

pub use sections::Section;

const STEP_MS: i32 = 5;
/// Slower changes, such as a sentence starting, match at any small lag and would blunt the peak.
const HIGH_PASS_SIGMA_SECONDS: f64 = 0.16;
/// A clear peak stands at least this far in r above every other.
const MIN_LEAD: f32 = 0.05;
const MIN_HEIGHT: f32 = 0.25;
/// About a frame: thirds of a recording that differ by more are drifting.
const MAX_DRIFT_MS: i32 = 40;

/// Positive when the sound is late. It can only be measured, never made from a number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Lag {
    sound_late_ms: i32,
}

impl Lag {
    pub fn milliseconds(self) -> i32 {
        self.sound_late_ms
    }

    /// The time in the sound that goes with the mouth at `video_seconds`.
    pub fn sound_time(self, video_seconds: f64) -> f64 {
        video_seconds + f64::from(self.sound_late_ms) / 1000.0
    }

    pub fn sound_times(self, frames: Range<u32>, rate: FrameRate) -> Vec<f64> {
        frames.map(|frame| self.sound_time(rate.seconds(frame))).collect()
    }
}

impl fmt::Display for Lag {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.sound_late_ms {
            0 => write!(f, "0 ms (in time)"),
            ms => write!(f, "{ms:+} ms (the sound is {})", if ms > 0 { "late" } else { "early" }),
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct LagSettings {
    pub search_ms: u16,
}

/// The gap between the lips through one clip.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct OpeningTrace {
    pub first_frame: u32,
    pub openings: Vec<f32>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Peak {
    pub lag: Lag,
    /// How well the sound explains the mouth there.
    pub r: f32,
    /// Halfway between the peak and the curve's median.
    pub width_ms: i32,
    /// Whether it is high, inside the search, and well above every other peak.
    pub clear: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LagReport {
    pub peak: Peak,
    /// The peak of each third of the frames, which shows drift.
    pub thirds: [Peak; 3],
    /// r at each trial lag in milliseconds.
    pub curve: Vec<(i32, f32)>,
}

impl LagReport {
    /// What a reviewer should know, in whole sentences.
    pub fn warnings(&self) -> Vec<String> {
        let clear =
            self.thirds.iter().filter(|third| third.clear).map(|third| third.lag.milliseconds());
        let drift = clear.clone().max().unwrap_or(0) - clear.min().unwrap_or(0);
        let mut warnings = Vec::new();
        if !self.peak.clear {
            warnings.push(
                "The lag has no clear peak. Check that the sound belongs to these tracks, that \
                 `fps` is right, and that the lag is inside lag.search_ms."
                    .into(),
            );
        }
        if drift > MAX_DRIFT_MS {
            warnings.push(format!(
                "The lag drifts by {drift} ms through the recording. Check `fps` (29.97 is not 30), \
                 and look for cuts in the sound."
            ));
        }
        warnings
    }
}

/// A recording's sound, ready to be set against any mouth.
pub struct LagMeter {
    /// High-passed decibels.
    bands: Array2<f32>,
    rows_per_second: f64,
    rate: FrameRate,
    /// Trial lags on each side of 0.
    steps: i32,
}

/// A frame's number, and its high-passed opening.
type Frame = (u32, f32);

impl LagMeter {
    /// Row `k` of `decibels` is for `k / rows_per_second` seconds into the sound.
    pub fn new(
        decibels: ArrayView2<f32>,
        rows_per_second: f64,
        rate: FrameRate,
        settings: &LagSettings,
    ) -> Self {
        let mut bands = Array2::zeros(decibels.dim());
        for (mut filtered, band) in bands.columns_mut().into_iter().zip(decibels.columns()) {
            filtered.assign(&aview1(&high_pass(&band.to_vec(), rows_per_second)));
        }
        Self { bands, rows_per_second, rate, steps: i32::from(settings.search_ms) / STEP_MS }
    }

    /// At each trial lag, regresses the mouth's opening on the band energies, both high-passed.
    ///
    /// Only the traces that `has_a_say` picks choose the lag; all are looked at for drift.
    pub fn measure(&self, traces: &[OpeningTrace], has_a_say: impl Fn(usize) -> bool) -> LagReport {
        let each = Vec::from_iter(traces.iter().map(|trace| self.frames(trace)));
        let choosing = (0..each.len()).filter(|&trace| has_a_say(trace)).flat_map(|t| &each[t]);
        let (whole, frames) = (self.curve(&Vec::from_iter(choosing.copied())), each.concat());
        let third = |part: usize| &frames[part * frames.len() / 3..(part + 1) * frames.len() / 3];
        LagReport {
            peak: peak(&whole),
            thirds: [0, 1, 2].map(|part| peak(&self.curve(third(part)))),
            curve: whole,
        }
    }

    fn frames(&self, trace: &OpeningTrace) -> Vec<Frame> {
        (trace.first_frame..).zip(high_pass(&trace.openings, self.rate.per_second())).collect()
    }

    fn trial_lags(&self) -> Vec<Lag> {
        (-self.steps..=self.steps).map(|step| Lag { sound_late_ms: step * STEP_MS }).collect()
    }

    fn row(&self, frame: u32, lag: Lag) -> Option<usize> {
        let row = (lag.sound_time(self.rate.seconds(frame)) * self.rows_per_second).round();
        (0.0..self.bands.nrows() as f64).contains(&row).then_some(row as usize)
    }

    fn rows(&self, frames: &[Frame], lag: Lag) -> impl Iterator<Item = (usize, f32)> {
        frames.iter().filter_map(move |&(frame, opening)| Some((self.row(frame, lag)?, opening)))
    }

    fn curve(&self, frames: &[Frame]) -> Vec<(i32, f32)> {
        let at = |lag: Lag| (lag.sound_late_ms, regress(self.rows(frames, lag), &self.bands).1);
        self.trial_lags().into_par_iter().map(at).collect()
    }
}

/// Each row less the Gaussian blur of the rows around it.
pub(crate) fn high_pass_rows(rows: &Array2<f32>, per_second: f64) -> Array2<f32> {
    let (reach, kernel) = blur_kernel(per_second);
    let mut detail = Array2::zeros(rows.dim());
    for (at, mut own) in detail.outer_iter_mut().enumerate() {
        let near =
            (at.saturating_sub(reach)..rows.nrows()).zip(&kernel[reach.saturating_sub(at)..]);
        let total: f32 = near.clone().map(|(_, weight)| weight).sum();
        own.assign(&rows.row(at));
        near.for_each(|(row, weight)| own.scaled_add(-weight / total, &rows.row(row)));
    }
    detail
}

/// `values` less their Gaussian blur.
fn high_pass(values: &[f32], per_second: f64) -> Vec<f32> {
    let (reach, kernel) = blur_kernel(per_second);
    let detail = |at: usize| {
        let near =
            values[at.saturating_sub(reach)..].iter().zip(&kernel[reach.saturating_sub(at)..]);
        let (sum, total) = near.fold((0.0, 0.0), |(sum, total), (v, w)| (sum + v * w, total + w));
        values[at] - sum / total
    };
    (0..values.len()).into_par_iter().with_min_len(4096).map(detail).collect()
}

/// How far it reaches on each side, and its weights.
fn blur_kernel(per_second: f64) -> (usize, Vec<f32>) {
    let sigma = (HIGH_PASS_SIGMA_SECONDS * per_second) as f32;
    let reach = (3.0 * sigma).ceil() as usize;
    let weight = |i: usize| (-0.5 * (i.abs_diff(reach) as f32 / sigma).powi(2)).exp();
    (reach, (0..=2 * reach).map(weight).collect())
}

/// Each band's weight, and the multiple correlation less what chance alone would give.
fn regress(rows: impl Iterator<Item = (usize, f32)>, bands: &Array2<f32>) -> (Array1<f32>, f32) {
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
    let gram = Mat::from_fn(size, size, |a, b| {
        gram[a * size + b] + if a == b { 1e-3 * count } else { 0.0 }
    });
    let Ok(factored) = gram.llt(Side::Lower) else { return (Array1::zeros(size), 0.0) };
    let weights = factored.solve(Mat::from_fn(size, 1, |band, _| cross[band]));
    let share = (0..size).map(|band| weights[(band, 0)] * cross[band]).sum::<f64>() / total;
    let adjusted = 1.0 - (1.0 - share) * count / (count - size as f64);
    let r = if count > 3.0 * size as f64 { adjusted.max(0.0).sqrt() as f32 } else { 0.0 };
    ((0..size).map(|band| weights[(band, 0)] as f32).collect(), r)
}

fn peak(curve: &[(i32, f32)]) -> Peak {
    let r = |index: usize| curve[index].1;
    // Among equals, as on a flat curve, the lag nearest to 0 wins.
    let nearness = |index: usize| -curve[index].0.abs();
    let top =
        (0..curve.len()).max_by(|&a, &b| r(a).total_cmp(&r(b)).then(nearness(a).cmp(&nearness(b))));
    let top = top.expect("0 is always tried");
    let half = (r(top) + quantile(curve.iter().map(|&(_, r)| r), 0.5)) / 2.0;
    let first = (0..top).rev().find(|&index| r(index) < half).unwrap_or(0);
    let last = (top..curve.len()).find(|&index| r(index) < half).unwrap_or(curve.len() - 1);
    let rival = (0..first).chain(last + 1..curve.len()).map(r).fold(0.0, f32::max);
    let inside = first > 0 && last + 1 < curve.len();
    // The top of the peak is nearly flat, so noise picks its highest point. Its centre is steadier.
    let above = |index: usize| (r(index) - half).max(0.0);
    let moment: f32 = (first..=last).map(|index| above(index) * (index as f32 - top as f32)).sum();
    let steps_off = moment / (first..=last).map(above).sum::<f32>().max(f32::MIN_POSITIVE);
    Peak {
        lag: Lag { sound_late_ms: curve[top].0 + STEP_MS * steps_off.round() as i32 },
        r: r(top),
        width_ms: curve[last].0 - curve[first].0,
        clear: inside && r(top) >= MIN_HEIGHT && r(top) >= rival + MIN_LEAD,
    }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};
    use rand_chacha::ChaCha8Rng;

    use super::*;

    /// A minute of syllables at random times.
    fn syllables(seed: u64) -> impl Fn(f64) -> f32 {
        let mut rng = ChaCha8Rng::seed_from_u64(seed);
        let times: Vec<f64> = (0..180).map(|_| rng.random_range(0.0..60.0)).collect();
        move |now| times.iter().map(|time| (-((now - time) / 0.06).powi(2)).exp() as f32).sum()
    }

    /// The mouth follows `syllables(1)`; the sound is `heard` at each time.
    fn recording(heard: impl Fn(f64) -> f32) -> (LagMeter, Vec<OpeningTrace>) {
        let mouth = syllables(1);
        let clip = |first_frame: u32| OpeningTrace {
            first_frame,
            openings: (first_frame..first_frame + 140)
                .map(|f| mouth(f64::from(f) / 25.0))
                .collect(),
        };
        let traces: Vec<_> = (0..10).map(|number| clip(150 * number)).collect();
        let decibels = Array2::from_shape_fn((12_000, 2), |(row, band)| {
            20.0 * heard(row as f64 / 200.0).powi(band as i32 + 1)
        });
        let settings = LagSettings { search_ms: 600 };
        (LagMeter::new(decibels.view(), 200.0, "25".parse().unwrap(), &settings), traces)
    }

    fn measure(heard: impl Fn(f64) -> f32) -> LagReport {
        let (meter, traces) = recording(heard);
        meter.measure(&traces, |_| true)
    }

    /// Each section's start in seconds, and its lag.
    fn sections(heard: impl Fn(f64) -> f32) -> Vec<(u32, i32)> {
        let (meter, traces) = recording(heard);
        let found = meter.find_sections(&traces).into_iter();
        found.map(|section| (section.first_frame / 25, section.lag.milliseconds())).collect()
    }

    #[test]
    fn jumps_and_drift_give_sections_and_a_stretch_of_other_sound_does_not() {
        let (said, other) = (syllables(1), syllables(2));
        assert_eq!(sections(|time| said(time - 0.1)), []);
        assert_eq!(sections(&other), []);
        assert_eq!(sections(|t| if (20.0..40.0).contains(&t) { other(t) } else { said(t) }), []);
        let late = |time: f64| if (18.0..42.0).contains(&time) { 0.15 } else { 0.0 };
        assert_eq!(sections(|time| said(time - late(time))), [(0, 0), (18, 150), (42, 0)]);

        let drifting = sections(|time| said(time * 0.998));
        let ends = drifting.iter().skip(1).map(|section| section.0).chain([60]);
        assert!(drifting.len() >= 3, "{drifting:?}");
        for (&(start, lag_ms), end) in drifting.iter().zip(ends) {
            assert!((lag_ms - (start + end) as i32).abs() <= 10, "{drifting:?}");
        }
    }

    #[test]
    fn a_delayed_sound_gives_a_positive_lag_and_an_early_one_a_negative() {
        let said = syllables(1);
        for late_ms in [110, -105, 0, 480] {
            let sound = |time: f64| said(time - f64::from(late_ms) / 1000.0);
            let report = measure(sound);
            assert_eq!(report.peak.lag.milliseconds(), late_ms);
            assert_eq!(report.warnings(), [""; 0]);
            // Applied, the lag finds what was said at that moment. Backwards, it would not.
            let found =
                |time: f64| (sound(report.peak.lag.sound_time(time)) - said(time)).abs() < 1e-3;
            assert!((0..600).all(|tenth| found(f64::from(tenth) / 10.0)));
        }
    }

    #[test]
    fn another_sound_and_a_drifting_one_are_findings() {
        assert!(measure(syllables(2)).warnings()[0].contains("no clear peak"));
        assert!(measure(|_| 0.0).warnings()[0].contains("no clear peak"));
        let said = syllables(1);
        assert!(measure(|time| said(time * 0.998)).warnings().concat().contains("drifts by"));
    }
}
