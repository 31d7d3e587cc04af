//! Runs Epic's MetaHuman speech model as Unreal does. Its two files are an encoder and a decoder.

use std::path::{Path, PathBuf};

use alive_media::Audio;
use alive_rig::metahuman::speech_curves;
use ndarray::{Array2, ArrayView2, s};

use crate::drivers::blocks::{Crossfade, for_each_span, samples_in};
use crate::drivers::{Driver, DriverError, DriverIdentity, ModelInfo, Observer, Result};
use crate::onnx::{Graph, Input, Values, graph_files};
use crate::{SAMPLES_PER_ROW, SpeechFeatures};

pub(crate) const FILES: [&str; 2] = ["audio_encoder.onnx", "animation_decoder.onnx"];
/// The encoder takes at most 30 s at once.
const BLOCK_SAMPLES: usize = 1500 * SAMPLES_PER_ROW;
/// Unreal decodes all audio at once. Past ten minutes we use overlapping blocks, to bound memory.
const DECODER_ROWS: usize = 30_000;
const DECODER_OVERLAP_ROWS: usize = 1500;
/// The curve columns that are replaced by the decoder's separate blink output.
const BLINKS: std::ops::Range<usize> = 8..10;
#[rustfmt::skip]
const MOODS: [(&str, i32); 13] = [
    ("auto", -1), ("neutral", 0), ("happy", 1), ("sad", 2), ("disgust", 3), ("anger", 4), ("surprise", 5),
    ("fear", 6), ("confident", 10), ("excited", 14), ("bored", 15), ("playful", 17), ("confused", 19),
];

pub(crate) fn files(folder: &Path) -> Vec<PathBuf> {
    FILES.iter().flat_map(|name| graph_files(&folder.join(name))).collect()
}

pub(crate) struct TwoFile {
    encoder: Graph,
    decoder: Graph,
    mood: (i32, f32),
    feature_width: Option<usize>,
    info: ModelInfo,
}

impl TwoFile {
    pub fn load(
        folder: &Path,
        mood: Option<&str>,
        strength: Option<f32>,
        library: Option<&Path>,
    ) -> Result<Self> {
        let (name, strength) = (mood.unwrap_or("auto"), strength.unwrap_or(1.0));
        let Some(&(name, mood)) = MOODS.iter().find(|mood| mood.0.eq_ignore_ascii_case(name))
        else {
            let moods = MOODS.map(|mood| mood.0).join(", ");
            let cause = format!("there is no mood {name:?}. Use one of: {moods}");
            return Err(DriverError::Setting(cause));
        };
        if !(0.0..=1.0).contains(&strength) {
            let cause = format!("mood_strength is {strength}. Give a number from 0 to 1");
            return Err(DriverError::Setting(cause));
        }
        let settings = format!("{mood} {strength}, revision 1");
        let [encoder, decoder] = FILES.map(|name| Graph::load(&folder.join(name), library));
        let mut model = Self {
            encoder: encoder?,
            decoder: decoder?,
            mood: (mood, strength),
            feature_width: None,
            info: ModelInfo {
                identity: DriverIdentity::compute("two-file", &files(folder), &settings)?,
                description: format!("the two-file MetaHuman speech model, in the mood {name}"),
                curves: speech_curves().iter().map(|curve| curve.name.clone()).collect(),
            },
        };
        let test_tone =
            Vec::from_iter((0..50 * SAMPLES_PER_ROW).map(|i| 0.1 * (0.05 * i as f32).sin()));
        let features = model.run_encoder(&test_tone)?;
        model.run_decoder(features.view())?;
        model.feature_width = Some(features.ncols());
        Ok(model)
    }

    fn run_encoder(&self, samples: &[f32]) -> Result<Array2<f32>> {
        let rows = samples.len() / SAMPLES_PER_ROW;
        let (shape, expected) = ([1, samples.len()], [Some(1), Some(rows), self.feature_width]);
        let [features] = self
            .encoder
            .run(&[Input::floats("audio_signal", &shape, samples)], [("Z", &expected)])?;
        Ok(Array2::from_shape_vec((rows, features.len() / rows), features)
            .expect("the shape was checked"))
    }

    fn run_decoder(&self, features: ArrayView2<f32>) -> Result<Array2<f32>> {
        let (rows, curves) = (features.nrows(), self.info.curves.len());
        let (shape, mood, strength) = ([1, rows, features.ncols()], [self.mood.0], [self.mood.1]);
        let inputs = [
            Input::floats("Z", &shape, features.to_slice().expect("whole rows")),
            Input { name: "style_id", shape: &[1], values: Values::Integers(&mood) },
            Input::floats("emotion_scalar.1", &[1], &strength),
        ];
        let shapes = [curves, BLINKS.len()].map(|columns| [Some(1), Some(rows), Some(columns)]);
        let tables = self.decoder.run(&inputs, [("R", &shapes[0]), ("B", &shapes[1])])?;
        let [mut controls, blinks] = tables.map(|flat| {
            Array2::from_shape_vec((rows, flat.len() / rows), flat).expect("the shape was checked")
        });
        controls.slice_mut(s![.., BLINKS]).assign(&blinks);
        Ok(controls)
    }
}

impl Driver for TwoFile {
    fn info(&self) -> &ModelInfo {
        &self.info
    }

    fn encode(&self, audio: Audio, observer: Observer) -> Result<SpeechFeatures> {
        let seconds = audio.stream(&mut |_| ())?;
        // A partial row at the end is dropped, but audio shorter than one row is padded.
        let length = (samples_in(seconds) as usize).max(SAMPLES_PER_ROW);
        let blocks = (0..=length - SAMPLES_PER_ROW).step_by(BLOCK_SAMPLES);
        let spans = Vec::from_iter(
            blocks.map(|start| start as i64..length.min(start + BLOCK_SAMPLES) as i64),
        );
        let mut features =
            Array2::zeros((length / SAMPLES_PER_ROW, self.feature_width.unwrap_or_default()));
        for_each_span(audio, &spans, observer, |block, samples| {
            let (first, rows) =
                (block * BLOCK_SAMPLES / SAMPLES_PER_ROW, self.run_encoder(samples)?);
            features.slice_mut(s![first..first + rows.nrows(), ..]).assign(&rows);
            Ok(())
        })?;

        let columns = self.info.curves.len();
        let mut curves =
            Crossfade::new(features.nrows(), columns, DECODER_ROWS, DECODER_OVERLAP_ROWS);
        for (block, rows) in curves.blocks.clone().into_iter().enumerate() {
            curves.add(block, self.run_decoder(features.slice(s![rows, ..]))?.view());
        }
        Ok(SpeechFeatures { features, curves: curves.finish(), seconds })
    }
}
