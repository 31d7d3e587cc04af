//! Decodes 16-bit little-endian samples that arrive in chunks of any length.
//!
//! Recorders and speech programs often put a WAV header first, so one is read if it is there.

use crate::PcmRate;

const RIFF_BYTES: usize = 12;
const MAX_FORMAT_BYTES: u64 = 64;
const INTEGER_TAG: u16 = 1;
/// With this tag, the true one comes later in the `fmt ` chunk.
const EXTENSIBLE_TAG: u16 = 0xfffe;
/// A program that writes to a pipe cannot know the length, and states zero or at least this.
const UNKNOWN_LENGTH: u64 = 0x7f00_0000;
const OTHER_FORMATS: [(&[u8], &str); 4] =
    [(b"ID3", "MP3"), (b"OggS", "Ogg"), (b"fLaC", "FLAC"), (b"\x1aE\xdf\xa3", "WebM")];

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum PcmError {
    #[error(
        "is {0}, not raw 16-bit samples. Convert it on the way, with `ffmpeg -i - -f s16le -ac 1 -ar RATE -`"
    )]
    OtherFormat(&'static str),
    #[error("changes its sample rate from {0} to {1} Hz. Keep to one rate")]
    RateChanged(u32, u32),
}

#[derive(Clone, Copy)]
enum Expecting {
    Start,
    Chunk,
    Skipped { bytes: u64 },
    Samples { bytes: u64 },
}

pub struct PcmDecoder {
    pending: Vec<u8>,
    expecting: Expecting,
    channels: usize,
    header_rate: Option<PcmRate>,
}

pub fn starts_like_a_file(bytes: &[u8]) -> bool {
    bytes.starts_with(b"RIFF") || OTHER_FORMATS.iter().any(|(magic, _)| bytes.starts_with(magic))
}

/// Whether these bytes are a WAV file's first, or would be if more came.
fn may_start_wav(bytes: &[u8]) -> bool {
    bytes.iter().zip(b"RIFF????WAVE").all(|(byte, wanted)| byte == wanted || *wanted == b'?')
}

impl Default for PcmDecoder {
    fn default() -> Self {
        Self { pending: Vec::new(), expecting: Expecting::Start, channels: 1, header_rate: None }
    }
}

impl PcmDecoder {
    /// The rate in the WAV header, if there was one. It is known before the first sample.
    pub fn header_rate(&self) -> Option<PcmRate> {
        self.header_rate
    }

    /// Whether the bytes so far end part of the way through a sample.
    pub fn is_mid_sample(&self) -> bool {
        !self.pending.len().is_multiple_of(2)
    }

    /// Returns the mono samples that these bytes complete.
    pub fn push(&mut self, bytes: &[u8]) -> Result<Vec<f32>, PcmError> {
        let (mut pending, mut samples, mut used) = (std::mem::take(&mut self.pending), vec![], 0);
        pending.extend(bytes);
        while let Some(count) = self.read(&pending[used..], &mut samples)? {
            used += count;
        }
        self.pending = pending.split_off(used);
        Ok(samples)
    }

    /// Returns how many bytes it used, or `None` if it needs more.
    fn read(&mut self, bytes: &[u8], samples: &mut Vec<f32>) -> Result<Option<usize>, PcmError> {
        let is_wav = self.header_rate.is_some();
        let (used, next) = match self.expecting {
            Expecting::Start if bytes.len() < 4 => return Ok(None),
            Expecting::Start if bytes.starts_with(b"RIFF") => (0, Expecting::Chunk),
            Expecting::Start => match OTHER_FORMATS.iter().find(|(m, _)| bytes.starts_with(m)) {
                Some((_, name)) => return Err(PcmError::OtherFormat(name)),
                None => (0, Expecting::Samples { bytes: u64::MAX }),
            },
            Expecting::Chunk => match self.read_chunk_header(bytes)? {
                Some(step) => step,
                None => return Ok(None),
            },
            Expecting::Skipped { bytes: 0 } => (0, Expecting::Chunk),
            Expecting::Skipped { .. } if bytes.is_empty() => return Ok(None),
            Expecting::Skipped { bytes: left } => {
                let count = left.min(bytes.len() as u64);
                (count as usize, Expecting::Skipped { bytes: left - count })
            }
            Expecting::Samples { bytes: left } if left < 2 * self.channels as u64 => {
                (0, Expecting::Skipped { bytes: left.next_multiple_of(2) })
            }
            Expecting::Samples { .. } if bytes.len() < 2 * self.channels => return Ok(None),
            // A file of unknown length ends where the next one starts.
            Expecting::Samples { .. } if is_wav && may_start_wav(bytes) => match bytes.len() {
                ..RIFF_BYTES => return Ok(None),
                _ => (0, Expecting::Chunk),
            },
            Expecting::Samples { bytes: left } => {
                let mut starts = (0..bytes.len()).step_by(2 * self.channels).filter(|_| is_wav);
                let bytes =
                    &bytes[..starts.find(|&at| may_start_wav(&bytes[at..])).unwrap_or(bytes.len())];
                let frames =
                    bytes[..left.min(bytes.len() as u64) as usize].chunks_exact(2 * self.channels);
                let count = frames.len() * 2 * self.channels;
                samples.extend(frames.map(|frame| {
                    let values =
                        frame.as_chunks().0.iter().map(|&raw| f32::from(i16::from_le_bytes(raw)));
                    values.sum::<f32>() / (32_768.0 * self.channels as f32)
                }));
                (count, Expecting::Samples { bytes: left - count as u64 })
            }
        };
        self.expecting = next;
        Ok(Some(used))
    }

