use rubato::audioadapter_buffers::direct::InterleavedSlice;
use rubato::{Fft, FixedSync, Resampler as _};

const CHUNK: usize = 1024;

/// Resamples a stream of mono audio, and removes the filter's delay.
pub(crate) struct Resampler {
    filter: Fft<f32>,
    from_rate: u32,
    to_rate: u32,
    pending: Vec<f32>,
    delay_left: usize,
    samples_in: u64,
    samples_out: u64,
}

impl Resampler {
    pub fn new(from_rate: u32, to_rate: u32) -> Option<Self> {
        if !(1_000..=768_000).contains(&from_rate) {
            return None;
        }
        let filter =
            Fft::new(from_rate as usize, to_rate as usize, CHUNK, 1, FixedSync::Input).ok()?;
        let delay_left = filter.output_delay();
        Some(Self {
            filter,
            from_rate,
            to_rate,
            pending: Vec::new(),
            delay_left,
            samples_in: 0,
            samples_out: 0,
        })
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

    pub fn finish(mut self, sink: &mut dyn FnMut(&[f32])) {
        while self.samples_out < self.expected_out() {
            self.pending.resize(CHUNK, 0.0);
            self.drain(sink);
        }
    }

    fn expected_out(&self) -> u64 {
        (self.samples_in * u64::from(self.to_rate)).div_ceil(u64::from(self.from_rate))
    }

    fn drain(&mut self, sink: &mut dyn FnMut(&[f32])) {
        let length = self.pending.len() / CHUNK * CHUNK;
        for chunk in self.pending[..length].chunks(CHUNK) {
            let input = InterleavedSlice::new(chunk, 1, CHUNK).expect("a whole mono chunk");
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
