//! Finds the utterances, which are the segments of speech between pauses.
//!
//! An utterance's start and end depend on its peak level, and not on the neighbouring utterances.

mod levelling;
mod live;
mod segments;
mod voice;

use std::ops::Range;

use alive_math::smoothstep;
use alive_media::{Audio, SAMPLE_RATE};

use crate::SpeechError;
use levelling::TARGET_PEAK;
pub use live::LiveVoice;
use segments::{MIN_LEVEL_DB, Segment, find_segments, levels_db};
use voice::voice_probabilities;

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
        let mut isolated = Vec::from_iter(self.span().zip(samples).map(faded));
        let [start, end] = [self.speech.start, self.speech.end].map(|time| {
            ((time * f64::from(SAMPLE_RATE)).round() as i64 - self.span().start) as usize
        });
        levelling::raise_quiet_parts(&mut isolated, start..end);
        isolated
    }
}

/// Returns the utterances in order, and the audio's length in seconds.
pub fn find_utterances(audio: Audio) -> Result<(Vec<Utterance>, f64), SpeechError> {
    let (levels, seconds) = levels_db(audio)?;
    Ok((to_utterances(&find_segments(&levels, &voice_probabilities(audio)?)), seconds))
}

/// Like [`find_utterances`], for audio that is known to be speech from end to end.
pub fn single_utterance(audio: Audio) -> Result<(Vec<Utterance>, f64), SpeechError> {
    let (levels, seconds) = levels_db(audio)?;
    Ok((to_utterances(&[(0.0..seconds, levels.into_iter().fold(MIN_LEVEL_DB, f32::max))]), seconds))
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

    /// Stands in for the network, by calling each tone a voice.
    fn detect(samples: &[f32], tones: &[(Range<f64>, f32)]) -> Vec<Utterance> {
        let is_voice =
            |frame: u32| tones.iter().any(|tone| tone.0.contains(&(f64::from(frame) / 50.0)));
        let probabilities = Vec::from_iter((0..1000).map(|frame| f32::from(is_voice(frame))));
        to_utterances(&find_segments(
            &levels_db(Audio::Samples(samples)).unwrap().0,
            &probabilities,
        ))
    }

    #[test]
    fn silence_steady_noise_and_a_click_are_not_speech() {
        for hiss in [0.0, 1e-3, 0.5] {
            let samples = tones_in_hiss(hiss, &[(3.0..3.002, 0.9)]);
            assert_eq!(find_utterances(Audio::Samples(&samples)).unwrap().0, [], "{hiss}");
        }
    }

    #[test]
    fn a_pause_splits_utterances_but_a_stop_or_a_breath_does_not() {
        let tones = [(1.0..2.0, 0.5), (2.2..3.0, 0.1), (3.6..9.0, 0.05), (10.0..10.5, 0.001)];
        let utterances = detect(&tones_in_hiss(1e-4, &tones), &tones[..3]);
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
            let utterance = &detect(&samples, tones)[index];
            utterance.isolate(&samples[utterance.span().start as usize..])
        };
        let alone = isolate(&[(1.0..2.0, 0.5)], 0);
        let in_context = isolate(&[(5.0..6.5, 0.5), (7.0..8.0, 0.1), (8.5..9.0, 0.9)], 1);
        assert_eq!(alone.len(), in_context.len());
        assert!(alone.iter().zip(in_context).all(|(a, b)| (a - b).abs() < 1e-3));
    }
}
