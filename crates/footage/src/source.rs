//! What a recording's `tracks` are, told by content, and making clips of those that are not clips yet.

use std::io::Read;
use std::path::{Path, PathBuf};

use alive_files::arrays::{NpzReader, each_row, npy_shape};
use alive_media::FrameRate;

use crate::clip::read_neutral;
use crate::listing::{files_in, frame_numbers, in_time_order, stated_start, unplaced};
use crate::{
    Clip, Cutter, Fault, FirstFrames, FlameModel, FootageError, Progress, check_point_counts,
    flame, harvest, list_clips, read_faces, track_files,
};

/// The split needs about this many clips, so fewer are cut further if they are long.
const ENOUGH_CLIPS: usize = 10;
const LONG_CLIP_SECONDS: f64 = 20.0;
const MAX_POINTS: usize = 200_000;
/// Six hours at 100 frames a second.
const MAX_FRAMES: usize = 2_160_000;

#[derive(Clone, Debug)]
pub enum Source {
    /// They are used as they are, unless [`Source::cut_if_long`] says otherwise.
    Clips(Vec<Clip>),
    /// Each file with what is added to its frame numbers.
    LongClips(Vec<(u32, PathBuf)>),
    /// The Python system's, each with its first frame.
    Harvested(Vec<(u32, PathBuf)>),
    /// `.npy` arrays, each with its first frame.
    Vertices(Vec<(u32, PathBuf)>),
    /// VHAP's FLAME parameters.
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
        let sequences = sequences.map(PathBuf::from).or(harvest::find_sequences(tracks, recording));
        if let Some(sequences) = sequences {
            return harvest::listed(tracks, &sequences).map(Self::Harvested);
        } else if let Some(parameters) = flame::find_parameters(tracks)? {
            return Ok(Self::Vhap(parameters));
        } else if let Some(take) = take_in(tracks)? {
            return Ok(Self::LiveLink(take));
        } else if tracks.is_dir() {
            let mut arrays = files_in(tracks, "npy")?;
            // The mesh's triangles may lie among them.
            arrays.retain(|path| !matches!(npy_shape(path).as_deref(), Ok([_, 3])));
            return match track_files(tracks) {
                Err(_) if !arrays.is_empty() => Self::vertices(arrays, first_frames),
                _ => list_clips(tracks, first_frames).map(Self::Clips),
            };
        }
        let mut start = Vec::new();
        std::fs::File::open(tracks)
            .and_then(|file| file.take(6).read_to_end(&mut start))
            .map_err(|error| Fault::Open(error).in_file(tracks))?;
        Ok(match &start[..] {
            b"\x93NUMPY" => Self::vertices(vec![tracks.into()], first_frames)?,
            [b'P', b'K', ..] if NpzReader::open(tracks)?.has("jaw_pose") => {
                Self::Vhap(tracks.into())
            }
            _ if start.starts_with(b"PK") || has_extension(tracks, "npz") => {
                Self::Clips(list_clips(tracks, first_frames)?)
            }
            _ => Self::LiveLink(tracks.into()),
        })
    }

    fn vertices(files: Vec<PathBuf>, first_frames: &FirstFrames) -> Result<Self, FootageError> {
        let clip = |path: &PathBuf| {
            let (frames, points) = vertex_sequence_size(path)?;
            let start =
                stated_start(path, first_frames, files.len()).ok_or_else(|| unplaced(path))?;
            let frames = start..start.saturating_add(frames as u32);
            Ok(Clip { path: path.clone(), frames, points, first_row: 0 })
        };
        let clips = in_time_order(files.iter().map(clip).collect::<Result<_, FootageError>>()?)?;
        check_point_counts(&Vec::from_iter(&clips))?;
        Ok(Self::Vertices(clips.into_iter().map(|clip| (clip.frames.start, clip.path)).collect()))
    }

    pub fn cut_if_long(self, rate: FrameRate) -> Self {
        let is_long = |clip: &Clip| rate.seconds(clip.frames.len() as f64) > LONG_CLIP_SECONDS;
        match self {
            Self::Clips(mut clips) if clips.len() < ENOUGH_CLIPS && clips.iter().any(is_long) => {
                clips.retain(|clip| clip.first_row == 0);
                let placed = |clip: Clip| {
                    let numbered = NpzReader::open(&clip.path).is_ok_and(|file| file.has("frames"));
                    (if numbered { 0 } else { clip.frames.start }, clip.path)
                };
                Self::LongClips(clips.into_iter().map(placed).collect())
            }
            other => other,
        }
    }

    /// All that clips are made from, each file with what is added to its frame numbers.
    pub fn files(&self) -> Vec<(u32, &Path)> {
        match self {
            Self::Clips(_) => Vec::new(),
            Self::LongClips(files) | Self::Harvested(files) | Self::Vertices(files) => {
                files.iter().map(|(start, path)| (*start, path.as_path())).collect()
            }
            Self::Vhap(path) | Self::LiveLink(path) => vec![(0, path)],
        }
    }

    /// Gives `cutter` the points of a source that has or implies some, which a Live Link take does not.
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
            Self::Harvested(clips) => harvest::convert(clips, cutter, progress),
            Self::Vertices(files) => files.iter().try_for_each(|(start, path)| {
                let (frames, mut done) = (vertex_sequence_size(path)?.0, 0);
                each_row(path, None, |row| {
                    done += 1;
                    progress(done as usize, frames);
                    cutter.push(start.saturating_add(done - 1), row.into())
                })?;
                cutter.end_clip()
            }),
            Self::Vhap(path) => {
                let model = flame.ok_or_else(|| Fault::NeedsFlame.in_file(path))?;
                flame::convert(path, model, cutter, progress)
            }
        }
    }
}

