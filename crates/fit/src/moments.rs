//! Picks the frames at which a wrong lag would show most.

use alive_media::FrameRate;

use crate::OpeningTrace;

/// A wrong lag of this size should flip the mouth at the chosen frames.
const OFFSET_SECONDS: [f64; 2] = [0.1, 0.18];

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Moment {
    /// The index of the trace. `index` is the frame within it.
    pub trace: usize,
    pub index: usize,
    /// Whether the mouth is briefly open between two closures, rather than briefly shut.
    pub open: bool,
}

/// Returns the sharpest moment in each of `count` stretches, alternately open and shut.
///
/// The audio is not used, because choosing frames that agree with it would hide a wrong lag.
pub fn sharpest_moments(traces: &[OpeningTrace], rate: FrameRate, count: usize) -> Vec<Moment> {
    let steps =
        OFFSET_SECONDS.map(|seconds| ((seconds * rate.per_second()).round() as usize).max(1));
    let inner = |(trace, clip): (usize, &OpeningTrace)| {
        (steps[1]..clip.openings.len().saturating_sub(steps[1])).map(move |index| (trace, index))
    };
    let frames: Vec<(usize, usize)> = traces.iter().enumerate().flat_map(inner).collect();
    let sharpest = |stretch: usize| {
        let open = stretch.is_multiple_of(2);
        let contrast = |&&(trace, index): &&(usize, usize)| {
            let openings = &traces[trace].openings;
            let sign = if open { 1.0 } else { -1.0 };
            let against = |other: usize| sign * (openings[index] - openings[other]);
            let change: f32 =
                steps.iter().map(|s| against(index - s).min(against(index + s))).sum();
            change - if open { 0.0 } else { 2.0 * openings[index] }
        };
        let frames = &frames[stretch * frames.len() / count..(stretch + 1) * frames.len() / count];
        let &(trace, index) = frames.iter().max_by(|a, b| contrast(a).total_cmp(&contrast(b)))?;
        Some(Moment { trace, index, open })
    };
    (0..count).filter_map(sharpest).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn brief_moments_beat_long_ones() {
        let mut openings = vec![0.0; 120];
        openings[10..30].fill(12.0);
        openings[45] = 8.0;
        openings[70..110].fill(9.0);
        openings[90] = 0.0;
        let traces = [OpeningTrace { first_frame: 7, openings }];
        let expected =
            [(45, true), (90, false)].map(|(index, open)| Moment { trace: 0, index, open });
        assert_eq!(sharpest_moments(&traces, "25".parse().unwrap(), 2), expected);
    }
}
