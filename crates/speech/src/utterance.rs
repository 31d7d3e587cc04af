//! Finds the utterances, which are the segments of speech between pauses.
//!
//! An utterance's start and end depend on its peak level, and not on the neighbouring utterances.

use std::ops::Range;

use alive_math::smoothstep;
use alive_media::{Audio, SAMPLE_RATE};
use ndarray::s;

use crate::SpeechError;
use crate::bands::Spectrum;
use crate::voicing::Voicing;

const FRAME_RATE: f64 = 200.0;
/// The lowest band, up to about 300 Hz, is ignored because it is mostly rumble and hum.
const BANDS: usize = 16;
/// Half the window over which the level is averaged, so that steady noise has a steady level.
const SMOOTHING_SECONDS: f64 = 0.04;
/// The shortest pause between utterances, which is longer than any stop consonant.
const MIN_PAUSE_SECONDS: f64 = 0.35;
/// The shortest utterance. A click is shorter, even after smoothing.
const MIN_SPEECH_SECONDS: f64 = 0.12;
/// How far to search on either side for the noise floor and the loudest speech.
const CONTEXT_SECONDS: f64 = 5.0;
const MIN_LEVEL_DB: f32 = -85.0;
/// A speech peak must be this much louder than the noise floor on each side of it.
const MIN_SWING_DB: f32 = 6.0;
/// Audio that is this much quieter than nearby speech is a breath or a lip smack.
const SPEECH_RANGE_DB: f32 = 28.0;

/// This much audio is encoded before the speech, where faint sounds show the mouth opening.
const LEAD_IN_SECONDS: f64 = 0.7;
const TAIL_SECONDS: f64 = 0.4;
/// Silence added at both ends, so that every utterance starts and ends the same way.
const PADDING_SECONDS: f64 = 0.06;
const AUDIO_FADE_SECONDS: f64 = 0.04;
/// The fade-in starts and ends this long before the speech starts.
const FADE_IN_SECONDS: [f64; 2] = [0.85, 0.55];
/// The fade-out starts and ends this long after the speech ends.
const FADE_OUT_SECONDS: [f64; 2] = [0.35, 0.7];
/// A neighbour's fade stays at least this far away from an utterance's speech.
const GUARD_SECONDS: f64 = 0.08;
/// Each utterance is normalised to this peak RMS level.
const TARGET_PEAK: f32 = 0.2;

/// The time range of some speech in seconds, and its peak level in decibels.
type Segment = (Range<f64>, f32);

/// An utterance's blend weight over time, as the start and end of its fade-in and then of its
/// fade-out, in seconds. At weight 0 the face is at rest.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct FadeEnvelope(pub [f64; 4]);

impl FadeEnvelope {
    pub const ALWAYS: Self = Self([-2e9, -1e9, 1e9, 2e9]);

    /// Returns the weight at a time, from 0 to 1.
    pub fn at(self, seconds: f64) -> f32 {
        let [in_start, in_end, out_start, out_end] = self.0;
        let rising = (seconds - in_start) / (in_end - in_start);
        smoothstep(rising.min((out_end - seconds) / (out_end - out_start)) as f32)
    }

    /// Returns the indices of the ascending `times` at which the weight is above zero.
    pub fn active_range(self, times: &[f64]) -> Range<usize> {
        times.partition_point(|&t| t <= self.0[0])..times.partition_point(|&t| t < self.0[3])
    }
}

/// A segment of speech. All times are in seconds from the start of the audio.
#[derive(Clone, Debug, PartialEq)]
pub struct Utterance {
    pub speech: Range<f64>,
    pub fade: FadeEnvelope,
    /// The speech plus this utterance's share of the pause on each side.
    extent: Range<f64>,
    peak_db: f32,
}

impl Utterance {
    /// Returns the sample range to pass to [`Utterance::isolate`]. It may extend past the audio.
    pub fn span(&self) -> Range<i64> {
        let sample = |seconds: f64| (seconds * f64::from(SAMPLE_RATE)).round() as i64;
        sample(self.speech.start - LEAD_IN_SECONDS - PADDING_SECONDS)
            ..sample(self.speech.end + TAIL_SECONDS + PADDING_SECONDS)
    }

