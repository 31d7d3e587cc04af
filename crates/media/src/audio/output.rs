//! Passes decoded samples on, and checks them as they go by.

use super::limits::MAX_SECONDS;
use crate::MediaErrorKind::{self, ChannelsCancel, NoAudio, NotFinite, TooLong};
use crate::mix::Mixer;

/// A track that never gets louder than this, which is 60 dB below full scale, counts as empty.
const AUDIBLE: f32 = 1e-3;

type Sink<'a> = &'a mut dyn FnMut(&[f32]);

pub(super) struct Output<'a> {
    /// With no sink, decoding stops at the first audible sample.
    sink: Option<Sink<'a>>,
    pub rate: u32,
    pub mixer: Mixer,
    pub samples: usize,
    pub is_audible: bool,
    all_finite: bool,
}

impl<'a> Output<'a> {
    pub fn new(rate: u32, sink: Option<Sink<'a>>) -> Self {
        Self {
            sink,
            rate,
            mixer: Mixer::default(),
            samples: 0,
            is_audible: false,
            all_finite: true,
        }
    }

    pub fn push(&mut self, chunk: &[f32]) {
        self.samples += chunk.len();
        self.all_finite &= chunk.iter().all(|sample| sample.is_finite());
        self.is_audible = self.is_audible || chunk.iter().any(|sample| sample.abs() > AUDIBLE);
        self.sink.iter_mut().for_each(|sink| sink(chunk));
    }

    pub fn seconds(&self) -> f64 {
        self.samples as f64 / f64::from(self.rate)
    }

    pub fn has_enough(&self) -> bool {
        self.seconds() > MAX_SECONDS || (self.sink.is_none() && self.is_audible)
    }

    pub fn error(&self) -> Option<MediaErrorKind> {
        let checks = [
            (self.samples == 0, NoAudio("it is empty".into())),
            (self.seconds() > MAX_SECONDS, TooLong),
            (!self.all_finite, NotFinite),
            (self.mixer.cancels(), ChannelsCancel),
        ];
        checks.into_iter().find_map(|(applies, kind)| applies.then_some(kind))
    }
}

/// Moves audio in time, by inserting silence or by dropping samples.
#[derive(Default)]
pub(super) struct Shift {
    silence: usize,
    skip: usize,
}

impl Shift {
    /// Makes the coming samples later by `seconds`, or earlier if that is negative.
    pub fn delay(&mut self, seconds: f64, rate: u32) {
        let samples = (seconds.abs().min(MAX_SECONDS + 1.0) * f64::from(rate)).round() as usize;
        *(if seconds > 0.0 { &mut self.silence } else { &mut self.skip }) += samples;
    }

    pub fn apply(&mut self, chunk: &[f32], mut sink: impl FnMut(&[f32])) {
        while self.silence > 0 {
            let zeros = vec![0.0; self.silence.min(1 << 16)];
            self.silence -= zeros.len();
            sink(&zeros);
        }
        let skipped = chunk.len().min(self.skip);
        self.skip -= skipped;
        sink(&chunk[skipped..]);
    }
}
