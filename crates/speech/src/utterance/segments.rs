//! Finds where speech starts and ends. The network says what is a voice, and the level gives its edges.

use std::ops::Range;

use alive_media::{Audio, SAMPLE_RATE};
use ndarray::s;

use super::voice;
use crate::SpeechError;
use crate::bands::Spectrum;

const FRAME_RATE: f64 = 200.0;
const HOP_SAMPLES: usize = SAMPLE_RATE as usize / FRAME_RATE as usize;
/// The lowest band, up to about 300 Hz, is ignored because it is mostly rumble and hum.
const BANDS: usize = 16;
/// Half the window over which the level is averaged, so that steady noise has a steady level.
const SMOOTHING_SECONDS: f64 = 0.04;
/// The shortest pause between utterances, which is longer than any stop consonant.
const MIN_PAUSE_SECONDS: f64 = 0.35;
const MIN_SPEECH_SECONDS: f64 = 0.12;
/// How far to search on either side for the noise floor.
const CONTEXT_SECONDS: f64 = 5.0;
pub(super) const MIN_LEVEL_DB: f32 = -85.0;
/// Speech extends as far as it stays this much louder than the noise floor.
const MIN_SWING_DB: f32 = 6.0;
/// Audio that is this much quieter than its utterance's peak is a breath or a lip smack.
const SPEECH_RANGE_DB: f32 = 28.0;

/// A run of voice lasts while its probability is above `MAYBE`, and must reach `LIKELY`.
const MAYBE: f32 = 0.5;
const LIKELY: f32 = 0.8;
/// A run that is this much louder than the quiet within `SIDE_SECONDS` on both sides is a word.
const ALONE_DB: f32 = 20.0;
const SIDE_SECONDS: f64 = 0.5;
/// Notes in music can resemble a syllable. So inside continuous sound, a run also needs
/// `SURE_FRAMES` of the network's frames above `SURE`, within `NEARBY_FRAMES` of it.
const SURE: f32 = 0.9;
const SURE_FRAMES: usize = 20;
const NEARBY_FRAMES: usize = 75;
/// Speech extends no further than this from a voice, so that it does not run on through music.
const REACH_SECONDS: f64 = 0.6;
/// A run is speech however quiet it is, except this near its ends, where the level is more exact.
const EDGE_SECONDS: f64 = 0.16;

/// The time range of some speech in seconds, and its peak level in decibels.
pub(super) type Segment = (Range<f64>, f32);

/// How near a frame is to a run of voice.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Voice {
    Far,
    Near,
    Edge,
    Core,
}

fn to_frames(seconds: f64) -> usize {
    (seconds * FRAME_RATE).round() as usize
}

/// Returns each frame's level, and the audio's length in seconds.
pub(super) fn levels_db(audio: Audio) -> Result<(Vec<f32>, f64), SpeechError> {
    let Spectrum { power, seconds } = Spectrum::compute(audio, BANDS, HOP_SAMPLES)?;
    let power = Vec::from_iter(power.outer_iter().map(|frame| frame.slice(s![1..]).sum()));
    let half = to_frames(SMOOTHING_SECONDS);
    let mean = |frame: usize| {
        let window = &power[frame.saturating_sub(half)..power.len().min(frame + half + 1)];
        10.0 * (window.iter().sum::<f32>() / window.len() as f32 + 1e-12).log10()
    };
    Ok(((0..power.len()).map(mean).collect(), seconds))
}

fn min(values: &[f32]) -> f32 {
    values.iter().copied().fold(f32::MAX, f32::min)
}

