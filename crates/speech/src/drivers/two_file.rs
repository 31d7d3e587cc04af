//! Epic's speech model, an encoder and a decoder that give a MetaHuman's face board, run as Unreal runs it.

use std::path::{Path, PathBuf};

use alive_media::Sound;
use alive_rig::metahuman::speech_curves;
use ndarray::{Array2, ArrayView2, s};

use crate::SpeechFeatures;
use crate::drivers::blocks::{Crossfade, each_span, samples_in};
use crate::drivers::choice::graph_files;
use crate::drivers::{Driver, DriverError, DriverIdentity, ModelInfo, Observer, Options, Result};
use crate::onnx::{Graph, Input, Values};

pub(crate) const FILES: [&str; 2] = ["audio_encoder.onnx", "animation_decoder.onnx"];
const SAMPLES_PER_ROW: usize = 320;
/// 30 s: the encoder takes no more.
const BLOCK_SAMPLES: usize = 1500 * SAMPLES_PER_ROW;
/// Unreal decodes a whole sound at once. Past ten minutes we overlap pieces by 30 s, to bound memory.
const DECODER_ROWS: (usize, usize) = (30_000, 1500);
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
    width: Option<usize>,
    card: ModelInfo,
}

impl TwoFile {
    pub fn load(folder: &Path, options: &Options, library: Option<&Path>) -> Result<Self> {
        let (name, strength) =
            (options.mood.as_deref().unwrap_or("auto"), options.mood_strength.unwrap_or(1.0));
        let Some(&(name, mood)) = MOODS.iter().find(|mood| mood.0.eq_ignore_ascii_case(name))
        else {
            return Err(DriverError::Setting(format!(
                "there is no mood {name:?}. Use one of: {}",
                MOODS.map(|mood| mood.0).join(", ")
            )));
        };
        if !(0.0..=1.0).contains(&strength) {
            return Err(DriverError::Setting(format!(
                "mood_strength is {strength}. Give a number from 0 to 1"
            )));
        }
        let [encoder, decoder] = FILES.map(|name| Graph::load(&folder.join(name), library));
        let mut model = Self {
            encoder: encoder?,
            decoder: decoder?,
            mood: (mood, strength),
            width: None,
            card: ModelInfo {
                identity: DriverIdentity::of(
                    "two-file",
                    &files(folder),
                    &format!("{mood} {strength}, revision 1"),
                )?,
                about: format!("the two-file MetaHuman speech model, in the mood {name}"),
                curves: speech_curves().iter().map(|curve| curve.name.clone()).collect(),
            },
        };
        let hum = Vec::from_iter((0..50 * SAMPLES_PER_ROW).map(|i| 0.1 * (0.05 * i as f32).sin()));
        let features = model.encode(&hum)?;
        model.decode(features.view())?;
        model.width = Some(features.ncols());
        Ok(model)
    }

    fn encode(&self, samples: &[f32]) -> Result<Array2<f32>> {
        let rows = samples.len() / SAMPLES_PER_ROW;
        let (shape, wanted) = ([1, samples.len()], [Some(1), Some(rows), self.width]);
        let [features] = self
            .encoder
            .run(&[Input::floats("audio_signal", &shape, samples)], [("Z", &wanted)])?;
        Ok(Array2::from_shape_vec((rows, features.len() / rows), features)
            .expect("the shape was checked"))
    }

    fn decode(&self, features: ArrayView2<f32>) -> Result<Array2<f32>> {
        let (rows, curves) = (features.nrows(), self.card.curves.len());
        let (shape, mood, strength) = ([1, rows, features.ncols()], [self.mood.0], [self.mood.1]);
        let inputs = [
            Input::floats("Z", &shape, features.to_slice().expect("whole rows")),
            Input { name: "style_id", shape: &[1], values: Values::Integers(&mood) },
            Input::floats("emotion_scalar.1", &[1], &strength),
        ];
        let shapes = [curves, BLINKS.len()].map(|columns| [Some(1), Some(rows), Some(columns)]);
        let tables = self.decoder.run(&inputs, [("R", &shapes[0]), ("B", &shapes[1])])?;
        let [mut board, blinks] = tables.map(|all| {
            Array2::from_shape_vec((rows, all.len() / rows), all).expect("the shape was checked")
        });
        board.slice_mut(s![.., BLINKS]).assign(&blinks);
        Ok(board)
    }
}

impl Driver for TwoFile {
    fn card(&self) -> &ModelInfo {
        &self.card
    }

    fn hear(&self, sound: Sound, observer: Observer) -> Result<SpeechFeatures> {
        let seconds = sound.stream(&mut |_| ())?;
        // Less than a row gives nothing: at the end it is dropped, and as a whole sound it is filled up.
        let length = (samples_in(seconds) as usize).max(SAMPLES_PER_ROW);
        let blocks = (0..=length - SAMPLES_PER_ROW).step_by(BLOCK_SAMPLES);
        let spans = Vec::from_iter(
            blocks.map(|start| start as i64..length.min(start + BLOCK_SAMPLES) as i64),
        );
        let mut features =
            Array2::zeros((length / SAMPLES_PER_ROW, self.width.unwrap_or_default()));
        each_span(sound, &spans, observer, |block, samples| {
            let (first, rows) = (block * BLOCK_SAMPLES / SAMPLES_PER_ROW, self.encode(samples)?);
            features.slice_mut(s![first..first + rows.nrows(), ..]).assign(&rows);
            Ok(())
        })?;

        let mut curves = Crossfade::new(
            features.nrows(),
            self.card.curves.len(),
            DECODER_ROWS.0,
            DECODER_ROWS.1,
        );
        for (piece, rows) in curves.blocks.clone().into_iter().enumerate() {
            curves.add(piece, self.decode(features.slice(s![rows, ..]))?.view());
        }
        Ok(SpeechFeatures { features, curves: curves.finish(), seconds })
    }
}
