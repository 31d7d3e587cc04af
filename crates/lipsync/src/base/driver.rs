//! Puts a base model on top of a driver, so that the driver's curves are the base's.

use std::ops::Range;

use alive_files::hashes;
use alive_speech::drivers::{
    Audio, Driver, DriverError, DriverIdentity, Listener, Model, ModelInfo, Observer, Result,
    Window,
};
use alive_speech::{ROWS_PER_SECOND, SpeechFeatures};
use ndarray::{Array2, ArrayView2, Axis, s};

use super::file::Shipped;
use super::lips::RigLips;
use super::model::Base;
use crate::rows::with_unknown_future;

struct BaseDriver {
    inner: Box<dyn Driver>,
    base: Base,
    lips: RigLips,
    info: ModelInfo,
}

impl Base {
    /// Returns the best shipped base for a driver, or none if the driver is a face model itself.
    pub fn shipped_for(driver: &dyn Driver) -> Option<Self> {
        [Shipped::Whisper, Shipped::Spectral]
            .into_iter()
            .map(Shipped::load)
            .find(|base| base.fits(driver))
    }

    pub fn fits(&self, driver: &dyn Driver) -> bool {
        driver.starts_with_spectral_features()
            && (self.card.driver == driver.info().identity
                || self.card.driver_choice.model == Model::Spectral)
    }

    /// Identifies this base together with the driver under it.
    pub fn identity_over(&self, driver: &DriverIdentity) -> DriverIdentity {
        let hash = hashes::hash_value(&[&driver.hash, &hashes::hash_bytes(&self.bytes)]);
        DriverIdentity { name: driver.name.clone(), hash }
    }

    /// With `lips`, the curves are adjusted to that rig.
    pub fn over(self, inner: Box<dyn Driver>, lips: Option<RigLips>) -> Result<Box<dyn Driver>> {
        let ModelInfo { identity, description, .. } = inner.info();
        if !self.fits(&*inner) {
            return Err(DriverError::Setting(format!(
                "the driver is {identity}, but the base model was trained with {}. Use that driver",
                self.card.driver
            )));
        }
        let info = ModelInfo {
            identity: self.identity_over(identity),
            description: format!(
                "{description}, under a base model of {} people",
                self.card.people
            ),
            curves: self.curve_names().into_iter().map(String::from).collect(),
        };
        let lips = lips.unwrap_or_else(|| RigLips::own(&self));
        Ok(Box::new(BaseDriver { inner, base: self, lips, info }))
    }
}

impl BaseDriver {
    /// Returns the base's curves for some of the rows of `features`.
    fn curves(&self, features: ArrayView2<f32>, rows: Range<usize>) -> Result<Array2<f32>> {
        let card = &self.base.card;
        if features.ncols() < card.input_means.len() {
            let cause = "the base model needs more features than its driver gives. Train it again";
            return Err(DriverError::Setting(cause.into()));
        }
        let mut values = self.base.predict_rows(features, rows);
        for mut row in values.outer_iter_mut() {
            self.lips.adjust(&self.base, row.as_slice_mut().expect("the values are row-major"));
        }
        let columns = (0..).zip(&card.outputs).flat_map(|(n, output)| vec![n; output.curves.len()]);
        Ok(values.select(Axis(1), &Vec::from_iter(columns)).as_standard_layout().into_owned())
    }

    fn with_curves(&self, encoded: SpeechFeatures) -> Result<SpeechFeatures> {
        let curves = self.curves(encoded.features.view(), 0..encoded.features.nrows())?;
        Ok(SpeechFeatures { curves, ..encoded })
    }
}

impl Driver for BaseDriver {
    fn info(&self) -> &ModelInfo {
        &self.info
    }

    fn encodes_per_utterance(&self) -> bool {
        true
    }

    fn encode(&self, audio: Audio, observer: Observer) -> Result<SpeechFeatures> {
        self.with_curves(self.inner.encode(audio, observer)?)
    }

    fn is_quick(&self) -> bool {
        self.inner.is_quick()
    }

    fn listener(&self) -> Listener<'_> {
        let (mut inner, card) = (self.inner.listener(), &self.base.card);
        Box::new(move |window| {
            let first_wanted = window.first_wanted.saturating_sub(card.network.context_rows());
            let heard = inner(Window { first_wanted, ..window })?.features;
            let rows = heard.nrows() - window.wanted().len()..heard.nrows();
            let curves =
                self.curves(with_unknown_future(&heard, &card.input_means).view(), rows.clone())?;
            let seconds = rows.len() as f64 / ROWS_PER_SECOND;
            Ok(SpeechFeatures { features: heard.slice_move(s![rows, ..]), curves, seconds })
        })
    }

    fn encode_short_sighted(&self, audio: Audio) -> Result<SpeechFeatures> {
        self.with_curves(self.inner.encode_short_sighted(audio)?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_utterance_has_no_seam_between_blocks() {
        let base = Shipped::Spectral.load();
        let features = Array2::from_shape_fn((3100, 128), |(row, band)| {
            ((row * band) as f32 * 0.01).sin() - 3.0
        });
        let (whole, part) =
            (base.predict(features.view()), base.predict(features.slice(s![2900.., ..])));
        let difference = &whole.slice(s![2950.., ..]) - &part.slice(s![50.., ..]);
        assert!(
            difference.iter().all(|value| value.abs() < 1e-5) && whole.column(0).std(0.0) > 0.0
        );
    }
}
