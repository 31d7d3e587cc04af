//! Writes the audio and the import script that go beside an export, without replacing a user's files.

use std::path::{Path, PathBuf};

use alive_files::{FileError, disk, hashes, is_same_file, read_start};
use alive_media::{copy_as_wav, is_wav_copy};

use crate::Result;
use crate::perform::existing::exported_sound;
use crate::perform::line::Line;
use crate::perform::output::write_media;

const STAMP: &str = "# alive leaves this script alone once it is edited. As written: ";

/// Writes a WAV copy of the audio beside the export, unless the input is already that file.
pub(super) fn write_wav(line: &Line) -> Result<PathBuf> {
    let numbered = (2..).map(|number| format!("sound{number}.wav"));
    let names = ["wav", "sound.wav"].map(String::from).into_iter().chain(numbered);
    for path in names.map(|name| line.out.with_extension(name)) {
        if is_same_file(&path, &line.audio) {
            if read_start(&path)?.starts_with(b"RIFF") {
                return Ok(path);
            }
        } else if !path.exists() || (is_wav_copy(&path) && !is_another_exports(&path, line)?) {
            write_media(&path, |to| copy_as_wav(&line.audio, to))?;
            return Ok(path);
        }
    }
    unreachable!("numbers do not run out")
}

/// Whether an export in another format uses this WAV, and it holds other audio.
fn is_another_exports(wav: &Path, line: &Line) -> Result<bool> {
    let others = ["glb", "vrm", "json"].map(|extension| line.out.with_extension(extension));
    let uses_it = |export: &PathBuf| {
        *export != line.out && exported_sound(export).is_some_and(|name| wav.ends_with(name))
    };
    if !others.iter().any(uses_it) {
        return Ok(false);
    }
    Ok(wav_bytes(line)? != std::fs::read(wav).map_err(FileError::io(wav))?)
}

pub(super) fn wav_bytes(line: &Line) -> Result<Vec<u8>> {
    let copy = disk::temp_path(&line.out, "wav");
    let bytes = write_media(&copy, |to| copy_as_wav(&line.audio, to))
        .and_then(|()| Ok(std::fs::read(&copy).map_err(FileError::io(&line.out))?));
    disk::remove(&copy)?;
    bytes
}

/// Writes the script and returns true, unless a file that alive did not write that way is there.
pub(super) fn write_script(path: &Path, script: &str) -> Result<bool> {
    let stamped = |script: &str| format!("{script}{STAMP}{:.16}\n", hashes::hash_value(&script));
    let is_unedited = |text: String| {
        text == script || text.rsplit_once(STAMP).is_some_and(|(body, _)| stamped(body) == text)
    };
    if path.exists() && !disk::read_text(path).is_ok_and(is_unedited) {
        return Ok(false);
    }
    disk::write(path, stamped(script).as_bytes())?;
    Ok(true)
}
