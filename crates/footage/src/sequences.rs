//! Imports clips that a `sequences.json` lists (see docs/footage.md). That file gives each clip's
//! start, and frame numbers count from there. A clip may hold only every second or third frame.

use std::path::{Path, PathBuf};

use alive_files::arrays::NpzReader;
use serde::Deserialize;

use crate::cutter::{copy_frames, is_face};
use crate::input::read_text;
use crate::{Cutter, FileErrorKind, FootageError, Progress, Resampler, track_files};

const SEQUENCES: &str = "sequences.json";
/// If a clip holds only every nth frame, the others are interpolated, for n up to this.
const MAX_STRIDE: u32 = 4;

#[derive(Deserialize)]
struct Sequence {
    name: String,
    src_range: [u32; 2],
}

/// Looks for `sequences.json` next to the clips, and then in a `corpus` folder above them.
pub(crate) fn find_sequences(tracks: &Path, recording: &str) -> Option<PathBuf> {
    let default_folder = tracks.join("../../../corpus/chunks").join(recording);
    [tracks.join(SEQUENCES), default_folder.join(SEQUENCES)].into_iter().find(|path| path.is_file())
}

/// Returns each listed clip that exists, with its first frame, in time order.
pub(crate) fn list(tracks: &Path, sequences: &Path) -> Result<Vec<(u32, PathBuf)>, FootageError> {
    let entries: Vec<Sequence> = serde_json::from_str(&read_text(sequences)?)
        .map_err(|cause| FileErrorKind::BadSequences(cause.to_string()).in_file(sequences))?;
    let with_start = |path: PathBuf| {
        let stem = path.file_stem()?;
        let sequence = entries.iter().find(|sequence| *stem == *sequence.name)?;
        Some((sequence.src_range[0], path))
    };
    let mut clips = Vec::from_iter(track_files(tracks)?.into_iter().filter_map(with_start));
    clips.sort();
    if clips.is_empty() {
        let reason = format!("it names none of the clips in {}", tracks.display());
        return Err(FileErrorKind::BadSequences(reason).in_file(sequences));
    }
    Ok(clips)
}

pub(crate) fn convert(
    clips: &[(u32, PathBuf)],
    cutter: &mut Cutter,
    progress: Progress,
) -> Result<(), FootageError> {
    let (rate, mut previous) = (cutter.rate(), None);
    for (done, (start, path)) in clips.iter().enumerate() {
        if let Some((_, other)) = previous.filter(|&(last, _)| last >= *start) {
            let overlap = FileErrorKind::Overlap { other: PathBuf::from(other), frame: *start };
            return Err(overlap.in_file(path));
        }
        let mut file = NpzReader::open(path)?;
        let numbers: Vec<u32> = file.list("frames")?;
        let stride =
            numbers.windows(2).map(|pair| pair[1].abs_diff(pair[0])).fold(MAX_STRIDE, u32::min);
        let mut resampler = Resampler::new(rate, rate.seconds(f64::from(stride) + 0.5));
        copy_frames(file, *start, cutter, |frame, points| {
            previous = Some((frame, path));
            let seconds = rate.seconds(frame);
            if is_face(points) { resampler.push(seconds, points) } else { Vec::new() }
        })?;
        progress(done + 1, clips.len());
    }
    Ok(())
}
