//! A driver that outputs the spectral driver's curves and features, plus Whisper or wav2vec 2.0's.

use std::path::Path;

use alive_media::Audio;
use ndarray::{Array2, Axis, concatenate, s};

use crate::drivers::blocks::{Crossfade, for_each_span, samples_in};
use crate::drivers::follower::Follower;
use crate::drivers::{Driver, DriverIdentity, Listener, ModelInfo, Observer, Result};
use crate::encoder::{Attention, Encoder, FILES, Layers};
use crate::{SAMPLES_PER_ROW, SpeechFeatures, spectral};

/// Blocks last four seconds. Encoders add a positional embedding, and longer blocks would contain
/// positions that never occur in a creator's short training sentences.
const BLOCK_ROWS: usize = 200;
const OVERLAP_ROWS: usize = 50;
/// A short-sighted row hears from 0 to 180 ms of what follows it.
const CHUNK_ROWS: usize = 10;

pub(crate) struct OpenEncoder {
    encoder: Encoder,
    info: ModelInfo,
}

impl OpenEncoder {
    pub fn load(folder: &Path, layers: Option<Layers>) -> Result<Self> {
        let encoder = Encoder::load(folder, layers)?;
        let Encoder { family, layers, depth, width, .. } = &encoder;
        let settings = format!("{layers}, {}, revision 2", spectral::REVISION);
        let files = FILES.map(|name| folder.join(name));
        let info = ModelInfo {
            identity: DriverIdentity::compute(family, &files, &settings)?,
            description: format!("a {family} encoder: {width} features from {layers} of {depth}"),
            curves: spectral::curve_names(),
        };
        Ok(Self { encoder, info })
    }

    fn encode_blocks(
        &self,
        audio: Audio,
        observer: Observer,
        encode: impl Fn(&[f32]) -> Array2<f32>,
    ) -> Result<SpeechFeatures> {
        let SpeechFeatures { features: bands, curves, seconds } = spectral::encode(audio)?;
        // Drop the spectral rows past the audio's end, or they could need a whole extra block.
        let rows = (samples_in(seconds) as usize).div_ceil(SAMPLES_PER_ROW);
        let curves = curves.slice_move(s![..rows, ..]);
        let block = self.encoder.block_rows().min(BLOCK_ROWS);
        let mut features =
            Crossfade::new(curves.nrows(), self.encoder.width, block, OVERLAP_ROWS.min(block / 4));
        let spans = Vec::from_iter(
            features.blocks.iter().map(|rows| self.encoder.samples_for(rows.clone())),
        );
        for_each_span(audio, &spans, observer, |block, samples| {
            features.add(block, encode(samples).view());
            Ok(())
        })?;
        let features = concatenate![Axis(1), bands.slice(s![..rows, ..]), features.finish()];
        Ok(SpeechFeatures { features: features.as_standard_layout().into_owned(), curves, seconds })
    }
}

impl Driver for OpenEncoder {
    fn info(&self) -> &ModelInfo {
        &self.info
    }

    fn encodes_per_utterance(&self) -> bool {
        true
    }

    fn starts_with_spectral_features(&self) -> bool {
        true
    }

    fn encode(&self, audio: Audio, observer: Observer) -> Result<SpeechFeatures> {
        self.encode_blocks(audio, observer, |samples| self.encoder.encode(samples))
    }

    fn is_quick(&self) -> bool {
        self.encoder.can_follow_live()
    }

    fn listener(&self) -> Listener<'_> {
        let mut follower = Follower::new(&self.encoder);
        Box::new(move |window| {
            let audio = Audio::Samples(window.samples);
            if !self.is_quick() {
                return Ok(window.cut(&self.encode(audio, &|_| ())?));
            }
            let bands = window.cut(&spectral::encode(audio)?);
            let features = concatenate![Axis(1), bands.features, follower.hear(&window)];
            Ok(SpeechFeatures { features: features.as_standard_layout().into_owned(), ..bands })
        })
    }

    fn encode_short_sighted(&self, audio: Audio) -> Result<SpeechFeatures> {
        let encode = |samples: &[f32]| {
            self.encoder.encode_with(samples, 0, Attention::UpToChunk(CHUNK_ROWS))
        };
        self.encode_blocks(audio, &|_| (), encode)
    }
}