/// The frames and points of a `.npy` file of [frames, points, 3] or [frames, points × 3].
pub fn vertex_sequence_size(path: &Path) -> Result<(usize, usize), FootageError> {
    let size = match npy_shape(path)?[..] {
        [frames, points, 3] if points > 1 => (frames, points),
        [frames, values] if values > 3 && values.is_multiple_of(3) => (frames, values / 3),
        ref shape => return Err(Fault::NotASequence(shape.into()).in_file(path)),
    };
    check_size(path, size.0, size.1).map(|()| size)
}

pub(crate) fn check_size(path: &Path, frames: usize, points: usize) -> Result<(), FootageError> {
    if frames == 0 || points == 0 {
        Err(Fault::Empty.in_file(path))
    } else if frames > MAX_FRAMES || points > MAX_POINTS {
        Err(Fault::TooLarge { most_frames: MAX_FRAMES, most_points: MAX_POINTS }.in_file(path))
    } else {
        Ok(())
    }
}

/// Gives `cutter` the frames that `make` makes of each row of a clip's file.
pub(crate) fn copy_frames(
    mut file: NpzReader,
    start: u32,
    cutter: &mut Cutter,
    mut make: impl FnMut(u32, &[f32]) -> Vec<(u32, Vec<f32>)>,
) -> Result<(), FootageError> {
    let (path, sizes) = (file.path().to_owned(), file.sizes("verts", &[None, None, Some(3)])?);
    check_size(&path, sizes[0], sizes[1])?;
    let numbers = frame_numbers(&mut file, sizes[0])?.unwrap_or((0..sizes[0] as u32).collect());
    let whole = Clip { path: path.clone(), frames: 0..0, points: sizes[1], first_row: 0 };
    cutter.neutral = read_neutral(&mut file, sizes[1])?;
    cutter.faces = read_faces(None, &whole)?.or(cutter.faces.take());
    let mut numbers = numbers.into_iter().map(|number| start.saturating_add(number));
    each_row(&path, Some("verts"), |row| {
        let frames = make(numbers.next().unwrap_or_default(), row);
        frames.into_iter().try_for_each(|(frame, points)| cutter.push(frame, points))
    })?;
    cutter.end_clip()
}

/// The weights in a Live Link Face take's own folder: the calibrated ones, if there are any.
fn take_in(folder: &Path) -> Result<Option<PathBuf>, FootageError> {
    if !folder.join("take.json").exists() {
        return Ok(None);
    }
    let mut tables = files_in(folder, "csv")?;
    tables.retain(|path| {
        let stem = path.file_stem().unwrap_or_default().to_string_lossy();
        stem != "frame_log" && !stem.ends_with("_neutral")
    });
    tables.sort_by_key(|path| !path.to_string_lossy().ends_with("_cal.csv"));
    let none = || Fault::NotLiveLink("it was not recorded in ARKit mode".into()).in_file(folder);
    tables.into_iter().next().ok_or_else(none).map(Some)
}

/// In any case.
pub fn has_extension(path: &Path, wanted: &str) -> bool {
    path.extension().is_some_and(|own| own.eq_ignore_ascii_case(wanted))
}
