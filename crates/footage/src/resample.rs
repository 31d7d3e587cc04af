//! Resamples unevenly timed values to a recording's frame rate.

use alive_media::FrameRate;

/// A sample this close to a frame is snapped to it, because video containers round timestamps.
const SNAP_FRAMES: f64 = 0.05;
const STANDARD_RATES: [f64; 10] =
    [24e3 / 1001.0, 24.0, 25.0, 30e3 / 1001.0, 30.0, 48.0, 50.0, 60e3 / 1001.0, 60.0, 120.0];

pub struct Resampler {
    rate: FrameRate,
    /// Samples that are further apart than this are not interpolated.
    max_gap_frames: f64,
    last: Option<(f64, Vec<f32>)>,
}

impl Resampler {
    pub fn new(rate: FrameRate, max_gap_seconds: f64) -> Self {
        Self { rate, max_gap_frames: max_gap_seconds * rate.per_second(), last: None }
    }

    /// Adds a sample, and returns the frames since the previous sample, each with its index.
    pub fn push(&mut self, seconds: f64, values: &[f32]) -> Vec<(u32, Vec<f32>)> {
        let exact = seconds * self.rate.per_second();
        let now = if (exact - exact.round()).abs() < SNAP_FRAMES { exact.round() } else { exact };
        if self.last.as_ref().is_some_and(|(then, _)| now <= *then) {
            return Vec::new();
        }
        let last = self.last.replace((now, values.into()));
        let Some((then, previous)) = last.filter(|(then, _)| now - then <= self.max_gap_frames)
        else {
            return Vec::from_iter((now.fract() == 0.0).then(|| (now as u32, values.into())));
        };
        let interpolate = |frame: u32| match ((now - f64::from(frame)) / (now - then)) as f32 {
            0.0 => values.into(),
            weight => values.iter().zip(&previous).map(|(b, a)| b + weight * (a - b)).collect(),
        };
        ((then as u32).saturating_add(1)..=now as u32)
            .map(|frame| (frame, interpolate(frame)))
            .collect()
    }

    /// Forgets the last sample, so that the next is not interpolated with it.
    pub fn reset(&mut self) {
        self.last = None;
    }
}

/// Estimates the frame rate from increasing timestamps in seconds, ignoring gaps.
pub fn typical_rate(times: &[f64]) -> Option<FrameRate> {
    let mut steps = Vec::from_iter(times.windows(2).map(|pair| pair[1] - pair[0]));
    steps.sort_by(f64::total_cmp);
    let median = *steps.get(steps.len() / 2)?;
    steps.retain(|step| (step / median - 1.0).abs() < 0.3);
    let rate = steps.len() as f64 / steps.iter().sum::<f64>();
    let standard = STANDARD_RATES.into_iter().find(|standard| (rate / standard - 1.0).abs() < 3e-4);
    standard.unwrap_or(rate).try_into().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn frames_are_interpolated_between_near_samples_but_not_across_a_gap() {
        let mut resampler = Resampler::new("10".parse().unwrap(), 0.25);
        let times = [0.0, 0.13, 0.13, 0.34, 0.401, 0.85, 1.05];
        let frames = times.map(|time| resampler.push(time, &[10.0 * time as f32])).concat();
        assert_eq!(Vec::from_iter(frames.iter().map(|frame| frame.0)), [0, 1, 2, 3, 4, 9, 10]);
        assert!(frames.iter().all(|(number, value)| (*number as f32 - value[0]).abs() < 0.011));
    }

    #[test]
    fn rounded_times_and_dropped_frames_give_the_true_rate() {
        let frames = (0..900).filter(|frame| frame % 100 != 7);
        let times =
            Vec::from_iter(frames.map(|frame| (f64::from(frame) * 1001.0 / 24.0).round() / 1e3));
        assert_eq!(typical_rate(&times).unwrap().per_second(), 24e3 / 1001.0);
        assert_eq!([typical_rate(&[1.0]), typical_rate(&[1.0; 3])], [None; 2]);
    }
}
