//! Finding the stretches of speech between pauses.
//!
//! An utterance's ends are set by its own loudest moment, so that what surrounds it has no say.

use std::ops::Range;

use alive_media::{SAMPLE_RATE, Sound};
use ndarray::s;

use crate::SpeechError;
use crate::bands::Spectrum;
use crate::voicing::Voicing;

const STEPS_PER_SECOND: f64 = 200.0;
/// The lowest of 16 bands ends near 300 Hz, and holds more rumble and hum than speech.
const BANDS: usize = 16;
/// Half the time over which the level is averaged, so that steady noise reads as steady.
const SMOOTHING_SECONDS: f64 = 0.04;
/// Longer than any stop consonant.
const PAUSE_SECONDS: f64 = 0.35;
/// A click is over sooner, even when smoothed.
const SHORTEST_SECONDS: f64 = 0.12;
/// How far to either side the noise and the loudest speech are looked for.
const SURROUNDINGS_SECONDS: f64 = 5.0;
const QUIETEST_DB: f32 = -85.0;
/// Speech stands this far above the noise on both sides of it. Steady noise does not.
const MIN_SWING_DB: f32 = 6.0;
/// Sound this far below the speech near it is a breath or a lip smack.
const SPEECH_RANGE_DB: f32 = 28.0;

/// The sound that is heard with an utterance: a mouth opens, audibly, well before it speaks.
const SOUND_BEFORE_SECONDS: f64 = 0.7;
const SOUND_AFTER_SECONDS: f64 = 0.4;
/// Silence at both ends, so that a passage always starts and ends alike.
const BORDER_SECONDS: f64 = 0.06;
const FADE_SECONDS: f64 = 0.04;
/// From the resting face to the full performance, before the speech and after it.
const RISE_SECONDS: [f64; 2] = [0.85, 0.55];
const FALL_SECONDS: [f64; 2] = [0.35, 0.7];
/// An utterance keeps the face to itself for this long on either side.
const OWN_SECONDS: f64 = 0.08;
/// The root mean square at which drivers hear an utterance's loudest moment.
const HEARD_PEAK: f32 = 0.2;

/// When an utterance starts to take the face, has it whole, starts to let go and has let go.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct FadeEnvelope(pub [f64; 4]);

impl FadeEnvelope {
    pub const ALWAYS: Self = Self([-2e9, -1e9, 1e9, 2e9]);

    /// Its share of the face, from 0 to 1.
    pub fn at(self, seconds: f64) -> f32 {
        let [from, whole, until, gone] = self.0;
        let share = ((seconds - from) / (whole - from)).min((gone - seconds) / (gone - until));
        let share = share.clamp(0.0, 1.0) as f32;
        share * share * (3.0 - 2.0 * share)
    }

    /// Those of some rising times at which it has any share.
    pub fn among(self, times: &[f64]) -> Range<usize> {
        times.partition_point(|&t| t <= self.0[0])..times.partition_point(|&t| t < self.0[3])
    }
}

/// All times are seconds into the sound.
#[derive(Clone, Debug, PartialEq)]
pub struct Utterance {
    pub speech: Range<f64>,
    pub presence: FadeEnvelope,
    /// The sound that belongs to it and to no neighbour.
    own: Range<f64>,
    peak_db: f32,
}

impl Utterance {
    /// The samples to give [`Utterance::isolate`]. They may reach past the sound.
    pub fn span(&self) -> Range<i64> {
        let sample = |seconds: f64| (seconds * f64::from(SAMPLE_RATE)).round() as i64;
        sample(self.speech.start - SOUND_BEFORE_SECONDS - BORDER_SECONDS)
            ..sample(self.speech.end + SOUND_AFTER_SECONDS + BORDER_SECONDS)
    }

    /// Its span at one level, with silence in place of its neighbours.
    pub fn isolate(&self, samples: &[f32]) -> Vec<f32> {
        let gain = HEARD_PEAK * 10f32.powf(-self.peak_db / 20.0);
        let faded = |(number, sample): (i64, &f32)| {
            let time = number as f64 / f64::from(SAMPLE_RATE);
            let inside = (time - self.own.start).min(self.own.end - time) / FADE_SECONDS;
            sample * gain * inside.clamp(0.0, 1.0) as f32
        };
        self.span().zip(samples).map(faded).collect()
    }
}

/// The utterances in order, and the sound's length in seconds.
pub fn find_utterances(sound: Sound) -> Result<(Vec<Utterance>, f64), SpeechError> {
    let ((levels, seconds), voicing) = (levels_db(sound)?, Voicing::of(sound)?);
    let found = near_a_voice(stretches(&levels, &voicing), &voicing);
    Ok((placed(&found), seconds))
}

/// As [`find_utterances`], for a sound that is known to be speech from end to end.
pub fn one_utterance(sound: Sound) -> Result<(Vec<Utterance>, f64), SpeechError> {
    let (levels, seconds) = levels_db(sound)?;
    Ok((placed(&[(0.0..seconds, levels.into_iter().fold(QUIETEST_DB, f32::max))]), seconds))
}

