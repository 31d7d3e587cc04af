use std::path::{Path, PathBuf};

use alive_files::Name;
use alive_fit::FitError;
use alive_speech::drivers::DriverError;

pub type Result<T, E = ProjectError> = std::result::Result<T, E>;

/// Each message names the file, the cause and the remedy.
#[derive(Debug, thiserror::Error)]
pub enum ProjectError {
    #[error("{}: {cause}", path.display())]
    Profile { path: PathBuf, cause: String },
    #[error("{}: does not exist. Make it with `alive new {creator}`, or give the right --root", path.display())]
    NoProfile { path: PathBuf, creator: Name },
    #[error("{}: already exists. Edit it, or choose another name", path.display())]
    ProfileExists { path: PathBuf },
    #[error("{}: names no recording yet. Fill in a [[recording]] block", path.display())]
    NoRecordings { path: PathBuf },
    #[error("{}: does not exist. Correct `{key}` in {}", path.display(), profile.display())]
    MissingInput { path: PathBuf, key: &'static str, profile: PathBuf },
    #[error("{}: {cause}", path.display())]
    Fit { path: PathBuf, cause: FitError },
    #[error("{}: another alive command is working on this creator. Wait for it to end", path.display())]
    Locked { path: PathBuf },
    #[error("{}: `{job}` is {state}. Run `alive build {creator}` first", path.display())]
    NotBuilt { path: PathBuf, job: String, state: String, creator: Name },
    #[error("{}: holds no release. See `alive status {creator}`", path.display())]
    NoRelease { path: PathBuf, creator: Name },
    #[error("{}: has no release {name:?}. Name one of: {known}", path.display())]
    NoSuchRelease { path: PathBuf, name: String, known: String },
    #[error("{}: {cause}", path.display())]
    Anatomy { path: PathBuf, cause: alive_retarget::AnatomyError },
    #[error(
        "{}: was changed after tracking, and tracking again would lose it. Move its folder elsewhere. \
         To use edited clips, name that folder as `tracks`", path.display()
    )]
    EditedClips { path: PathBuf },
    #[error(transparent)]
    File(#[from] alive_files::FileError),
    #[error(transparent)]
    Release(#[from] alive_release::ReleaseError),
    #[error(transparent)]
    Avatar(#[from] alive_avatar::AvatarError),
    #[error(transparent)]
    RigFile(#[from] alive_rig_import::RigFileError),
    #[error(transparent)]
    Driver(#[from] DriverError),
    #[error(transparent)]
    Footage(#[from] alive_footage::FootageError),
}

impl ProjectError {
    /// Returns a converter that adds `path` to a fit error, unless the error already names a file.
    pub fn from_fit(path: &Path) -> impl Fn(FitError) -> Self {
        move |cause| match cause {
            FitError::Footage(cause) => Self::Footage(cause),
            cause => Self::Fit { path: path.into(), cause },
        }
    }

    /// Returns a converter that reports an invalid driver setting as an error in `profile`.
    pub fn from_driver(profile: &Path) -> impl Fn(DriverError) -> Self {
        move |error| match error {
            DriverError::Setting(cause) => Self::Profile { path: profile.into(), cause },
            error => Self::Driver(error),
        }
    }
}
