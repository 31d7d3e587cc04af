use std::path::Path;

use alive_files::arrays::{NpzReader, NpzWriter};
use ndarray::Array2;

use crate::{FadeEnvelope, SpeechError};

/// The rate of every driver's output. Row `k` is at `k / ROWS_PER_SECOND` seconds.
pub const ROWS_PER_SECOND: f64 = 50.0;
pub const SAMPLES_PER_ROW: usize = 320;

/// A driver's output. `features` and `curves` have the same number of rows, which is at least one.
#[derive(Clone, Debug, PartialEq)]
pub struct SpeechFeatures {
    pub features: Array2<f32>,
    pub curves: Array2<f32>,
    pub seconds: f64,
}

/// A driver's output for one utterance, including the quiet on either side of it.
#[derive(Clone, Debug, PartialEq)]
pub struct UtteranceFeatures {
    pub features: SpeechFeatures,
    /// The time of the first row within the whole audio. It may be negative.
    pub start_seconds: f64,
    pub fade: FadeEnvelope,
}

/// A driver's output split into utterances, which is the input of the correction model.
#[derive(Clone, Debug, PartialEq)]
pub struct SegmentedFeatures {
    /// The curves of the whole audio. Its `features` table has no columns.
    pub full_audio: SpeechFeatures,
    /// The utterances in time order.
    pub utterances: Vec<UtteranceFeatures>,
}

impl SpeechFeatures {
    pub fn curves_only(&self) -> Self {
        let features = Array2::zeros((self.curves.nrows(), 0));
        Self { features, curves: self.curves.clone(), seconds: self.seconds }
    }
}

impl SegmentedFeatures {
    /// Treats the whole audio as one utterance that never fades to the resting face.
    pub fn unsegmented(features: SpeechFeatures) -> Self {
        let full_audio = features.curves_only();
        let (start_seconds, fade) = (0.0, FadeEnvelope::ALWAYS);
        Self { full_audio, utterances: vec![UtteranceFeatures { features, start_seconds, fade }] }
    }

    /// Whether this time is in an utterance, meaning that its fade weight is at least 0.5.
    pub fn is_spoken(&self, seconds: f64) -> bool {
        let next = self.utterances.partition_point(|utterance| utterance.fade.0[3] <= seconds);
        self.utterances[next..].iter().take(2).any(|utterance| utterance.fade.at(seconds) >= 0.5)
    }

    /// Returns `[features, curves, fade weight]` at each of the ascending `times`, from the nearest
    /// row. Each utterance is scaled by its fade weight, and overlapping ones are summed.
    pub fn rows_at(&self, times: &[f64]) -> Array2<f32> {
        let width = self.utterances.first().map_or(0, |first| first.features.features.ncols());
        let mut rows = Array2::zeros((times.len(), width + self.full_audio.curves.ncols() + 1));
        for UtteranceFeatures { features: encoded, start_seconds, fade } in &self.utterances {
            for frame in fade.active_range(times) {
                let row = ((times[frame] - start_seconds) * ROWS_PER_SECOND).round() as usize;
                let (row, weight) = (row.min(encoded.curves.nrows() - 1), fade.at(times[frame]));
                let values = encoded.features.row(row).into_iter().chain(encoded.curves.row(row));
                let sums = rows.row_mut(frame).into_iter().zip(values.chain(&[1.0]));
                sums.for_each(|(sum, value)| *sum += weight * value);
            }
        }
        rows
    }

    pub fn map_curves(mut self, transform: impl Fn(&Array2<f32>) -> Array2<f32>) -> Self {
        let utterances = self.utterances.iter_mut().map(|u| &mut u.features);
        for part in utterances.chain([&mut self.full_audio]) {
            part.curves = transform(&part.curves);
        }
        self
    }

    /// The utterances are stored in half precision, as they are most of a creator's cache.
    pub fn save(&self, path: &Path) -> Result<(), SpeechError> {
        let mut file = NpzWriter::create(path)?;
        file.matrix("curves", &self.full_audio.curves)?;
        file.list("seconds", &[self.full_audio.seconds])?;
        let mut timings = Vec::new();
        for (index, utterance) in self.utterances.iter().enumerate() {
            let UtteranceFeatures { features: encoded, start_seconds, fade } = utterance;
            file.half_matrix(&format!("features{index}"), &encoded.features)?;
            file.half_matrix(&format!("curves{index}"), &encoded.curves)?;
            timings.extend([encoded.seconds, *start_seconds].into_iter().chain(fade.0));
        }
        file.array("timings", &[self.utterances.len(), 6], timings)?;
        Ok(file.finish()?)
    }

    pub fn load(path: &Path) -> Result<Self, SpeechError> {
        let mut file = NpzReader::open(path)?;
        let (curves, seconds) = (file.matrix("curves")?, file.flat("seconds", &[Some(1)])?[0]);
        let timings: Vec<f64> = file.flat("timings", &[None, Some(6)])?;
        let mut utterances = Vec::new();
        for (index, timing) in timings.as_chunks::<6>().0.iter().enumerate() {
            let [seconds, start_seconds, fade @ ..] = *timing;
            let features = file.matrix(&format!("features{index}"))?;
            let curves = file.matrix(&format!("curves{index}"))?;
            let features = SpeechFeatures { features, curves, seconds };
            let fade = FadeEnvelope(fade);
            utterances.push(UtteranceFeatures { features, start_seconds, fade });
        }
        let features = Array2::zeros((curves.nrows(), 0));
        Ok(Self { full_audio: SpeechFeatures { features, curves, seconds }, utterances })
    }
}