    /// Normalises the level of the span's samples, and silences the neighbouring utterances.
    pub fn isolate(&self, samples: &[f32]) -> Vec<f32> {
        let gain = TARGET_PEAK * 10f32.powf(-self.peak_db / 20.0);
        let faded = |(index, sample): (i64, &f32)| {
            let time = index as f64 / f64::from(SAMPLE_RATE);
            let fade = (time - self.extent.start).min(self.extent.end - time) / AUDIO_FADE_SECONDS;
            sample * gain * fade.clamp(0.0, 1.0) as f32
        };
        self.span().zip(samples).map(faded).collect()
    }
}

/// Returns the utterances in order, and the audio's length in seconds.
pub fn find_utterances(audio: Audio) -> Result<(Vec<Utterance>, f64), SpeechError> {
    let ((levels, seconds), voicing) = (levels_db(audio)?, Voicing::compute(audio)?);
    let segments = keep_near_voice(find_segments(&levels, &voicing), &voicing);
    Ok((to_utterances(&segments), seconds))
}

/// Like [`find_utterances`], for audio that is known to be speech from end to end.
pub fn single_utterance(audio: Audio) -> Result<(Vec<Utterance>, f64), SpeechError> {
    let (levels, seconds) = levels_db(audio)?;
    Ok((to_utterances(&[(0.0..seconds, levels.into_iter().fold(MIN_LEVEL_DB, f32::max))]), seconds))
}

fn levels_db(audio: Audio) -> Result<(Vec<f32>, f64), SpeechError> {
    let hop = (f64::from(SAMPLE_RATE) / FRAME_RATE) as usize;
    let Spectrum { power, seconds } = Spectrum::compute(audio, BANDS, hop)?;
    let power = Vec::from_iter(power.outer_iter().map(|frame| frame.slice(s![1..]).sum()));
    Ok((smoothed_db(&power), seconds))
}

/// Makes an utterance of each segment, dividing each pause between its two neighbours.
fn to_utterances(segments: &[Segment]) -> Vec<Utterance> {
    let utterance = |(index, (speech, peak_db)): (usize, &Segment)| {
        let before = segments[..index].last().map_or(f64::MAX, |other| speech.start - other.0.end);
        let after = segments.get(index + 1).map_or(f64::MAX, |other| other.0.start - speech.end);
        let fraction = |pause: f64| (pause / (LEAD_IN_SECONDS + TAIL_SECONDS)).min(1.0);
        let ramp = |ends: [f64; 2], pause: f64| {
            let scale = ((pause - GUARD_SECONDS) / ends[0].max(ends[1])).min(1.0);
            ends.map(|end| end * scale)
        };
        let ([in_start, in_end], [out_start, out_end]) =
            (ramp(FADE_IN_SECONDS, before), ramp(FADE_OUT_SECONDS, after));
        let (start, end) = (speech.start, speech.end);
        Utterance {
            speech: speech.clone(),
            fade: FadeEnvelope([start - in_start, start - in_end, end + out_start, end + out_end]),
            extent: start - LEAD_IN_SECONDS * fraction(before)
                ..end + TAIL_SECONDS * fraction(after),
            peak_db: *peak_db,
        }
    };
    segments.iter().enumerate().map(utterance).collect()
}

/// Drops unvoiced segments, such as a rustle, unless a voiced segment is nearby.
fn keep_near_voice(mut segments: Vec<Segment>, voicing: &Voicing) -> Vec<Segment> {
    let spans = segments.iter().map(|segment| segment.0.clone());
    let voiced = Vec::from_iter(spans.filter(|speech| voicing.has_voice(speech)));
    segments.retain(|(speech, _)| {
        let next = voiced.partition_point(|voice| voice.end + CONTEXT_SECONDS < speech.start);
        voiced.get(next).is_some_and(|voice| voice.start - CONTEXT_SECONDS < speech.end)
    });
    segments
}

