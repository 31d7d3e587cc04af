use std::path::PathBuf;

use alive_retarget::AnatomyError;
use alive_rig::RigError;
use alive_rig_import::RigFileError;

#[derive(Debug, thiserror::Error)]
pub enum AvatarError {
    #[error(
        "{}: has no morph targets and no skeleton, so nothing can move its mouth. Export it again \
         with its shape keys or its bones", path.display()
    )]
    NoControls { path: PathBuf },
    #[error(
        "{}: no shape or bone of it parts a pair of lips (its shapes: {shapes}). It needs a \
         modelled mouth, and a shape or a jaw bone that opens it", path.display()
    )]
    NoOpener { path: PathBuf, shapes: String },
    #[error(
        "{}: [mapping] gives `jawOpen` to {controls}, which parts no lips. Name the shape that \
         opens the mouth, or leave `jawOpen` out", path.display()
    )]
    MappedJaw { path: PathBuf, controls: String },
    #[error("{}: {cause}", path.display())]
    Anatomy { path: PathBuf, cause: AnatomyError },
    #[error("[mapping] names {name:?}, which is not a control of the rig")]
    UnknownControl { name: String, controls: Vec<String> },
    #[error(transparent)]
    File(#[from] RigFileError),
    #[error(transparent)]
    Rig(#[from] RigError),
}
