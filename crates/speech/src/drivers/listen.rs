//! Hearing a sound an utterance at a time, so that a sentence is heard the same wherever it stands.

use std::ops::Range;

use alive_media::{SAMPLE_RATE, Sound};
use ndarray::{Array2, s};

use crate::drivers::blocks::{at_rows, each_span};
use crate::drivers::{Driver, Observer, Result};
use crate::{
    ROWS_PER_SECOND, SegmentedFeatures, SpeechFeatures, Utterance, UtteranceFeatures,
    find_utterances, one_utterance,
};

pub fn listen(driver: &dyn Driver, sound: Sound, observer: Observer) -> Result<SegmentedFeatures> {
    Speech::between_pauses(sound)?.hear(driver, observer, &mut |_| ())
}

/// A sound whose utterances are found, and not heard yet.
pub struct Speech<'a> {
    sound: Sound<'a>,
    utterances: Vec<Utterance>,
    pub seconds: f64,
}

impl<'a> Speech<'a> {
    pub fn between_pauses(sound: Sound<'a>) -> Result<Self> {
        let (utterances, seconds) = find_utterances(sound)?;
        Ok(Self { sound, utterances, seconds })
    }

    /// For speech that cannot be told from its pauses, such as a whisper or words under music.
    pub fn throughout(sound: Sound<'a>) -> Result<Self> {
        let (utterances, seconds) = one_utterance(sound)?;
        Ok(Self { sound, utterances, seconds })
    }

    /// When somebody speaks, in seconds.
    pub fn spans(&self) -> Vec<Range<f64>> {
        self.utterances.iter().map(|utterance| utterance.speech.clone()).collect()
    }

    /// `digest` gets each passage as it is heard, and may drop its features to bound the memory.
    pub fn hear(
        &self,
        driver: &dyn Driver,
        observer: Observer,
        digest: &mut dyn FnMut(&mut UtteranceFeatures),
    ) -> Result<SegmentedFeatures> {
        let (Self { sound, utterances, seconds }, mut passages) = (self, Vec::new());
        let mut keep = |mut passage: UtteranceFeatures| {
            digest(&mut passage);
            passages.push(passage);
        };
        if !driver.hears_utterances() {
            let heard = driver.hear(*sound, observer)?;
            utterances.iter().for_each(|utterance| keep(cut_from(&heard, utterance)));
            return Ok(SegmentedFeatures { whole: heard.without_features(), passages });
        }
        let spans = Vec::from_iter(utterances.iter().map(Utterance::span));
        each_span(*sound, &spans, observer, |number, samples| {
            let utterance = &utterances[number];
            keep(UtteranceFeatures {
                heard: driver.hear(Sound::Samples(&utterance.isolate(samples)), &|_| ())?,
                start_seconds: seconds_at(spans[number].start),
                presence: utterance.presence,
            });
            Ok(())
        })?;
        let whole = joined_curves(&passages, driver.card().curves.len(), *seconds);
        Ok(SegmentedFeatures { whole, passages })
    }
}

/// The samples of some spans that start in order, with silence outside the sound.
pub fn excerpts(sound: Sound, spans: &[Range<i64>]) -> Result<Vec<Vec<f32>>> {
    let mut all = Vec::new();
    each_span(sound, spans, &|_| (), |_, samples| {
        all.push(samples.into());
        Ok(())
    })?;
    Ok(all)
}

fn seconds_at(sample: i64) -> f64 {
    sample as f64 / f64::from(SAMPLE_RATE)
}

fn cut_from(heard: &SpeechFeatures, utterance: &Utterance) -> UtteranceFeatures {
    let last = heard.curves.nrows() - 1;
    let [first, .., end] =
        utterance.presence.0.map(|time| ((time * ROWS_PER_SECOND) as usize).min(last));
    let [features, curves] =
        [&heard.features, &heard.curves].map(|all| all.slice(s![first..=end, ..]).to_owned());
    UtteranceFeatures {
        heard: SpeechFeatures {
            seconds: curves.nrows() as f64 / ROWS_PER_SECOND,
            features,
            curves,
        },
        start_seconds: first as f64 / ROWS_PER_SECOND,
        presence: utterance.presence,
    }
}

/// Passages are silent where they overlap, and silence has no curves, so they can be summed.
fn joined_curves(passages: &[UtteranceFeatures], columns: usize, seconds: f64) -> SpeechFeatures {
    let rows = (seconds * ROWS_PER_SECOND) as usize + 1;
    let mut curves = Array2::zeros((rows, columns));
    for UtteranceFeatures { heard, start_seconds, .. } in passages {
        let first = ((start_seconds * ROWS_PER_SECOND) as usize).min(rows);
        let count = heard.curves.nrows().min(rows - first);
        let time = |row: usize| start_seconds + (row as f64 - first as f64) / ROWS_PER_SECOND;
        let own = at_rows(
            &Vec::from_iter((0..heard.curves.nrows()).map(time)),
            heard.curves.view(),
            count,
        );
        curves.slice_mut(s![first..first + count, ..]).scaled_add(1.0, &own);
    }
    SpeechFeatures { features: Array2::zeros((rows, 0)), curves, seconds }
}