fn to_frames(seconds: f64) -> usize {
    (seconds * FRAME_RATE).round() as usize
}

fn smoothed_db(power: &[f32]) -> Vec<f32> {
    let half = to_frames(SMOOTHING_SECONDS);
    let mean = |frame: usize| {
        let window = &power[frame.saturating_sub(half)..power.len().min(frame + half + 1)];
        10.0 * (window.iter().sum::<f32>() / window.len() as f32 + 1e-12).log10()
    };
    (0..power.len()).map(mean).collect()
}

/// Finds the speech segments by growing each outward from a peak, starting with the loudest peak.
fn find_segments(levels: &[f32], voicing: &Voicing) -> Vec<Segment> {
    let (pause, radius) = (to_frames(MIN_PAUSE_SECONDS), to_frames(CONTEXT_SECONDS));
    let is_peak = |&frame: &usize| {
        let window = &levels[frame.saturating_sub(1)..levels.len().min(frame + 2)];
        levels[frame] > MIN_LEVEL_DB && window.iter().all(|&level| level <= levels[frame])
    };
    // This holds the levels of voiced segments only, so a loud clap cannot mask nearby words.
    let mut voiced_db = vec![f32::MIN; levels.len()];
    let mut peaks = Vec::from_iter((0..levels.len()).filter(is_peak));
    peaks.sort_by(|&a, &b| levels[b].total_cmp(&levels[a]));
    let (mut is_claimed, mut segments) = (vec![false; levels.len()], Vec::new());
    for peak in peaks {
        if is_claimed[peak] {
            continue;
        }
        let sides = [
            &levels[peak.saturating_sub(radius)..=peak],
            &levels[peak..levels.len().min(peak + radius)],
        ];
        let floors = sides.map(|side| side.iter().copied().fold(f32::MAX, f32::min));
        let above_noise = floors[0].max(floors[1]) + MIN_SWING_DB;
        let nearby = &voiced_db[peak.saturating_sub(radius)..levels.len().min(peak + radius)];
        let loudest = nearby.iter().copied().fold(f32::MIN, f32::max);
        let min_peak_db = above_noise.max(loudest - SPEECH_RANGE_DB);
        if levels[peak] <= min_peak_db {
            continue;
        }
        let threshold = above_noise.max(levels[peak] - SPEECH_RANGE_DB);
        let grow = |outward: &mut dyn Iterator<Item = usize>| {
            let mut last = peak;
            for frame in outward.take_while(|&frame| !is_claimed[frame]) {
                if frame.abs_diff(last) > pause {
                    break;
                } else if levels[frame] > threshold {
                    last = frame;
                }
            }
            last
        };
        let (first, last) = (grow(&mut (0..peak).rev()), grow(&mut (peak..levels.len())));
        if last - first < to_frames(MIN_SPEECH_SECONDS) {
            continue;
        }
        is_claimed[first.saturating_sub(pause)..levels.len().min(last + pause)].fill(true);
        // Interpolate between frames, so that the ends do not depend on the frame grid.
        let overshoot = |inside: usize, outside: Option<usize>| {
            let outside =
                outside.and_then(|frame| levels.get(frame)).filter(|&&level| level <= threshold);
            outside.map_or(0.0, |level| {
                f64::from((levels[inside] - threshold) / (levels[inside] - level))
            })
        };
        let start = first as f64 - overshoot(first, first.checked_sub(1));
        let end = last as f64 + overshoot(last, Some(last + 1));
        let speech = start / FRAME_RATE..end / FRAME_RATE;
        if voicing.has_voice(&speech) {
            voiced_db[first..=last].copy_from_slice(&levels[first..=last]);
        }
        segments.push((speech, levels[peak]));
    }
    segments.sort_by(|a, b| a.0.start.total_cmp(&b.0.start));
    segments
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};
    use rand_chacha::ChaCha8Rng;

    use super::*;

    /// Makes twenty seconds of hiss, with a tone at the given gain in each time range.
    fn tones_in_hiss(hiss: f32, tones: &[(Range<f64>, f32)]) -> Vec<f32> {
        let mut rng = ChaCha8Rng::seed_from_u64(1);
        let sample = |i: i32| {
            let time = f64::from(i) / 16e3;
            let tone = tones.iter().find(|tone| tone.0.contains(&time));
            let tone = tone.map_or(0.0, |(at, gain)| gain * (4e3 * (time - at.start)).sin() as f32);
            tone + hiss * rng.random_range(-1.0..1.0)
        };
        (0..320_000).map(sample).collect()
    }

    fn detect(samples: &[f32]) -> Vec<Utterance> {
        find_utterances(Audio::Samples(samples)).unwrap().0
    }

    #[test]
    fn silence_steady_noise_and_a_click_are_not_speech() {
        for hiss in [0.0, 1e-3, 0.5] {
            assert_eq!(detect(&tones_in_hiss(hiss, &[(3.0..3.002, 0.9)])), [], "{hiss}");
        }
    }

    #[test]
    fn faint_speech_is_found_beside_a_clap() {
        let mut samples = tones_in_hiss(1e-6, &[(1.0..2.0, 3e-4), (4.0..5.0, 3e-4)]);
        samples[48_000..48_160].iter_mut().for_each(|sample| *sample *= 1e6);
        let starts = Vec::from_iter(detect(&samples).iter().map(|u| u.speech.start.round()));
        assert_eq!(starts, [1.0, 4.0]);
    }

    #[test]
    fn a_rustle_is_speech_only_near_a_voice() {
        let mut samples = tones_in_hiss(1e-4, &[(1.0..2.0, 0.5)]);
        for second in [3, 15] {
            samples[16_000 * second..][..8000].iter_mut().for_each(|sample| *sample *= 3e3);
        }
        let starts = Vec::from_iter(detect(&samples).iter().map(|u| u.speech.start.round()));
        assert_eq!(starts, [1.0, 3.0]);
    }

    #[test]
    fn a_pause_splits_utterances_but_a_stop_or_a_breath_does_not() {
        let tones = [(1.0..2.0, 0.5), (2.2..3.0, 0.1), (3.6..9.0, 0.05), (10.0..10.5, 0.001)];
        let utterances = detect(&tones_in_hiss(1e-4, &tones));
        assert_eq!(utterances.len(), 2, "{utterances:?}");
        for (actual, expected) in utterances.iter().zip([1.0..3.0, 3.6..9.0]) {
            let errors = [actual.speech.start - expected.start, actual.speech.end - expected.end];
            assert!(errors.iter().all(|error| error.abs() < 0.06), "{actual:?}");
        }
        let weights = |time: f64| [0, 1].map(|index| utterances[index].fade.at(time));
        assert_eq!(
            [0.0, 3.0, 3.6, 11.0].map(weights),
            [[0.0; 2], [1.0, 0.0], [0.0, 1.0], [0.0; 2]]
        );
        assert!((300..360).all(|tick| weights(f64::from(tick) / 100.0).iter().sum::<f32>() >= 1.0));
    }

    #[test]
    fn an_isolated_utterance_does_not_depend_on_time_level_or_neighbours() {
        let isolate = |tones: &[(Range<f64>, f32)], index: usize| {
            let samples = tones_in_hiss(0.0, tones);
            let utterance = &detect(&samples)[index];
            utterance.isolate(&samples[utterance.span().start as usize..])
        };
        let alone = isolate(&[(1.0..2.0, 0.5)], 0);
        let in_context = isolate(&[(5.0..6.5, 0.5), (7.0..8.0, 0.1), (8.5..9.0, 0.9)], 1);
        assert_eq!(alone.len(), in_context.len());
        assert!(alone.iter().zip(in_context).all(|(a, b)| (a - b).abs() < 1e-3));
    }
}
