//! Samples at uneven times, put on a recording's even clock.

use alive_media::FrameRate;

/// A sample this near to a frame is that frame: containers round their times.
const NEAR_FRAMES: f64 = 0.05;
const USUAL_RATES: [f64; 10] =
    [24e3 / 1001.0, 24.0, 25.0, 30e3 / 1001.0, 30.0, 48.0, 50.0, 60e3 / 1001.0, 60.0, 120.0];

pub struct EvenClock {
    rate: FrameRate,
    /// Nothing is made up between samples that are further apart.
    most_gap_frames: f64,
    last: Option<(f64, Vec<f32>)>,
}

impl EvenClock {
    pub fn new(rate: FrameRate, most_gap_seconds: f64) -> Self {
        Self { rate, most_gap_frames: most_gap_seconds * rate.per_second(), last: None }
    }

    /// The frames since the sample before, up to this one, each with its number.
    pub fn frames_to(&mut self, seconds: f64, values: &[f32]) -> Vec<(u32, Vec<f32>)> {
        let exact = seconds * self.rate.per_second();
        let now = if (exact - exact.round()).abs() < NEAR_FRAMES { exact.round() } else { exact };
        if self.last.as_ref().is_some_and(|(then, _)| now <= *then) {
            return Vec::new();
        }
        let last = self.last.replace((now, values.into()));
        let Some((then, before)) = last.filter(|(then, _)| now - then <= self.most_gap_frames)
        else {
            return Vec::from_iter((now.fract() == 0.0).then(|| (now as u32, values.into())));
        };
        let between = |frame: u32| match ((now - f64::from(frame)) / (now - then)) as f32 {
            0.0 => values.into(),
            back => values.iter().zip(&before).map(|(b, a)| b + back * (a - b)).collect(),
        };
        ((then as u32).saturating_add(1)..=now as u32)
            .map(|frame| (frame, between(frame)))
            .collect()
    }

    /// The next sample is not joined to the last.
    pub fn cut(&mut self) {
        self.last = None;
    }
}

/// The rate at which most of some rising times follow each other.
pub fn usual_rate(times: &[f64]) -> Option<FrameRate> {
    let mut steps = Vec::from_iter(times.windows(2).map(|pair| pair[1] - pair[0]));
    steps.sort_by(f64::total_cmp);
    let median = *steps.get(steps.len() / 2)?;
    steps.retain(|step| (step / median - 1.0).abs() < 0.3);
    let rate = steps.len() as f64 / steps.iter().sum::<f64>();
    let known = USUAL_RATES.into_iter().find(|known| (rate / known - 1.0).abs() < 3e-4);
    known.unwrap_or(rate).try_into().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn frames_lie_between_near_samples_and_a_gap_stays_one() {
        let mut clock = EvenClock::new("10".parse().unwrap(), 0.25);
        let times = [0.0, 0.13, 0.13, 0.34, 0.401, 0.85, 1.05];
        let frames = times.map(|time| clock.frames_to(time, &[10.0 * time as f32])).concat();
        assert_eq!(Vec::from_iter(frames.iter().map(|frame| frame.0)), [0, 1, 2, 3, 4, 9, 10]);
        assert!(frames.iter().all(|(number, value)| (*number as f32 - value[0]).abs() < 0.011));
    }

    #[test]
    fn rounded_times_and_dropped_frames_give_the_true_rate() {
        let kept = (0..900).filter(|frame| frame % 100 != 7);
        let times =
            Vec::from_iter(kept.map(|frame| (f64::from(frame) * 1001.0 / 24.0).round() / 1e3));
        assert_eq!(usual_rate(&times).unwrap().per_second(), 24e3 / 1001.0);
        assert_eq!([usual_rate(&[1.0]), usual_rate(&[1.0; 3])], [None; 2]);
    }
}
