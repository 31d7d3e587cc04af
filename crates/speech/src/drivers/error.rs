use std::path::{Path, PathBuf};

pub type Result<T> = std::result::Result<T, DriverError>;

#[derive(Debug, thiserror::Error)]
pub enum DriverError {
    #[error("{}: {cause}. Check the path, and that the model's whole folder was copied", path.display())]
    Io { path: PathBuf, cause: std::io::Error },
    #[error(
        "{}: holds no speech model that alive knows. Give a folder with audio_encoder.onnx and \
         animation_decoder.onnx, with NVIDIA's model.json, or with config.json and model.safetensors",
        path.display()
    )]
    NoModel { path: PathBuf },
    #[error("{}: is not valid for this model ({cause}). Copy the model's whole folder again, as it was published", path.display())]
    Mismatch { path: PathBuf, cause: String },
    #[error(
        "{}: this model was trained without blend shapes, so it gives no curves for a rig. Train it again \
         with blend shapes, or choose another model", path.display()
    )]
    NoBlendShapes { path: PathBuf },
    #[error("{}: holds no curves that can be read: {cause}. Correct it, or export it again", path.display())]
    BadCurves { path: PathBuf, cause: String },
    #[error(
        "{}: its curves run from {from:.1} to {to:.1} s, but the audio lasts {seconds:.1} s. Give the \
         curves that were computed from the whole of this audio", path.display()
    )]
    WrongAudio { path: PathBuf, from: f64, to: f64, seconds: f64 },
    /// The caller adds the name of the file in which the setting was given.
    #[error("{0}")]
    Setting(String),
    #[error(transparent)]
    Array(#[from] alive_files::arrays::ArrayError),
    #[error(transparent)]
    Encoder(#[from] crate::encoder::EncoderError),
    #[error(transparent)]
    File(#[from] alive_files::FileError),
    #[error(transparent)]
    Hub(#[from] crate::hub::HubError),
    #[error(transparent)]
    Media(#[from] alive_media::MediaError),
    #[error(transparent)]
    Onnx(#[from] crate::onnx::OnnxError),
    #[error(transparent)]
    Speech(#[from] crate::SpeechError),
}

impl DriverError {
    pub(crate) fn io(path: &Path) -> impl Fn(std::io::Error) -> Self {
        move |cause| Self::Io { path: path.into(), cause }
    }

    pub(crate) fn mismatch(path: &Path, cause: impl ToString) -> Self {
        Self::Mismatch { path: path.into(), cause: cause.to_string() }
    }
}
