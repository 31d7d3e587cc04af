//! Computes Whisper's input: log power in mel bands, 100 frames a second.

use std::f64::consts::TAU;

use alive_media::fft::Planner;
use rayon::prelude::*;

const WINDOW: usize = 400;
const HOP: usize = 160;
const BIN_HZ: f64 = 16_000.0 / WINDOW as f64;
/// Power more than this many powers of ten below the block's maximum is raised to that floor.
const DYNAMIC_RANGE: f32 = 8.0;

/// Slaney's mel scale: linear to 1 kHz, which is 15 mel, and then 27 mel for each factor of 6.4.
fn mel_to_hz(mel: f64) -> f64 {
    if mel < 15.0 { mel * 1000.0 / 15.0 } else { 1000.0 * 6.4f64.powf((mel - 15.0) / 27.0) }
}

/// Returns each band's bins and weights. The filters are triangles of equal area up to 8 kHz.
fn filters(bands: usize) -> Vec<Vec<(usize, f32)>> {
    let max_mel = 15.0 + 27.0 * 8f64.log(6.4);
    let filter = |band: usize| {
        let [low, peak, high] =
            [0, 1, 2].map(|edge| mel_to_hz(max_mel * (band + edge) as f64 / (bands + 1) as f64));
        let weight = |hz: f64| {
            ((hz - low) / (peak - low)).min((high - hz) / (high - peak)) * 2.0 / (high - low)
        };
        (0..=WINDOW / 2)
            .map(|bin| (bin, weight(bin as f64 * BIN_HZ) as f32))
            .filter(|bin| bin.1 > 0.0)
            .collect()
    };
    (0..bands).map(filter).collect()
}

/// Returns a `[frames, bands]` matrix. The samples are padded with silence to that many frames.
pub(crate) fn log_mel(samples: &[f32], frames: usize, bands: usize) -> Vec<f32> {
    let (fft, filters) = (Planner::default().forward(WINDOW), filters(bands));
    let hann = Vec::from_iter(
        (0..WINDOW).map(|i| (0.5 - 0.5 * (TAU * i as f64 / WINDOW as f64).cos()) as f32),
    );
    let last = frames * HOP - 1;
    let mut values = vec![0.0; frames * bands];
    let buffers = || (fft.make_input_vec(), fft.make_output_vec(), fft.make_scratch_vec());
    values.par_chunks_mut(bands).enumerate().for_each_init(
        buffers,
        |(input, bins, scratch), (frame, row)| {
            for (i, value) in input.iter_mut().enumerate() {
                let reflected =
                    last.abs_diff(last.abs_diff((frame * HOP + i).abs_diff(WINDOW / 2)));
                *value = hann[i] * samples.get(reflected).copied().unwrap_or(0.0);
            }
            fft.process_with_scratch(input, bins, scratch).expect("planned sizes");
            for (value, filter) in row.iter_mut().zip(&filters) {
                let powers = filter.iter().map(|&(bin, weight)| weight * bins[bin].norm_sqr());
                *value = powers.sum::<f32>().max(1e-10).log10();
            }
        },
    );
    let floor = values.iter().copied().fold(f32::MIN, f32::max) - DYNAMIC_RANGE;
    values.into_iter().map(|value| (value.max(floor) + 4.0) / 4.0).collect()
}
