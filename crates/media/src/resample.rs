use rubato::audioadapter_buffers::direct::InterleavedSlice;
use rubato::{Async, Fft, FixedAsync, FixedSync, SincInterpolationParameters, WindowFunction};

use crate::PcmRate;

const FILE_CHUNK: usize = 1024;
/// The live filter lasts 4 ms and takes 1 ms of input at a time, so its output lags by less than this.
const LIVE_LAG_MS: usize = 4;

/// Resamples a stream of mono audio, and removes the filter's delay.
pub struct Resampler {
    filter: Box<dyn rubato::Resampler<f32>>,
    chunk: usize,
    from_rate: u32,
    to_rate: u32,
    pending: Vec<f32>,
    delay_left: usize,
    samples_in: u64,
    samples_out: u64,
}

impl Resampler {
    pub(crate) fn new(from_rate: u32, to_rate: u32) -> Option<Self> {
        if !(1_000..=768_000).contains(&from_rate) {
            return None;
        }
        let filter =
            Fft::new(from_rate as usize, to_rate as usize, FILE_CHUNK, 1, FixedSync::Input);
        Some(Self::with_filter(Box::new(filter.ok()?), from_rate, to_rate))
    }

    /// Makes a resampler that holds back almost nothing.
    pub fn live(rate: PcmRate, to_rate: u32) -> Self {
        let (chunk, ratio) = (rate.hertz() as usize / 1000, f64::from(to_rate) / rate.per_second());
        let sinc = SincInterpolationParameters::new(4 * chunk, WindowFunction::Hann).f_cutoff(0.95);
        let filter = Async::new_sinc(ratio, 1.0, &sinc, chunk, 1, FixedAsync::Input);
        Self::with_filter(Box::new(filter.expect("the rate is in range")), rate.hertz(), to_rate)
    }

    fn with_filter(filter: Box<dyn rubato::Resampler<f32>>, from_rate: u32, to_rate: u32) -> Self {
        Self {
            chunk: filter.input_frames_next(),
            delay_left: filter.output_delay(),
            filter,
            from_rate,
            to_rate,
            pending: Vec::new(),
            samples_in: 0,
            samples_out: 0,
        }
    }

    /// The most that the output of a [`Self::live`] resampler lags behind its input.
    pub fn live_lag_ms(&self) -> usize {
        if self.from_rate == self.to_rate { 0 } else { LIVE_LAG_MS }
    }

    pub fn seconds_in(&self) -> f64 {
        self.samples_in as f64 / f64::from(self.from_rate)
    }

    pub fn push(&mut self, samples: &[f32], sink: &mut dyn FnMut(&[f32])) {
        self.samples_in += samples.len() as u64;
        if self.from_rate == self.to_rate {
            self.samples_out = self.samples_in;
            return sink(samples);
        }
        self.pending.extend(samples);
        self.drain(sink);
    }

    pub fn finish(&mut self, sink: &mut dyn FnMut(&[f32])) {
        while self.samples_out < self.expected_out() {
            self.pending.resize(self.chunk, 0.0);
            self.drain(sink);
        }
    }

    fn expected_out(&self) -> u64 {
        (self.samples_in * u64::from(self.to_rate)).div_ceil(u64::from(self.from_rate))
    }

    fn drain(&mut self, sink: &mut dyn FnMut(&[f32])) {
        let length = self.pending.len() / self.chunk * self.chunk;
        for chunk in self.pending[..length].chunks(self.chunk) {
            let input = InterleavedSlice::new(chunk, 1, self.chunk).expect("a whole mono chunk");
            let output = self.filter.process(&input, None).expect("a whole mono chunk").take_data();
            let skipped = self.delay_left.min(output.len());
            let count =
                (output.len() - skipped).min((self.expected_out() - self.samples_out) as usize);
            self.delay_left -= skipped;
            self.samples_out += count as u64;
            sink(&output[skipped..skipped + count]);
        }
        self.pending.drain(..length);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn live_output_is_in_time_and_lags_no_more_than_it_says() {
        let tone = |seconds: f64| (seconds * 400.0 * std::f64::consts::TAU).sin() as f32;
        for hertz in [8000, 11_025, 16_000, 22_050, 24_000, 44_100, 48_000, 96_000, 192_000] {
            let (mut resampler, mut out) =
                (Resampler::live(hertz.try_into().unwrap(), 16_000), Vec::new());
            for index in 0..hertz / 10 {
                let seconds = f64::from(index) / f64::from(hertz);
                resampler.push(&[tone(seconds)], &mut |samples| out.extend_from_slice(samples));
                let lag_ms = 1000.0 * seconds - out.len() as f64 / 16.0;
                assert!(lag_ms <= resampler.live_lag_ms() as f64, "{hertz}: {lag_ms}");
            }
            let errors = (100..out.len()).map(|n| (out[n] - tone(n as f64 / 16e3)).abs());
            // The filter's delay is removed in whole samples, which shifts the tone slightly.
            assert!(errors.fold(0.0, f32::max) < 0.35, "{hertz}");
        }
    }
}
