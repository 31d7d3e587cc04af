//! Puts a base model on top of a driver, so that the driver's curves are the base's.

use alive_files::hashes;
use alive_speech::SpeechFeatures;
use alive_speech::drivers::{
    Audio, Driver, DriverError, DriverIdentity, Model, ModelInfo, Observer, Result,
};
use ndarray::Axis;

use super::file::Shipped;
use super::lips::RigLips;
use super::model::Base;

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

impl Driver for BaseDriver {
    fn info(&self) -> &ModelInfo {
        &self.info
    }

    fn encodes_per_utterance(&self) -> bool {
        true
    }

    fn encode(&self, audio: Audio, observer: Observer) -> Result<SpeechFeatures> {
        let (encoded, card) = (self.inner.encode(audio, observer)?, &self.base.card);
        if encoded.features.ncols() < card.input_means.len() {
            let cause = "the base model needs more features than its driver gives. Train it again";
            return Err(DriverError::Setting(cause.into()));
        }
        let mut values = self.base.predict(encoded.features.view());
        for mut row in values.outer_iter_mut() {
            self.lips.adjust(&self.base, row.as_slice_mut().expect("the values are row-major"));
        }
        let columns = (0..).zip(&card.outputs).flat_map(|(n, output)| vec![n; output.curves.len()]);
        let curves = values.select(Axis(1), &Vec::from_iter(columns));
        Ok(SpeechFeatures { curves: curves.as_standard_layout().into_owned(), ..encoded })
    }
}

#[cfg(test)]
mod tests {
    use ndarray::{Array2, s};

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
