//! Lists a recording's clips and their frames, without reading their points.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use alive_files::arrays::{NpzReader, read_npy};
use alive_files::has_extension;
use alive_math::Triangle;
use rayon::prelude::*;

use crate::input::{check_size, files_in};
use crate::{Clip, FileErrorKind, FootageError};

/// The start frame of each file that has no `frames` array. The key is its name or its stem.
pub type FirstFrames = BTreeMap<String, u32>;

/// Returns the clip files in a folder in name order, or the one file that `tracks` names.
pub fn track_files(tracks: &Path) -> Result<Vec<PathBuf>, FootageError> {
    let open_error = |error| FileErrorKind::Open(error).in_file(tracks);
    if !tracks.metadata().map_err(open_error)?.is_dir() {
        return Ok(vec![tracks.into()]);
    }
    let files = files_in(tracks, "npz")?;
    if files.is_empty() { Err(FileErrorKind::NoClips.in_file(tracks)) } else { Ok(files) }
}

/// Returns a recording's clips in time order. Clips that overlap are refused.
pub fn list_clips(tracks: &Path, first_frames: &FirstFrames) -> Result<Vec<Clip>, FootageError> {
    let files = track_files(tracks)?;
    let list = |path: &PathBuf| clips_in(path, start_frame(path, first_frames, files.len()));
    // The errors are collected in order, so that the same one is always reported.
    let lists: Vec<_> = files.par_iter().map(list).collect();
    let clips = lists.into_iter().collect::<Result<Vec<_>, _>>()?.concat();
    in_time_order(clips)
}

/// A recording's only file starts at frame 0, unless the profile says otherwise.
pub(crate) fn start_frame(path: &Path, first_frames: &FirstFrames, files: usize) -> Option<u32> {
    let mut names = [path.file_stem(), path.file_name()].into_iter().flatten();
    names.find_map(|name| first_frames.get(name.to_str()?).copied()).or((files == 1).then_some(0))
}

pub(crate) fn no_start_error(path: &Path) -> FootageError {
    FileErrorKind::NoFirstFrame(path.file_stem().unwrap_or_default().to_string_lossy().into())
        .in_file(path)
}

pub(crate) fn in_time_order(mut clips: Vec<Clip>) -> Result<Vec<Clip>, FootageError> {
    clips.sort_by_key(|clip| clip.frames.start);
    match clips.windows(2).find(|pair| pair[1].frames.start < pair[0].frames.end) {
        Some([earlier, later]) => {
            let overlap =
                FileErrorKind::Overlap { other: earlier.path.clone(), frame: later.frames.start };
            Err(overlap.in_file(&later.path))
        }
        _ => Ok(clips),
    }
}

fn clips_in(path: &Path, first_frame: Option<u32>) -> Result<Vec<Clip>, FootageError> {
    let mut file = NpzReader::open(path)?;
    let sizes = file.sizes("verts", &[None, None, Some(3)])?;
    let (rows, points) = (sizes[0], sizes[1]);
    check_size(path, rows, points)?;
    let clip = |first_row: usize, start: u32, length: usize| {
        let end = u32::try_from(length).ok().and_then(|length| start.checked_add(length));
        let end = end.ok_or_else(|| FileErrorKind::FramesOutOfOrder.in_file(path))?;
        Ok(Clip { first_row, ..Clip::new(path.into(), start..end, points) })
    };
    let Some(numbers) = frame_numbers(&mut file, rows)? else {
        return Ok(vec![clip(0, first_frame.ok_or_else(|| no_start_error(path))?, rows)?]);
    };
    let mut row = 0;
    let runs = numbers.chunk_by(|a, b| a + 1 == *b).map(|run| {
        row += run.len();
        clip(row - run.len(), run[0], run.len())
    });
    runs.collect()
}

pub(crate) fn frame_numbers(
    file: &mut NpzReader,
    rows: usize,
) -> Result<Option<Vec<u32>>, FootageError> {
    match file.has("frames").then(|| file.flat::<u32>("frames", &[Some(rows)])).transpose()? {
        Some(numbers) if !numbers.is_sorted_by(|a, b| a < b) => {
            Err(FileErrorKind::FramesOutOfOrder.in_file(file.path()))
        }
        numbers => Ok(numbers),
    }
}

