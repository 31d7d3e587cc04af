use rubato::audioadapter_buffers::direct::InterleavedSlice;
use rubato::{Fft, FixedSync, Resampler as _};

const CHUNK: usize = 1024;

/// Takes mono sound to another rate piece by piece, with the filter's delay removed.
pub(crate) struct Resampler {
    filter: Fft<f32>,
    from_rate: u32,
    to_rate: u32,
    waiting: Vec<f32>,
    delay_left: usize,
    taken: u64,
    given: u64,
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
            waiting: Vec::new(),
            delay_left,
            taken: 0,
            given: 0,
        })
    }

    pub fn push(&mut self, samples: &[f32], sink: &mut dyn FnMut(&[f32])) {
        self.taken += samples.len() as u64;
        if self.from_rate == self.to_rate {
            self.given = self.taken;
            return sink(samples);
        }
        self.waiting.extend(samples);
        self.drain(sink);
    }

    /// Flushes the filter, and returns how many samples were given in all.
    pub fn finish(mut self, sink: &mut dyn FnMut(&[f32])) -> u64 {
        while self.given < self.due() {
            self.waiting.resize(CHUNK, 0.0);
            self.drain(sink);
        }
        self.given
    }

    fn due(&self) -> u64 {
        (self.taken * u64::from(self.to_rate)).div_ceil(u64::from(self.from_rate))
    }

    fn drain(&mut self, sink: &mut dyn FnMut(&[f32])) {
        let whole = self.waiting.len() / CHUNK * CHUNK;
        for chunk in self.waiting[..whole].chunks(CHUNK) {
            let input = InterleavedSlice::new(chunk, 1, CHUNK).expect("a whole mono chunk");
            let output = self.filter.process(&input, None).expect("a whole mono chunk").take_data();
            let skipped = self.delay_left.min(output.len());
            let kept = (output.len() - skipped).min((self.due() - self.given) as usize);
            self.delay_left -= skipped;
            self.given += kept as u64;
            sink(&output[skipped..skipped + kept]);
        }
        self.waiting.drain(..whole);
    }
}
