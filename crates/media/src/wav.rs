//! Writes audio as mono 16-bit WAV.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::Path;

use crate::audio::stream_at_rate;
use crate::{MediaError, SAMPLE_RATE, write_error};

/// The sample rate that editors and game engines use.
const COPY_RATE: u32 = 48_000;
/// A trailing chunk that marks a WAV file as written by alive, and so as safe to overwrite.
const SIGNATURE: &[u8] = b"LIST\x12\0\0\0INFOISFT\x06\0\0\0alive\0";

/// Writes samples that are at [`SAMPLE_RATE`].
pub fn write_wav(path: &Path, samples: &[f32]) -> Result<(), MediaError> {
    write(path, SAMPLE_RATE, |sink| {
        sink(samples);
        Ok(())
    })
}

/// Converts any audio to WAV, with exactly the timing that [`crate::stream_audio`] gives it.
pub fn copy_as_wav(audio: &Path, out: &Path) -> Result<(), MediaError> {
    write(out, COPY_RATE, |sink| stream_at_rate(audio, COPY_RATE, sink).map(drop))?;
    let add_signature = || {
        let mut file = File::options().write(true).open(out)?;
        let length = file.seek(SeekFrom::End(0))? as usize + SIGNATURE.len();
        file.write_all(SIGNATURE)?;
        file.seek(SeekFrom::Start(4))?;
        file.write_all(&(length as u32 - 8).to_le_bytes())
    };
    add_signature().map_err(|error: io::Error| write_error(out, error))
}

/// Tells whether [`copy_as_wav`] wrote the file.
pub fn is_wav_copy(path: &Path) -> bool {
    let mut end = [0; SIGNATURE.len()];
    let result = File::open(path).and_then(|mut file| {
        file.seek(SeekFrom::End(-(end.len() as i64)))?;
        file.read_exact(&mut end)
    });
    result.is_ok() && end == SIGNATURE
}

fn write(
    path: &Path,
    sample_rate: u32,
    fill: impl FnOnce(&mut dyn FnMut(&[f32])) -> Result<(), MediaError>,
) -> Result<(), MediaError> {
    let to_error = |error: hound::Error| write_error(path, error);
    let sample_format = hound::SampleFormat::Int;
    let spec = hound::WavSpec { channels: 1, sample_rate, bits_per_sample: 16, sample_format };
    let mut file = hound::WavWriter::create(path, spec).map_err(to_error)?;
    let mut result = Ok(());
    fill(&mut |samples| {
        if result.is_ok() {
            result =
                samples.iter().try_for_each(|s| file.write_sample((s * 32767.0).round() as i16));
        }
    })?;
    result.and_then(|()| file.finalize()).map_err(to_error)
}
