//! Picks the frames in which a lip-sync error would be easiest to see.

use alive_media::FrameRate;

use crate::OpeningTrace;

/// At these time offsets from a chosen frame, an open mouth should be shut, or a shut one open.
const SHIFT_SECONDS: [f64; 2] = [0.1, 0.18];

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct SyncFrame {
    pub trace_index: usize,
    /// The index within that trace.
    pub frame_index: usize,
    /// Whether the mouth is briefly open between two closures, rather than briefly shut.
    pub is_open: bool,
}

/// Picks the most distinct frame in each of `count` segments, alternately open and shut.
///
/// The audio is not used, because choosing frames that agree with it would hide a wrong lag.
pub fn pick_sync_frames(traces: &[OpeningTrace], rate: FrameRate, count: usize) -> Vec<SyncFrame> {
    let offsets =
        SHIFT_SECONDS.map(|seconds| ((seconds * rate.per_second()).round() as usize).max(1));
    let candidates = |(trace, clip): (usize, &OpeningTrace)| {
        (offsets[1]..clip.openings.len().saturating_sub(offsets[1])).map(move |i| (trace, i))
    };
    let frames: Vec<(usize, usize)> = traces.iter().enumerate().flat_map(candidates).collect();
    let best_in_segment = |segment: usize| {
        let is_open = segment.is_multiple_of(2);
        let contrast = |&&(trace, index): &&(usize, usize)| {
            let openings = &traces[trace].openings;
            let sign = if is_open { 1.0 } else { -1.0 };
            let diff = |other: usize| sign * (openings[index] - openings[other]);
            let change: f32 = offsets.iter().map(|s| diff(index - s).min(diff(index + s))).sum();
            change - if is_open { 0.0 } else { 2.0 * openings[index] }
        };
        let frames = &frames[segment * frames.len() / count..(segment + 1) * frames.len() / count];
        let &(trace, index) = frames.iter().max_by(|a, b| contrast(a).total_cmp(&contrast(b)))?;
        Some(SyncFrame { trace_index: trace, frame_index: index, is_open })
    };
    (0..count).filter_map(best_in_segment).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn brief_openings_and_closures_are_preferred_to_long_ones() {
        let mut openings = vec![0.0; 120];
        openings[10..30].fill(12.0);
        openings[45] = 8.0;
        openings[70..110].fill(9.0);
        openings[90] = 0.0;
        let traces = [OpeningTrace { first_frame: 7, openings }];
        let frame = |frame_index, is_open| SyncFrame { trace_index: 0, frame_index, is_open };
        let expected = [frame(45, true), frame(90, false)];
        assert_eq!(pick_sync_frames(&traces, "25".parse().unwrap(), 2), expected);
    }
}
