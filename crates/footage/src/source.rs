//! Detects the format of a recording's `tracks`, and converts other formats to clips.

use std::io::Read;
use std::path::{Path, PathBuf};

use alive_files::arrays::{NpzReader, for_each_row, npy_shape};
use alive_files::has_extension;
use alive_media::FrameRate;

use crate::cutter::copy_frames;
use crate::input::{check_size, files_in};
use crate::listing::{check_point_counts, in_time_order, list_clips, no_start_error, start_frame};
use crate::{
    Clip, Cutter, FileErrorKind, FirstFrames, FlameModel, FootageError, Progress, flame, sequences,
    track_files,
};

/// The train/val/test split needs about this many clips. With fewer, long clips are cut further.
const MIN_CLIPS: usize = 10;
const LONG_CLIP_SECONDS: f64 = 20.0;

#[derive(Clone, Debug)]
pub enum Source {
    /// Clips that are used as they are, unless [`Source::cut_if_long`] finds them too long.
    Clips(Vec<Clip>),
    /// Clip files to cut further, each with the offset to add to its frame numbers.
    LongClips(Vec<(u32, PathBuf)>),
    /// Clips that a `sequences.json` lists, each with its first frame.
    Sequences(Vec<(u32, PathBuf)>),
    /// `.npy` arrays, each with its first frame.
    Vertices(Vec<(u32, PathBuf)>),
    /// FLAME parameters from the VHAP head tracker.
    Vhap(PathBuf),
    LiveLink(PathBuf),
}

impl Source {
    pub fn find(
        tracks: &Path,
        recording: &str,
        sequences: Option<&Path>,
        first_frames: &FirstFrames,
    ) -> Result<Self, FootageError> {
        let sequences =
            sequences.map(PathBuf::from).or(sequences::find_sequences(tracks, recording));
        if let Some(sequences) = sequences {
            return sequences::list(tracks, &sequences).map(Self::Sequences);
        } else if let Some(parameters) = flame::find_parameters(tracks)? {
            return Ok(Self::Vhap(parameters));
        } else if let Some(take) = find_take(tracks)? {
            return Ok(Self::LiveLink(take));
        } else if tracks.is_dir() {
            let mut arrays = files_in(tracks, "npy")?;
            // One of the arrays may hold the mesh's triangles instead of frames.
            arrays.retain(|path| !matches!(npy_shape(path).as_deref(), Ok([_, 3])));
            return match track_files(tracks) {
                Err(_) if !arrays.is_empty() => Self::from_arrays(arrays, first_frames),
                _ => list_clips(tracks, first_frames).map(Self::Clips),
            };
        }
        let mut magic = Vec::new();
        std::fs::File::open(tracks)
            .and_then(|file| file.take(6).read_to_end(&mut magic))
            .map_err(|error| FileErrorKind::Open(error).in_file(tracks))?;
        Ok(match &magic[..] {
            b"\x93NUMPY" => Self::from_arrays(vec![tracks.into()], first_frames)?,
            [b'P', b'K', ..] if NpzReader::open(tracks)?.has("jaw_pose") => {
                Self::Vhap(tracks.into())
            }
            _ if magic.starts_with(b"PK") || has_extension(tracks, "npz") => {
                Self::Clips(list_clips(tracks, first_frames)?)
            }
            _ => Self::LiveLink(tracks.into()),
        })
    }

    fn from_arrays(files: Vec<PathBuf>, first_frames: &FirstFrames) -> Result<Self, FootageError> {
        let clip = |path: &PathBuf| {
            let (frames, points) = vertex_sequence_size(path)?;
            let start =
                start_frame(path, first_frames, files.len()).ok_or_else(|| no_start_error(path))?;
            let frames = start..start.saturating_add(frames as u32);
            Ok(Clip::new(path.clone(), frames, points))
        };
        let clips = in_time_order(files.iter().map(clip).collect::<Result<_, FootageError>>()?)?;
        check_point_counts(&Vec::from_iter(&clips))?;
        Ok(Self::Vertices(clips.into_iter().map(|clip| (clip.frames.start, clip.path)).collect()))
    }

