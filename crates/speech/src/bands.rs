//! Computes power in mel-spaced bands from streamed audio.

use std::f32::consts::TAU;
use std::sync::Arc;

use alive_media::fft::{Complex, Planner, RealToComplex};
use alive_media::{Audio, MediaError, SAMPLE_RATE};
use ndarray::{Array2, Axis};

/// A 25 ms window holds a pitch period or two, and is too short to blur a lip closure.
const WINDOW: usize = 400;
const FFT_SIZE: usize = 512;
const MIN_HZ: f32 = 60.0;
const MAX_HZ: f32 = 7600.0;

/// Audio with less power than this (60 dB below full scale) never counts as speech.
pub(crate) const MIN_SPEECH_POWER: f32 = 1e-6;

/// Power by frame and band. A frame's bands sum to about the mean square of its samples.
pub(crate) struct Spectrum {
    /// Frame `k` is centred on sample `k * hop`.
    pub power: Array2<f32>,
    pub seconds: f64,
}

impl Spectrum {
    pub fn compute(audio: Audio, bands: usize, hop: usize) -> Result<Self, MediaError> {
        let mut analyser = Analyser::new(bands, hop);
        let seconds = audio.stream(&mut |samples| analyser.push(samples))?;
        Ok(Self { power: analyser.finish(), seconds })
    }

    /// Drops the loudest 1% of the audible frames as outliers. Returns the mean power of the frames
    /// within 20 dB of the loudest one left, so that pauses do not count.
    pub fn speech_power(&self) -> f32 {
        const RATIO_OF_20_DB: f32 = 100.0;
        let mut frames = self.power.sum_axis(Axis(1)).to_vec();
        frames.sort_by(|a, b| b.total_cmp(a));
        let audible = frames.partition_point(|&power| power > MIN_SPEECH_POWER / RATIO_OF_20_DB);
        let outliers = audible / 100;
        let floor = frames[outliers] / RATIO_OF_20_DB;
        let speech = &frames[outliers..frames.partition_point(|&power| power >= floor)];
        (speech.iter().map(|&power| f64::from(power)).sum::<f64>() / speech.len().max(1) as f64)
            as f32
    }
}

/// Returns the frequency of a point on the mel grid. Band `b` peaks at position `b + 1`.
pub(crate) fn mel_grid_hz(position: usize, bands: usize) -> f32 {
    let [low, high] = [MIN_HZ, MAX_HZ].map(|hz| (hz / 700.0).ln_1p());
    700.0 * (low + (high - low) * position as f32 / (bands + 1) as f32).exp_m1()
}

pub(crate) struct Analyser {
    fft: Arc<dyn RealToComplex<f32>>,
    window: Vec<f32>,
    /// For each band, its bins and their weights.
    filters: Vec<Vec<(usize, f32)>>,
    hop: usize,
    pending: Vec<f32>,
    power: Vec<f32>,
}

impl Analyser {
    pub fn new(bands: usize, hop: usize) -> Self {
        let window: Vec<f32> =
            (0..WINDOW).map(|i| 0.5 - 0.5 * (TAU * i as f32 / WINDOW as f32).cos()).collect();
        let to_mean_square = 2.0 / (FFT_SIZE as f32 * window.iter().map(|w| w * w).sum::<f32>());
        let filter = |band: usize| {
            let [low, peak, high] = [0, 1, 2].map(|edge| mel_grid_hz(band + edge, bands));
            let weight = |bin: usize| {
                let hz = (bin * SAMPLE_RATE as usize) as f32 / FFT_SIZE as f32;
                ((hz - low) / (peak - low)).min((high - hz) / (high - peak)) * to_mean_square
            };
            (0..=FFT_SIZE / 2).map(|bin| (bin, weight(bin))).filter(|&(_, w)| w > 0.0).collect()
        };
        Self {
            fft: Planner::default().forward(FFT_SIZE),
            window,
            filters: (0..bands).map(filter).collect(),
            hop,
            pending: vec![0.0; WINDOW / 2],
            power: Vec::new(),
        }
    }

    pub fn push(&mut self, samples: &[f32]) {
        self.pending.extend(samples);
        let mut bins = [Complex::ZERO; FFT_SIZE / 2 + 1];
        let mut scratch = self.fft.make_scratch_vec();
        let mut start = 0;
        while let Some(samples) = self.pending.get(start..start + WINDOW) {
            // Remove the DC offset that cheap converters add, or it leaks into the lowest bands.
            let offset = samples.iter().sum::<f32>() / WINDOW as f32;
            let mut frame = [0.0; FFT_SIZE];
            for ((slot, sample), weight) in frame.iter_mut().zip(samples).zip(&self.window) {
                *slot = (sample - offset) * weight;
            }
            self.fft
                .process_with_scratch(&mut frame, &mut bins, &mut scratch)
                .expect("planned sizes");
            let band = |filter: &Vec<(usize, f32)>| -> f32 {
                filter.iter().map(|&(bin, weight)| bins[bin].norm_sqr() * weight).sum()
            };
            self.power.extend(self.filters.iter().map(band));
            start += self.hop;
        }
        self.pending.drain(..start);
    }

    /// Pads with silence, so that the last frames are centred after the end of the audio.
    fn finish(mut self) -> Array2<f32> {
        self.push(&vec![0.0; WINDOW / 2 + 3 * self.hop]);
        self.take_frames()
    }

    pub fn take_frames(&mut self) -> Array2<f32> {
        let (power, bands) = (std::mem::take(&mut self.power), self.filters.len());
        Array2::from_shape_vec((power.len() / bands, bands), power).expect("whole frames")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn power(samples: &[f32], chunk: usize) -> Array2<f32> {
        let mut analyser = Analyser::new(16, 80);
        samples.chunks(chunk).for_each(|chunk| analyser.push(chunk));
        analyser.finish()
    }

    #[test]
    fn a_tone_has_its_power_in_its_band_for_any_chunk_size() {
        let hz = mel_grid_hz(6, 16);
        let tone: Vec<f32> = (0..4000).map(|i| (TAU * hz * i as f32 / 16_000.0).sin()).collect();
        let whole = power(&tone, 4000);
        assert_eq!(whole, power(&tone, 37));
        assert!((whole.row(20).sum() - 0.5).abs() < 0.01);
        assert!(whole[(20, 5)] > 0.4);
    }

    #[test]
    fn a_frame_is_centred_on_its_time() {
        let mut click = vec![0.0; 4000];
        click[25 * 80] = 1.0;
        let frames = power(&click, 500).sum_axis(Axis(1));
        assert!(frames[25] > frames[24] && (frames[24] / frames[26] - 1.0).abs() < 1e-3);
    }
}
