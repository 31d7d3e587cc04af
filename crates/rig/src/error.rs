use std::path::PathBuf;

use alive_files::arrays::ArrayError;

/// A rig's tables contradict each other.
#[derive(Debug, PartialEq, thiserror::Error)]
#[error("{0}")]
pub struct InvalidRig(pub(crate) &'static str);

pub(crate) fn require(condition: bool, message: &'static str) -> Result<(), InvalidRig> {
    if condition { Ok(()) } else { Err(InvalidRig(message)) }
}

/// A rig's file could not be read or written.
#[derive(Debug, thiserror::Error)]
pub enum RigError {
    #[error("{}: {cause}. Check the path, its permissions and the free disk space", path.display())]
    Io { path: PathBuf, cause: std::io::Error },
    #[error("{}: is not a usable rig ({cause}). Export it again as glTF 2.0 (.glb)", path.display())]
    Unreadable { path: PathBuf, cause: String },
    #[error("{}: is damaged ({cause}). Copy or build it again", path.display())]
    Damaged { path: PathBuf, cause: String },
    #[error(transparent)]
    Array(#[from] ArrayError),
}
