use std::path::PathBuf;

pub type Result<T> = std::result::Result<T, ReleaseError>;

/// Each message names the file, the cause and the remedy.
#[derive(Debug, thiserror::Error)]
pub enum ReleaseError {
    #[error(
        "{}: this part of the checkpoint {fault}. Copy the whole checkpoint again; its parts only \
         work together", path.display()
    )]
    BrokenPart { path: PathBuf, fault: &'static str },
    #[error(
        "{}: specifies the driver {found}, but the model was trained with {expected}. Use exactly the \
         files that it was trained with, or train it again", path.display()
    )]
    DriverMismatch { path: PathBuf, found: String, expected: String },
    #[error(
        "{}: does not exist, but held the driver {driver} that the model was trained with. Give that \
         driver's folder with --driver", path.display()
    )]
    DriverMissing { path: PathBuf, driver: String },
    #[error(
        "{}: holds {found}, which is not what the model was trained with (missing: {missing}; extra: \
         {extra}). Export them in the same format, with the same curves", path.display()
    )]
    CurvesMismatch { path: PathBuf, found: String, missing: String, extra: String },
    #[error("{}: is {what} that is not a performance from alive, and it would be lost. Choose another name, or delete it first", path.display())]
    NotAPerformance { path: PathBuf, what: &'static str },
    #[error("{}: alive cannot write this format. End the name with .{extension}", path.display())]
    UnknownFormat { path: PathBuf, extension: &'static str },
    #[error("{}: is an input, or lies in a folder that the profile names, and would be lost. Choose another name", path.display())]
    OverwritesInput { path: PathBuf },
    #[error("{}: its output would have the same name as that of {}. Rename one of them", path.display(), other.display())]
    SameOutput { path: PathBuf, other: PathBuf },
    #[error("{}: holds no file with an audio or video extension. Give a folder that does", path.display())]
    NoAudioFiles { path: PathBuf },
    #[error("{}: a GIF cannot show more than {} frames a second. Lower --fps", path.display(), alive_media::MAX_GIF_FPS)]
    FastGif { path: PathBuf },
    #[error(
        "{}: can hold {minutes:.0} minutes of this rig at this rate. Cut the audio into parts, or for \
         a rig with joints, give --format glb-morphs", path.display()
    )]
    LongGlb { path: PathBuf, minutes: f64 },
    #[error("{}: has its last frame at {seconds:.2} s. Give an earlier --at", path.display())]
    AfterTheEnd { path: PathBuf, seconds: f64 },
    #[error("{}: lasts more than the {minutes} minutes that a page can hold. Cut it into parts, or write a .glb", path.display())]
    LongPage { path: PathBuf, minutes: f64 },
    #[error("{}: {cause}", path.display())]
    DriverSetting { path: PathBuf, cause: String },
    #[error("{}: can be a VRM only if the rig is one. Name it .glb", path.display())]
    NotVrm { path: PathBuf },
    #[error(transparent)]
    File(#[from] alive_files::FileError),
    #[error(transparent)]
    Array(#[from] alive_files::arrays::ArrayError),
    #[error(transparent)]
    Character(#[from] alive_animation::character::CharacterError),
    #[error(transparent)]
    Driver(#[from] alive_speech::drivers::DriverError),
    #[error(transparent)]
    Media(#[from] alive_media::MediaError),
    #[error(transparent)]
    Picture(#[from] alive_render::RenderError),
    #[error(transparent)]
    Rig(#[from] alive_rig::RigError),
    #[error(transparent)]
    Stack(#[from] alive_controls::StackError),
}