fn levels_db(sound: Sound) -> Result<(Vec<f32>, f64), SpeechError> {
    let hop = (f64::from(SAMPLE_RATE) / STEPS_PER_SECOND) as usize;
    let Spectrum { power, seconds } = Spectrum::of(sound, BANDS, hop)?;
    let power = Vec::from_iter(power.outer_iter().map(|frame| frame.slice(s![1..]).sum()));
    Ok((smoothed_db(&power), seconds))
}

/// Shares out the pauses between stretches of speech.
fn placed(found: &[(Range<f64>, f32)]) -> Vec<Utterance> {
    let place = |(number, (speech, peak_db)): (usize, &(Range<f64>, f32))| {
        let before = found[..number].last().map_or(f64::MAX, |other| speech.start - other.0.end);
        let after = found.get(number + 1).map_or(f64::MAX, |other| other.0.start - speech.end);
        let shared = |pause: f64| (pause / (SOUND_BEFORE_SECONDS + SOUND_AFTER_SECONDS)).min(1.0);
        let ramp = |ends: [f64; 2], pause: f64| {
            let squeeze = ((pause - OWN_SECONDS) / ends[0].max(ends[1])).min(1.0);
            ends.map(|end| end * squeeze)
        };
        let ([from, whole], [until, gone]) =
            (ramp(RISE_SECONDS, before), ramp(FALL_SECONDS, after));
        let (start, end) = (speech.start, speech.end);
        Utterance {
            speech: speech.clone(),
            presence: FadeEnvelope([start - from, start - whole, end + until, end + gone]),
            own: start - SOUND_BEFORE_SECONDS * shared(before)
                ..end + SOUND_AFTER_SECONDS * shared(after),
            peak_db: *peak_db,
        }
    };
    found.iter().enumerate().map(place).collect()
}

/// A "shh" between sentences is speech. The same sound in an empty room is not.
fn near_a_voice(mut all: Vec<(Range<f64>, f32)>, voicing: &Voicing) -> Vec<(Range<f64>, f32)> {
    let voiced = Vec::from_iter(
        all.iter().map(|one| one.0.clone()).filter(|speech| voicing.has_voice(speech)),
    );
    all.retain(|(speech, _)| {
        let next = voiced.partition_point(|voice| voice.end + SURROUNDINGS_SECONDS < speech.start);
        voiced.get(next).is_some_and(|voice| voice.start - SURROUNDINGS_SECONDS < speech.end)
    });
    all
}

fn steps(seconds: f64) -> usize {
    (seconds * STEPS_PER_SECOND).round() as usize
}

fn smoothed_db(power: &[f32]) -> Vec<f32> {
    let half = steps(SMOOTHING_SECONDS);
    let mean = |step: usize| {
        let near = &power[step.saturating_sub(half)..power.len().min(step + half + 1)];
        10.0 * (near.iter().sum::<f32>() / near.len() as f32 + 1e-12).log10()
    };
    (0..power.len()).map(mean).collect()
}

