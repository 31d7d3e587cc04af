use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use crate::LFS_POINTER;

#[derive(Debug, thiserror::Error)]
pub enum FileError {
    #[error("{}: is not {kind}. Name another file", path.display())]
    WrongKind { path: PathBuf, kind: &'static str },
    #[error("{}: {cause}. {}", path.display(), io_remedy(cause))]
    Io { path: PathBuf, cause: std::io::Error },
    #[error("{}: is damaged ({cause}). Correct it, or restore it from a copy", path.display())]
    Damaged { path: PathBuf, cause: String },
    #[error(
        "{}: uses format version {found}, but this version of alive supports only up to {known}. Update alive",
        path.display()
    )]
    TooNew { path: PathBuf, found: u64, known: u64 },
    #[error("{}: {LFS_POINTER}", path.display())]
    LfsPointer { path: PathBuf },
    #[error(transparent)]
    Array(#[from] crate::arrays::ArrayError),
}

fn io_remedy(cause: &std::io::Error) -> &'static str {
    match cause.kind() {
        ErrorKind::StorageFull | ErrorKind::QuotaExceeded => {
            "Free some disk space, such as with `alive clean`, and run the command again"
        }
        _ => "Check the path, its permissions and the free disk space",
    }
}

impl FileError {
    /// Returns a closure for `map_err` that attaches `path` to an I/O error.
    pub fn io(path: &Path) -> impl Fn(std::io::Error) -> Self {
        move |cause| Self::Io { path: path.into(), cause }
    }

    pub fn damaged(path: &Path, cause: impl ToString) -> Self {
        Self::Damaged { path: path.into(), cause: cause.to_string() }
    }
}