fn mark_voice(levels: &[f32], probabilities: &[f32]) -> Vec<Voice> {
    let (scale, side) = (voice::HOP_SAMPLES / HOP_SAMPLES, to_frames(SIDE_SECONDS));
    let (mut marks, mut end) = (vec![Voice::Far; levels.len()], 0);
    for run in probabilities.chunk_by(|a, b| (*a > MAYBE) == (*b > MAYBE)) {
        let begin = end;
        end += run.len();
        let (first, last) = (begin * scale, ((end - 1) * scale).min(levels.len() - 1));
        if first >= last || !run.iter().any(|&probability| probability > LIKELY) {
            continue;
        }
        // Beyond the ends of the audio there is silence.
        let sides = [
            first.checked_sub(side).map(|start| &levels[start..first]),
            levels.get(last..last + side),
        ];
        let floor = sides.into_iter().flatten().map(min).fold(f32::MIN, f32::max);
        let stands_alone = levels[first..=last].iter().any(|&level| level > floor + ALONE_DB);
        let nearby = probabilities
            .iter()
            .take(end + NEARBY_FRAMES)
            .skip(begin.saturating_sub(NEARBY_FRAMES));
        if stands_alone || nearby.filter(|&&probability| probability > SURE).count() >= SURE_FRAMES
        {
            let (reach, edge) = (to_frames(REACH_SECONDS), to_frames(EDGE_SECONDS));
            let zones = [
                (Voice::Near, first.saturating_sub(reach), last + 1 + reach),
                (Voice::Edge, first, last + 1),
                (Voice::Core, first + edge, (last + 1).saturating_sub(edge)),
            ];
            for (zone, start, stop) in zones {
                marks.iter_mut().take(stop).skip(start).for_each(|mark| *mark = zone.max(*mark));
            }
        }
    }
    marks
}

/// Grows each segment outward from a peak in a voice, starting with the loudest peak.
pub(super) fn find_segments(levels: &[f32], probabilities: &[f32]) -> Vec<Segment> {
    let [pause, radius, shortest] =
        [MIN_PAUSE_SECONDS, CONTEXT_SECONDS, MIN_SPEECH_SECONDS].map(to_frames);
    let (marks, count) = (mark_voice(levels, probabilities), levels.len());
    let mut peaks =
        Vec::from_iter((0..count).filter(|&f| marks[f] >= Voice::Edge && levels[f] > MIN_LEVEL_DB));
    peaks.sort_by(|&a, &b| levels[b].total_cmp(&levels[a]));
    let (mut is_claimed, mut segments) = (vec![false; count], Vec::new());
    for peak in peaks {
        if is_claimed[peak] {
            continue;
        }
        let floor = min(&levels[peak.saturating_sub(radius)..=peak])
            .max(min(&levels[peak..count.min(peak + radius)]));
        let threshold = (floor + MIN_SWING_DB).max(levels[peak] - SPEECH_RANGE_DB);
        let grow = |outward: &mut dyn Iterator<Item = usize>| {
            let mut last = peak;
            for frame in outward.take_while(|&frame| !is_claimed[frame]) {
                if frame.abs_diff(last) > pause {
                    break;
                } else if marks[frame] == Voice::Core
                    || (marks[frame] > Voice::Far && levels[frame] > threshold)
                {
                    last = frame;
                }
            }
            last
        };
        let (mut first, mut last) = (grow(&mut (0..peak).rev()), grow(&mut (peak..count)));
        if last - first < shortest {
            // A word with no quiet around it has no floor to rise from. This stays clear of any
            // neighbour, because an unclaimed peak is a whole pause away from it.
            (first, last) = (peak.saturating_sub(shortest), (peak + shortest).min(count - 1));
        }
        is_claimed[first.saturating_sub(pause)..count.min(last + pause + 1)].fill(true);
        // Interpolate between frames, so that the ends do not depend on the frame grid.
        let overshoot = |inside: usize, outside: Option<usize>| {
            let outside = outside.and_then(|frame| levels.get(frame));
            let crossing =
                outside.filter(|&&level| level <= threshold && threshold < levels[inside]);
            crossing.map_or(0.0, |level| {
                f64::from((levels[inside] - threshold) / (levels[inside] - level))
            })
        };
        let start = first as f64 - overshoot(first, first.checked_sub(1));
        let end = last as f64 + overshoot(last, Some(last + 1));
        segments.push((start / FRAME_RATE..end / FRAME_RATE, levels[peak]));
    }
    segments.sort_by(|a, b| a.0.start.total_cmp(&b.0.start));
    segments
}
