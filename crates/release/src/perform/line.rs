//! Lines of dialogue, and finding them in a folder.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use alive_files::{files_under, has_extension, hashes, is_same_file};
use alive_media::{has_video_extension, is_our_mp4, is_wav_copy};

use crate::{ReleaseError, Result};

const AUDIO_EXTENSIONS: &str = "wav w64 flac mp3 mp2 ogg oga opus m4a m4b aac ac3 aif aifc aiff au amr \
    caf mka weba wma wv";

/// One line of dialogue: an audio file, and where its animation is written.
#[derive(Clone, Debug)]
pub struct Line {
    pub audio: PathBuf,
    pub out: PathBuf,
    /// This is added to the seed of the idle motion, so that lines in a folder do not blink alike.
    pub seed_offset: u32,
}

impl Line {
    pub fn new(audio: PathBuf, out: PathBuf) -> Self {
        Self { audio, out, seed_offset: 0 }
    }

    /// Makes a line for each audio file under `folder`, in natural order (`c9` before `c10`).
    /// `out` gets the same sub-folders.
    pub fn for_folder(folder: &Path, out: &Path, extension: &str) -> Result<Vec<Self>> {
        // The names are in lower case, because some file systems ignore case.
        let (mut lines, mut sources) = (Vec::new(), BTreeMap::<String, PathBuf>::new());
        for audio in audio_files(folder, out)? {
            let name = audio.strip_prefix(folder).unwrap_or(&audio).with_extension(extension);
            if let Some(other) =
                sources.insert(name.to_string_lossy().to_lowercase(), audio.clone())
            {
                return Err(ReleaseError::SameOutput { path: audio, other });
            }
            // The seed follows the name alone, so adding a line changes no other line.
            let stem = name.with_extension("").to_string_lossy().replace('\\', "/");
            let seed_offset = u32::from_str_radix(&hashes::hash_value(&stem)[..8], 16);
            lines.push(Self {
                audio,
                out: out.join(name),
                seed_offset: seed_offset.expect("hex digits"),
            });
        }
        if lines.is_empty() {
            return Err(ReleaseError::NoAudioFiles { path: folder.into() });
        }
        Ok(lines)
    }
}

/// Leaves out hidden files, and what earlier runs wrote.
fn audio_files(folder: &Path, out: &Path) -> Result<Vec<PathBuf>> {
    let mut files = files_under(folder, |path| is_same_file(path, out))?;
    files.retain(|path| has_audio_extension(path) && !is_our_mp4(path));
    let (copies, mut files): (Vec<_>, Vec<_>) =
        files.into_iter().partition(|path| is_wav_copy(path));
    let stems = Vec::from_iter(files.iter().map(|path| path.with_extension("")));
    files.extend(copies.into_iter().filter(|copy| {
        let stem = copy.with_extension("");
        !stems.contains(&stem) && !stems.contains(&stem.with_extension(""))
    }));
    files.sort_by(|a, b| natord::compare_ignore_case(&a.to_string_lossy(), &b.to_string_lossy()));
    Ok(files)
}

pub fn has_audio_extension(path: &Path) -> bool {
    has_video_extension(path)
        || AUDIO_EXTENSIONS.split(' ').any(|extension| has_extension(path, extension))
}
