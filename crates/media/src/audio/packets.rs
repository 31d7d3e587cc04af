//! Decodes a track's packets, and keeps their samples at the times that the file gives.

use symphonia::core::codecs::audio::AudioDecoder;
use symphonia::core::codecs::audio::well_known::{CODEC_ID_AAC, CODEC_ID_ALAC};
use symphonia::core::errors::Error;
use symphonia::core::packet::Packet;

use super::limits::MAX_TIMING_ERROR_SECONDS;
use super::output::{Output, Shift};
use crate::MediaErrorKind::{self, Damaged};
use crate::resample::Resampler;

/// Editing a file can leave a packet or two that cannot be decoded.
const MAX_UNREADABLE_SECONDS: f64 = 0.15;

pub(super) enum Failure {
    /// Nothing has been output, so another decoder may try.
    Unsupported(String),
    Refused(MediaErrorKind),
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Unsupported(match error {
            Error::Unsupported(what) => what.into(),
            error => error.to_string(),
        })
    }
}

/// How the first decoded sample stands to the video's first frame.
pub(super) struct Start {
    pub delay_seconds: f64,
    /// The length of the encoder's priming, if the file states it.
    pub skip_seconds: Option<f64>,
    pub usual_priming: u32,
}

pub(super) struct PacketDecoder {
    decoder: Box<dyn AudioDecoder>,
    start: Start,
    /// The source's sample rate and its resampler, once a packet has been decoded.
    source: Option<(u32, Resampler)>,
    shift: Shift,
    /// The last packet's timestamp, and the time at which its samples end.
    last: Option<(f64, f64)>,
    unreadable_seconds: f64,
    interleaved: Vec<f32>,
    mono: Vec<f32>,
}

impl PacketDecoder {
    pub fn new(decoder: Box<dyn AudioDecoder>, start: Start) -> Self {
        let (shift, interleaved, mono) = Default::default();
        Self {
            decoder,
            start,
            source: None,
            shift,
            last: None,
            unreadable_seconds: 0.0,
            interleaved,
            mono,
        }
    }

    /// Returns how long after the end of the last packet a packet at `seconds` begins.
    pub fn lateness(&self, seconds: f64) -> f64 {
        // Packets that are stored together can share one timestamp.
        self.last.filter(|&(stamp, _)| stamp != seconds).map_or(0.0, |(_, end)| seconds - end)
    }

    pub fn failure(&self, error: Error, output: &Output) -> Failure {
        match self.source {
            None => error.into(),
            Some(_) => Failure::Refused(Damaged { seconds: output.seconds() }),
        }
    }

    /// `seconds` is the packet's timestamp, if the container's timestamps can have holes.
    pub fn decode(
        &mut self,
        packet: &Packet,
        seconds: Option<f64>,
        output: &mut Output,
    ) -> Result<(), Failure> {
        let is_read = match self.read(packet, output) {
            Ok(()) => true,
            // The previous packet's length stands in for this one's, to keep sync.
            Err(Error::DecodeError(_)) if self.source.is_some() => false,
            Err(error) => return Err(self.failure(error, output)),
        };
        let lateness = seconds.map_or(0.0, |seconds| self.lateness(seconds));
        let Some((rate, resampler)) = &mut self.source else { return Ok(()) };
        let length = self.mono.len() as f64 / f64::from(*rate);
        if is_read {
            self.unreadable_seconds = 0.0;
        } else if self.unreadable_seconds + length > MAX_UNREADABLE_SECONDS {
            let seconds = (output.seconds() - self.unreadable_seconds).max(0.0);
            return Err(Failure::Refused(Damaged { seconds }));
        } else {
            self.unreadable_seconds += length;
            self.mono.fill(0.0);
        }
        if let Some(seconds) = seconds.filter(|_| length > 0.0) {
            let jump = if lateness.abs() > MAX_TIMING_ERROR_SECONDS { lateness } else { 0.0 };
            self.shift.delay(jump, *rate);
            self.last = Some((seconds, self.last.map_or(seconds, |(_, end)| end + jump) + length));
        }
        self.shift
            .apply(&self.mono, |chunk| resampler.push(chunk, &mut |chunk| output.push(chunk)));
        Ok(())
    }

    fn read(&mut self, packet: &Packet, output: &mut Output) -> Result<(), Error> {
        // These codecs would decode zeroed bytes as silence, which no encoder writes that way.
        let is_compressed =
            [CODEC_ID_AAC, CODEC_ID_ALAC].contains(&self.decoder.codec_params().codec);
        if is_compressed && packet.data.iter().all(|&byte| byte == 0) {
            return Err(Error::DecodeError("a packet is all zeros"));
        }
        let decoded = self.decoder.decode(packet)?;
        if self.source.is_none() {
            let (rate, Start { delay_seconds, skip_seconds, usual_priming }) =
                (decoded.spec().rate(), &self.start);
            let resampler =
                Resampler::new(rate, output.rate).ok_or(Error::Unsupported("its sample rate"))?;
            self.shift.delay(*delay_seconds, rate);
            self.shift
                .delay(-skip_seconds.unwrap_or(f64::from(*usual_priming) / f64::from(rate)), rate);
            self.source = Some((rate, resampler));
        }
        decoded.copy_to_vec_interleaved(&mut self.interleaved);
        output.mixer.mix(&self.interleaved, decoded.num_planes().max(1), &mut self.mono);
        Ok(())
    }

    pub fn finish(self, output: &mut Output) -> Result<(), Failure> {
        let (_, mut resampler) = self.source.ok_or(Error::Unsupported("it is empty"))?;
        resampler.finish(&mut |chunk| output.push(chunk));
        Ok(())
    }
}