    /// Another file may follow the first, as when a program writes one for each sentence.
    fn read_chunk_header(&mut self, bytes: &[u8]) -> Result<Option<(usize, Expecting)>, PcmError> {
        let Some((&[name @ .., a, b, c, d], body)) = bytes.split_first_chunk::<8>() else {
            return Ok(None);
        };
        let size = u64::from(u32::from_le_bytes([a, b, c, d]));
        let next = match &name {
            b"RIFF" => Expecting::Skipped { bytes: RIFF_BYTES as u64 - 8 },
            b"data" if size == 0 || size >= UNKNOWN_LENGTH => {
                Expecting::Samples { bytes: u64::MAX }
            }
            b"data" => Expecting::Samples { bytes: size },
            b"fmt " => {
                let Some(format) = body.get(..size.min(MAX_FORMAT_BYTES) as usize) else {
                    return Ok(None);
                };
                self.read_format(format)?;
                Expecting::Skipped { bytes: size.next_multiple_of(2) }
            }
            _ if name.iter().all(|&byte| byte == b' ' || byte.is_ascii_alphanumeric()) => {
                Expecting::Skipped { bytes: size.next_multiple_of(2) }
            }
            // Some programs state the length of their first chunk of sound, and send more.
            _ => return Ok(Some((0, Expecting::Samples { bytes: u64::MAX }))),
        };
        Ok(Some((8, next)))
    }

    fn read_format(&mut self, format: &[u8]) -> Result<(), PcmError> {
        let word =
            |index: usize| format.as_chunks().0.get(index).map_or(0, |&w| u16::from_le_bytes(w));
        let tag = if word(0) == EXTENSIBLE_TAG { word(12) } else { word(0) };
        let (channels, bits) = (word(1), word(7));
        let rate = PcmRate::try_from(u32::from(word(2)) | u32::from(word(3)) << 16).ok();
        let rate = rate
            .filter(|_| tag == INTEGER_TAG && bits == 16 && channels > 0)
            .ok_or(PcmError::OtherFormat("a WAV file of another kind"))?;
        self.channels = channels.into();
        match self.header_rate.replace(rate) {
            Some(old) if old != rate => Err(PcmError::RateChanged(old.hertz(), rate.hertz())),
            _ => Ok(()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const RAW: &[u8] = &[0, 0x40, 0, 0xc0, 0, 0x20, 0, 0x20];

    fn wav(hertz: u32, [channels, bits]: [u8; 2], length: u32) -> Vec<u8> {
        let format = [&[1, 0, channels, 0][..], &hertz.to_le_bytes(), &[0; 6], &[bits, 0]].concat();
        let start = b"RIFF\0\0\0\0WAVEfmt \x10\0\0\0";
        [&start[..], &format, b"LIST\x03\0\0\0abc\0data", &length.to_le_bytes(), RAW].concat()
    }

    #[test]
    fn any_chunking_gives_the_same_samples_or_the_same_refusal() {
        let (mono, samples) = (wav(24_000, [1, 16], 8), vec![0.5, -0.5, 0.25, 0.25]);
        let cases = [
            (RAW.to_vec(), Ok((samples.clone(), None))),
            ([RAW, &[7]].concat(), Ok((samples.clone(), None))),
            ([&mono[..], b"id3 \x02\0\0\0ab"].concat(), Ok((samples.clone(), Some(24_000)))),
            (wav(8000, [1, 16], u32::MAX), Ok((samples.clone(), Some(8000)))),
            (wav(8000, [1, 16], 0), Ok((samples.clone(), Some(8000)))),
            (wav(8000, [2, 16], 8), Ok((vec![0.0, 0.25], Some(8000)))),
            (wav(8000, [1, 16], u32::MAX).repeat(2), Ok((samples.repeat(2), Some(8000)))),
            (mono.repeat(2), Ok((samples.repeat(2), Some(24_000)))),
            ([&mono[..], RAW].concat(), Ok((samples.repeat(2), Some(24_000)))),
            ([mono, wav(8000, [1, 16], 8)].concat(), Err(PcmError::RateChanged(24_000, 8000))),
            (wav(8000, [1, 24], 8), Err(PcmError::OtherFormat("a WAV file of another kind"))),
            (b"OggS\0\0".to_vec(), Err(PcmError::OtherFormat("Ogg"))),
        ];
        for (bytes, expected) in cases {
            for size in [1, 3, 1000] {
                let mut decoder = PcmDecoder::default();
                let parts: Result<Vec<_>, _> =
                    bytes.chunks(size).map(|chunk| decoder.push(chunk)).collect();
                let actual =
                    parts.map(|parts| (parts.concat(), decoder.header_rate().map(PcmRate::hertz)));
                assert_eq!(actual, expected, "{bytes:?} in chunks of {size}");
            }
        }
    }
}