    pub fn cut_if_long(self, rate: FrameRate) -> Self {
        let is_long = |clip: &Clip| rate.seconds(clip.frames.len() as f64) > LONG_CLIP_SECONDS;
        match self {
            Self::Clips(mut clips) if clips.len() < MIN_CLIPS && clips.iter().any(is_long) => {
                clips.retain(|clip| clip.first_row == 0);
                let with_offset = |clip: Clip| {
                    let numbered = NpzReader::open(&clip.path).is_ok_and(|file| file.has("frames"));
                    (if numbered { 0 } else { clip.frames.start }, clip.path)
                };
                Self::LongClips(clips.into_iter().map(with_offset).collect())
            }
            other => other,
        }
    }

    /// Returns the files to convert, each with the offset to add to its frame numbers.
    pub fn files(&self) -> Vec<(u32, &Path)> {
        match self {
            Self::Clips(_) => Vec::new(),
            Self::LongClips(files) | Self::Sequences(files) | Self::Vertices(files) => {
                files.iter().map(|(start, path)| (*start, path.as_path())).collect()
            }
            Self::Vhap(path) | Self::LiveLink(path) => vec![(0, path)],
        }
    }

    /// Feeds the source's points to `cutter`. It feeds nothing for `Clips` and `LiveLink`.
    pub fn convert(
        &self,
        flame: Option<&FlameModel>,
        cutter: &mut Cutter,
        progress: Progress,
    ) -> Result<(), FootageError> {
        cutter.faces = flame.map(|model| model.faces().into());
        match self {
            Self::Clips(_) | Self::LiveLink(_) => Ok(()),
            Self::LongClips(files) => files.iter().try_for_each(|(start, path)| {
                copy_frames(NpzReader::open(path)?, *start, cutter, |n, row| vec![(n, row.into())])
            }),
            Self::Sequences(clips) => sequences::convert(clips, cutter, progress),
            Self::Vertices(files) => files.iter().try_for_each(|(start, path)| {
                let (frames, mut done) = (vertex_sequence_size(path)?.0, 0);
                for_each_row(path, None, |row| {
                    done += 1;
                    progress(done as usize, frames);
                    cutter.push(start.saturating_add(done - 1), row.into())
                })?;
                cutter.end_clip()
            }),
            Self::Vhap(path) => {
                let model = flame.ok_or_else(|| FileErrorKind::NeedsFlame.in_file(path))?;
                flame::convert(path, model, cutter, progress)
            }
        }
    }
}

/// Counts the frames and points in a `.npy` file of [frames, points, 3] or [frames, points × 3].
pub fn vertex_sequence_size(path: &Path) -> Result<(usize, usize), FootageError> {
    let size = match npy_shape(path)?[..] {
        [frames, points, 3] if points > 1 => (frames, points),
        [frames, values] if values > 3 && values.is_multiple_of(3) => (frames, values / 3),
        ref shape => return Err(FileErrorKind::NotASequence(shape.into()).in_file(path)),
    };
    check_size(path, size.0, size.1).map(|()| size)
}

/// Finds the CSV of weights in a Live Link Face take's folder, preferring the calibrated one.
fn find_take(folder: &Path) -> Result<Option<PathBuf>, FootageError> {
    let has_json = folder.join("take.json").exists();
    let has_arrays = ["npz", "npy"]
        .iter()
        .any(|kind| files_in(folder, kind).is_ok_and(|files| !files.is_empty()));
    if !folder.is_dir() || (has_arrays && !has_json) {
        return Ok(None);
    }
    let mut tables = files_in(folder, "csv")?;
    tables.retain(|path| {
        let stem = path.file_stem().unwrap_or_default().to_string_lossy();
        stem != "frame_log" && !stem.ends_with("_neutral")
    });
    let is_calibrated = |path: &PathBuf| path.to_string_lossy().ends_with("_cal.csv");
    if tables.iter().any(is_calibrated) {
        tables.retain(is_calibrated);
    }
    match tables.len() {
        0 if has_json => {
            Err(FileErrorKind::NotLiveLink("it was not recorded in ARKit mode".into())
                .in_file(folder))
        }
        count @ 2.. if !has_json => Err(FileErrorKind::SeveralTakes(count).in_file(folder)),
        _ => Ok(tables.into_iter().next()),
    }
}
