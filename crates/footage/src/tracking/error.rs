use std::path::{Path, PathBuf};

#[derive(Debug, thiserror::Error)]
pub enum TrackError {
    #[error("{}: tracking needs Python 3.9 to 3.12, or uv, and neither was found. Install one; `alive doctor` says how", .0.display())]
    NoPython(PathBuf),
    #[error(
        "{}: MediaPipe could not be installed there ({cause}). Check the network and the disk, or set \
         ALIVE_TRACKER_PYTHON to a Python that has mediapipe 0.10.14", path.display()
    )]
    Install { path: PathBuf, cause: String },
    #[error(
        "{}: the tracker stopped ({cause}). Run the command again to resume, or `alive doctor` to check the tracker",
        python.display()
    )]
    Stopped { python: PathBuf, cause: String },
    #[error(
        "{}: shows no face that looks towards the camera for half a second. Film one person from \
         the front, with the face at least a fifth of the picture's height", .0.display()
    )]
    NoFace(PathBuf),
    #[error("{}: {cause}. Check its permissions and the free disk space", path.display())]
    Io { path: PathBuf, cause: std::io::Error },
    #[error(transparent)]
    Array(#[from] alive_files::arrays::ArrayError),
    #[error(transparent)]
    Footage(#[from] crate::FootageError),
    #[error(transparent)]
    Media(#[from] alive_media::MediaError),
}

pub(super) type Result<T> = std::result::Result<T, TrackError>;

pub(super) fn io_error(path: &Path) -> impl Fn(std::io::Error) -> TrackError {
    move |cause| TrackError::Io { path: path.into(), cause }
}