/// Refuses the first clip whose point count differs from the most common count.
pub fn check_point_counts(clips: &[&Clip]) -> Result<(), FootageError> {
    let mut counts = BTreeMap::<usize, usize>::new();
    for clip in clips {
        *counts.entry(clip.points).or_default() += 1;
    }
    let usual = clips.iter().rev().max_by_key(|clip| counts[&clip.points]);
    let Some(usual) = usual else { return Ok(()) };
    let Some(odd) = clips.iter().find(|clip| clip.points != usual.points) else { return Ok(()) };
    let (found, expected, other) = (odd.points, usual.points, usual.path.clone());
    Err(FileErrorKind::PointCount { found, expected, other }.in_file(&odd.path))
}

/// Reads the tracked mesh's triangles from `faces_file`, or else from the clip's `faces`.
pub fn read_faces(
    faces_file: Option<&Path>,
    clip: &Clip,
) -> Result<Option<Vec<Triangle>>, FootageError> {
    let path = faces_file.unwrap_or(&clip.path);
    let is_archive = has_extension(path, "npz");
    let faces: Vec<Triangle> = if faces_file.is_some() && !is_archive {
        read_npy(path, &[None, Some(3)])?.into_raw_vec_and_offset().0.as_chunks().0.to_vec()
    } else {
        let mut file = NpzReader::open(path)?;
        if faces_file.is_none() && !file.has("faces") {
            return Ok(None);
        }
        file.triples("faces")?
    };
    if faces.is_empty() || faces.as_flattened().iter().any(|&point| point as usize >= clip.points) {
        return Err(FileErrorKind::BadFaces(clip.points).in_file(path));
    }
    Ok(Some(faces))
}

#[cfg(test)]
mod tests {
    use alive_files::arrays::NpzWriter;

    use super::*;

    /// Row `r` of each file has its first point at x = `r + 1`.
    fn list(
        files: &[(&str, usize, Option<&[u32]>)],
        first: &[(&str, u32)],
    ) -> Result<Vec<(u32, u32, f32)>, String> {
        let folder = tempfile::tempdir().unwrap();
        for &(name, rows, frames) in files {
            let mut file = NpzWriter::create(&folder.path().join(name)).unwrap();
            let values = (0..rows).flat_map(|row| [row as f32 + 1.0, 0.0, 0.0, 0.0, 0.0, 0.0]);
            file.array("verts", &[rows, 2, 3], values).unwrap();
            frames.inspect(|frames| file.list("frames", frames).unwrap());
            file.finish().unwrap();
        }
        let first = first.iter().map(|&(name, frame)| (name.into(), frame)).collect();
        let clips = list_clips(folder.path(), &first).map_err(|error| error.to_string())?;
        let first_x = |clip: &Clip| clip.read().unwrap().frames[0][0].x;
        Ok(clips.iter().map(|c| (c.frames.start, c.frames.end, first_x(c))).collect())
    }

    #[test]
    fn clips_are_placed_by_their_frames_or_by_the_profile() {
        let gap = list(&[("a.npz", 4, Some(&[7, 8, 20, 21])), ("._a.npz", 1, None)], &[]);
        assert_eq!(gap, Ok(vec![(7, 9, 1.0), (20, 22, 3.0)]));
        assert_eq!(list(&[("a.npz", 3, None)], &[]), Ok(vec![(0, 3, 1.0)]));
        let stated = list(&[("a.npz", 3, None), ("b.npz", 2, None)], &[("a", 50), ("b.npz", 10)]);
        assert_eq!(stated, Ok(vec![(10, 12, 1.0), (50, 53, 1.0)]));
    }

    #[test]
    fn clips_without_a_clear_position_are_refused() {
        let unplaced = list(&[("a.npz", 3, None), ("b.npz", 2, None)], &[("a", 0)]);
        let overlapping = list(&[("a.npz", 2, Some(&[1, 2])), ("b.npz", 1, Some(&[2]))], &[]);
        let cases = [
            (unplaced, "b.npz: has no `frames`"),
            (overlapping, "b.npz: overlaps"),
            (list(&[("a.npz", 2, Some(&[2, 2]))], &[]), "do not rise"),
            (list(&[("a.npz", 2, Some(&[2]))], &[]), "`frames` has the shape [1], not [2]"),
            (list(&[("a.npz", 0, None)], &[]), "has no frames"),
            (list(&[], &[]), "holds no .npz clips"),
        ];
        for (result, expected) in cases {
            assert!(result.as_ref().is_err_and(|message| message.contains(expected)), "{result:?}");
        }
    }
}