/// Each stretch of speech with its highest level, grown outward from the loudest moments first.
fn stretches(levels: &[f32], voicing: &Voicing) -> Vec<(Range<f64>, f32)> {
    let (pause, reach) = (steps(PAUSE_SECONDS), steps(SURROUNDINGS_SECONDS));
    let is_peak = |&step: &usize| {
        let near = &levels[step.saturating_sub(1)..levels.len().min(step + 2)];
        levels[step] > QUIETEST_DB && near.iter().all(|&level| level <= levels[step])
    };
    // The levels of voiced stretches alone, so that a clapperboard does not hush the words around it.
    let mut voice = vec![f32::MIN; levels.len()];
    let mut peaks = Vec::from_iter((0..levels.len()).filter(is_peak));
    peaks.sort_by(|&a, &b| levels[b].total_cmp(&levels[a]));
    let (mut taken, mut found) = (vec![false; levels.len()], Vec::new());
    for peak in peaks {
        if taken[peak] {
            continue;
        }
        let sides = [
            &levels[peak.saturating_sub(reach)..=peak],
            &levels[peak..levels.len().min(peak + reach)],
        ];
        let [before, after] = sides.map(|side| side.iter().copied().fold(f32::MAX, f32::min));
        let loudest = voice[peak.saturating_sub(reach)..levels.len().min(peak + reach)]
            .iter()
            .copied()
            .fold(f32::MIN, f32::max);
        let least = (before.max(after) + MIN_SWING_DB).max(loudest - SPEECH_RANGE_DB);
        if levels[peak] <= least {
            continue;
        }
        let edge = (before.max(after) + MIN_SWING_DB).max(levels[peak] - SPEECH_RANGE_DB);
        let furthest = |outward: &mut dyn Iterator<Item = usize>| {
            let mut last = peak;
            for step in outward.take_while(|&step| !taken[step]) {
                if step.abs_diff(last) > pause {
                    break;
                } else if levels[step] > edge {
                    last = step;
                }
            }
            last
        };
        let (first, last) = (furthest(&mut (0..peak).rev()), furthest(&mut (peak..levels.len())));
        if last - first < steps(SHORTEST_SECONDS) {
            continue;
        }
        taken[first.saturating_sub(pause)..levels.len().min(last + pause)].fill(true);
        // Between the steps, so that the ends do not depend on where the steps happen to fall.
        let beyond = |inside: usize, outside: Option<usize>| {
            let outside = outside.and_then(|step| levels.get(step)).filter(|&&level| level <= edge);
            outside
                .map_or(0.0, |level| f64::from((levels[inside] - edge) / (levels[inside] - level)))
        };
        let start = first as f64 - beyond(first, first.checked_sub(1));
        let end = last as f64 + beyond(last, Some(last + 1));
        let speech = start / STEPS_PER_SECOND..end / STEPS_PER_SECOND;
        if voicing.has_voice(&speech) {
            voice[first..=last].copy_from_slice(&levels[first..=last]);
        }
        found.push((speech, levels[peak]));
    }
    found.sort_by(|a, b| a.0.start.total_cmp(&b.0.start));
    found
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};
    use rand_chacha::ChaCha8Rng;

    use super::*;

    /// Twenty seconds of hiss, with a tone at some gain through each stretch.
    fn sound(hiss: f32, tones: &[(Range<f64>, f32)]) -> Vec<f32> {
        let mut rng = ChaCha8Rng::seed_from_u64(1);
        let sample = |i: i32| {
            let time = f64::from(i) / 16e3;
            let tone = tones.iter().find(|tone| tone.0.contains(&time));
            let tone = tone.map_or(0.0, |(at, gain)| gain * (4e3 * (time - at.start)).sin() as f32);
            tone + hiss * rng.random_range(-1.0..1.0)
        };
        (0..320_000).map(sample).collect()
    }

    fn found(samples: &[f32]) -> Vec<Utterance> {
        find_utterances(Sound::Samples(samples)).unwrap().0
    }

    #[test]
    fn silence_steady_noise_and_a_click_are_not_speech() {
        for hiss in [0.0, 1e-3, 0.5] {
            assert_eq!(found(&sound(hiss, &[(3.0..3.002, 0.9)])), [], "{hiss}");
        }
    }

    #[test]
    fn faint_speech_is_found_beside_a_clap() {
        let mut samples = sound(1e-6, &[(1.0..2.0, 3e-4), (4.0..5.0, 3e-4)]);
        samples[48_000..48_160].iter_mut().for_each(|sample| *sample *= 1e6);
        let starts = Vec::from_iter(found(&samples).iter().map(|one| one.speech.start.round()));
        assert_eq!(starts, [1.0, 4.0]);
    }

    #[test]
    fn a_rustle_is_speech_only_near_a_voice() {
        let mut samples = sound(1e-4, &[(1.0..2.0, 0.5)]);
        for second in [3, 15] {
            samples[16_000 * second..][..8000].iter_mut().for_each(|sample| *sample *= 3e3);
        }
        let starts = Vec::from_iter(found(&samples).iter().map(|one| one.speech.start.round()));
        assert_eq!(starts, [1.0, 3.0]);
    }

    #[test]
    fn a_pause_parts_utterances_and_a_stop_or_a_breath_does_not_make_one() {
        let tones = [(1.0..2.0, 0.5), (2.2..3.0, 0.1), (3.6..9.0, 0.05), (10.0..10.5, 0.001)];
        let all = found(&sound(1e-4, &tones));
        assert_eq!(all.len(), 2, "{all:?}");
        for (one, expected) in all.iter().zip([1.0..3.0, 3.6..9.0]) {
            let misses = [one.speech.start - expected.start, one.speech.end - expected.end];
            assert!(misses.iter().all(|miss| miss.abs() < 0.06), "{one:?}");
        }
        let shares = |time: f64| [0, 1].map(|number| all[number].presence.at(time));
        assert_eq!([0.0, 3.0, 3.6, 11.0].map(shares), [[0.0; 2], [1.0, 0.0], [0.0, 1.0], [0.0; 2]]);
        assert!((300..360).all(|step| shares(f64::from(step) / 100.0).iter().sum::<f32>() >= 1.0));
    }

    #[test]
    fn an_utterance_is_cut_out_the_same_at_any_time_and_level_and_beside_any_other() {
        let cut = |tones: &[(Range<f64>, f32)], number: usize| {
            let samples = sound(0.0, tones);
            let utterance = &found(&samples)[number];
            utterance.isolate(&samples[utterance.span().start as usize..])
        };
        let alone = cut(&[(1.0..2.0, 0.5)], 0);
        let among = cut(&[(5.0..6.5, 0.5), (7.0..8.0, 0.1), (8.5..9.0, 0.9)], 1);
        assert_eq!(alone.len(), among.len());
        assert!(alone.iter().zip(among).all(|(a, b)| (a - b).abs() < 1e-3));
    }
}
