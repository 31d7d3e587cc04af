//! A small network that tells a voice from silence, noise and music. `tools/voice_detector` trains it.
//!
//! It is a stack of causal convolutions with three taps each, over log band powers.

use std::collections::VecDeque;
use std::sync::LazyLock;

use alive_media::Audio;
use half::f16;
use ndarray::{Array1, Array2, ArrayView1, Axis, concatenate};
use safetensors::SafeTensors;

use crate::SpeechError;
use crate::bands::Spectrum;

pub(super) const HOP_SAMPLES: usize = 320;
pub(super) const BANDS: usize = 64;
const DILATIONS: [usize; 5] = [1, 2, 4, 8, 16];
/// Each of the network's outputs says whether there was a voice this many frames ago.
pub(super) const DELAY_FRAMES: [usize; 2] = [5, 20];
/// Bands are measured against a peak meter that falls this fast, so the level does not matter.
const RELEASE_DB_PER_FRAME: f32 = 1.0;
const MIN_POWER: f32 = 1e-10;
const MIN_SHARE_OF_PEAK: f32 = 1e-6;
const VALID: &str = "the weights in the binary are valid";

struct Layer {
    weights: Array2<f32>,
    bias: Array1<f32>,
}

struct Network {
    input: Layer,
    narrow: Layer,
    blocks: [Layer; DILATIONS.len()],
    output: Layer,
}

static NETWORK: LazyLock<Network> = LazyLock::new(|| {
    let file =
        SafeTensors::deserialize(include_bytes!("../../assets/voice.safetensors")).expect(VALID);
    let values = |name: String| -> Vec<f32> {
        let tensor = file.tensor(&name).expect(VALID);
        tensor.data().as_chunks().0.iter().map(|&raw| f16::from_le_bytes(raw).into()).collect()
    };
    let layer = |name: &str| {
        let (weights, bias) = (values(format!("{name}.weight")), values(format!("{name}.bias")));
        let shape = (bias.len(), weights.len() / bias.len());
        Layer { weights: Array2::from_shape_vec(shape, weights).expect(VALID), bias: bias.into() }
    };
    let blocks = std::array::from_fn(|index| layer(&format!("blocks.{index}")));
    Network { input: layer("input"), narrow: layer("narrow"), blocks, output: layer("output") }
});

impl Layer {
    fn apply(&self, input: &Array1<f32>) -> Array1<f32> {
        self.weights.dot(input) + &self.bias
    }
}

/// The earlier inputs of one convolution. They are zero before the audio starts.
struct Taps {
    dilation: usize,
    rows: VecDeque<Array1<f32>>,
}

impl Taps {
    fn new(dilation: usize) -> Self {
        Self { dilation, rows: VecDeque::new() }
    }

    /// Convolves up to this row, and rectifies the result.
    fn convolve(&mut self, layer: &Layer, row: &Array1<f32>) -> Array1<f32> {
        self.rows.resize_with(2 * self.dilation, || Array1::zeros(row.len()));
        let taps = concatenate![Axis(0), self.rows[0], self.rows[self.dilation], *row];
        self.rows.pop_front();
        self.rows.push_back(row.clone());
        layer.apply(&taps).mapv_into(|value| value.max(0.0))
    }
}

pub(super) struct Detector {
    input_taps: Taps,
    block_taps: [Taps; DILATIONS.len()],
    peak_db: f32,
}

impl Detector {
    pub fn new() -> Self {
        Self { input_taps: Taps::new(1), block_taps: DILATIONS.map(Taps::new), peak_db: f32::MIN }
    }

    /// Takes the next frame's band powers, and returns a probability for each of [`DELAY_FRAMES`].
    pub fn next(&mut self, bands: ArrayView1<f32>) -> [f32; 2] {
        let (Self { input_taps, block_taps, peak_db }, network) = (self, &*NETWORK);
        *peak_db = (*peak_db - RELEASE_DB_PER_FRAME).max(10.0 * (bands.sum() + MIN_POWER).log10());
        let peak = 10f32.powf(*peak_db / 10.0);
        // The scale and the offset bring the values to between -2 and 2.
        let features = bands.mapv(|power| (power / peak + MIN_SHARE_OF_PEAK).log10() / 1.5 + 2.0);
        let mut hidden = network.narrow.apply(&input_taps.convolve(&network.input, &features));
        for (layer, taps) in network.blocks.iter().zip(block_taps) {
            hidden += &taps.convolve(layer, &hidden);
        }
        let logits = network.output.apply(&hidden);
        [0, 1].map(|output| 1.0 / (1.0 + (-logits[output]).exp()))
    }
}

/// Returns the probability of a voice in each frame. Frame `k` is centred on sample `k * HOP_SAMPLES`.
pub(super) fn voice_probabilities(audio: Audio) -> Result<Vec<f32>, SpeechError> {
    let (power, mut detector) =
        (Spectrum::compute(audio, BANDS, HOP_SAMPLES)?.power, Detector::new());
    let silence = Array2::zeros((DELAY_FRAMES[1], BANDS));
    let frames = power.outer_iter().chain(silence.outer_iter());
    Ok(frames.map(|bands| detector.next(bands)[1]).skip(DELAY_FRAMES[1]).collect())
}
