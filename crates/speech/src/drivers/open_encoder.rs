//! Whisper or wav2vec 2.0 features, after the built-in driver's own. The curves are the built-in ones.

use std::path::Path;

use alive_media::Sound;
use ndarray::{Axis, concatenate, s};

use crate::drivers::blocks::{Crossfade, each_span, samples_in};
use crate::drivers::{Driver, DriverIdentity, ModelInfo, Observer, Result};
use crate::encoder::{Encoder, FILES, SAMPLES_PER_ROW};
use crate::{SpeechFeatures, spectral};

/// Four seconds. An encoder marks each row with its place, and longer blocks would have places
/// that a creator's short sentences never taught.
const BLOCK_ROWS: usize = 200;
const OVERLAP_ROWS: usize = 50;

pub(crate) struct OpenEncoder {
    encoder: Encoder,
    card: ModelInfo,
}

impl OpenEncoder {
    pub fn load(folder: &Path, layer: Option<usize>) -> Result<Self> {
        let encoder = Encoder::load(folder, layer)?;
        let Encoder { family, layer, layers, width, .. } = encoder;
        let settings = format!("layer {layer}, {}, revision 2", spectral::REVISION);
        let card = ModelInfo {
            identity: DriverIdentity::of(family, &FILES.map(|name| folder.join(name)), &settings)?,
            about: format!("a {family} encoder: {width} features from layer {layer} of {layers}"),
            curves: spectral::curve_names(),
        };
        Ok(Self { encoder, card })
    }
}

impl Driver for OpenEncoder {
    fn card(&self) -> &ModelInfo {
        &self.card
    }

    fn hears_utterances(&self) -> bool {
        true
    }

    fn hear(&self, sound: Sound, observer: Observer) -> Result<SpeechFeatures> {
        let SpeechFeatures { features: bands, curves, seconds } = spectral::hear(sound)?;
        // Its rows run a little past the sound, which could cost a whole block more.
        let rows = (samples_in(seconds) as usize).div_ceil(SAMPLES_PER_ROW);
        let curves = curves.slice_move(s![..rows, ..]);
        let block = self.encoder.block_rows().min(BLOCK_ROWS);
        let mut features =
            Crossfade::new(curves.nrows(), self.encoder.width, block, OVERLAP_ROWS.min(block / 4));
        let spans = Vec::from_iter(
            features.blocks.iter().map(|rows| self.encoder.samples_for(rows.clone())),
        );
        each_span(sound, &spans, observer, |block, samples| {
            features.add(block, self.encoder.encode(samples).view());
            Ok(())
        })?;
        let features = concatenate![Axis(1), bands.slice(s![..rows, ..]), features.finish()];
        Ok(SpeechFeatures { features: features.as_standard_layout().into_owned(), curves, seconds })
    }
}
