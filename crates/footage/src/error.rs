use std::path::{Path, PathBuf};

use alive_files::arrays::ArrayError;

#[derive(Debug, thiserror::Error)]
pub enum FootageError {
    #[error("{}: {kind}", path.display())]
    File { path: PathBuf, kind: FileErrorKind },
    #[error(transparent)]
    Array(#[from] ArrayError),
    #[error(transparent)]
    Disk(#[from] Box<alive_files::FileError>),
    #[error(transparent)]
    Rig(#[from] Box<alive_rig::RigError>),
}

#[derive(Debug, thiserror::Error)]
pub enum FileErrorKind {
    #[error("cannot be opened ({0}). Check its path in the profile")]
    Open(std::io::Error),
    #[error(
        "holds no .npz clips. Point `tracks` at their folder, or at one .npz, .npy or .csv file"
    )]
    NoClips,
    #[error("has no frames, or no points. Track it again, or remove the file")]
    Empty,
    #[error(
        "frame {0} holds a value that is not a finite number (NaN). Leave out the frames where \
         the tracker lost the face, and list the ones that remain in `frames`"
    )]
    NotFinite(u32),
    #[error(
        "frame {0} is empty: all its points are in one place. Leave out the frames where the \
         tracker lost the face, and list the ones that remain in `frames`"
    )]
    EmptyFrame(u32),
    #[error("its `neutral` is empty or holds NaN. Export it again, or leave `neutral` out")]
    BadNeutral,
    #[error("its `frames` do not rise from one to the next. Export it again in order")]
    FramesOutOfOrder,
    #[error(
        "has no `frames`, so its position in the recording is unknown. Add that array, or give the \
         recording `first_frames = {{ {0:?} = 0, ... }}` in the profile"
    )]
    NoFirstFrame(String),
    #[error("overlaps {} at frame {frame}. Remove one of them, or correct their frame numbers. \
         If the clips came with a sequences.json, set `sequences` to that file", other.display())]
    Overlap { other: PathBuf, frame: u32 },
    #[error(
        "has {found} points, but {} has {expected}. Track all of a creator's clips with the same \
         tracker and settings", other.display()
    )]
    PointCount { found: usize, expected: usize, other: PathBuf },
    #[error(
        "has no triangles, or has an index outside the {0} tracked points. Give the tracked mesh's triangles, with indices from 0"
    )]
    BadFaces(usize),
    #[error("changed while it was being read. Run the command again")]
    Changed,
    #[error("has the shape {0:?}. Save it as [frames, points, 3] or [frames, points × 3]")]
    NotASequence(Vec<usize>),
    #[error(
        "has more than {max_frames} frames or {max_points} points. Cut it into several recordings, or keep only the head's points"
    )]
    TooLarge { max_frames: usize, max_points: usize },
    #[error("is larger than {0} MB. Check that it is the right file, or cut the take into parts")]
    TooManyBytes(u64),
    #[error("cannot be read as a Live Link Face take: {0}. Use the CSV file as the app saved it")]
    NotLiveLink(String),
    #[error(
        "cannot be used as this recording's sequences.json: {0}. Set `sequences` to the right file"
    )]
    BadSequences(String),
    #[error(
        "holds FLAME parameters, not points. Add `flame = \"flame2023.pkl\"`, your copy of the model, to the profile"
    )]
    NeedsFlame,
    #[error(
        "cannot be read as a FLAME model: {0}. Set `flame` to the file that VHAP used, usually flame2023.pkl"
    )]
    NotFlame(String),
    #[error(
        "has more points or parameters than the `flame` model. Set `flame` to the model that it was tracked with"
    )]
    FlameMismatch,
    #[error("holds {0} CSV files. Point `tracks` at the take to use")]
    SeveralTakes(usize),
    #[error(
        "is not named `{0}`, the edition of FLAME that the tracks were made with, and other editions \
         give wrong expressions. Name that edition's file, or if VHAP used this one, add flame_edition = {1:?}"
    )]
    FlameEdition(String, String),
    #[error("holds {0} runs of VHAP. Point `tracks` at the one to use")]
    SeveralRuns(usize),
    #[error(
        "its `timestep_id` is not one rising number for each frame, so their times are unknown. \
         Track the whole video, without --data.subset"
    )]
    BadTimesteps,
}

impl FileErrorKind {
    pub(crate) fn in_file(self, path: &Path) -> FootageError {
        FootageError::File { path: path.into(), kind: self }
    }
}
