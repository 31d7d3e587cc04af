use std::path::Path;

use alive_files::arrays::{NpzReader, NpzWriter};
use ndarray::{Array2, s};

use crate::{FadeEnvelope, SpeechError};

/// The rate of every driver's output. Row `k` is for `k / ROWS_PER_SECOND` seconds into the sound.
pub const ROWS_PER_SECOND: f64 = 50.0;

/// What a driver makes of one sound. Both tables have the same rows, at least one.
#[derive(Clone, Debug, PartialEq)]
pub struct SpeechFeatures {
    pub features: Array2<f32>,
    pub curves: Array2<f32>,
    pub seconds: f64,
}

/// What a driver made of one utterance, with the quiet on either side of it.
#[derive(Clone, Debug, PartialEq)]
pub struct UtteranceFeatures {
    pub heard: SpeechFeatures,
    /// The time of its first row in the whole sound. It may be negative.
    pub start_seconds: f64,
    pub presence: FadeEnvelope,
}

/// A whole sound, as the correction takes it.
#[derive(Clone, Debug, PartialEq)]
pub struct SegmentedFeatures {
    /// The driver's curves from end to end, with no features.
    pub whole: SpeechFeatures,
    /// In order.
    pub passages: Vec<UtteranceFeatures>,
}

impl SpeechFeatures {
    pub fn without_features(&self) -> Self {
        let features = Array2::zeros((self.curves.nrows(), 0));
        Self { features, curves: self.curves.clone(), seconds: self.seconds }
    }
}

impl SegmentedFeatures {
    /// The whole sound as one passage, which never gives way to the resting face.
    pub fn unbroken(heard: SpeechFeatures) -> Self {
        let whole = heard.without_features();
        Self {
            whole,
            passages: vec![UtteranceFeatures {
                heard,
                start_seconds: 0.0,
                presence: FadeEnvelope::ALWAYS,
            }],
        }
    }

    /// Whether some utterance has most of the face then.
    pub fn is_spoken(&self, seconds: f64) -> bool {
        let next = self.passages.partition_point(|passage| passage.presence.0[3] <= seconds);
        self.passages[next..].iter().take(2).any(|passage| passage.presence.at(seconds) >= 0.5)
    }

    /// For each of some rising times: the nearest features and curves, faded as the face is, and
    /// the share of the face that is spoken.
    pub fn rows_at(&self, times: &[f64]) -> Array2<f32> {
        let features = self.passages.first().map_or(0, |passage| passage.heard.features.ncols());
        let mut rows = Array2::zeros((times.len(), features + self.whole.curves.ncols() + 1));
        for UtteranceFeatures { heard, start_seconds, presence } in &self.passages {
            for frame in presence.among(times) {
                let row = ((times[frame] - start_seconds) * ROWS_PER_SECOND).round() as usize;
                let (row, share) = (row.min(heard.curves.nrows() - 1), presence.at(times[frame]));
                let own = heard.features.row(row).into_iter().chain(heard.curves.row(row));
                let sums = rows.row_mut(frame).into_iter().zip(own.chain(&[1.0]));
                sums.for_each(|(sum, value)| *sum += share * value);
            }
        }
        rows
    }

    pub fn with_curves(mut self, change: impl Fn(&Array2<f32>) -> Array2<f32>) -> Self {
        for heard in self.passages.iter_mut().map(|p| &mut p.heard).chain([&mut self.whole]) {
            heard.curves = change(&heard.curves);
        }
        self
    }

    pub fn save(&self, path: &Path) -> Result<(), SpeechError> {
        let mut file = NpzWriter::create(path)?;
        file.matrix("curves", &self.whole.curves)?;
        file.list("seconds", &[self.whole.seconds])?;
        let mut places = Vec::new();
        for (number, UtteranceFeatures { heard, start_seconds, presence }) in
            self.passages.iter().enumerate()
        {
            let rows = heard.features.outer_iter().zip(heard.curves.outer_iter());
            file.array(
                &format!("passage{number}"),
                &[heard.curves.nrows(), heard.features.ncols() + heard.curves.ncols()],
                rows.flat_map(|(features, curves)| features.into_iter().chain(curves)).copied(),
            )?;
            places.extend([heard.seconds, *start_seconds].into_iter().chain(presence.0));
        }
        file.array("places", &[self.passages.len(), 6], places)?;
        Ok(file.finish()?)
    }

    pub fn load(path: &Path) -> Result<Self, SpeechError> {
        let mut file = NpzReader::open(path)?;
        let (curves, seconds) = (file.matrix("curves")?, file.flat("seconds", &[Some(1)])?[0]);
        let places: Vec<f64> = file.flat("places", &[None, Some(6)])?;
        let mut passages = Vec::new();
        for (number, &[seconds, start_seconds, a, b, c, d]) in
            places.as_chunks().0.iter().enumerate()
        {
            let both = file.matrix(&format!("passage{number}"))?;
            let width = both.ncols().saturating_sub(curves.ncols());
            let [features, curves] =
                [s![.., ..width], s![.., width..]].map(|part| both.slice(part).to_owned());
            let heard = SpeechFeatures { features, curves, seconds };
            passages.push(UtteranceFeatures {
                heard,
                start_seconds,
                presence: FadeEnvelope([a, b, c, d]),
            });
        }
        let features = Array2::zeros((curves.nrows(), 0));
        Ok(Self { whole: SpeechFeatures { features, curves, seconds }, passages })
    }
}
