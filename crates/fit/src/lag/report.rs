//! Finds the peak of a correlation curve, and reports how far it can be trusted.

use alive_math::statistics::quantile;
use serde::{Deserialize, Serialize};

use super::offset::Lag;

pub(super) const STEP_MS: i32 = 5;
/// A clear peak's correlation exceeds every other peak's by at least this much.
const MIN_MARGIN: f32 = 0.05;
const MIN_CORRELATION: f32 = 0.25;
/// Lags that differ by no more than this, which is about one frame, count as the same lag.
pub(super) const MAX_DRIFT_MS: i32 = 40;

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Peak {
    pub lag: Lag,
    /// The correlation between the audio and the mouth at that lag.
    pub r: f32,
    /// The peak's width, halfway between its top and the curve's median.
    pub width_ms: i32,
    /// Whether the peak is high, inside the search range, and well above every other peak.
    pub clear: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LagReport {
    pub peak: Peak,
    /// The peak for the first, middle and last third of the frames. Differences reveal drift.
    pub thirds: [Peak; 3],
    /// Each trial lag in milliseconds, with its correlation.
    pub curve: Vec<(i32, f32)>,
}

impl LagReport {
    pub fn warnings(&self) -> Vec<String> {
        let drift = spread_ms(self.thirds.iter().filter(|t| t.clear).map(|t| t.lag));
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

pub(super) fn spread_ms(lags: impl Iterator<Item = Lag> + Clone) -> i32 {
    let milliseconds = lags.map(Lag::milliseconds);
    milliseconds.clone().max().unwrap_or(0) - milliseconds.min().unwrap_or(0)
}

pub(super) fn peak(curve: &[(i32, f32)]) -> Peak {
    let r = |index: usize| curve[index].1;
    // On a tie, as on a flat curve, the lag nearest to 0 wins.
    let nearness = |index: usize| -curve[index].0.abs();
    let top =
        (0..curve.len()).max_by(|&a, &b| r(a).total_cmp(&r(b)).then(nearness(a).cmp(&nearness(b))));
    let top = top.expect("0 is always tried");
    let half_height = (r(top) + quantile(curve.iter().map(|&(_, r)| r), 0.5)) / 2.0;
    let first = (0..top).rev().find(|&index| r(index) < half_height).unwrap_or(0);
    let last = (top..curve.len()).find(|&index| r(index) < half_height).unwrap_or(curve.len() - 1);
    let runner_up = (0..first).chain(last + 1..curve.len()).map(r).fold(0.0, f32::max);
    let is_inside = first > 0 && last + 1 < curve.len();
    // Noise moves the highest point of a nearly flat peak, so the centroid is used instead.
    let excess = |index: usize| (r(index) - half_height).max(0.0);
    let moment: f32 = (first..=last).map(|index| excess(index) * (index as f32 - top as f32)).sum();
    let offset_steps = moment / (first..=last).map(excess).sum::<f32>().max(f32::MIN_POSITIVE);
    Peak {
        lag: Lag { delay_ms: curve[top].0 + STEP_MS * offset_steps.round() as i32 },
        r: r(top),
        width_ms: curve[last].0 - curve[first].0,
        clear: is_inside && r(top) >= MIN_CORRELATION && r(top) >= runner_up + MIN_MARGIN,
    }
}
