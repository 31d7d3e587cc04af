//! Writing sound as mono 16-bit WAV.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::Path;

use crate::sound::stream_at;
use crate::{Fault, MediaError, SAMPLE_RATE};

/// What editors and game engines work in.
const COPY_RATE: u32 = 48_000;
/// A last chunk that names the program, by which a later run knows that it may replace the file.
const SIGNATURE: &[u8] = b"LIST\x12\0\0\0INFOISFT\x06\0\0\0alive\0";

/// `samples` are at [`SAMPLE_RATE`].
pub fn write_wav(path: &Path, samples: &[f32]) -> Result<(), MediaError> {
    write(path, SAMPLE_RATE, |sink| {
        sink(samples);
        Ok(())
    })
}

/// Copies any sound on the very clock on which it is heard.
pub fn copy_as_wav(sound: &Path, to: &Path) -> Result<(), MediaError> {
    write(to, COPY_RATE, |sink| stream_at(sound, COPY_RATE, sink).map(drop))?;
    let sign = || {
        let mut file = File::options().write(true).open(to)?;
        let length = file.seek(SeekFrom::End(0))? as usize + SIGNATURE.len();
        file.write_all(SIGNATURE)?;
        file.seek(SeekFrom::Start(4))?;
        file.write_all(&(length as u32 - 8).to_le_bytes())
    };
    sign().map_err(|error: io::Error| Fault::Write(error.to_string()).in_file(to))
}

/// Whether [`copy_as_wav`] wrote it.
pub fn is_a_copy(path: &Path) -> bool {
    let mut end = [0; SIGNATURE.len()];
    let read = File::open(path).and_then(|mut file| {
        file.seek(SeekFrom::End(-(end.len() as i64)))?;
        file.read_exact(&mut end)
    });
    read.is_ok() && end == SIGNATURE
}

fn write(
    path: &Path,
    sample_rate: u32,
    fill: impl FnOnce(&mut dyn FnMut(&[f32])) -> Result<(), MediaError>,
) -> Result<(), MediaError> {
    let unwritten = |error: hound::Error| Fault::Write(error.to_string()).in_file(path);
    let sample_format = hound::SampleFormat::Int;
    let spec = hound::WavSpec { channels: 1, sample_rate, bits_per_sample: 16, sample_format };
    let (mut file, mut written) =
        (hound::WavWriter::create(path, spec).map_err(unwritten)?, Ok(()));
    fill(&mut |samples| {
        if written.is_ok() {
            written =
                samples.iter().try_for_each(|s| file.write_sample((s * 32767.0).round() as i16));
        }
    })?;
    written.and_then(|()| file.finalize()).map_err(unwritten)
}
