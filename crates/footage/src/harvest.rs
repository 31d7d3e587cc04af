//! The Python system's clips. Each counts its frames from its own start, and may keep only every
//! second or third; `sequences.json` says where it starts in the recording.

use std::path::{Path, PathBuf};

use alive_files::arrays::NpzReader;
use serde::Deserialize;

use crate::cutter::is_a_face;
use crate::source::copy_frames;
use crate::{Cutter, EvenClock, Fault, FootageError, Progress, read_text, track_files};

pub(crate) const SEQUENCES: &str = "sequences.json";
/// Frames that a stride left out are filled in, up to this far apart.
const MAX_STRIDE: u32 = 4;

#[derive(Deserialize)]
struct Sequence {
    name: String,
    src_range: [u32; 2],
}

/// Beside the clips, or where that system keeps it for the video of this name.
pub(crate) fn find_sequences(tracks: &Path, recording: &str) -> Option<PathBuf> {
    let usual = tracks.join("../../../corpus/chunks").join(recording);
    [tracks.join(SEQUENCES), usual.join(SEQUENCES)].into_iter().find(|path| path.is_file())
}

/// Each listed clip that was harvested, with its first frame, in time order.
pub(crate) fn listed(tracks: &Path, sequences: &Path) -> Result<Vec<(u32, PathBuf)>, FootageError> {
    let listed: Vec<Sequence> = serde_json::from_str(&read_text(sequences)?)
        .map_err(|cause| Fault::BadSequences(cause.to_string()).in_file(sequences))?;
    let place = |path: PathBuf| {
        let own =
            listed.iter().find(|own| path.file_stem().is_some_and(|stem| *stem == *own.name))?;
        Some((own.src_range[0], path))
    };
    let mut clips = Vec::from_iter(track_files(tracks)?.into_iter().filter_map(place));
    clips.sort();
    if clips.is_empty() {
        let why = format!("it names none of the clips in {}", tracks.display());
        return Err(Fault::BadSequences(why).in_file(sequences));
    }
    Ok(clips)
}

pub(crate) fn convert(
    clips: &[(u32, PathBuf)],
    cutter: &mut Cutter,
    progress: Progress,
) -> Result<(), FootageError> {
    let (rate, mut before) = (cutter.rate(), None);
    for (done, (start, path)) in clips.iter().enumerate() {
        if let Some((_, other)) = before.filter(|&(last, _)| last >= *start) {
            return Err(Fault::Overlap { other: PathBuf::from(other), frame: *start }.in_file(path));
        }
        let mut file = NpzReader::open(path)?;
        let numbers: Vec<u32> = file.list("frames")?;
        let stride =
            numbers.windows(2).map(|pair| pair[1].abs_diff(pair[0])).fold(MAX_STRIDE, u32::min);
        let mut clock = EvenClock::new(rate, rate.seconds(f64::from(stride) + 0.5));
        copy_frames(file, *start, cutter, |frame, points| {
            before = Some((frame, path));
            if is_a_face(points) {
                clock.frames_to(rate.seconds(frame), points)
            } else {
                Vec::new()
            }
        })?;
        progress(done + 1, clips.len());
    }
    Ok(())
}
