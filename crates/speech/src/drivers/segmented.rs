//! Encodes audio one utterance at a time, so a sentence's features do not depend on its position.

use std::ops::Range;

use alive_media::{Audio, SAMPLE_RATE};
use ndarray::{Array2, s};
use rayon::prelude::*;

use crate::drivers::blocks::{for_each_span, resample_to_rows};
use crate::drivers::{Driver, Observer, Result};
use crate::{
    ROWS_PER_SECOND, SegmentedFeatures, SpeechFeatures, Utterance, UtteranceFeatures,
    find_utterances, single_utterance,
};

/// Utterances wait until they hold this many samples, and are then encoded side by side.
const BATCH_SAMPLES: usize = 30 * SAMPLE_RATE as usize;

pub fn encode_speech(
    driver: &dyn Driver,
    audio: Audio,
    observer: Observer,
) -> Result<SegmentedFeatures> {
    SegmentedAudio::split_at_pauses(audio)?.encode(driver, observer, &mut |_| ())
}

/// Gives features like those of a stream, so that a model trained on them copes with a short look-ahead.
pub fn encode_as_if_live(driver: &dyn Driver, audio: Audio) -> Result<SegmentedFeatures> {
    let encode = |audio: Audio, _: Observer| driver.encode_short_sighted(audio);
    SegmentedAudio::split_at_pauses(audio)?.encode_with(driver, &encode, &|_| (), &mut |_| ())
}

/// Audio that is split into utterances but not yet encoded.
pub struct SegmentedAudio<'a> {
    audio: Audio<'a>,
    utterances: Vec<Utterance>,
    pub seconds: f64,
}

impl<'a> SegmentedAudio<'a> {
    pub fn split_at_pauses(audio: Audio<'a>) -> Result<Self> {
        let (utterances, seconds) = find_utterances(audio)?;
        Ok(Self { audio, utterances, seconds })
    }

    /// Makes one utterance, for speech that cannot be told from pauses (whispers, words under music).
    pub fn unsplit(audio: Audio<'a>) -> Result<Self> {
        let (utterances, seconds) = single_utterance(audio)?;
        Ok(Self { audio, utterances, seconds })
    }

    /// The time range of each utterance, in seconds.
    pub fn spans(&self) -> Vec<Range<f64>> {
        self.utterances.iter().map(|utterance| utterance.speech.clone()).collect()
    }

    /// `on_utterance` gets each encoded utterance, and may drop its features to bound memory.
    pub fn encode(
        &self,
        driver: &dyn Driver,
        observer: Observer,
        on_utterance: &mut dyn FnMut(&mut UtteranceFeatures),
    ) -> Result<SegmentedFeatures> {
        self.encode_with(
            driver,
            &|audio, observer| driver.encode(audio, observer),
            observer,
            on_utterance,
        )
    }

    fn encode_with(
        &self,
        driver: &dyn Driver,
        encode: &(dyn Fn(Audio, Observer) -> Result<SpeechFeatures> + Sync),
        observer: Observer,
        on_utterance: &mut dyn FnMut(&mut UtteranceFeatures),
    ) -> Result<SegmentedFeatures> {
        let (Self { audio, utterances, seconds }, mut encoded) = (self, Vec::new());
        let mut keep = |mut utterance: UtteranceFeatures| {
            on_utterance(&mut utterance);
            encoded.push(utterance);
        };
        if !driver.encodes_per_utterance() {
            let full = encode(*audio, observer)?;
            utterances.iter().for_each(|utterance| keep(slice_utterance(&full, utterance)));
            return Ok(SegmentedFeatures { full_audio: full.curves_only(), utterances: encoded });
        }
        let spans = Vec::from_iter(utterances.iter().map(Utterance::span));
        let encode_one = |(index, samples): (usize, Vec<f32>)| {
            Ok(UtteranceFeatures {
                features: encode(Audio::Samples(&samples), &|_| ())?,
                start_seconds: spans[index].start as f64 / f64::from(SAMPLE_RATE),
                fade: utterances[index].fade,
            })
        };
        let mut batch = Vec::new();
        for_each_span(*audio, &spans, observer, |index, samples| {
            batch.push((index, utterances[index].isolate(samples)));
            let waiting: usize = batch.iter().map(|(_, samples)| samples.len()).sum();
            if waiting >= BATCH_SAMPLES || index + 1 == spans.len() {
                let done = batch.par_drain(..).map(encode_one).collect::<Result<Vec<_>>>()?;
                done.into_iter().for_each(&mut keep);
            }
            Ok(())
        })?;
        let full_audio = joined_curves(&encoded, driver.info().curves.len(), *seconds);
        Ok(SegmentedFeatures { full_audio, utterances: encoded })
    }
}

/// Reads spans that are sorted by their start. Samples outside the audio are silent.
pub fn excerpts(audio: Audio, spans: &[Range<i64>]) -> Result<Vec<Vec<f32>>> {
    let mut excerpts = Vec::new();
    for_each_span(audio, spans, &|_| (), |_, samples| {
        excerpts.push(samples.into());
        Ok(())
    })?;
    Ok(excerpts)
}

fn slice_utterance(encoded: &SpeechFeatures, utterance: &Utterance) -> UtteranceFeatures {
    let last = encoded.curves.nrows() - 1;
    let [first, .., end] =
        utterance.fade.0.map(|time| ((time * ROWS_PER_SECOND) as usize).min(last));
    let [features, curves] =
        [&encoded.features, &encoded.curves].map(|rows| rows.slice(s![first..=end, ..]).to_owned());
    let seconds = curves.nrows() as f64 / ROWS_PER_SECOND;
    UtteranceFeatures {
        features: SpeechFeatures { features, curves, seconds },
        start_seconds: first as f64 / ROWS_PER_SECOND,
        fade: utterance.fade,
    }
}

/// Cross-fades the utterances' curves. They are zero where nobody speaks.
fn joined_curves(utterances: &[UtteranceFeatures], columns: usize, seconds: f64) -> SpeechFeatures {
    let rows = (seconds * ROWS_PER_SECOND) as usize + 1;
    let mut curves = Array2::zeros((rows, columns));
    let mut totals = Array2::<f32>::zeros((rows, 1));
    for UtteranceFeatures { features: encoded, start_seconds, fade } in utterances {
        let first = ((start_seconds * ROWS_PER_SECOND) as usize).min(rows);
        let count = encoded.curves.nrows().min(rows - first);
        let time = |row: usize| start_seconds + (row as f64 - first as f64) / ROWS_PER_SECOND;
        let times = Vec::from_iter((0..encoded.curves.nrows()).map(time));
        let resampled = resample_to_rows(&times, encoded.curves.view(), count);
        for (row, values) in (first..).zip(resampled.outer_iter()) {
            let weight = fade.at(row as f64 / ROWS_PER_SECOND);
            curves.row_mut(row).scaled_add(weight, &values);
            totals[(row, 0)] += weight;
        }
    }
    curves /= &totals.mapv(|total| total.max(1.0));
    SpeechFeatures { features: Array2::zeros((rows, 0)), curves, seconds }
}
